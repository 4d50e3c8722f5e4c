"""Where each id of a finding stands in its table."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table


class IdFinder:
    """A finding has the line of only one id, so the others are looked up in the file."""

    def __init__(self, *known: DataDir) -> None:
        """The tables that the `known` directories have read are not read again."""
        self._directories = {data.path: data for data in known}

    def table(self, finding: Finding) -> Table | None:
        path = Path(finding.file or "")
        if path.parent not in self._directories:
            if path.name != finding.table:
                return None
            try:
                self._directories[path.parent] = DataDir(path.parent)
            except (DoctorError, OSError):  # a refused `filter` names a directory that it did not write
                return None
        return self._directories[path.parent].get(path.name)

    def rows(self, finding: Finding, most: int | None = None) -> Ints:
        """For each of the first ids, its row in the finding's table, or -1."""
        ids, table = finding.ids[:most], self.table(finding)
        if not table:
            return np.full(len(ids), -1)
        rows = table.keys.find(ids if isinstance(ids, Column) else Column.of(ids))
        # Of an id that is repeated, the finding knows which line is at fault.
        if (own := row_of_line(table, finding.line)) is not None:
            rows[rows == table.keys.find(table.keys[own : own + 1])[0]] = own
        return rows

    def lines(self, finding: Finding) -> Ints:
        """For each id, its line in the finding's file; 0 if unknown. Without ids, the finding's own line."""
        lines = np.zeros(max(len(finding.ids), 1), np.int64)
        if len(lines) > 1 and (table := self.table(finding)):
            rows = self.rows(finding)
            lines = np.where(rows >= 0, table.line_numbers(rows), 0)
        if not lines[0] and finding.line not in lines:
            lines[0] = finding.line or 0
        return lines


def row_of_line(table: Table, line: int | None) -> int | None:
    rows = np.flatnonzero(table.line_numbers(np.arange(min(line or 0, len(table)))) == line)
    return int(rows[0]) if len(rows) else None
