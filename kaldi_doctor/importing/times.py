"""Where in its file each row's speech lies."""

import re
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.tables.segment_times import with_points
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.column_edits import zero_padded
from kaldi_doctor.importing.columns import unit_in_name
from kaldi_doctor.importing.import_options import Role
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rules import ROW_BAD_TIME
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column, joined

MICROSECONDS = 10**6
_CLOCK = re.compile(r"(?:([0-9]{1,4}):)?([0-9]{1,4}):([0-5]?[0-9](?:[.,][0-9]{1,9})?)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_LATEST = 1e7
_DURATION_SLACK = 0.5
_UNIT_ADVICE = "if the times are not in seconds, pass --time-unit ms or --time-unit samples"


class Spans(NamedTuple):
    """In microseconds, for each row of the manifest."""

    starts: Ints
    ends: Ints
    stated: Flags
    """Whether the row gives a start. If not, it takes its whole file."""


def require_both_ends(manifest: Manifest, *, shares_files: bool) -> None:
    """Times for only one end of the segments show that a column was not understood."""
    filled = {role for role, cells in manifest.cells.items() if cells.lengths.any()}
    if "end" in filled and "start" not in filled:
        known, unknown, options = manifest.names["end"], "start", "--start-column"
    elif shares_files and "start" in filled and filled.isdisjoint({"end", "duration"}):
        known, unknown, options = manifest.names["start"], "end", "--end-column or --duration-column"
    else:
        return
    raise DoctorError(
        f"{manifest.path}: {quoted(known)} has times, but no column is known to say where the segments {unknown}; "
        f"name one with {options}"
    )


def spans_of(manifest: Manifest, unit: str | None, rates: Ints, lengths: Floats, omissions: Omissions) -> Spans | None:
    """None if every row takes its whole file. `rates` and `lengths` are those of each row's file, or 0 and NaN."""
    cells = manifest.cells
    if "start" not in cells:
        return None
    stated = cells["start"].lengths > 0
    if "end" in cells:
        omissions.leave_out(ROW_BAD_TIME, ~stated & (cells["end"].lengths > 0), "there is an end and no start")
    if not (stated & omissions.kept).any():
        return None
    starts, ends = (_seconds(manifest, role, unit, rates, omissions) for role in ("start", "end"))
    # Beside an end in samples, SpeechBrain gives the duration in seconds.
    durations = _seconds(manifest, "duration", None if "end" in cells else unit, rates, omissions)
    starts = np.nan_to_num(starts)
    _require_agreement(manifest, omissions.kept, ends - starts, durations, unit)
    # NeMo takes a duration of 0, and Kaldi an end of -1, for the rest of the file.
    by_duration = np.where(durations != 0, starts + durations, np.nan)
    ends = np.where(np.isnan(ends) | (ends == -1), np.where(stated | np.isnan(lengths), by_duration, np.nan), ends)
    ends = np.where(np.isnan(ends), lengths, ends)
    omissions.leave_out(
        ROW_BAD_TIME,
        np.isnan(ends),
        "there is no end or duration, and the length of the audio could not be read",
    )
    firsts, lasts = (np.round(np.nan_to_num(times) * MICROSECONDS).astype(np.int64) for times in (starts, ends))
    omissions.leave_out(ROW_BAD_TIME, (firsts < 0) | (lasts < 0), "a time is negative")
    return Spans(firsts, lasts, stated)


def _seconds(manifest: Manifest, role: Role, unit: str | None, rates: Ints, omissions: Omissions) -> Floats:
    """NaN for an empty cell."""
    if role not in manifest.cells:
        return np.full(len(manifest), np.nan)
    cells, name = manifest.cells[role], manifest.names[role]
    unit = unit_in_name(name) or unit or "seconds"
    values = cells.numbers()
    if len(odd := np.flatnonzero(np.isnan(values) & (cells.lengths > 0) & omissions.kept)):
        has_points = bool((values % 1 > 0).any())
        values[odd] = with_points(cells.take(odd)).numbers()
        _require_decimal_commas(manifest, role, odd[~np.isnan(values[odd])], has_points or unit != "seconds")
        if unit == "seconds":
            clocks = odd[np.isnan(values[odd])]
            values[clocks] = list(map(_clock_seconds, cells.take(clocks)))
    if unit == "samples":
        if not rates.any():
            raise DoctorError(f"{manifest.path}: times in samples need the rates of the audio, and none could be read")
        omissions.leave_out(ROW_BAD_TIME, rates == 0, "the times are in samples, and the audio's rate cannot be read")
    seconds = values / (np.maximum(rates, 1) if unit == "samples" else 1000 if unit == "ms" else 1)
    is_bad = (cells.lengths > 0) & ~(np.abs(seconds) < _LATEST)
    omissions.leave_out(ROW_BAD_TIME, is_bad, lambda row: f"{quoted(cells[row])} in {quoted(name)} is not a time")
    return np.where(is_bad, np.nan, np.where(values == -1, -1, seconds))


def _require_decimal_commas(manifest: Manifest, role: Role, rows: Ints, is_suspect: bool) -> None:
    """1,250 could be more than a thousand, unless other cells or the semicolons show a European spreadsheet."""
    cells = manifest.cells[role].take(rows)
    if len(rows) and (is_suspect or manifest.delimiter != ";") and all(map(_THOUSANDS.fullmatch, cells)):
        raise DoctorError(
            f"{manifest.place(rows[0])}: the comma in {quoted(cells[0])} could mark decimals or thousands; "
            f"write {cells[0].replace(',', '.')} or {cells[0].replace(',', '')}"
        )


def _clock_seconds(text: str) -> float:
    if not (match := _CLOCK.fullmatch(text)):
        return np.nan
    return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))


def _require_agreement(manifest: Manifest, kept: Flags, spans: Floats, durations: Floats, unit: str | None) -> None:
    """The duration may be that of the whole file, so only a span that is longer shows another unit."""
    too_long = np.flatnonzero(kept & (durations > 0) & (spans > durations + _DURATION_SLACK))
    if not unit and 2 * len(too_long) > np.count_nonzero(kept):
        row = too_long[0]
        raise DoctorError(
            f"{manifest.place(row)}: the end is {spans[row]:g} after the start, but the duration is "
            f"{durations[row]:g}; {_UNIT_ADVICE}"
        )


def as_seconds(microseconds: Ints) -> Column:
    """With two decimals, or as many as are needed."""
    whole, fraction = np.divmod(microseconds, MICROSECONDS)
    decimals = zero_padded(fraction, 6)
    zeros = sum((fraction % 10**count == 0).astype(int) for count in range(1, 5))
    return joined(Column.of_integers(whole), b".", Column(decimals.data, decimals.starts, decimals.ends - zeros))
