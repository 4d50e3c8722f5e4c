"""The number of fields on each line, and the values of the small tables."""

from collections.abc import Callable, Iterator

import numpy as np

from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, quoted
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.tables.datadir import DataDir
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


def _is_one_of(table: Table, index: int, *allowed: bytes) -> Flags:
    return np.logical_or.reduce([table.field(index).equals(value) for value in allowed])


_SECONDS = ("a number of seconds above 0", lambda table: table.numbers() > 0)
_WARP = ("a factor above 0.5 and below 1.5", lambda table: (table.numbers() > 0.5) & (table.numbers() < 1.5))
_ALLOWED: dict[str, tuple[str, Callable[[Table], Flags]]] = {
    "utt2dur": _SECONDS,
    "reco2dur": _SECONDS,
    "utt2num_frames": (
        "a whole number above 0",
        lambda table: (table.numbers() > 0) & (table.numbers() == np.floor(table.numbers())),
    ),
    "spk2warp": _WARP,
    "utt2warp": _WARP,
    "spk2gender": ("m or f", lambda table: _is_one_of(table, 1, b"m", b"f")),
    "reco2file_and_channel": ("channel A or B", lambda table: _is_one_of(table, 2, b"A", b"B", b"1")),
}


def misshapen_rows(table: Table) -> Flags:
    """Rows of a known table with the wrong number of fields. An empty transcript has its own rule."""
    fields = KNOWN[table.name].fields
    return table.field_counts != fields if fields else table.field_counts < (1 if table.name == "text" else 2)


def invalid_rows(table: Table) -> Flags:
    """Rows of a known table whose shape or value Kaldi does not allow."""
    invalid = misshapen_rows(table)
    return invalid | ~_ALLOWED[table.name][1](table) if table.name in _ALLOWED else invalid


def check_values(data: DataDir, table: Table) -> Iterator[Finding]:
    misshapen = misshapen_rows(table)
    if (bare := misshapen & (table.field_counts == 1)).any():
        yield _bare_ids(data, table, bare)
    if (miscounted := misshapen & ~bare).any():
        yield _miscounted(data, table, miscounted)
    if (bad := invalid_rows(table) & ~misshapen).any():
        row = np.argmax(bad)
        message = f"{counted(int(bad.sum()), 'line')} without {_ALLOWED[table.name][0]}: {quoted(table.rows[row])}"
        yield table.finding(BAD_VALUE, bad, message, hint=_way_to_mend(data, table))
    if table.name == "reco2file_and_channel" and (ones := ~misshapen & table.field(2).equals(b"1")).any():
        yield table.finding(CHANNEL_ONE, ones, f"the channel is 1 on {counted(int(ones.sum()), 'line')}, not A or B")


def _bare_ids(data: DataDir, table: Table, bare: Flags) -> Finding:
    line = table.keys[np.argmax(bare)]
    message = f"{counted(int(bare.sum()), 'line')} with only one field: {quoted(line)}, not {KNOWN[table.name].form}"
    if bare.all() and any(mark in line for mark in ",;|"):
        hint = "separate the fields with spaces; this looks like a CSV export"
        return table.finding(ID_WITHOUT_VALUE, bare, message, hint=hint)
    return table.finding(ID_WITHOUT_VALUE, bare, message, hint=_way_to_mend(data, table))


def _miscounted(data: DataDir, table: Table, miscounted: Flags) -> Finding:
    row, spec = np.argmax(miscounted), KNOWN[table.name]
    message = (
        f"{counted(int(miscounted.sum()), 'line')} without the {spec.fields} fields {spec.form}: "
        f"{quoted(table.rows[row])} has {table.field_counts[row]}"
    )
    hint = _way_to_mend(data, table)
    if table.name == "segments" and table.field_counts[row] == 5:
        hint = "if the fifth field is a channel, give each channel its own recording in wav.scp (sox ... remix N)"
    elif spec.role == "essential" and table.field_counts[row] > (spec.fields or 0):
        hint = "mend the line: ids cannot contain spaces, so join their parts with _"
    return table.finding(FIELD_COUNT, miscounted, message, hint=hint)


def _way_to_mend(data: DataDir, table: Table) -> str:
    role = KNOWN[table.name].role
    if role == "cache" or table.name == "spk2utt":
        return fix_hint(data, f"rebuilds {table.name}")
    does = "drops those utterances" if role == "essential" else f"mends what is plain, or sets {table.name} aside"
    return f"mend the line, or run {fix_hint(data, does)}"


def check_frame_shift(data: DataDir) -> Iterator[Finding]:
    if "frame_shift" not in data.files:
        return
    path = data.path / "frame_shift"
    try:
        table = read_table(path)
        if len(table.words) == 1 and 0 < table.words.numbers()[0] < 1:
            return
        found = f"holds {quoted(table.rows[0])}" if len(table) else "is empty"
    except UnreadableTable as refusal:
        found = refusal.reason
    hint = f"write the shift in seconds, as in: echo 0.01 > {command(path)}"
    message = f"frame_shift {found}; it should hold one number of seconds"
    yield BAD_VALUE.finding(message, file=path, line=1, hint=hint, effect="get_egs.sh would miscount the frames")
