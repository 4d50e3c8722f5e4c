"""What extract-segments and compute-mfcc-feats would make of each utterance."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.lengths.framing import Framing
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings, seconds_of
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, in_threads, picked, pieces
from kaldi_doctor.tables.datadir import DataDir

MAX_OVERSHOOT = 0.5
SHORTEST_SEGMENT = float(np.float32(0.1))
"""extract-segments holds 0.1 in single precision, so a segment of exactly 0.1 s can fall short."""

_MOST_SECONDS = 1e12
_OUT_OF_REACH = (Fault.UNCHECKED, Fault.MISSING, Fault.UNREADABLE, Fault.NO_PROGRAM, Fault.TIMED_OUT)


class Outcome(IntEnum):
    EXTRACTED = 0
    UNKNOWN = 1
    """The audio cannot be read here, or its length is unknown."""
    BAD_AUDIO = 2
    BAD_TIMES = 3
    """The segment is wrong whatever the audio."""
    PAST_END = 4
    SHORT_ONCE_CLIPPED = 5
    WRONG_RATE = 6
    WRONG_CHANNELS = 7
    BELOW_MIN_DURATION = 8


class Recordings(NamedTuple):
    """The first four fields have an item for each row of wav.scp, and a last one for utterances without a row."""

    samples: Ints
    rate: Ints
    channels: Ints
    refused: Flags
    """The audio is damaged, or its format is not taken."""
    rows: Ints
    """For each utterance, the item of its recording."""
    times: tuple[Floats, Floats] | None
    """For each utterance, if there are segments."""

    @property
    def seconds(self) -> Floats:
        """For each utterance, the length of its whole recording; NaN where unknown."""
        return in_single_precision(seconds_of(self.samples, self.rate))[self.rows]


class Extraction(NamedTuple):
    outcome: NDArray[np.uint8]
    frames: Ints
    """-1 unless extracted."""
    seconds: Floats
    """The audio that the utterance has, even if its format or the config rules it out; NaN if unknown."""

    @property
    def is_outside(self) -> Flags:
        """Whether too little of the segment lies within its recording."""
        return (self.outcome == Outcome.PAST_END) | (self.outcome == Outcome.SHORT_ONCE_CLIPPED)


def in_single_precision(seconds: Floats) -> Floats:
    """As Kaldi holds the length of some audio."""
    return seconds.astype(np.float32).astype(np.float64)


def seconds_in(data: DataDir, name: str, index: int = 1) -> Floats:
    """A field of a table for each id, NaN where there is none, held within bounds that keep arithmetic finite."""
    seconds = data.numbers(name, index)
    is_absurd = (seconds > _MOST_SECONDS).any() or (seconds < -_MOST_SECONDS).any()
    return np.clip(seconds, -_MOST_SECONDS, _MOST_SECONDS) if is_absurd else seconds


def segment_times(data: DataDir) -> tuple[Floats, Floats] | None:
    return (seconds_in(data, "segments", 2), seconds_in(data, "segments", 3)) if data.segmented else None


def audio_rows(data: DataDir) -> Ints:
    """For each utterance, the row of wav.scp with its audio, or -1."""
    rows = data.rows("wav.scp")
    return picked(rows, data.recording_of, -1) if data.segmented else rows


def recordings_of(
    data: DataDir, audio: AudioReadings, refused_formats: Flags, *, estimates: bool = False
) -> Recordings:
    """The length of an unchecked pipe is at best an estimate, which must not condemn a segment or a cache."""
    refused = refused_formats | ((audio.samples < 0) & ~audio.having(*_OUT_OF_REACH))
    samples = np.where((audio.rate > 0) & (estimates | (audio.fault != Fault.UNCHECKED)), audio.samples, -1)
    fields = ((samples, -1), (audio.rate, 0), (audio.channels, 0), (refused, False))
    samples, rate, channels, refused = (np.append(values, default) for values, default in fields)
    return Recordings(samples, rate, channels, refused, audio_rows(data), segment_times(data))


def usable_times(starts: Floats, ends: Floats) -> Flags:
    """Whether extract-segments would take the segment from a recording that is long enough."""
    return (starts >= 0) & ((ends - starts >= SHORTEST_SEGMENT) | (ends == -1))


def extract(recordings: Recordings, framing: Framing) -> Extraction:
    count = len(recordings.rows)
    whole = Extraction(np.empty(count, np.uint8), np.empty(count, np.int64), np.empty(count))

    def fill(piece: slice) -> None:
        whole.outcome[piece], whole.frames[piece], whole.seconds[piece] = _extracted(recordings, piece, framing)

    in_threads(fill, pieces(count))
    return whole


def _extracted(recordings: Recordings, piece: slice, framing: Framing) -> Extraction:
    rows = recordings.rows[piece].astype(np.intp)
    samples, own_rate, channels = recordings.samples[rows], recordings.rate[rows], recordings.channels[rows]
    refused, rate = recordings.refused[rows], np.maximum(own_rate, 1)
    unheard = samples < 0
    reasons = [(Outcome.BAD_AUDIO, unheard & refused), (Outcome.UNKNOWN, unheard)]
    if recordings.times is None:
        wrong_channels = channels <= framing.channel
    else:
        starts, ends = (times[piece] for times in recordings.times)
        length = in_single_precision(seconds_of(samples, own_rate))
        furthest = (length.astype(np.float32) + np.float32(MAX_OVERSHOOT)).astype(np.float64)
        clipped = np.where(ends < 0, length, np.minimum(ends, length))
        reasons = [
            (Outcome.BAD_TIMES, ~usable_times(starts, ends)),
            *reasons,
            (Outcome.PAST_END, (starts > length) | (ends > furthest)),
            (Outcome.SHORT_ONCE_CLIPPED, clipped - starts < SHORTEST_SEGMENT),
        ]
        cut = ~np.logical_or.reduce([applies for _, applies in reasons])
        first, last = (np.floor(np.where(cut, time, 0) * rate + 0.5).astype(np.int64) for time in (starts, clipped))
        samples = np.where(cut, np.minimum(last, samples) - first, -1)
        wrong_channels = (channels > 1) | (framing.channel > 0)
    seconds = seconds_of(samples, own_rate)
    reasons += [
        (Outcome.BAD_AUDIO, refused),
        (Outcome.WRONG_CHANNELS, wrong_channels),
        (Outcome.WRONG_RATE, ~framing.accepts(rate)),
        (Outcome.BELOW_MIN_DURATION, seconds.astype(np.float32) < np.float32(framing.min_duration)),
    ]
    outcome = np.zeros(len(samples), np.uint8)
    for reason, applies in reversed(reasons):
        outcome[applies] = reason
    return Extraction(outcome, np.where(outcome == Outcome.EXTRACTED, framing.frames(samples, rate), -1), seconds)
