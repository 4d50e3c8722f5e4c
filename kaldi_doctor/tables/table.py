"""One table: its keys, values and fields as columns, with their line numbers."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.arrays import Bytes, Flags, Floats, Ints, flags_at, in_threads
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.scan import CR, NEWLINE, Scan, merged, scan
from kaldi_doctor.tables.schema import KNOWN


class Table:
    """The rows of a file in file order. A row is a line with at least one field; the first field is its key.

    BOMs, CRs, tabs, extra spaces and blank lines change no key or value; `layout` tells where they are.
    """

    def __init__(self, path: Path, data: Bytes, size: int, blocks: list[slice], layout: Scan) -> None:
        self.path = path
        self.data = data
        self.content = data[:size]
        self.blocks = blocks
        """Runs of whole lines, of a few megabytes each."""
        self.layout = layout
        self.keys = Column(data, layout.starts, layout.key_ends)
        self.values = Column(data, layout.value_starts, layout.ends)
        """The rest of each line, trimmed."""
        self.rows = Column(data, layout.starts, layout.ends)
        """Each whole line, trimmed."""
        self.field_counts = layout.field_counts
        self.parsed: dict[int, Floats] = {}
        """The fields that `numbers` has been asked for."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def as_one_string(self) -> Column:
        """The content, in the form in which `parse_table` needs no copy of it."""
        return Column(self.data, np.zeros(1, int), np.array([len(self.content)]))

    @property
    def lacks_final_newline(self) -> bool:
        return len(self.content) > 0 and self.content[-1] != NEWLINE

    @property
    def last_line_is_open(self) -> bool:
        """Whether neither a newline nor a CR follows the last field."""
        return len(self) > 0 and {NEWLINE, CR}.isdisjoint(bytes(self.content[self.rows.ends[-1] :]))

    @cached_property
    def is_tidy(self) -> bool:
        """Whether the file is nothing but its trimmed rows, each followed by a newline."""
        return (
            int(self.rows.lengths.sum(dtype=np.int64)) + len(self) == len(self.content) and not self.lacks_final_newline
        )

    @cached_property
    def lines(self) -> Column:
        """Each row's line as saved, without the newline."""
        if self.is_tidy:
            return self.rows
        (newlines,) = self.search(b"\n")
        following = np.searchsorted(newlines, self.rows.ends)
        return Column(self.data, np.append(0, newlines + 1)[following], newlines[following])

    @cached_property
    def words(self) -> Column:
        """Every field of every row, keys included; row i has `field_counts[i]` of them from `first_words[i]` on."""
        layout = self.layout
        if len(self) and not len(layout.word_starts):
            layout = merged(in_threads(lambda block: scan(self.data, block, keep_words=True), self.blocks))
        return Column(self.data, layout.word_starts, layout.word_ends)

    @property
    def first_words(self) -> Ints:
        return np.cumsum(self.field_counts) - self.field_counts

    def items(self) -> tuple[Column, Ints]:
        """The fields after the keys, such as the words of `text`, and the row of each."""
        is_item = np.ones(len(self.words), bool)
        is_item[self.first_words] = False
        return self.words.take(is_item), np.repeat(np.arange(len(self), dtype=np.int32), self.field_counts - 1)

    def field(self, index: int) -> Column:
        """Field `index` of each row, counting the key as 0; empty where the row is too short."""
        if index == 0:
            return self.keys
        most = int(self.field_counts.max(initial=0))
        if index == 1 and most <= 2:
            return self.values
        if index < most == self.field_counts.min():
            return self.words[index::most]
        present = self.field_counts > index
        words = self.words.take(np.where(present, self.first_words + index, 0))
        return Column(self.data, words.starts, np.where(present, words.ends, words.starts))

    def numbers(self, index: int = 1) -> Floats:
        """Field `index` of each row as a number, or NaN."""
        if index not in self.parsed:
            self.parsed[index] = self.field(index).numbers()
        return self.parsed[index]

    def line_numbers(self, rows: Ints) -> Ints:
        return rows + 1 + np.searchsorted(self.layout.blank_lines, self.keys.starts[rows])

    def line(self, row: int | np.integer[Any]) -> int:
        return int(self.line_numbers(np.array([row]))[0])

    def line_at(self, offset: int | np.integer[Any]) -> int:
        """The number of the line that holds a byte."""
        return int(np.count_nonzero(self.data[:offset] == NEWLINE)) + 1

    def rows_at(self, offsets: Ints) -> Ints:
        """The row in or after which each byte stands."""
        return np.maximum(np.searchsorted(self.keys.starts, offsets, side="right") - 1, 0)

    def rows_holding(self, offsets: Ints) -> Ints:
        """The rows of `rows_at`, once each."""
        return np.flatnonzero(flags_at(self.rows_at(offsets), len(self)))

    def search(self, *needles: bytes) -> list[Ints]:
        """The offsets at which each needle occurs. Quick when their first bytes are rare."""

        def in_block(block: slice) -> list[Ints]:
            found: dict[bytes, Ints] = {}
            for start in sorted({needle[:size] for needle in needles for size in range(1, len(needle) + 1)}):
                if len(start) == 1:
                    found[start] = np.flatnonzero(self.data[block] == start[0]) + block.start
                else:
                    offsets = found[start[:-1]]
                    found[start] = offsets[self.data.take(offsets + (len(start) - 1)) == start[-1]]
            return [found[needle] for needle in needles]

        return [np.concatenate(found) for found in zip(*in_threads(in_block, self.blocks))]

    def finding(self, rule: Rule, rows: Ints | Flags, message: str, **details: Any) -> Finding:
        """Report some rows: the line is that of the first, and the ids are their keys unless given."""
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        details.setdefault("ids", self.keys.take(chosen))
        details.setdefault("space", KNOWN[self.name].space if self.name in KNOWN else None)
        return rule.finding(message, file=self.path, line=self.line(chosen[0]), table=self.name, **details)
