"""Faults of scp entries that show without opening anything."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import edit_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.same_audio import AUDIO_REPEATED, repeated_audio
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.media.entries import names_nothing, parse_ranges
from kaldi_doctor.tables.arrays import Flags, flags_at
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

_LOST = "Kaldi cannot open the entry: feature extraction skips it, and later steps lose the rest of their job"

ENTRY_TILDE = Rule(
    "entry-tilde",
    "error",
    "A path starts with ~, which only a shell expands.",
    effect=_LOST,
    advice="write the full path",
)
ENTRY_MALFORMED = Rule(
    "entry-malformed",
    "error",
    "An scp entry is neither a file nor a pipe: it has a | but none at its end, starts with ark: or scp:, or is -.",
    effect=_LOST,
    advice="write a file name, `archive:offset`, or a command that ends in |",
)
RANGE_MALFORMED = Rule(
    "range-malformed",
    "error",
    "A final [...] is not a range that Kaldi accepts, ends before it starts, or stands on audio.",
    effect=_LOST,
    advice="write [first:last] or [first:last,first:last], counting from 0 with both ends included; : takes all",
)

SCP_TABLES = [name for name, spec in KNOWN.items() if spec.points_at]


def check_entries(subject: Subject, table: Table) -> Iterator[Finding]:
    yield from _names(table)
    if (ranged := table.values.ends_with(b"]")).any():
        yield from _ranges(table, ranged)
    if table.name == "wav.scp" and not subject.measured.holds_placeholders(table):
        yield from repeated_audio(subject.measured, table, table.values.first_rows(), "entry")


def _such_as(table: Table, rows: Flags) -> str:
    return quoted(table.values[np.argmax(rows)], 120)


def _entries(rows: Flags) -> str:
    return counted(int(np.count_nonzero(rows)), "entry", "entries")


def _names(table: Table) -> Iterator[Finding]:
    values = table.values
    is_file = ~values.ends_with(b"|")
    if (tildes := values.starts_with(b"~") & is_file).any():
        expand = edit_hint("write your home directory out", r"s{^(\S+\s+)~/}{$1$ENV{HOME}/}", table.path)
        message = f"{_entries(tildes)} starting with ~, which only a shell expands: {_such_as(table, tildes)}"
        yield table.finding(ENTRY_TILDE, tildes, message, hint=expand)
    if is_file.any() and (bars := _misplaced_bars(table, is_file)).any():
        message = f"{_entries(bars)} with a | inside but none at the end: {_such_as(table, bars)}"
        yield table.finding(ENTRY_MALFORMED, bars, message, hint="end each command with |")
    if (nameless := names_nothing(values) & (values.lengths > 0)).any():
        message = f"{_entries(nameless)} naming a table or standard input, not a file: {_such_as(table, nameless)}"
        yield table.finding(ENTRY_MALFORMED, nameless, message)


def _misplaced_bars(table: Table, is_file: Flags) -> Flags:
    (offsets,) = table.search(b"|")
    rows = table.rows_at(offsets)
    barred = flags_at(rows[offsets >= table.values.starts[rows]], len(table)) & is_file
    # A pipe may be followed by a range.
    ranged = np.flatnonzero(barred & table.values.ends_with(b"]"))
    barred[ranged] = [b"|[" not in table.values.raw(row) for row in ranged]
    return barred


def _ranges(table: Table, ranged: Flags) -> Iterator[Finding]:
    if table.name == "wav.scp":
        message = f"{_entries(ranged)} ending in [...], which Kaldi takes as a range: {_such_as(table, ranged)}"
        hint = "audio takes no range: cut it with a segments file, or rename a file whose name ends in ]"
        yield table.finding(RANGE_MALFORMED, ranged, message, hint=hint)
        return
    bad = ranged.copy()
    bad[ranged] = ~parse_ranges(table.values.take(ranged)).valid
    if bad.any():
        message = f"{_entries(bad)} with a range that is malformed or runs backwards: {_such_as(table, bad)}"
        yield table.finding(RANGE_MALFORMED, bad, message)


DETECTOR = TableDetector(
    (ENTRY_TILDE, ENTRY_MALFORMED, RANGE_MALFORMED, AUDIO_REPEATED), "tables", check_entries, SCP_TABLES
)
