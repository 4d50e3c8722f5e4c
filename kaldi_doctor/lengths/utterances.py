"""The utterances of a directory with their speakers and lengths: all that a forecast needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.lengths.counts import explain_counts, is_exact
from kaldi_doctor.lengths.extraction import seconds_in, segment_times
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir

if TYPE_CHECKING:
    from kaldi_doctor.lengths.measure import Measurements

WINDOW_OVERHANG = 1.5
"""The frames that get_utt2dur.sh adds when it turns frames into seconds."""
_DIGITS = 7
_SHIFT_SAMPLE = 10


@dataclass(eq=False, repr=False)
class Lengths:
    utts: Column
    """In byte order."""
    speakers: Column
    """In byte order."""
    speaker_of: Ints
    uniq: Column | None
    """For each utterance, its value in utt2uniq; None without that table."""
    frames: Ints
    """-1 where unknown."""
    durations: Floats
    """The seconds that utt2dur has, or will have once Kaldi writes it; NaN where unknown."""
    frame_shift: float
    """The seconds that Kaldi's get_frame_shift.sh gives."""
    source: str
    """Where the frames come from, such as "features" or "audio and utt2dur"."""
    exact: bool
    feat_dim: int | None
    """The usual dimension of the features, if they were read."""
    findings: list[Finding]


def lengths_of(measured: "Measurements") -> Lengths:
    data, counts = measured.data, measured.counts
    timed = timed_seconds(measured)
    shift = _frame_shift(measured, timed)
    return Lengths(
        data.utterances,
        data.speakers,
        data.speaker_of,
        originals(data),
        counts.frames,
        or_from_frames(timed, counts.frames, shift),
        shift,
        counts.source,
        is_exact(measured, counts),
        feature_dimension(measured),
        list(explain_counts(measured, counts)),
    )


def feature_dimension(measured: "Measurements") -> int | None:
    features = measured.features
    return commonest(features.columns[features.fault == 0]) if features else None


def commonest(values: Ints) -> int | None:
    """Of equally common values, the one that comes first."""
    if not len(values):
        return None
    if 2 * np.count_nonzero(values == values[0]) >= len(values):
        return int(values[0])
    distinct, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    return int(distinct[np.lexsort((firsts, -counts))[0]])


def originals(data: DataDir) -> Column | None:
    """An utterance that utt2uniq lacks is its own original."""
    if not (table := data.get("utt2uniq")):
        return None
    rows, values = data.rows("utt2uniq"), table.field(1)
    if (rows >= 0).all():
        return values.take(rows)
    return stacked(values, data.utterances).take(np.where(rows >= 0, rows, len(values) + np.arange(len(rows))))


def as_written(seconds: Floats) -> Floats:
    """Rounded to the digits that Kaldi's programs print."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(seconds)))
        return np.round(seconds * scale) / scale


def first_known(*choices: Floats) -> Floats:
    """For each item, the first choice that is above 0, or NaN."""
    result = np.full(len(choices[0]), np.nan)
    for choice in reversed(choices):
        np.copyto(result, choice, where=choice > 0)
    return result


def segment_seconds(data: DataDir) -> Floats:
    times = segment_times(data)
    return times[1] - times[0] if times else np.full(len(data.utterances), np.nan)


def timed_seconds(measured: "Measurements") -> Floats:
    """utt2dur as it stands, unless feature extraction is still to come and overwrite it; else the segments."""
    data = measured.data
    seconds = seconds_in(data, "utt2dur") if data.get("utt2dur") else np.full(len(data.utterances), np.nan)
    if "audio" in measured.counts.sources and measured.extraction:
        heard = as_written(measured.extraction.seconds)
        seconds = first_known(seconds, heard) if "feats.scp" in data.names else first_known(heard, seconds)
    return seconds if (seconds > 0).all() else first_known(seconds, as_written(segment_seconds(data)))


def or_from_frames(seconds: Floats, frames: Ints, shift: float) -> Floats:
    if (seconds > 0).all():
        return seconds
    return first_known(seconds, np.where(frames >= 0, np.round((frames + WINDOW_OVERHANG) * shift, 7), np.nan))


def _frame_shift(measured: "Measurements", seconds: Floats) -> float:
    data, counts = measured.data, measured.counts
    has_features = "feats.scp" in data.names
    if (has_features or "utt2num_frames" in counts.sources) and (stated := stated_shift(data)):
        return stated
    seconds, frames = seconds[:_SHIFT_SAMPLE], counts.frames[:_SHIFT_SAMPLE]
    if not (has_features and len(frames) and (seconds > 0).all() and (frames > 0).all()):
        return measured.framing.shift
    shift = float(seconds.sum() / frames.sum())
    return 0.01 if 0.01 < shift < 0.0102 else float(f"{shift:.6g}")
