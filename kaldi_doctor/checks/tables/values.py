"""The number of fields on each line, and the values of the small tables."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector, TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.tables.reader import UnreadableTable, read_table
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

ID_WITHOUT_VALUE = Rule(
    "id-without-value",
    "error",
    "A line has an id and nothing else.",
    effect="Kaldi's readers stop at this line, so every later entry is lost too",
    advice="complete the line, or run `kaldi-doctor fix DIR`",
)
FIELD_COUNT = Rule(
    "field-count",
    "error",
    "A line has too many or too few fields.",
    effect="validate_data_dir.sh stops; for utt2spk it skips all its other checks and exits 0",
    advice="mend the line; ids cannot contain spaces",
)
BAD_VALUE = Rule(
    "bad-value",
    "error",
    "A duration, frame count, gender, warp factor, channel or frame shift is not one that Kaldi allows.",
    effect="validate_data_dir.sh stops, or a later script computes with the wrong value",
    advice="mend the value, or run `kaldi-doctor fix DIR`",
)
CHANNEL_ONE = Rule(
    "channel-one",
    "warning",
    "reco2file_and_channel writes a channel as 1 instead of A.",
    effect="sclite scoring may not match the channel of the reference",
    advice="write A for the first channel and B for the second",
)


def misshapen_rows(table: Table) -> Flags:
    """Rows of a known table with the wrong number of fields. An empty transcript has its own rule."""
    fields = KNOWN[table.name].fields
    return table.field_counts != fields if fields else table.field_counts < (1 if table.name == "text" else 2)


def invalid_rows(table: Table) -> Flags:
    """Rows of a known table whose shape or value Kaldi does not allow."""
    invalid = misshapen_rows(table)
    spec = KNOWN[table.name]
    if not (values := spec.values):
        return invalid
    if values.words:
        last = table.field((spec.fields or 2) - 1)
        return invalid | ~np.logical_or.reduce([last.equals(word.encode()) for word in values.words])
    numbers = table.numbers()
    is_allowed = (numbers > values.above) & (numbers < values.below)
    return invalid | ~(is_allowed & (numbers == np.floor(numbers)) if values.whole else is_allowed)


def check_values(subject: Subject, table: Table) -> Iterator[Finding]:
    misshapen = misshapen_rows(table)
    if (bare := misshapen & (table.field_counts == 1)).any():
        yield _bare_ids(subject, table, bare)
    if (miscounted := misshapen & ~bare).any():
        yield _miscounted(subject, table, miscounted)
    if (values := KNOWN[table.name].values) and (bad := invalid_rows(table) & ~misshapen).any():
        row = np.argmax(bad)
        message = f"{counted(int(bad.sum()), 'line')} without {values.described}: {quoted(table.rows[row])}"
        yield table.finding(BAD_VALUE, bad, message, hint=_how_to_mend(subject, table))
    if table.name == "reco2file_and_channel" and (ones := ~misshapen & table.field(2).equals(b"1")).any():
        yield table.finding(CHANNEL_ONE, ones, f"the channel is 1 on {counted(int(ones.sum()), 'line')}, not A or B")


def _bare_ids(subject: Subject, table: Table, bare: Flags) -> Finding:
    line = table.keys[np.argmax(bare)]
    message = f"{counted(int(bare.sum()), 'line')} with only one field: {quoted(line)}, not {KNOWN[table.name].form}"
    hint = _how_to_mend(subject, table)
    if bare.all() and any(mark in line for mark in ",;|"):
        hint = Hint("separate the fields with spaces; this looks like a CSV export")
    return table.finding(ID_WITHOUT_VALUE, bare, message, hint=hint, unchecked=_left_unchecked(table))


def _miscounted(subject: Subject, table: Table, miscounted: Flags) -> Finding:
    row, spec = np.argmax(miscounted), KNOWN[table.name]
    message = (
        f"{counted(int(miscounted.sum()), 'line')} without the {spec.fields} fields {spec.form}: "
        f"{quoted(table.rows[row])} has {table.field_counts[row]}"
    )
    hint = _how_to_mend(subject, table)
    if table.name == "segments" and table.field_counts[row] == 5:
        hint = Hint("if the fifth field is a channel, give each channel its own recording in wav.scp (sox ... remix N)")
    elif spec.role == "essential" and table.field_counts[row] > (spec.fields or 0):
        hint = Hint("mend the line: ids cannot contain spaces, so join their parts with _")
    return table.finding(FIELD_COUNT, miscounted, message, hint=hint, unchecked=_left_unchecked(table))


def _left_unchecked(table: Table) -> str:
    return "the speakers, and the tables that go by speaker" if table.name == "utt2spk" else ""


def _how_to_mend(subject: Subject, table: Table) -> Hint:
    role = KNOWN[table.name].role
    if role == "cache" or table.name == "spk2utt":
        return fix_hint(subject.measured, f"rebuild {table.name}")
    if role == "essential":
        return fix_hint(subject.measured, "mend the lines, or drop those utterances")
    return fix_hint(
        subject.measured, f"mend the lines, or let a repair mend what is plain and else set {table.name} aside"
    )


def check_frame_shift(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    if "frame_shift" not in data.files:
        return
    path = data.path / "frame_shift"
    try:
        table = read_table(data.home / "frame_shift")
        if len(table.words) == 1 and 0 < table.words.numbers()[0] < 1:
            return
        found = f"holds {quoted(table.rows[0])}" if len(table) else "is empty"
    except UnreadableTable as refusal:
        found = refusal.reason
    hint = "write the seconds between frames there, such as 0.01"
    message = f"frame_shift {found}; it should hold one number of seconds"
    yield BAD_VALUE.finding(message, file=path, line=1, hint=hint, effect="get_egs.sh would miscount the frames")


DETECTOR = TableDetector(
    (ID_WITHOUT_VALUE, FIELD_COUNT, BAD_VALUE, CHANNEL_ONE), "tables", check_values, KNOWN.keys() - {"text"}
)
FRAME_SHIFT_DETECTOR = DirectoryDetector((BAD_VALUE,), "tables", check_frame_shift)
