"""The account of a repair: counts for the user, and every line that was touched for the record."""

from dataclasses import dataclass

from kaldi_doctor.core.wording import visible
from kaldi_doctor.repair.draft import Action, LineGroup
from kaldi_doctor.repair.transaction import LINES_HEADING
from kaldi_doctor.tables.column import Column, joined


@dataclass(frozen=True)
class TableChange:
    table: str
    action: Action
    reason: str
    lines: int
    """0 where the change concerns the file as a whole."""


def changes(line_groups: list[LineGroup]) -> list[TableChange]:
    tables = list(dict.fromkeys(group.table for group in line_groups))
    counted = dict.fromkeys(
        TableChange(group.table, group.action, group.reason, len(group.lines)) for group in line_groups
    )
    return sorted(counted, key=lambda change: tables.index(change.table))


def line_record(line_groups: list[LineGroup]) -> bytes:
    """Tab-separated. The line comes last and unescaped, so `cut -f5-` gives it back."""
    parts: list[bytes | memoryview] = [LINES_HEADING]
    for group in line_groups:
        table, why = (visible(text).encode() for text in (group.table, group.reason))
        middle = b"\t%s\t%s\t" % (group.action.encode(), why)
        if len(group.lines):
            numbers = Column.of_integers(group.numbers)
            parts.append(joined(table + b"\t", numbers, middle, group.lines, b"\n").packed_bytes())
        else:
            parts.append(table + b"\t0" + middle + b"\n")
    return b"".join(parts)
