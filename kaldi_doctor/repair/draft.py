"""A directory being mended in memory, which remembers what became of each line."""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np

from kaldi_doctor.checks.detector import Detector
from kaldi_doctor.checks.runner import detect
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.arrays import Content, Ints
from kaldi_doctor.tables.column import Column, joined, stacked, with_rows
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.excerpts import excerpt
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.table import Table

Action = Literal["changed", "added", "dropped", "sorted", "rebuilt", "set aside"]

_ADDED = np.iinfo(np.int64).max
"""The origin of a row that the repair has added."""


class LineGroup(NamedTuple):
    """Lines of one table that were treated alike."""

    table: str
    action: Action
    reason: str
    numbers: Ints
    """Their line numbers before the repair; 0 for added lines."""
    lines: Column
    """As they were before the repair, or as they were added."""


class Draft:
    """Whatever is done to a table, each of its rows leads back to the line that it was."""

    def __init__(self, data: DataDir, settings: ReadSettings, profile: Profile) -> None:
        self.data = data
        self.settings = settings
        self.profile = profile
        self.notes_dropped_lines = True
        """`filter` turns this off, since its source keeps every line."""
        self._reader = MediaReader(settings, data.path)
        self.new_archive_ids = Column.of([])
        """The speakers whose statistics are in an archive that is not written yet."""
        self.line_groups: list[LineGroup] = []
        self.files: dict[str, Content | None] = {}
        """The new content of each file that has changed, and None for what is set aside."""
        self._originals: dict[str, Table | None] = {}
        self._origins: dict[str, Ints] = {}

    def measure(self, *, with_media: bool = False) -> Measurements:
        """The directory as it is now. `with_media` opens headers even at level tables, to learn a length."""
        settings = self.settings
        if with_media and settings.level == "tables":
            settings = dataclasses.replace(settings, level="headers")
        return Measurements(self.data, settings, self.profile, self._reader)

    def detect(self, *detectors: Detector) -> list[Finding]:
        return detect(Subject(self.measure(), CheckOptions()), detectors)

    def is_out_of_reach(self, name: str) -> bool:
        """As a link to a disk that is not mounted is. Nothing is known to be wrong with such a table, so it stays."""
        refusal = self.data.load(name) if name in self.data.names else None
        return isinstance(refusal, UnreadableTable) and refusal.cause == "not-a-file"

    def table(self, name: str) -> Table:
        """A table that is known to have lines, as it is now."""
        table = self.data.get(name)
        assert table
        return table

    def original(self, name: str) -> Table | None:
        if name not in self._originals:
            self._originals[name] = self.data.get(name)
        return self._originals[name]

    def note(self, name: str, action: Action, reason: str, rows: Ints | None = None) -> None:
        """Record what happens to some rows, or without rows to the file."""
        numbers, lines = np.zeros(0, int), Column.of([])
        if rows is not None:
            rows = self._origins[name][rows] if name in self._origins else rows
            if not (original := self.original(name)) or not len(rows := rows[rows < len(original)]):
                return
            numbers, lines = original.line_numbers(rows), joined(original.lines.take(rows))
        self.line_groups.append(LineGroup(name, action, reason, numbers, lines))

    def note_lines(self, file: Table, action: Action, reason: str, rows: Ints) -> None:
        """As `note`, for a file that is not one of the directory's tables."""
        if len(rows):
            lines = joined(file.lines.take(rows))
            self.line_groups.append(LineGroup(file.name, action, reason, file.line_numbers(rows), lines))

    def rewrite(self, table: Table, rows: Ints, lines: Column, reason: str) -> None:
        """Put new lines in place of some rows."""
        differs = ~lines.equals(table.lines.take(rows))
        if differs.any():
            self.note(table.name, "changed", reason, rows[differs])
            self.replace(table.name, with_rows(table.lines, rows, lines))

    def rewrite_values(self, table: Table, rows: Ints, values: Column, reason: str) -> None:
        self.rewrite(table, rows, joined(table.keys.take(rows), b" ", values), reason)

    def append(self, name: str, keys: Column, values: Column, reason: str) -> None:
        self.append_lines(name, joined(keys, b" ", values), reason)

    def append_lines(self, name: str, lines: Column, reason: str) -> None:
        if len(lines):
            self.line_groups.append(LineGroup(name, "added", reason, np.zeros(len(lines), int), lines))
            if name in self._origins:
                self._origins[name] = np.append(self._origins[name], np.full(len(lines), _ADDED))
            self.replace(name, stacked(table.lines, lines) if (table := self.data.get(name)) else lines)

    def replace(self, name: str, lines: Column) -> None:
        self.original(name)
        self.store(name, joined(lines, b"\n"))

    def store(self, name: str, content: bytes | Column | None) -> None:
        self.files[name] = content.packed_bytes() if isinstance(content, Column) else content
        self.data.substitute(name, content)

    def add_file(self, name: str, content: Content, reason: str) -> None:
        """Write a file that is no table."""
        self.files[name] = content
        self.note(name, "added", reason)

    def drop_rows(self, table: Table, rows: Ints, reason: str) -> None:
        self.note(table.name, "dropped", reason, rows)
        self.keep_rows(table, np.delete(np.arange(len(table)), rows))

    def keep_rows(self, table: Table, rows: Ints) -> None:
        """Leave only these rows, in this order."""
        name = table.name
        self.original(name)
        if not len(rows):
            if self.profile.keeps_every_table:
                self.store(name, b"")
            else:
                self.put_aside(name, "none of its ids is left")
            return
        kept = excerpt(table, rows)
        self.files[name] = kept.content.data
        self.data.substitute(name, kept)
        self._origins[name] = self._origins[name][rows] if name in self._origins else rows

    def close(self, name: str) -> None:
        """Nothing more will happen to this table's lines, so the memory of the original can serve the next."""
        self._originals[name] = None
        self._origins.pop(name, None)

    def put_aside(self, name: str, reason: str) -> None:
        """Take a table or a folder out of the directory; the backup keeps it."""
        table = self.original(name)
        self.line_groups = [group for group in self.line_groups if group.table != name]
        self.note(name, "set aside", reason, np.arange(len(table)) if table else None)
        self.store(name, None)
