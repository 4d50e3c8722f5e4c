"""Where each id of a finding stands in its table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import LONGEST_LIST_LINE, UnreadableTable, read_table
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table


class IdFinder:
    """A finding has the line of only one id, so the others are looked up in the file."""

    def __init__(self, *known: DataDir) -> None:
        """The tables that the `known` directories have read are not read again."""
        self._directories = {data.path: data for data in known}
        self._others: dict[Path, Table | None] = {}

    def table(self, finding: Finding) -> Table | None:
        path = Path(finding.file or "")
        # A directory under check may see `text` with its odd spaces made plain, which would hide that fault.
        if (data := self._directories.get(path.parent)) and path.name in data.names and path.name != "text":
            return data.get(path.name)
        if path.name not in (finding.table, *KNOWN) or not finding.line:
            return None
        if path not in self._others:
            try:
                self._others[path] = read_table(path, longest_line=LONGEST_LIST_LINE)
            except UnreadableTable:  # a refused `filter` names files that it did not write
                self._others[path] = None
        return self._others[path]

    def rows(self, finding: Finding, most: int | None = None) -> Ints:
        """For each of the first ids, its row in the finding's table, or -1."""
        ids, table = finding.ids[:most], self.table(finding)
        if not table:
            return np.full(len(ids), -1)
        rows = _rows_of(table, ids)
        # Of an id that is repeated, the finding knows which line is at fault.
        if (own := row_of_line(table, finding.line)) is not None and own not in rows:
            rows[(rows >= 0) & table.keys.take(rows).equals(table.keys.raw(own))] = own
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


def _rows_of(table: Table, ids: Sequence[str]) -> Ints:
    """Ids that were cut from this very file still tell their place in it, even where a key has several lines."""
    if not isinstance(ids, Column):
        return table.keys.find(Column.of(ids))
    if len(ids.data) == len(table.data):
        rows = table.rows_at(ids.starts)
        if table.keys.take(rows).equals(ids).all():
            return rows
    return table.keys.find(ids)


def row_of_line(table: Table, line: int | None) -> int | None:
    rows = np.flatnonzero(table.line_numbers(np.arange(min(line or 0, len(table)))) == line)
    return int(rows[0]) if len(rows) else None
