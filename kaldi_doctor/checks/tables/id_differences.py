"""Say how two sets of ids that should be the same differ."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

_SAMPLE = 2000
_MOST_OF = 0.5

_SPELLINGS: dict[str, Callable[[str], str]] = {
    "upper and lower case": str.casefold,
    "Unicode form (NFC against NFD)": lambda text: unicodedata.normalize("NFC", text),
    "invisible characters": lambda text: "".join(filter(str.isprintable, text)),
    "leading zeros": lambda text: re.sub(r"(?<!\d)0+(?=\d)", "", text),
    "punctuation, such as - against _": lambda text: re.sub(r"[\W_]", "", text),
    "a directory or file extension": lambda text: os.path.splitext(re.split(r"[/\\]", text)[-1])[0],
}
_AUDIO_ENDING = re.compile(r"-(wav|flac|mp3|sph|ogg|opus|m4a|pcm|raw|txt|lab)\n")


def respelt_pairs(found: Column, wanted: Column) -> tuple[Ints, Ints]:
    """The rows of `found` and of `wanted` that are one id in two spellings, whatever the other ids are."""
    plain_found, plain_wanted = _plain(found), _plain(wanted)
    places = plain_wanted.find(plain_found)
    places = np.where(places < 0, plain_wanted.find(_without_last_part(plain_found)), places)
    places = np.where(places < 0, _without_last_part(plain_wanted).find(plain_found), places)
    return np.flatnonzero(places >= 0), places[places >= 0]


def differ_only_in_form(some: Column, others: Column) -> bool:
    """In case, accents, separators or the ending of an audio file. A folder or a tag may tell two takes apart."""
    bare = (_column_of_lines(_AUDIO_ENDING.sub("\n", _folded(ids))) for ids in (some, others))
    return bool(next(bare).equals(next(bare)).all())


def _folded(ids: Column) -> str:
    """As lines in lower case and NFC, with one mark for all of - . and _."""
    lines = unicodedata.normalize("NFC", str(ids.as_lines(), "utf-8", "surrogateescape")).lower()
    return lines.replace("_", "-").replace(".", "-")


def _plain(ids: Column) -> Column:
    """Folded, and with no folder in front."""
    lines = _folded(ids)
    return _column_of_lines(re.sub(r"(?m)^.*[/\\](?=.)", "", lines) if "/" in lines or "\\" in lines else lines)


def _without_last_part(ids: Column) -> Column:
    """Without a suffix such as -wav or -16k. A number stays, since it tells utterances apart."""
    return _column_of_lines(re.sub(r"-[0-9]*[a-z][a-z0-9]*\n", "\n", str(ids.as_lines(), "utf-8", "surrogateescape")))


def _column_of_lines(lines: str) -> Column:
    return Column.of(lines.encode(errors="surrogateescape").split(b"\n")[:-1])


def describe_difference(found: Column, wanted: Column, found_in: str, wanted_in: str) -> str | None:
    """The one change that turns most of the unmatched ids `found` into the unmatched ids `wanted`, with a pair."""
    sample, goals = _lowest(found), _lowest(wanted)
    enough = _MOST_OF * min(len(sample), len(goals))

    def pair(one: str, other: str) -> str:
        return f"{quoted(one)} in {found_in} against {quoted(other)} in {wanted_in}"

    for longer, shorter, name in ((sample, wanted, found_in), (goals, found, wanted_in)):
        if trimmed := _trimmed(longer, shorter, enough):
            change, long_id, short_id = trimmed
            example = pair(long_id, short_id) if longer is sample else pair(short_id, long_id)
            return f"the ids in {name} {change}: {example}"
    for name, plain in _SPELLINGS.items():
        originals = {plain(goal): goal for goal in goals}
        matches = [text for text in sample if plain(text) in originals]
        if len(matches) > enough:
            return f"the ids differ in {name}: {pair(matches[0], originals[plain(matches[0])])}"
    return None


def _lowest(ids: Column) -> list[str]:
    """Sorted samples of two spellings of one list mostly hold the same items."""
    if len(ids) > _SAMPLE:
        heads = ids.window(8).view(">u8")[:, 0].astype(np.uint64)
        ids = ids.take(heads <= np.partition(heads, _SAMPLE)[_SAMPLE])
    return list(ids.take(ids.argsort()[:_SAMPLE]))


def _trimmed(ids: list[str], goals: Column, enough: float) -> tuple[str, str, str] | None:
    """What has to go from either end of the ids to leave goals, and one id before and after."""
    probes = ids[:: max(len(ids) // 8, 1)]
    cuts = [(text, start, stop) for text in probes for start, stop in _cuts(text)]
    hits = goals.find(Column.of(text[start:stop] for text, start, stop in cuts)) >= 0
    affixes = Counter((text[:start], text[stop:]) for (text, start, stop), hit in zip(cuts, hits) if hit)
    for (prefix, suffix), _ in sorted(affixes.most_common(5), key=lambda item: (-item[1], len("".join(item[0])))):
        cores = Column.of(text.removeprefix(prefix).removesuffix(suffix) for text in ids)
        if len(matched := np.flatnonzero(goals.find(cores) >= 0)) > enough:
            affixed = {"start with the extra prefix": prefix, "end in the extra suffix": suffix}
            parts = [f"{what} {quoted(affix)}" for what, affix in affixed.items() if affix]
            return " and ".join(parts), ids[matched[0]], cores[matched[0]]
    for text, start, stop in (cut for cut, hit in zip(cuts, hits) if hit):
        if len(probes) > 2 and sum(affixes.values()) >= len(probes) and (start == 0 or stop == len(text)):
            return f"have an extra {'prefix' if start else 'suffix'}", text, text[start:stop]
    return None


def _cuts(text: str) -> list[tuple[int, int]]:
    """Proper parts of an id that begin and end where letters and digits meet something else."""
    edges = sorted({0, len(text), *(match.start() for match in re.finditer(r"\b|_|(?<=_)", text))})
    edges = edges if len(edges) <= 40 else edges[:20] + edges[-20:]
    return [(start, stop) for start in edges for stop in edges if 0 < stop - start < len(text)]
