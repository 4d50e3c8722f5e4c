"""How well the frames of the features fit the seconds of their segments or audio."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.extraction import MAX_OVERSHOOT, segment_times, usable_times
from kaldi_doctor.lengths.frame_shifts import EDGE_FRAMES, fits, fitting_shift
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, median, picked


class Timing(NamedTuple):
    """For each utterance, the seconds that its segment or audio gives it."""

    seconds: Floats
    """NaN if unknown, or if another finding already doubts them."""
    slack: Floats
    """How much shorter it may really be: a segment at the end of unread audio may have been clipped."""


class Fit(NamedTuple):
    frames: Ints
    shift: float | None
    """The frame shift that explains most of the features."""
    misfits: Flags


def timing_of(media: DirectoryMedia, seconds: Floats) -> Timing:
    data, extraction = media.data, media.extraction
    doubted, slack = media.on_damaged_audio.copy(), np.zeros(len(data.utterances))
    if times := segment_times(data):
        doubted |= ~usable_times(*times)
        last_ends = np.zeros(len(data.recordings) + 1)
        np.maximum.at(last_ends, data.recording_of, np.where(doubted, 0, times[1]))
        unheard = np.isnan(extraction.seconds) if extraction else True
        slack[unheard & (times[1] > last_ends[data.recording_of] - MAX_OVERSHOOT)] = MAX_OVERSHOOT
        if extraction:
            doubted |= extraction.is_outside
    return Timing(np.where(doubted, np.nan, seconds), slack)


def fit_of(media: DirectoryMedia, timing: Timing) -> Fit | None:
    data, frames = media.data, feature_frames(media)
    if frames is None or not (table := data.get("feats.scp")):
        return None
    known = (frames > 0) & (timing.seconds > 0)
    shift = fitting_shift(frames, timing.seconds, stated_shift(data) or media.framing.shift)
    if shift is None or not (fitting := known & fits(frames, timing.seconds, shift)).any():
        return Fit(frames, shift, known & ~fits(frames, timing.seconds, media.framing.shift))
    # The window and the edges cost every utterance about the same, whatever the config was.
    lost = timing.seconds / shift - frames
    lost -= median(lost[fitting][:: max(len(lost) // 10_000, 1)])
    tolerance = EDGE_FRAMES + picked(table.values.ends_with(b"]"), data.rows("feats.scp"), False) * 2 + 0.01
    return Fit(frames, shift, known & ((lost < -tolerance) | (lost > tolerance + timing.slack / shift)))
