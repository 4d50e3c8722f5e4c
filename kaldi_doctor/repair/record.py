"""The account of a repair: counts for the user, and every line that was touched for the record."""

from dataclasses import dataclass

from kaldi_doctor.core.wording import visible
from kaldi_doctor.repair.draft import Action, Entry
from kaldi_doctor.repair.transaction import RECORD_FORMAT
from kaldi_doctor.tables.column import Column, joined


@dataclass(frozen=True)
class Change:
    table: str
    action: Action
    reason: str
    lines: int
    """0 where the change concerns the file as a whole."""


def changes(entries: list[Entry]) -> list[Change]:
    tables = list(dict.fromkeys(entry.table for entry in entries))
    counted = dict.fromkeys(Change(entry.table, entry.action, entry.reason, len(entry.lines)) for entry in entries)
    return sorted(counted, key=lambda change: tables.index(change.table))


def line_record(entries: list[Entry]) -> bytes:
    """Tab-separated. The line comes last and unescaped, so `cut -f5-` gives it back."""
    parts: list[bytes | memoryview] = [b"# format %d: table, line number, action, reason, line\n" % RECORD_FORMAT]
    for entry in entries:
        table, why = (visible(text).encode() for text in (entry.table, entry.reason))
        middle = b"\t%s\t%s\t" % (entry.action.encode(), why)
        if len(entry.lines):
            numbers = Column.of_integers(entry.numbers)
            parts.append(joined(table + b"\t", numbers, middle, entry.lines, b"\n").packed_bytes())
        else:
            parts.append(table + b"\t0" + middle + b"\n")
    return b"".join(parts)
