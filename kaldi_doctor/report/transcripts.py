"""The characters of the transcripts, and the words that a lang directory lacks."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.report.census import Characters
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


def alphabet_of(text: Table, characters: Characters) -> Alphabet:
    codes, counts, rows, _ = characters
    num_rare = int(np.count_nonzero(counts <= min(_RARE_COUNT, _RARE_SHARE * counts.sum())))
    rarest = np.argsort(counts, kind="stable")[: min(num_rare, _MOST_RARE)]
    return Alphabet(
        len(codes),
        list(zip(map(chr, codes[:_MOST_CHARACTERS]), counts.tolist())),
        num_rare,
        [_in_context(text, chr(codes[place]), int(counts[place]), rows[place]) for place in rarest],
    )


def _in_context(text: Table, character: str, count: int, row: int) -> RareCharacter:
    before, _, after = text.values[row].partition(character)
    return RareCharacter(character, count, text.keys[row], text.line(row), before[-_AROUND:], after[:_AROUND])


def unknown_words(text: Table, lang: str | PathLike[str]) -> UnknownWords:
    words, counts, _, total = Vocabulary(lang, text).unknown
    return UnknownWords(
        len(words), int(counts.sum()), total, list(zip(words[:_MOST_WORDS], counts[:_MOST_WORDS].tolist()))
    )
