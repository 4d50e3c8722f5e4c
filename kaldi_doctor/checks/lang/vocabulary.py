"""The words of the transcripts against a lang directory or a dictionary."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.lang.kinds import LEXICONS
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table
from kaldi_doctor.tables.tally import tally

_FRAMES_PER_PHONE = 3


class Unknown(NamedTuple):
    """The words that the vocabulary lacks, most frequent first."""

    words: Column
    counts: Ints
    rows: Ints
    total: int
    """How many words the transcripts have in all."""


class Vocabulary:
    """The transcripts as numbers of the words in a lang directory or a dictionary."""

    def __init__(self, lang: str | PathLike[str], text: Table) -> None:
        self.lang = Path(lang)
        self.source = _word_list(self.lang)
        self._table = read_table(self.source)
        self.known = self._table.keys
        self.text = text
        self._tokens, self._rows = text.items()
        self._numbers = self.known.find(self._tokens)

    @cached_property
    def unknown(self) -> Unknown:
        return self._tally(self._numbers < 0)

    @cached_property
    def unpronounced(self) -> Unknown | None:
        """The words that words.txt has and L.fst lacks. None if there is no such FST to read."""
        from kaldi_doctor.tables.fst import UnreadableFst, read_fst

        if self.source.name != "words.txt":
            return None
        try:
            outputs = read_fst(self.lang / "L.fst").outputs
        except UnreadableFst:
            return None
        return self._tally(picked(~np.isin(self._table.numbers(), outputs[outputs > 0]), self._numbers, False))

    def _tally(self, lost: Flags) -> Unknown:
        tokens = self._tokens.take(lost)
        firsts, counts = tally(tokens)
        rows = np.flatnonzero(flags_at(self._rows[lost], len(self.text)))
        return Unknown(tokens.take(firsts), counts, rows, len(self._tokens))

    def fewest_frames(self) -> Ints:
        """For each row of text, by the shortest pronunciation of each word; a word without one counts one phone."""
        phones = np.ones(len(self.known), int)
        is_dictionary, path = self.source.name in LEXICONS, self.lang / "phones" / "align_lexicon.txt"
        if is_dictionary or path.is_file():
            lexicon, head = (self._table, 1 + LEXICONS[self.source.name]) if is_dictionary else (read_table(path), 2)
            longest_first = np.argsort(-lexicon.field_counts)
            numbers = self.known.find(lexicon.keys)[longest_first]
            phones[numbers[numbers >= 0]] = np.maximum(lexicon.field_counts[longest_first][numbers >= 0] - head, 1)
        totals = np.bincount(self._rows, picked(phones, self._numbers, 1), len(self.text)).astype(int)
        return totals * self._frames_per_phone()

    def _frames_per_phone(self) -> int:
        """Fewer than the usual three if the topology has fewer states."""
        path = self.lang / "topo"
        entries = path.read_bytes().split(b"<TopologyEntry>")[1:] if path.is_file() else []
        return min([_FRAMES_PER_PHONE, *(max(entry.count(b"<State>") - 1, 1) for entry in entries)])


def _word_list(lang: Path) -> Path:
    """A dictionary may hold a words.txt of its owner's, which prepare_lang.sh does not read."""
    lexicons = [lang / name for name in LEXICONS if (lang / name).exists()]
    has_symbols = (lang / "words.txt").exists()
    if lexicons and not (has_symbols and (lang / "L.fst").exists()):
        return max(lexicons, key=lambda path: path.stat().st_mtime)  # the others are made from it, or stale
    if not has_symbols:
        raise DoctorError(f"{lang}: no words.txt and no lexicon.txt; --lang takes a lang directory or a dictionary")
    return lang / "words.txt"


def fewest_frames(data: DataDir, text: Table, vocabulary: Vocabulary | None) -> Ints:
    """For each utterance, the fewest frames in which its transcript can be aligned."""
    by_row = vocabulary.fewest_frames() if vocabulary else (text.field_counts - 1) * _FRAMES_PER_PHONE
    return picked(by_row, data.rows("text"), 0)
