"""Sort order and repeated keys within one table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import Alignment
from kaldi_doctor.tables.schema import KNOWN, holds_paths
from kaldi_doctor.tables.table import Table

UNSORTED = Rule(
    "unsorted",
    "error",
    "The ids of a table are not in byte order, which is what `LC_ALL=C sort` gives.",
    effect="validate_data_dir.sh stops; programs that read two tables in step would miss utterances",
    advice="kaldi-doctor fix DIR",
)
DUPLICATE_LINE = Rule(
    "duplicate-line",
    "error",
    "A line occurs more than once.",
    effect="validate_data_dir.sh stops",
    advice="kaldi-doctor fix DIR",
)
CONFLICTING_LINES = Rule(
    "conflicting-lines",
    "error",
    "One id has several lines that differ.",
    effect="validate_data_dir.sh stops; fix_data_dir.sh keeps the first line of each table, which can pair one "
    "take's audio with another's words",
    advice="delete the wrong line or give each take its own id; `kaldi-doctor fix DIR` drops the id",
)

_SAMPLE = 200


class Repeats(NamedTuple):
    first: Ints
    """For each row, the first row with its key."""
    identical: Flags
    """Rows that say the same as that first row."""
    conflicting: Flags
    """Rows that say something else."""


def repeats(table: Table, alignment: Alignment) -> Repeats:
    own, first = np.arange(len(table), dtype=np.int32), picked(alignment.rows, alignment.places, -1)
    strangers = np.flatnonzero(first < 0)
    first[strangers] = strangers[table.keys.take(strangers).first_rows()]
    later = np.flatnonzero(first != own)
    same = table.values.take(later).equals(table.values.take(first[later]))
    if not holds_paths(table.name):
        # Outside paths and commands, only the fields count, not the spaces between them.
        spaced = np.flatnonzero(~same & (table.field_counts[later] == table.field_counts[first[later]]))
        spaced = spaced[table.field_counts[later[spaced]] > 2]
        pairs = zip(_fields(table.values.take(later[spaced])), _fields(table.values.take(first[later[spaced]])))
        same[spaced] = [one == other for one, other in pairs]
    return Repeats(first, flags_at(later[same], len(table)), flags_at(later[~same], len(table)))


def _fields(values: Column) -> Iterator[list[bytes]]:
    return map(bytes.split, values.raws())


def check_order(subject: Subject, table: Table) -> Iterator[Finding]:
    measured, alignment = subject.measured, subject.data.alignment(table.name)
    if alignment.exact or (table.keys.steps() > 0).all():
        return
    first, identical, conflicting = repeats(table, alignment)
    if table.name not in KNOWN and conflicting.any():
        # A side table may have several lines for a key by design.
        identical = conflicting = np.zeros(len(table), bool)
    if conflicting.any():
        row = np.argmax(conflicting)
        ids = table.keys.take(flags_at(first[conflicting], len(table)))
        message = (
            f"{counted(len(ids), 'id')} with lines that differ: {quoted(table.keys[row])} has "
            f"{quoted(table.values[row])} here and {quoted(table.values[first[row]])} on line {table.line(first[row])}"
        )
        hint = fix_hint(measured, "delete the wrong line, or let a repair take out both")
        yield table.finding(CONFLICTING_LINES, conflicting, message, ids=ids, hint=hint)
    if identical.any():
        row = np.argmax(identical)
        message = (
            f"{counted(int(identical.sum()), 'repeated line')}: the line of {quoted(table.keys[row])} "
            f"is also line {table.line(first[row])}"
        )
        yield table.finding(DUPLICATE_LINE, identical, message, hint=fix_hint(measured, "keep one copy"))
    # A few lines of unknown ids are a finding of their own, and have no right place.
    strays = (alignment.places < 0) & (table.name != "spk2utt")
    rows = np.flatnonzero(~identical & ~conflicting & ~(strays & (strays.mean() < 0.5)))
    if len(falls := np.flatnonzero(table.keys.take(rows).steps() < 0)):
        early, late = table.keys[rows[falls[0] + 1]], table.keys[rows[falls[0]]]
        message = (
            f"not sorted in {counted(len(falls), 'place')}: {quoted(early)} follows {quoted(late)}"
            f"{_sorted_otherwise(table.keys.take(rows[max(falls[0] - _SAMPLE, 0) : falls[0] + _SAMPLE]))}"
        )
        yield table.finding(UNSORTED, rows[falls + 1], message, hint=fix_hint(measured, "sort the lines"))


def _sorted_otherwise(keys: Column) -> str:
    """Name the order that the ids do follow, if it is a familiar one."""
    ids = list(keys)
    if ids == sorted(ids, key=lambda text: [letter for letter in text.casefold() if letter.isalnum()]):
        return "; it was sorted ignoring case and punctuation, as en_US does, but Kaldi needs LC_ALL=C"
    if ids == sorted(ids, key=lambda text: (text.rstrip("0123456789"), len(text), text)):
        return "; it is in numeric order, but Kaldi needs byte order, where 10 comes before 2"
    return ""


DETECTOR = TableDetector((UNSORTED, DUPLICATE_LINE, CONFLICTING_LINES), "tables", check_order)
