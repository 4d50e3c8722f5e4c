"""The faults of a data directory that stop the small Python programs with which WeNet and lhotse convert it."""

from collections.abc import Sequence

import numpy as np

from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import listed
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import CONVERSION_FAILS, WRONG_ENCODING
from kaldi_doctor.toolkits.batching.data_directory import check_hint
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER


class Conversion:
    def __init__(self, data: DataDir, toolkit: str, program: str, builder: ForecastBuilder) -> None:
        self.data = data
        self.check_hint = check_hint(data, toolkit)
        self._effect = f"{program} raises an exception, so there is nothing to train on"
        self._builder = builder

    def table(self, name: str, *, required: bool = False) -> Table | None:
        """None if it is absent or empty."""
        table = self.data.get_readable(name)
        if table:
            self._require_plain_lines(table)
        elif required:
            self.stop_at_file(name, f"{name} is missing or empty")
        return table

    def stop_at(self, table: Table, rows: Flags, cause: str, hint: Hint | str | None = None) -> None:
        if rows.any():
            message = f"{cause} ({listed(table.keys.take(rows), 1)})"
            finding = table.finding(CONVERSION_FAILS, rows, message, effect=self._effect, hint=hint)
            self._builder.add_fatal(finding)

    def stop_at_file(self, name: str, cause: str, line: int | None = None, hint: Hint | str | None = None) -> None:
        path, hint = self.data.path / name, hint or self.check_hint
        self._builder.add_fatal(CONVERSION_FAILS.finding(cause, file=path, line=line, effect=self._effect, hint=hint))

    def rows_in(self, other: Table, table: Table, names: Column | None = None) -> Ints:
        """Look up the keys of `table`, or its `names`, in `other`. A name that is not there stops the program."""
        rows = last_rows(other, table.keys if names is None else names)
        self.stop_at(table, rows < 0, f"no line in {other.name}", self.check_hint)
        return rows

    def segment_times(self, segments: Table) -> tuple[Floats, Floats]:
        starts, ends = segments.numbers(2), segments.numbers(3)
        bad = (segments.field_counts != 4) | ~(abs(starts) + abs(ends) <= LARGEST_NUMBER)
        self.stop_at(segments, bad, "the line is not an id, a recording and two times")
        return np.where(bad, 0, starts), np.where(bad, 0, ends)

    def require_same_marks(self, tables: Sequence[Table | None]) -> None:
        """A byte order mark becomes part of the first id, which is then found only in tables that have one too."""
        present = [table for table in tables if table]
        marked = [table for table in present if len(table.layout.marks)]
        for table in marked if len(marked) < len(present) else ():
            cause, line = "a byte order mark becomes part of the id", table.line_at(table.layout.marks[0])
            self.stop_at_file(table.name, cause, line, "save the file without it")

    def _require_plain_lines(self, table: Table) -> None:
        blank = table.layout.blank_lines
        if len(blank := blank[blank < len(table.content)]):
            self.stop_at_file(table.name, "a blank line", table.line_at(blank[0]), "delete the blank lines")
        for block in table.blocks:
            try:
                str(table.data[block].data, "utf-8")
            except UnicodeDecodeError as error:
                cause, line = (
                    f"byte 0x{error.object[error.start]:02x} is not utf-8",
                    table.line_at(block.start + error.start),
                )
                self._builder.add_fatal(WRONG_ENCODING.finding(cause, file=table.path, line=line, effect=self._effect))
                return


def last_rows(table: Table, names: Column) -> Ints:
    """The row of each name, or -1. The programs put the tables in dicts, so of repeated keys the last one counts."""
    if len(table) == len(names) and (table.keys.steps() > 0).all() and table.keys.equals(names).all():
        return np.arange(len(table))
    rows = table.keys.take(slice(None, None, -1)).find(names)
    return np.where(rows < 0, -1, len(table) - 1 - rows)


def examples_of(table: Table, rows: Ints) -> Examples:
    return Examples(table.path, table.line_numbers(rows), table.keys.take(rows))
