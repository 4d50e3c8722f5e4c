"""Characters of a kind that the corpus hardly uses. A rare letter of the corpus's own script is no such thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.content.characters import code_points
from kaldi_doctor.checks.content.speaking_rate import TAG
from kaldi_doctor.checks.content.spelling.written_text import Misspelt, WrittenText
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Ints, flags_at, in_threads

_FEWEST_CHARACTERS = 300
_RARE_COUNT, _ROWS_PER_RARE = 3, 10_000
_EVERYDAY_SCRIPTS = ("LATIN", "FULLWIDTH", "MODIFIER", "FEMININE", "MASCULINE", "MICRO")
_SCRIPT_GROUPS = dict.fromkeys(("HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HALFWIDTH"), "KANA")
_SCRIPT_GROUPS |= dict.fromkeys(("IDEOGRAPHIC", "BOPOMOFO"), "CJK")
_SENTENCE_MARKS = ",.?!，。？！、،؟।۔։።"
_CHARACTERS_PER_MARK = 300
_ASCII_SYMBOLS = ((ord("!"), ord(",")), (ord(":"), ord("@")), (ord("["), ord("^")), (ord("{"), ord("~")))
"""First and last of each range. It leaves out what ids are made of."""


def stray_characters(text: WrittenText, explained: Ints) -> Iterator[Misspelt]:
    """`explained` are the rows that other findings name."""
    sample, limit = text.sample, max(_RARE_COUNT, len(text.table) // _ROWS_PER_RARE)
    if len(sample) < _FEWEST_CHARACTERS:
        return
    is_punctuated = sum(map(sample.count, _SENTENCE_MARKS)) * _CHARACTERS_PER_MARK > len(sample)
    is_latin = 2 * (len(sample) - len(sample.encode("ascii", "ignore"))) < len(sample) - sample.count(" ")
    symbols = np.zeros(0, int) if is_latin else _ascii_symbols(text)
    counts = text.alphabet | {chr(byte): int(n) for byte, n in enumerate(np.bincount(text.table.data[symbols])) if n}
    kinds = {character: kind for character in counts if (kind := _kind_of(character, is_punctuated))}
    # The alphabet leaves the common ideographs out.
    totals = Counter({"CJK": sum("\u4e00" <= each <= "\u9fff" for each in sample[:1000])})
    for character, kind in kinds.items():
        totals[kind] += counts[character]
    if not (strays := {character for character, kind in kinds.items() if totals[kind] <= limit}):
        return
    rows = text.rows(text.offsets(strays))

    def fault_of(found: str) -> str | None:
        # Several letters together are a word of another language.
        is_alone = len(found) == 1 or not found.isalpha()
        return code_points(found[0]) if is_alone and not TAG.fullmatch(found) else None

    pattern = re.compile(rf"{TAG.pattern}|[{re.escape(''.join(sorted(strays)))}]+")
    for fault in text.misspelt(rows[~flags_at(explained, len(text.table))[rows]], pattern, fault_of):
        yield fault._replace(example=f"{fault.example} in {quoted(text.table.values[fault.rows[0]])}")


def _kind_of(character: str, is_punctuated: bool) -> str | None:
    """Letters and digits count by their script, and each symbol by itself. None for what is ordinary anywhere."""
    category = unicodedata.category(character)
    if category[0] == "L" or category == "Nd":
        script = unicodedata.name(character, "CJK").split()[0]
        return None if script in _EVERYDAY_SCRIPTS else _SCRIPT_GROUPS.get(script, script)
    if category[0] == "P":
        return None if (is_punctuated and character not in "#&*@\\") or character in "'’" else character
    return character if (category[0] == "S" or category in ("No", "Co")) and character != "\ufffd" else None


def _ascii_symbols(text: WrittenText) -> Ints:
    table = text.table

    def in_block(block: slice) -> Ints:
        content = table.data[block]
        first, last = np.searchsorted(table.rows.starts, [block.start, block.stop])
        if np.count_nonzero(content.view(np.int8) > ord(" ")) == table.keys[first:last].lengths.sum():
            return np.zeros(0, int)  # only the ids are ASCII
        is_symbol = np.zeros(len(content), bool)
        for low, high in _ASCII_SYMBOLS:
            is_symbol |= content - np.uint8(low) <= high - low
        return block.start + np.flatnonzero(is_symbol)

    return text.in_transcripts(np.concatenate(in_threads(in_block, table.blocks)))
