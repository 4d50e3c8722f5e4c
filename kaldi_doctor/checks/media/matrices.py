"""Matrices and vectors that Kaldi cannot read, in feats.scp, cmvn.scp and vad.scp alike."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.scp_table import JOB_CUT, ScpTable
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import LARGEST_MATRIX, MatrixReadings
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.schema import KNOWN

AGAIN = "extract the features again"
_ADVICE = f"{AGAIN}, or run `kaldi-doctor fix DIR --level headers`"

OFFSET_WRONG = Rule(
    "offset-wrong",
    "error",
    "No matrix starts at an entry's offset, or its header gives an impossible size.",
    effect=JOB_CUT,
    advice=_ADVICE,
)
ARCHIVE_CUT_SHORT = Rule(
    "archive-cut-short",
    "error",
    "An archive ends before or inside a matrix that an entry points at, as after a full disk.",
    effect=JOB_CUT,
    advice=_ADVICE,
)
ARCHIVE_REWRITTEN = Rule(
    "archive-rewritten",
    "error",
    "An entry points at a matrix that its archive stores under another id of the same table.",
    effect="nothing complains, and each utterance is trained on the features of another",
    advice=AGAIN,
)
MATRIX_FORMAT = Rule(
    "matrix-format",
    "error",
    "An entry gives something other than the Kaldi matrix, or for vad.scp the vector, that its table needs.",
    effect=JOB_CUT,
    advice="write the table and its archive with Kaldi's copy-feats or with kaldiio",
)
RANGE_OUTSIDE = Rule(
    "range-outside",
    "error",
    "A range goes more than 3 rows past the end of its matrix, or past its last column.",
    effect=JOB_CUT,
    advice="correct the ranges, as utils/data/subsegment_data_dir.sh does",
)
MATRIX_EMPTY = Rule("matrix-empty", "error", "A matrix or its range has no rows.", effect=JOB_CUT, advice=_ADVICE)
MATRIX_NOT_FINITE = Rule(
    "matrix-not-finite",
    "error",
    "A matrix holds NaN or Inf. Level headers sees this only in compressed matrices.",
    effect="it spreads to the speaker's cmvn statistics, and training stops or learns NaN",
    advice=f"{AGAIN} with dither or an energy floor, or run `kaldi-doctor fix DIR --level full`",
)

_SAMPLE = 2000
_TELLING_LENGTH = 5
_ID_BYTES = [byte for byte in range(128) if chr(byte).isalnum() or chr(byte) in "-_."]


def check_matrices(subject: Subject) -> Iterator[Finding]:
    for name in [name for name, spec in KNOWN.items() if spec.points_at not in (None, "audio")]:
        if (scp := subject.matrices(name)) and (matrices := subject.measured.matrices(name)):
            yield from _rewritten(scp, matrices)
            if matrices.fault.any():
                yield from _unreadable(scp, matrices)


def _unreadable(scp: ScpTable, matrices: MatrixReadings) -> Iterator[Finding]:
    table, hint = scp.table, scp.mend_or_drop(AGAIN)

    def entry(row: int) -> str:
        return quoted(table.values[row], 120) + (f": {matrices.detail[row]}" if matrices.detail[row] else "")

    def shape(row: int) -> str:
        return f"{matrices.rows[row]:,} x {matrices.columns[row]:,}"

    def declared(row: int) -> str:
        return entry(row) + ("" if matrices.detail[row] else f" declares {shape(row)} values")

    def stored(row: int) -> str:
        return f"{entry(row)}, where the matrix is {shape(row)}"

    wanted, other = ("vector", "matrix") if KNOWN[table.name].points_at == "vector" else ("matrix", "vector")
    huge = f"with a size that is negative or past the limit of {(LARGEST_MATRIX + 1) >> 30} GiB for a binary matrix"
    swapped = f"holding a {other}, not a {wanted}"
    for rule, fault, what, evidence, next_step in (
        (OFFSET_WRONG, Fault.BAD_OFFSET, f"with an offset at which no {wanted} starts", entry, hint),
        (OFFSET_WRONG, Fault.TOO_LARGE, huge, declared, hint),
        (ARCHIVE_CUT_SHORT, Fault.CUT_SHORT, "reaching past the end of a truncated file", entry, hint),
        (MATRIX_FORMAT, Fault.DAMAGED, f"with no readable {wanted}", entry, _lost_offsets_hint(scp)),
        (MATRIX_FORMAT, Fault.FORMAT, swapped, entry, None),
        (RANGE_OUTSIDE, Fault.BAD_RANGE, "with a range outside the matrix", stored, None),
        (MATRIX_EMPTY, Fault.EMPTY, f"with an empty {wanted} (0 frames)", entry, hint),
        (MATRIX_NOT_FINITE, Fault.NOT_FINITE, "holding NaN or Inf", entry, hint),
    ):
        yield from scp.report(rule, scp.having(fault), what, evidence, hint=next_step, unchecked=scp.unchecked)


def _lost_offsets_hint(scp: ScpTable) -> Hint | None:
    from kaldi_doctor.media.matrices.archives import stored_offsets

    rows = np.flatnonzero(scp.having(Fault.DAMAGED))[:1]
    entries = parse_entries(scp.table.values.take(rows))
    if (
        len(rows)
        and entries.offsets[0] < 0
        and not entries.piped[0]
        and scp.table.keys.raw(rows[0]) in stored_offsets(entries.targets[0])
    ):
        return scp.fix_hint("take the offsets from the archive")
    return None


def _rewritten(scp: ScpTable, matrices: MatrixReadings) -> Iterator[Finding]:
    rows, owners = borrowed_rows(scp.table.keys, scp.table.values, matrices)
    if len(rows):

        def owner_of(row: int) -> str:
            owner = quoted(scp.table.keys[owners[np.searchsorted(rows, row)]])
            return f"{quoted(scp.table.rows[row], 120)} lands on the one stored for {owner}"

        what = "pointing at the matrix of another id, so the archive was rewritten after the table"
        hint = scp.mend_or_drop(AGAIN)
        yield from scp.report(ARCHIVE_REWRITTEN, flags_at(rows, len(scp.table)), what, owner_of, hint=hint)


def borrowed_rows(keys: Column, values: Column, matrices: MatrixReadings) -> tuple[Ints, Ints]:
    """The rows whose matrix is stored under the key of another row, and those other rows.

    Renamed ids rightly differ from the stored keys, and copies of an utterance rightly share its matrix.
    """
    rows = np.flatnonzero(matrices.stored_key.lengths)
    stored = matrices.stored_key.take(rows)
    if len(rows) > _SAMPLE and (_owners(keys, stored[:: len(rows) // _SAMPLE]) < 0).all():
        return rows[:0], rows[:0]  # the ids were renamed
    owners = _owners(keys, stored)
    rows, owners = rows[owners >= 0], owners[owners >= 0]
    apart = ~values.take(rows).equals(values.take(owners))
    rows, owners = rows[apart], owners[apart]
    is_derived = np.array([_derives_from(*pair) for pair in zip(keys.take(rows), keys.take(owners))], bool)
    return rows[~is_derived], owners[~is_derived]


def _owners(keys: Column, stored: Column) -> Ints:
    """The row of the longest key in which each stored word ends, or -1."""
    owners = np.full(len(stored), -1)
    for length in np.flatnonzero(np.bincount(keys.lengths))[::-1].tolist() if stored else ():
        tried = (owners < 0) & (stored.lengths >= length)
        if length < _TELLING_LENGTH:
            # A short key also ends longer ones, so the byte before it has to be one that ids do not have.
            tried &= (stored.lengths == length) | ~np.isin(stored.data[stored.ends - length - 1], _ID_BYTES)
        owners[tried] = keys.find(Column(stored.data, stored.ends[tried] - length, stored.ends[tried]))
    return owners


def _derives_from(key: str, original: str) -> bool:
    """As rev1-utt7 and utt7-noise do from utt7, and utt70 does not."""
    before, found, after = key.partition(original)
    return bool(found) and not before[-1:].isalnum() and not after[:1].isalnum()


DETECTOR = DirectoryDetector(
    (OFFSET_WRONG, ARCHIVE_CUT_SHORT, ARCHIVE_REWRITTEN, MATRIX_FORMAT, RANGE_OUTSIDE, MATRIX_EMPTY, MATRIX_NOT_FINITE),
    "headers",
    check_matrices,
)
