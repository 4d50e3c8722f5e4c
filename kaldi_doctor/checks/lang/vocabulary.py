"""The words of the transcripts against a lang directory."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

_FRAMES_PER_PHONE = 3


class Unknown(NamedTuple):
    """The words that words.txt lacks, most frequent first."""

    words: Column
    counts: Ints
    rows: Ints
    total: int
    """How many words the transcripts have in all."""


class Vocabulary:
    """The transcripts as numbers of the words in a lang directory."""

    def __init__(self, lang: str | PathLike[str], text: Table) -> None:
        self.lang = Path(lang)
        if not (self.lang / "words.txt").exists():
            raise DoctorError(f"{self.lang}: no words.txt; --lang takes a directory made by utils/prepare_lang.sh")
        self.known = read_table(self.lang / "words.txt").keys
        self.text = text
        self._tokens, self._rows = text.items()
        self._numbers = self.known.find(self._tokens)

    @cached_property
    def unknown(self) -> Unknown:
        lost = self._numbers < 0
        tokens = self._tokens.take(lost)
        counts = np.bincount(tokens.first_rows())
        firsts = np.flatnonzero(counts)
        firsts = firsts[np.argsort(-counts[firsts], kind="stable")]
        rows = np.flatnonzero(flags_at(self._rows[lost], len(self.text)))
        return Unknown(tokens.take(firsts), counts[firsts], rows, len(self._tokens))

    def fewest_frames(self) -> Ints:
        """For each row of text, by the shortest pronunciation of each word; a word without one counts one phone."""
        phones = np.ones(len(self.known), int)
        if (path := self.lang / "phones" / "align_lexicon.txt").is_file():
            lexicon = read_table(path)
            longest_first = np.argsort(-lexicon.field_counts)
            numbers = self.known.find(lexicon.keys)[longest_first]
            phones[numbers[numbers >= 0]] = np.maximum(lexicon.field_counts[longest_first][numbers >= 0] - 2, 1)
        totals = np.bincount(self._rows, picked(phones, self._numbers, 1), len(self.text)).astype(int)
        return totals * self._frames_per_phone()

    def _frames_per_phone(self) -> int:
        """Fewer than the usual three if the topology has fewer states."""
        path = self.lang / "topo"
        entries = path.read_bytes().split(b"<TopologyEntry>")[1:] if path.is_file() else []
        return min([_FRAMES_PER_PHONE, *(max(entry.count(b"<State>") - 1, 1) for entry in entries)])


def fewest_frames(data: DataDir, text: Table, vocabulary: Vocabulary | None) -> Ints:
    """For each utterance, the fewest frames in which its transcript can be aligned."""
    by_row = vocabulary.fewest_frames() if vocabulary else (text.field_counts - 1) * _FRAMES_PER_PHONE
    return picked(by_row, data.rows("text"), 0)
