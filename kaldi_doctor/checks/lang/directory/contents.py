"""The files of a lang directory, each read once."""

from functools import cached_property

import numpy as np

from kaldi_doctor.checks.lang.sequences import phone_places
from kaldi_doctor.checks.lang.text_files import TextFiles
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

STOPS = "validate_lang.pl stops"
REMAKE = "make the directory again with utils/prepare_lang.sh, and do not edit or mix its files"
ALIGN_LEXICON = "phones/align_lexicon.txt"
SUBWORD_SEPARATOR = "subword_separator.txt"

_LARGEST_ID = 2**31 - 1


def as_ids(column: Column) -> Ints:
    """Each string as a label of an FST, or -1 where it cannot be one."""
    numbers = column.numbers()
    return np.where((numbers >= 0) & (numbers <= _LARGEST_ID) & (numbers == np.floor(numbers)), numbers, -1).astype(int)


class Symbols:
    """words.txt or phones.txt."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = table.keys
        self.ids = as_ids(table.field(1))
        self._order = np.argsort(self.ids, kind="stable")

    def ids_of(self, names: Column) -> Ints:
        return picked(self.ids, self.names.find(names), -1)

    def rows_of(self, ids: Ints) -> Ints:
        """For each id, its first row, or -1."""
        if (self.ids == np.arange(len(self.ids))).all():
            return np.where(ids < len(self.ids), ids, -1)
        rows = self._order.take(np.searchsorted(self.ids[self._order], ids), mode="clip")
        return np.where(self.ids[rows] == ids, rows, -1)

    def named(self, ids: Ints) -> list[str]:
        """An id that the table lacks stands for itself."""
        return [self.names[row] if row >= 0 else str(number) for number, row in zip(ids, self.rows_of(ids))]


class Lang(TextFiles):
    def __init__(self, data: DataDir) -> None:
        super().__init__(data, STOPS)
        self.unchecked: list[str] = []
        """What the checks had to leave out, and why."""

    @cached_property
    def words(self) -> Symbols | None:
        return Symbols(table) if (table := self.get("words.txt")) else None

    @cached_property
    def phones(self) -> Symbols | None:
        return Symbols(table) if (table := self.get("phones.txt")) else None

    def listed(self, name: str) -> Column:
        """The first fields of phones/NAME.txt."""
        return table.keys if (table := self.get(f"phones/{name}.txt")) else Column.of([])

    @property
    def boundaries(self) -> str:
        """The name of the list of word positions that counts."""
        return "word_boundary_moved" if self.has(SUBWORD_SEPARATOR) else "word_boundary"

    @cached_property
    def word_disambiguators(self) -> Column:
        """Older directories have no list of them."""
        return self.listed("wdisambig") if self.has("phones/wdisambig.txt") else Column.of(["#0"])

    @cached_property
    def is_spoken(self) -> Flags:
        """For each row of words.txt, whether it is a word that needs a pronunciation."""
        if not (words := self.words):
            return np.zeros(0, bool)
        markers = stacked(Column.of(["<s>", "</s>", "#0"]), self.listed("disambig"))
        return (words.ids > 0) & (markers.find(words.names) < 0) & ~words.names.starts_with(b"#nonterm")

    @cached_property
    def aligned_ids(self) -> Ints | None:
        """The id of every field of align_lexicon.txt, whose lines have a word twice and then its phones."""
        if not (self.words and self.phones and (table := self.get(ALIGN_LEXICON))):
            return None
        firsts = table.first_words
        is_word = flags_at(np.append(firsts, (firsts + 1)[table.field_counts > 1]), len(table.words))
        ids = np.empty(len(is_word), np.int32)
        ids[is_word] = self.words.ids_of(table.words.take(is_word))
        ids[~is_word] = picked(self.phones.ids, phone_places(self.phones.names, table.words.take(~is_word)), -1)
        return ids
