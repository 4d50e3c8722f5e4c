"""The frames of each utterance, from the best source that has them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.extraction import Outcome, extract, recordings_of, seconds_in, segment_times, usable_times
from kaldi_doctor.lengths.frame_shifts import EDGE_FRAMES
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import MatrixReadings
from kaldi_doctor.tables.arrays import Flags, Ints, picked
from kaldi_doctor.tables.datadir import DataDir

Source = Literal["features", "audio", "utt2num_frames", "segments", "utt2dur", "headers"]
MOST_FRAMES = 2**31 - 1


class Counts(NamedTuple):
    frames: Ints
    """For each utterance; -1 where unknown."""
    sources: dict[Source, Flags]
    """The utterances that each source gave, best source first."""

    @property
    def source(self) -> str:
        return " and ".join(self.sources) or "nothing"


def by_utterance(data: DataDir, name: str, readings: MatrixReadings) -> Ints:
    """The rows of each utterance's matrix in a table, or -1."""
    rows = np.where(readings.known, readings.rows, -1) if readings.fault.any() else readings.rows
    alignment = data.alignment(name)
    return rows if alignment.exact else picked(rows, alignment.rows, -1)


def feature_frames(media: DirectoryMedia) -> Ints | None:
    return by_utterance(media.data, "feats.scp", media.features) if media.features else None


def cached_frames(data: DataDir) -> Ints | None:
    if not data.has_lines("utt2num_frames"):
        return None
    stated = data.numbers("utt2num_frames")
    return np.where((stated >= 0) & (stated <= MOST_FRAMES) & (stated == np.floor(stated)), stated, -1).astype(np.int64)


def count_frames(media: DirectoryMedia) -> Counts:
    frames = np.full(len(media.data.utterances), -1)
    pending, sources = np.ones(len(frames), bool), {}
    for source, count in _SOURCES.items():
        if not pending.any():
            break
        if (found := count(media)) is not None and (given := pending & (found >= 0)).any():
            np.copyto(frames, found, where=given)
            sources[source] = given
            pending = pending & ~given
        if source == "audio" and media.extraction and not media.data.has_lines("feats.scp"):
            pending &= media.extraction.outcome == Outcome.UNKNOWN  # the others would get no features
    return Counts(frames, sources)


def _from_audio(media: DirectoryMedia) -> Ints | None:
    return media.extraction.frames if media.extraction else None


def _from_cache(media: DirectoryMedia) -> Ints | None:
    """Without features the cache is a leftover, which serves only while it agrees with the segments."""
    cached = cached_frames(media.data)
    if cached is None or "feats.scp" in media.data.names or (fresh := _from_segments(media)) is None:
        return cached
    return np.where((fresh < 0) | (np.abs(cached - fresh) <= EDGE_FRAMES), cached, -1)


def _from_segments(media: DirectoryMedia) -> Ints | None:
    if not (times := segment_times(media.data)):
        return None
    return np.where(usable_times(*times), media.framing.frames_in(times[1], times[0]), -1)


def _from_durations(media: DirectoryMedia) -> Ints | None:
    return media.framing.frames_in(seconds_in(media.data, "utt2dur")) if media.data.has_lines("utt2dur") else None


def _from_estimates(media: DirectoryMedia) -> Ints | None:
    """Of pipes whose sources tell roughly how long they are."""
    if not media.audio or not media.audio.having(Fault.UNCHECKED).any():
        return None
    return extract(recordings_of(media.data, media.audio, media.refused_formats, estimates=True), media.framing).frames


_SOURCES: dict[Source, Callable[[DirectoryMedia], Ints | None]] = {
    "features": feature_frames,
    "audio": _from_audio,
    "utt2num_frames": _from_cache,
    "segments": _from_segments,
    "utt2dur": _from_durations,
    "headers": _from_estimates,
}


def is_exact(media: DirectoryMedia, counts: Counts) -> bool:
    """Features that exist may have been made with any config, so the audio only estimates them."""
    exact = {"features", "utt2num_frames"} | (set() if "feats.scp" in media.data.names else {"audio"})
    return exact.issuperset(counts.sources)
