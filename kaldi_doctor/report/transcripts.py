"""What the report shows of the transcripts' characters, and of the words that a lang directory lacks."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.report.census import Characters
from kaldi_doctor.report.limits import LONGEST_TEXT, MOST_LISTED
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.table import Table

_RARE_COUNT, _RARE_SHARE = 3, 0.001
_MOST_CHARACTERS = 120


@dataclass(frozen=True)
class RareCharacter:
    """With the first transcript that has it, split at its first place there."""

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
    num_unseen: int
    unseen: list[RareCharacter]
    """The characters that the first directory of the report lacks, the commonest first."""


@dataclass(frozen=True)
class UnknownWords:
    distinct: int
    occurrences: int
    of_words: int
    commonest: list[tuple[str, int]]


def alphabet_of(text: Table, characters: Characters, of_first_directory: Characters | None) -> Alphabet:
    codes, counts, rows, _ = characters

    def in_context(places: Ints) -> list[RareCharacter]:
        return [_in_context(text, chr(codes[at]), int(counts[at]), rows[at]) for at in places[:MOST_LISTED]]

    num_rare = int(np.count_nonzero(counts <= min(_RARE_COUNT, _RARE_SHARE * counts.sum())))
    unseen = np.flatnonzero(~np.isin(codes, (of_first_directory or characters).codes))
    return Alphabet(
        len(codes),
        list(zip(map(chr, codes[:_MOST_CHARACTERS]), counts.tolist())),
        num_rare,
        in_context(np.argsort(counts, kind="stable")[:num_rare]),
        len(unseen),
        in_context(unseen),
    )


def _in_context(text: Table, character: str, count: int, row: int) -> RareCharacter:
    before, _, after = text.values[row].partition(character)
    if len(before) + len(after) >= LONGEST_TEXT:
        reach = LONGEST_TEXT // 2 - 2
        before = before if len(before) <= reach else f"\N{HORIZONTAL ELLIPSIS}{before[-reach:]}"
        after = after if len(after) <= reach else f"{after[:reach]}\N{HORIZONTAL ELLIPSIS}"
    return RareCharacter(character, count, text.keys[row], text.line(row), before, after)


def unknown_words(text: Table, lang: str | PathLike[str]) -> UnknownWords:
    words, counts, _, total = Vocabulary(lang, text).unknown
    return UnknownWords(
        len(words), int(counts.sum()), total, list(zip(words[:MOST_LISTED], counts[:MOST_LISTED].tolist()))
    )
