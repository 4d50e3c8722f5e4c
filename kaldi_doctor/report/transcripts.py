"""The characters of the transcripts, and the words that a lang directory lacks."""

from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.tables.arrays import Ints, in_threads
from kaldi_doctor.tables.table import Table

_RARE_COUNT, _RARE_SHARE = 3, 0.001
_MOST_CHARACTERS = 120
_MOST_RARE = 15
_MOST_WORDS = 40
_AROUND = 25


@dataclass(frozen=True)
class RareCharacter:
    character: str
    count: int
    utt: str
    line: int
    before: str
    after: str


@dataclass(frozen=True)
class Alphabet:
    size: int
    commonest: list[tuple[str, int]]
    num_rare: int
    rarest: list[RareCharacter]


@dataclass(frozen=True)
class UnknownWords:
    distinct: int
    occurrences: int
    of_words: int
    commonest: list[tuple[str, int]]


class _Tally(NamedTuple):
    codes: Ints
    counts: Ints
    rows: Ints
    """For each code, a row that holds it, if it is rare."""
    row_lengths: Ints


def _tally(text: Table, block: slice) -> _Tally:
    first, last = np.searchsorted(text.rows.starts, [block.start, block.stop])
    decoded = str(text.values[first:last].as_lines(), "utf-8", "surrogateescape")
    codes = np.frombuffer(decoded.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
    counts = np.bincount(codes, minlength=ord(" ") + 1)
    counts[list(b" \t\r\n")] = 0
    ends = np.flatnonzero(codes == ord("\n"))
    rows = np.zeros(len(counts), int)
    rare = np.flatnonzero((counts <= _RARE_COUNT)[codes] & (counts > 0)[codes])[::-1]
    rows[codes[rare]] = first + np.searchsorted(ends, rare)
    lengths = np.add.reduceat((counts > 0)[codes], np.append(0, ends + 1)[:-1], dtype=int) if len(ends) else ends
    present = np.flatnonzero(counts)
    return _Tally(present, counts[present], rows[present], lengths)


def count_characters(text: Table) -> tuple[Alphabet, Ints]:
    """The alphabet, and the characters in each row. Ids and the spaces between words do not count."""
    tallies = in_threads(lambda block: _tally(text, block), text.blocks)
    codes, counts, rows, row_lengths = map(np.concatenate, zip(*tallies))
    codes, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    totals = np.bincount(places, counts).astype(int)
    commonest = np.argsort(-totals, kind="stable")[:_MOST_CHARACTERS]
    rare = np.argsort(totals, kind="stable")[: np.count_nonzero(totals <= min(_RARE_COUNT, _RARE_SHARE * totals.sum()))]
    alphabet = Alphabet(
        len(codes),
        [(chr(codes[place]), int(totals[place])) for place in commonest],
        len(rare),
        [_in_context(text, chr(codes[place]), int(totals[place]), rows[firsts[place]]) for place in rare[:_MOST_RARE]],
    )
    return alphabet, row_lengths


def _in_context(text: Table, character: str, count: int, row: int) -> RareCharacter:
    before, _, after = text.values[row].partition(character)
    return RareCharacter(character, count, text.keys[row], text.line(row), before[-_AROUND:], after[:_AROUND])


def unknown_words(text: Table, lang: str | PathLike[str]) -> UnknownWords:
    words, counts, _, total = Vocabulary(lang, text).unknown
    return UnknownWords(
        len(words), int(counts.sum()), total, list(zip(words[:_MOST_WORDS], counts[:_MOST_WORDS].tolist()))
    )
