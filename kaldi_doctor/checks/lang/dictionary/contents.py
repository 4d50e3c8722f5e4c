"""The files of a dictionary, read once for `check` and `fix` alike."""

import os
from functools import cached_property

import numpy as np

from kaldi_doctor.checks.lang.kinds import LEXICONS
from kaldi_doctor.checks.lang.sequences import Hashes, among, phone_places, pronunciation_hashes, repeated
from kaldi_doctor.checks.lang.text_files import TextFiles, with_plain_spaces
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.characters import offsets_of
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

STOPS = "validate_dict_dir.pl stops, and with it prepare_lang.sh"

SILENCE, NONSILENCE, OPTIONAL_SILENCE = "silence_phones.txt", "nonsilence_phones.txt", "optional_silence.txt"
QUESTIONS, SILENCE_PROBABILITIES, NONTERMINALS = "extra_questions.txt", "silprob.txt", "nonterminals.txt"
FILES = (SILENCE, NONSILENCE, OPTIONAL_SILENCE, QUESTIONS, *LEXICONS, SILENCE_PROBABILITIES, NONTERMINALS)


def dictionary_files(path: str | os.PathLike[str]) -> DataDir:
    data = DataDir(path)
    data.names = [name for name in FILES if name in data.files]
    return data


class Lexicon:
    def __init__(self, table: Table, listed_phones: Column) -> None:
        self.table = table
        self.number_count = LEXICONS[table.name]
        self._listed_phones = listed_phones
        self.phone_counts = np.maximum(table.field_counts - 1 - self.number_count, 0)

    @cached_property
    def phones(self) -> Column:
        """Those of all rows, end to end."""
        is_phone, firsts = np.ones(len(self.table.words), bool), self.table.first_words
        for index in range(1 + self.number_count):
            is_phone[(firsts + index)[self.table.field_counts > index]] = False
        return self.table.words.take(is_phone)

    @cached_property
    def phone_places(self) -> Ints:
        """For each of `phones`, its place in the phone lists, or -1."""
        return phone_places(self._listed_phones, self.phones)

    def rows_of_phones(self, chosen: Flags) -> Ints:
        return np.searchsorted(np.cumsum(self.phone_counts), np.flatnonzero(chosen), side="right")

    @cached_property
    def pronunciations(self) -> Column:
        """For each row, its phones as they are spaced in the file."""
        ends = self.table.rows.ends
        starts = self.table.words.starts.take(self.table.first_words + 1 + self.number_count, mode="clip")
        return Column(self.table.data, np.where(self.phone_counts > 0, starts, ends), ends)

    @cached_property
    def numbers(self) -> list[Floats]:
        return [self.table.numbers(index + 1) for index in range(self.number_count)]

    def entries(self, rows: Ints | slice = slice(None)) -> list[bytes]:
        """Each word with its phones, with single spaces."""
        pairs = zip(self.table.keys.take(rows).raws(), self.pronunciations.take(rows).raws())
        return [b" ".join([word, *phones.split()]) for word, phones in pairs]

    @cached_property
    def _word_hashes(self) -> Hashes:
        return self.table.keys.hashes()

    @property
    def word_count(self) -> int:
        return len(self.table) - len(repeated(self._word_hashes))

    @cached_property
    def repeats(self) -> dict[int, int]:
        """The rows whose word and phones an earlier row has, each with the first such row."""
        shares_word = among(self._word_hashes, repeated(self._word_hashes))
        rows = np.flatnonzero(shares_word)
        places = self.phone_places[np.repeat(shares_word, self.phone_counts)]
        hashes = pronunciation_hashes(self._word_hashes[rows], places, self.phone_counts[rows])
        suspects = rows[among(hashes, repeated(hashes))]
        firsts: dict[bytes, int] = {}
        pairs = ((row, firsts.setdefault(entry, row)) for row, entry in zip(suspects.tolist(), self.entries(suspects)))
        return {row: first for row, first in pairs if row != first}


class Dictionary(TextFiles):
    def __init__(self, data: DataDir) -> None:
        super().__init__(data, STOPS)

    def symbols(self, name: str) -> Column:
        return table.words if (table := self.get(name)) else Column.of([])

    @cached_property
    def phones(self) -> Column:
        """The silence phones, then the others."""
        return stacked(self.symbols(SILENCE), self.symbols(NONSILENCE))

    @property
    def has_phone_lists(self) -> bool:
        return bool(self.get(SILENCE) and self.get(NONSILENCE))

    @cached_property
    def lexicons(self) -> list[Lexicon]:
        """Those that have lines."""
        return [Lexicon(table, self.phones) for name in LEXICONS if (table := self.get(name))]

    def respaced(self, name: str) -> tuple[Ints, list[bytes]]:
        """The rows whose odd spaces plainly stand between fields, and their lines with plain spaces."""
        table, spaces = self.as_saved(name), self.odd_spaces(name)
        if not table or not spaces:
            return np.zeros(0, int), []
        known, head = set(self.phones.raws()), 1 + LEXICONS.get(name, 0)

        def has_known_phones(line: bytes) -> bool:
            return known.issuperset(phones := line.split()[head:]) and bool(phones)

        rows, lines = [], []
        suspects = table.rows_holding(offsets_of(table, spaces))
        for row, saved in zip(suspects, table.lines.take(suspects).raws()):
            plain = with_plain_spaces(saved, spaces)
            # The word may be the space itself, or hold it, as a name of two parts does.
            is_word = not with_plain_spaces(table.keys.raw(row), spaces).strip() and has_known_phones(saved)
            if name not in LEXICONS or not plain.strip() or (has_known_phones(plain) and not is_word):
                rows.append(row)
                lines.append(plain.strip())
        return np.array(rows, int), lines

    def fix_command(self) -> list[str | os.PathLike[str]]:
        return ["kaldi-doctor", "fix", self.path]
