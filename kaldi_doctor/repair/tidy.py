"""Repairs that change how lines are written and lose nothing."""

import os
from collections.abc import Callable

import numpy as np

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.tables.entries import ENTRY_TILDE
from kaldi_doctor.checks.tables.layout import BLANK_LINE, BYTE_ORDER_MARK, CRLF, DOS_END_MARK, NO_FINAL_NEWLINE
from kaldi_doctor.checks.tables.segment_times import DECIMAL_COMMA, time_faults, with_points
from kaldi_doctor.checks.tables.speakers import UNEVEN_SPACING
from kaldi_doctor.checks.tables.values import BAD_VALUE, invalid_rows, misshapen_rows
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.repair.draft import Draft, LineGroup
from kaldi_doctor.repair.remedies import Remedy, remedy_for
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.odd_spaces import odd_spaces, spaces_made_plain
from kaldi_doctor.tables.scan import CR, SPACE
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

CHANNEL_REMOVED = "fields after the fourth removed"

Step = Callable[[Draft, Table], None]


def tidy_table(draft: Draft, name: str) -> None:
    """Each step takes the table as the one before has left it."""
    spec = KNOWN.get(name)
    steps: list[tuple[object, Rule, Step]] = [
        (True, CRLF, tidy_layout),
        (name == "text", ODD_SPACE, tidy_spaces),
        (spec and spec.points_at == "audio", ENTRY_TILDE, tidy_paths),
        (name == "segments", DECIMAL_COMMA, tidy_times),
        (spec and spec.values, BAD_VALUE, tidy_values),
    ]
    for applies, rule, step in steps:
        if applies and remedy_for(rule, draft.profile) is Remedy.MEND and (table := draft.data.get(name)):
            step(draft, table)


def tidy_layout(draft: Draft, table: Table) -> None:
    """Remove byte order marks, CRs, end marks and blank lines, and end the last line. Other spacing is the user's."""
    layout, name = table.layout, table.name
    marked, returned = table.rows_holding(layout.marks + 3), table.rows_holding(layout.returns)
    if not (
        len(marked) or len(layout.end_marks) or len(returned) or len(layout.blank_lines) or table.lacks_final_newline
    ):
        return
    draft.note(name, "changed", BYTE_ORDER_MARK.code, marked)
    draft.note(name, "changed", CRLF.code, returned)
    draft.note(name, "changed", DOS_END_MARK.code, table.rows_holding(layout.end_marks + 1))
    if table.lacks_final_newline:
        draft.note(name, "changed", NO_FINAL_NEWLINE.code, np.array([len(table) - 1]))
    if count := len(layout.blank_lines):
        numbers = np.searchsorted(table.rows.starts, layout.blank_lines) + np.arange(count) + 1
        blanks = Column(table.data, layout.blank_lines, layout.blank_lines)
        draft.line_groups.append(LineGroup(name, "dropped", BLANK_LINE.code, numbers, blanks))
    ends = np.where(
        flags_at(np.append(returned, table.rows_at(layout.end_marks)), len(table)), table.rows.ends, table.lines.ends
    )
    lines = joined(Column(table.data, table.rows.starts, ends))
    lines.data[lines.data == CR] = SPACE
    draft.replace(name, lines)


def tidy_spaces(draft: Draft, text: Table) -> None:
    if not (spaces := odd_spaces(text)):
        return
    # After `tidy_layout` each line is a row. One that would be left blank stays, to be dropped as unused.
    plain = spaces_made_plain(draft.data, text, spaces).split(b"\n")[:-1]
    rows = np.array([row for row, line in enumerate(plain) if line.strip()], int)
    draft.rewrite(text, rows, Column.of(plain).take(rows), ODD_SPACE.code)


def tidy_times(draft: Draft, segments: Table) -> None:
    rows = np.flatnonzero(time_faults(segments)[DECIMAL_COMMA])
    head = Column(segments.data, segments.lines.starts[rows], segments.field(2).starts[rows])
    tail = Column(segments.data, head.ends, segments.lines.ends[rows])
    draft.rewrite(segments, rows, joined(head, with_points(tail)), DECIMAL_COMMA.code)


def tidy_values(draft: Draft, table: Table) -> None:
    """Values whose meaning is plain: a decimal comma, or F for f. In a whole number, 1,000 may be a thousand."""
    spec = KNOWN[table.name]
    if (
        not spec.values
        or spec.values.whole
        or not len(rows := np.flatnonzero(invalid_rows(table) & ~misshapen_rows(table)))
    ):
        return
    last, spellings = table.field((spec.fields or 2) - 1).take(rows), spec.values.other_spellings
    mended = Column.of(spellings.get(value.lower(), value) for value in last) if spellings else with_points(last)
    head = Column(table.data, table.lines.starts[rows], last.starts)
    draft.rewrite(table, rows, joined(head, mended), BAD_VALUE.code)


def tidy_paths(draft: Draft, audio: Table) -> None:
    """Kaldi takes ~, quotes and backslashes as they stand. If the file exists without them, that was meant."""
    values, (backslashes,) = audio.values, audio.search(b"\\")
    odd = flags_at(audio.rows_at(backslashes), len(audio))
    for start in (b"~", b"'", b'"'):
        odd |= values.starts_with(start)
    rows = np.flatnonzero(odd & ~values.ends_with(b"|"))
    paths = {
        row: os.path.expanduser(path.strip("'\"").replace("\\", "/")) for row, path in zip(rows, values.take(rows))
    }
    paths = {row: path for row, path in paths.items() if os.path.exists(path) and not os.path.exists(values[row])}
    draft.rewrite_values(audio, np.array(list(paths), int), Column.of(paths.values()), "path spelled for Kaldi")


def drop_channels(draft: Draft, segments: Table) -> None:
    """Remove the fields after the fourth, as fix_data_dir.sh does so that its validator passes the table."""
    rows = np.flatnonzero(segments.field_counts > 4)
    lines = Column(segments.data, segments.lines.starts[rows], segments.field(3).ends[rows])
    draft.rewrite(segments, rows, lines, CHANNEL_REMOVED)


def single_space(draft: Draft, table: Table) -> None:
    """Write the fields with one space between them, as fix_data_dir.sh does in the tables that it makes afresh."""
    fields = KNOWN[table.name].fields or 2
    columns = [table.field(index) for index in range(fields)]
    spaced = sum(column.lengths for column in columns) + fields - 1 == table.lines.lengths
    for column in columns[:-1]:
        spaced &= table.data[column.ends] == SPACE
    if len(rows := np.flatnonzero(~spaced & (table.field_counts == fields))):
        parts = [part for column in columns for part in (b" ", column.take(rows))]
        draft.rewrite(table, rows, joined(*parts[1:]), UNEVEN_SPACING.code)
