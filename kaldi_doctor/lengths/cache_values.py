"""The values of utt2dur, utt2num_frames, reco2dur and frame_shift, as Kaldi would write them."""

import numpy as np

from kaldi_doctor.lengths.counts import EDGE_FRAMES
from kaldi_doctor.lengths.extraction import seconds_in, seconds_of
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.utterances import first_known, or_from_frames, segment_seconds
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, picked
from kaldi_doctor.tables.column import Column

_USUAL_SHIFTS = (0.01, 0.02, 0.03, 0.04, 0.005, 0.008, 0.0125, 0.015, 0.016, 0.032, 0.06, 0.08)
_SAMPLE = 2000
_MOST_LOST = 8
"""The frames that a long window and pasted pitch can cost together."""


def cache_values(measured: Measurements, name: str) -> Column:
    """For each utterance (for reco2dur, each recording), its value in that table; empty where none is known.

    Measured values come first. Where nothing can be measured, the table's present value stays.
    """
    if name == "utt2num_frames":
        frames = measured.counts.frames
        digits = Column.of_integers(np.maximum(frames, 0))
        return Column(digits.data, np.where(frames >= 0, digits.starts, digits.ends), digits.ends)
    seconds = utterance_seconds(measured) if name == "utt2dur" else recording_seconds(measured)
    distinct, places = np.unique(np.where(seconds > 0, seconds, 0), return_inverse=True)
    return Column.of(f"{value:.7g}" if value else "" for value in distinct.tolist()).take(places)


def _stated(measured: Measurements, name: str, count: int) -> Floats:
    return seconds_in(measured.data, name) if measured.data.get(name) else np.full(count, np.nan)


def actual_seconds(measured: Measurements) -> Floats:
    """For each utterance, its audio or else its segment; NaN if neither is known."""
    spans = segment_seconds(measured.data)
    return first_known(measured.extraction.seconds, spans) if measured.extraction else first_known(spans)


def _timed_seconds(measured: Measurements) -> Floats:
    actual = actual_seconds(measured)
    return first_known(actual, _stated(measured, "utt2dur", len(actual)))


def utterance_seconds(measured: Measurements) -> Floats:
    actual, frames, shift = actual_seconds(measured), measured.counts.frames, frame_shift(measured)
    stated = _stated(measured, "utt2dur", len(actual))
    if (from_features := measured.counts.sources.get("features")) is not None:
        stated = np.where(from_features & ~fits(frames, stated, shift), np.nan, stated)
    return or_from_frames(first_known(actual, stated), frames, shift)


def measured_recordings(measured: Measurements) -> Floats:
    """For each recording, the seconds of its audio, or NaN."""
    audio, data = measured.audio, measured.data
    if not audio:
        return np.full(len(data.recordings), np.nan)
    return picked(seconds_of(audio.samples, audio.rate), data.rows("wav.scp"), np.nan)


def recording_seconds(measured: Measurements) -> Floats:
    heard = measured_recordings(measured)
    known = first_known(heard, _stated(measured, "reco2dur", len(heard)))
    return known if measured.data.segmented else first_known(known, utterance_seconds(measured))


def frame_shift(measured: Measurements) -> float:
    """The seconds between the frames that `counts` has: as stated, unless the lengths contradict that."""
    counts = measured.counts
    if counts.sources.keys().isdisjoint(("features", "utt2num_frames")):
        return measured.framing.shift
    stated = stated_shift(measured.data) or measured.framing.shift
    return fitting_shift(counts.frames, _timed_seconds(measured), stated) or stated


def fits(frames: Ints, seconds: Floats, shift: float) -> Flags:
    """Whether some usual window and edge setting makes so many frames of so many seconds."""
    lost = seconds / shift - frames
    return (lost >= -EDGE_FRAMES) & (lost <= _MOST_LOST)


def fitting_shift(frames: Ints, seconds: Floats, likeliest: float) -> float | None:
    """A frame shift that explains most of the counts, if there is one."""
    rows = np.flatnonzero((frames > 0) & (seconds > 0))
    rows = rows[:: max(len(rows) // _SAMPLE, 1)]
    frames, seconds = frames[rows], seconds[rows]
    if 2 * np.count_nonzero(fits(frames, seconds, likeliest)) >= len(rows):
        return likeliest
    shares = {shift: fits(frames, seconds, shift).mean() for shift in _USUAL_SHIFTS}
    shares.setdefault(odd := float(f"{np.median(seconds / (frames + 1)):.4g}"), fits(frames, seconds, odd).mean() - 0.2)
    best = max(shares, key=shares.__getitem__)
    if shares[best] <= 0.7 or (best not in _USUAL_SHIFTS and len(rows) < 20):
        return None
    # Segments that were all lengthened alike also fit a slightly longer shift, but their loss is steadier without it.
    agreeing = fits(frames, seconds, best)
    spread, usual_spread = (np.std((seconds - frames * shift)[agreeing]) for shift in (best, likeliest))
    return best if 2 * spread < usual_spread or not 0.55 < best / likeliest < 1.9 else None
