"""How a table was saved: byte order marks, line ends and blank lines."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.scan import NEWLINE
from kaldi_doctor.tables.table import Table

BYTE_ORDER_MARK = Rule(
    "byte-order-mark",
    "error",
    "A line starts with a UTF-8 byte order mark (BOM), which Windows editors write and do not show.",
    effect="Kaldi takes the mark as part of the id, reports bad sorting, and fix_data_dir.sh deletes the line",
    advice="kaldi-doctor fix DIR",
)
CRLF = Rule(
    "crlf",
    "error",
    "Lines end in CRLF, as on Windows, or hold a carriage return. Only a warning where Kaldi trims it.",
    effect="Kaldi's scripts take the CR as part of the last field, so validation or a later step stops",
    advice="kaldi-doctor fix DIR",
)
BLANK_LINE = Rule(
    "blank-line",
    "error",
    "A table has blank lines.",
    effect="Kaldi's readers stop at a blank line, and its scripts take it for an empty id",
    advice="kaldi-doctor fix DIR",
)
NO_FINAL_NEWLINE = Rule(
    "no-final-newline",
    "error",
    "The last line has no newline.",
    effect="validate_data_dir.sh stops, and joining this table to another would glue two lines together",
    advice="kaldi-doctor fix DIR",
)
DOS_END_MARK = Rule(
    "dos-end-mark",
    "error",
    "A table holds the Ctrl-Z with which DOS programs, such as `copy`, end a file.",
    effect="Kaldi takes the mark for an id, or for a part of the last field",
    advice="kaldi-doctor fix DIR",
)


def check_layout(subject: Subject, table: Table) -> Iterator[Finding]:
    table, measured = subject.as_saved(table), subject.measured
    layout = table.layout
    if len(layout.marks):
        rows = table.rows_holding(layout.marks + 3)
        more = f", and so do {counted(len(rows) - 1, 'later line')}" if len(rows) > 1 else ""
        message = f"an invisible byte order mark (BOM, bytes ef bb bf) stands before {quoted(table.keys[rows[0]])}"
        yield table.finding(BYTE_ORDER_MARK, rows, message + more, hint=fix_hint(measured, "remove it"))
    if len(layout.returns):
        yield _returns(subject, table)
    if len(marks := layout.end_marks):
        yield DOS_END_MARK.finding(
            "a DOS end mark (Ctrl-Z, byte 1a)",
            file=table.path,
            line=table.line_at(marks[0]),
            count=len(marks),
            table=table.name,
            hint=fix_hint(measured, "remove it"),
        )
    if len(blanks := layout.blank_lines) and len(blanks := blanks[~np.isin(blanks - 1, marks)]):
        yield BLANK_LINE.finding(
            counted(len(blanks), "blank line"),
            file=table.path,
            line=table.line_at(blanks[0]),
            count=len(blanks),
            table=table.name,
            hint=fix_hint(measured, "remove them"),
        )
    if table.lacks_final_newline and table.data[table.rows.ends[-1] : len(table.content)].tobytes().count(b"\n") == 0:
        message = f"the last line, {quoted(table.rows[-1])}, has no newline; if it looks cut short, the file is too"
        yield table.finding(NO_FINAL_NEWLINE, np.array([len(table) - 1]), message, hint=fix_hint(measured, "add it"))


def _returns(subject: Subject, table: Table) -> Finding:
    returns = table.layout.returns
    rows = table.rows_holding(returns)
    at_line_end = (table.data[returns + 1] == NEWLINE).any()
    what = "Windows line endings (CRLF)" if at_line_end else "a carriage return (CR) inside the line"
    message, hint = f"{what} on {counted(len(rows), 'line')}", fix_hint(subject.measured, "remove the CRs")
    return table.finding(CRLF, rows, message, hint=hint, circumstance="line-ends" if at_line_end else None)


DETECTOR = TableDetector((BYTE_ORDER_MARK, CRLF, DOS_END_MARK, BLANK_LINE, NO_FINAL_NEWLINE), "tables", check_layout)
