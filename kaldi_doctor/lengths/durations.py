"""The one place that decides how long an utterance is, and how far apart its frames are."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from kaldi_doctor.lengths.counts import Counts
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.extraction import in_single_precision, seconds_in, segment_times
from kaldi_doctor.lengths.frame_shifts import fits, fitting_shift
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Floats, Ints, picked

WINDOW_OVERHANG = 1.5
"""The frames that get_utt2dur.sh adds when it turns frames into seconds."""
_DIGITS = 7
_KALDIS_SHIFT_SAMPLE = 10

_Source = Callable[[], Floats]


class Durations:
    """Seconds for each utterance, NaN where unknown. A source is read only if the better ones leave a gap."""

    def __init__(self, media: DirectoryMedia, count_frames: Callable[[], Counts]) -> None:
        self._media = media
        self._data = media.data
        self._count_frames = count_frames

    @cached_property
    def measured(self) -> Floats:
        """From the audio, or else the segment. No cache has a say."""
        return _first_known(self._of_audio, self.of_segments)

    @cached_property
    def seconds(self) -> Floats:
        """The best known: as measured, else from utt2dur unless the features contradict it, else from the frames."""
        return _first_known(
            lambda: self.measured, self._stated_and_plausible, lambda: self._of_frames(self.frame_shift)
        )

    @cached_property
    def frame_shift(self) -> float:
        """The seconds between the counted frames: as the directory states, unless the lengths contradict that."""
        counts, configured = self._count_frames(), self._media.framing.shift
        if counts.sources.keys().isdisjoint(("features", "utt2num_frames")):
            return configured
        stated = stated_shift(self._data) or configured
        return fitting_shift(counts.frames, _first_known(lambda: self.measured, self._stated), stated) or stated

    @cached_property
    def seconds_for_kaldi(self) -> Floats:
        """What Kaldi's scripts will read in utt2dur. They keep a stale line, unless extraction is still to come."""
        return _first_known(lambda: self._timed_for_kaldi, lambda: self._of_frames(self.frame_shift_for_kaldi))

    @cached_property
    def frame_shift_for_kaldi(self) -> float:
        """The answer of get_frame_shift.sh, which believes the file frame_shift, or else the first few utterances."""
        counts, has_features = self._count_frames(), "feats.scp" in self._data.names
        if (has_features or "utt2num_frames" in counts.sources) and (stated := stated_shift(self._data)):
            return stated
        seconds, frames = self._timed_for_kaldi[:_KALDIS_SHIFT_SAMPLE], counts.frames[:_KALDIS_SHIFT_SAMPLE]
        if not (has_features and len(frames) and (seconds > 0).all() and (frames > 0).all()):
            return self._media.framing.shift
        shift = float(seconds.sum() / frames.sum())
        return 0.01 if 0.01 < shift < 0.0102 else float(f"{shift:.6g}")

    @cached_property
    def measured_recordings(self) -> Floats:
        """For each recording, the seconds of its audio."""
        if not (audio := self._media.audio):
            return np.full(len(self._data.recordings), np.nan)
        is_estimate = audio.having(Fault.UNCHECKED)
        return picked(np.where(is_estimate, np.nan, audio.seconds), self._data.rows("wav.scp"), np.nan)

    @cached_property
    def recordings(self) -> Floats:
        """For each recording, the best that is known."""
        known = _first_known(lambda: self.measured_recordings, lambda: seconds_in(self._data, "reco2dur"))
        return known if self._data.segmented else _first_known(lambda: known, lambda: self.seconds)

    def of_segments(self) -> Floats:
        times = segment_times(self._data)
        return times[1] - times[0] if times else self._unknown()

    def _of_audio(self) -> Floats:
        return self._media.extraction.seconds if self._media.extraction else self._unknown()

    def _of_frames(self, shift: float) -> Floats:
        return seconds_of_frames(self._count_frames().frames, shift)

    def _stated(self) -> Floats:
        return seconds_in(self._data, "utt2dur") if self._data.has_lines("utt2dur") else self._unknown()

    def _stated_and_plausible(self) -> Floats:
        stated = self._stated()
        if not self._media.features:
            return stated
        counts = self._count_frames()
        is_contradicted = counts.sources.get("features", False) & ~fits(counts.frames, stated, self.frame_shift)
        return np.where(is_contradicted, np.nan, stated)

    @cached_property
    def _timed_for_kaldi(self) -> Floats:
        def audio() -> Floats:
            return (
                as_written(in_single_precision(self._of_audio()))
                if "audio" in self._count_frames().sources
                else self._unknown()
            )

        best = (self._stated, audio) if "feats.scp" in self._data.names else (audio, self._stated)
        return _first_known(*best, lambda: as_written(self.of_segments()))

    def _unknown(self) -> Floats:
        return np.broadcast_to(np.nan, len(self._data.utterances))


def _first_known(*sources: _Source) -> Floats:
    """For each item, the first value that is above 0, or NaN."""
    result = sources[0]()
    for source in sources[1:]:
        if (is_known := result > 0).all():
            return result
        result = np.where(is_known, result, source()) if is_known.any() else source()
    return result if (is_known := result > 0).all() else np.where(is_known, result, np.nan)


def seconds_of_frames(frames: Ints, shift: float) -> Floats:
    return np.where(frames >= 0, np.round((frames + WINDOW_OVERHANG) * shift, _DIGITS), np.nan)


def as_written(seconds: Floats) -> Floats:
    """Rounded to the digits that Kaldi's programs print."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(seconds)))
        return np.round(seconds * scale) / scale
