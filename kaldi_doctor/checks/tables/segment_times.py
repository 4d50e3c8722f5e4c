"""Segment times that are wrong whatever the audio."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.extraction import SHORTEST_SEGMENT
from kaldi_doctor.tables.arrays import Flags, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

_SKIPPED = "extract-segments skips these segments and still exits 0"

DECIMAL_COMMA = Rule(
    "segment-decimal-comma",
    "error",
    "Segment times are written with a decimal comma.",
    effect=_SKIPPED,
    advice="kaldi-doctor fix DIR",
)
BAD_TIME = Rule(
    "segment-bad-time",
    "error",
    "A segment's start or end is not a number of seconds.",
    effect=_SKIPPED,
    advice="write times as seconds, such as 63.25",
)
NEGATIVE_START = Rule(
    "segment-negative-start",
    "error",
    "A segment starts before 0.",
    effect=_SKIPPED,
    advice="kaldi-doctor fix DIR",
)
OPEN_END = Rule(
    "segment-open-end",
    "error",
    "A segment ends at -1, meaning the end of the recording.",
    effect="extract-segments understands it, but make_mfcc.sh stops at validation",
    advice="kaldi-doctor fix DIR",
)
BACKWARDS = Rule(
    "segment-backwards",
    "error",
    "A segment does not end after it starts.",
    effect="validate_data_dir.sh stops",
    advice="mend the times (the fourth field is the end, not the duration), or run `kaldi-doctor fix DIR`",
)
TOO_SHORT = Rule(
    "segment-too-short",
    "error",
    "A segment is shorter than extract-segments' minimum of 0.1 s. Only a warning if it already has features.",
    effect=_SKIPPED,
    advice="lengthen the segment, or run `kaldi-doctor fix DIR`",
)

_DROP = "mend the times, or drop those segments"
# For each rule: how the message describes the segments, and what the hint says of the repair.
_WORDING = {
    DECIMAL_COMMA: ("with a decimal comma", "write points"),
    BAD_TIME: ("with a time that is not a number of seconds", _DROP),
    NEGATIVE_START: ("starting before 0", "move a start that is at most 0.5 s early to 0, and drop the others"),
    OPEN_END: ("ending at -1", "write the recording's length"),
    BACKWARDS: ("not ending after the start", _DROP),
    TOO_SHORT: ("not longer than the 0.1 s minimum", _DROP),
}


def with_points(numbers: Column) -> Column:
    """The same text with each comma turned into a point."""
    copy = joined(numbers)
    copy.data[copy.data == ord(",")] = ord(".")
    return copy


def time_faults(table: Table) -> dict[Rule, Flags]:
    """The rows of `segments` that break each rule; a row counts for its first fault only."""
    starts, ends = table.numbers(2), table.numbers(3)
    unparsed = np.isnan(starts + ends)
    commas = unparsed.copy()
    if len(rows := np.flatnonzero(unparsed)):
        mended = [with_points(table.field(index).take(rows)).numbers() for index in (2, 3)]
        commas[rows] = ~np.isnan(mended[0] + mended[1])
    conditions = {
        DECIMAL_COMMA: commas,
        BAD_TIME: unparsed,
        NEGATIVE_START: starts < 0,
        OPEN_END: ends == -1,
        BACKWARDS: ends <= starts,
        TOO_SHORT: ends - starts < SHORTEST_SEGMENT,
    }
    pending = table.field_counts >= 4
    faults = {}
    for rule, condition in conditions.items():
        faults[rule] = condition & pending
        pending &= ~condition
    return faults


def has_features(data: DataDir, table: Table) -> Flags:
    """For each row of a table of utterances, whether feats.scp has that utterance."""
    return picked(data.rows("feats.scp"), data.alignment(table.name).places, -1) >= 0


def check_segment_times(subject: Subject, table: Table) -> Iterator[Finding]:
    for rule, rows in time_faults(table).items():
        if rule is TOO_SHORT and rows.any() and (extracted := rows & has_features(subject.data, table)).any():
            rows = rows & ~extracted
            hint = Hint("nothing, unless you extract features again; then lengthen them first")
            yield table.finding(
                rule, extracted, _message(table, rule, extracted), circumstance="has-features", hint=hint
            )
        if rows.any():
            hint = fix_hint(subject.measured, _WORDING[rule][1])
            if rule is BACKWARDS and rows.mean() > 0.5:
                hint = Hint("the fourth field must be the end time; if it holds the duration, add the start to it")
            yield table.finding(rule, rows, _message(table, rule, rows), hint=hint)


def _message(table: Table, rule: Rule, rows: Flags) -> str:
    return f"{counted(int(rows.sum()), 'segment')} {_WORDING[rule][0]}: {quoted(table.rows[np.argmax(rows)], 120)}"


DETECTOR = TableDetector(tuple(_WORDING), "tables", check_segment_times, ("segments",))
