"""Whether the lists in phones/ divide and cover the phones as Kaldi needs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import REMAKE, STOPS, SUBWORD_SEPARATOR, Lang, Symbols
from kaldi_doctor.checks.lang.directory.symbols import symbol_fields
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed, quoted

BAD_PHONE_SETS = Rule(
    "lang-bad-phone-sets",
    "error",
    "A list in phones/ lacks a phone, repeats one, or has one that belongs elsewhere.",
    effect=f"{STOPS}, and so does building the tree or aligning words",
    advice=REMAKE,
)
NO_DISAMBIGUATION = Rule(
    "lang-no-disambiguation",
    "warning",
    "phones/disambig.txt lacks #0 or #1.",
    effect="a graph cannot be built with a back-off language model, or with optional silence",
    advice=REMAKE,
)
RULES = (BAD_PHONE_SETS, NO_DISAMBIGUATION)

_FORMS = {
    "roots": (r"(not-)?shared (not-)?split\s.+", "shared or not-shared, split or not-split, then phones"),
    "boundaries": (r"\S+ (nonword|begin|internal|end|singleton)", "a phone, then its position in a word"),
}


def spoken_phones(lang: Lang) -> list[str] | None:
    """The phones that have a model. None if either list is unusable."""
    silence, speech = lang.listed("silence"), lang.listed("nonsilence")
    return [*silence, *speech] if len(silence) and len(speech) else None


def check_phone_sets(lang: Lang, phones: Symbols) -> Iterator[Finding]:
    def fault(name: str, what: str, symbols: Sequence[str]) -> Iterator[Finding]:
        if symbols:
            yield BAD_PHONE_SETS.finding(f"{what}: {listed(symbols, 6)}", file=lang.path / name, ids=symbols)

    if (separator := lang.get(SUBWORD_SEPARATOR)) is not None and len(separator.words) != 1:
        yield BAD_PHONE_SETS.finding("it must hold exactly one separator", file=separator.path, effect=STOPS)
    if (spoken := spoken_phones(lang)) is None:
        return
    disambiguators = list(lang.listed("disambig"))
    classed = Counter([*spoken, *disambiguators])
    lists = "silence.txt, nonsilence.txt and disambig.txt"
    yield from fault("phones/nonsilence.txt", f"listed twice among {lists}", _repeated(classed))
    if lang.get("phones/disambig.txt") is not None:
        strays = [name for name in phones.names if name not in classed and not name.startswith(("<eps>", "#nonterm"))]
        yield from fault("phones.txt", f"in none of {lists}", strays)
    if optional := lang.get("phones/optional_silence.txt"):
        is_right = len(optional) == 1 and optional.keys[0] in lang.listed("silence")
        yield from fault("phones/optional_silence.txt", "not one silence phone", [] if is_right else optional.keys)
    for name, form in (("sets", None), ("roots", _FORMS["roots"]), (lang.boundaries, _FORMS["boundaries"])):
        if not (table := lang.get(file := f"phones/{name}.txt")):
            continue
        if form and len(rows := np.flatnonzero([not re.fullmatch(form[0], line) for line in table.rows])):
            yield table.finding(BAD_PHONE_SETS, rows, f"{quoted(table.rows[rows[0]])} is not {form[1]}")
            continue
        members = Counter(table.words.take(symbol_fields(table)))
        yield from fault(file, "phones that it lacks", [phone for phone in spoken if phone not in members])
        yield from fault(file, "phones that it repeats", _repeated(members))
        yield from fault(file, "symbols that are no phones of silence or speech", sorted(members.keys() - spoken))
    # The phone bigram directories of utils/lang/make_phone_bigram_lang.sh have none by design.
    if disambiguators and (absent := [symbol for symbol in ("#0", "#1") if symbol not in disambiguators]):
        yield NO_DISAMBIGUATION.finding(f"it lacks {listed(absent)}", file=lang.path / "phones/disambig.txt")


def _repeated(counts: Counter[str]) -> list[str]:
    return [symbol for symbol, count in counts.items() if count > 1]
