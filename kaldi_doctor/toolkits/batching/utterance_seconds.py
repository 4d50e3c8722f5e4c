"""Complete the durations of a data directory for a forecast, which needs a length for every utterance."""

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import command, counted
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import Flags, Floats, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.toolkits.batching.audio_files import is_loadable
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER, MediaLoaderOptions


def seconds_to_batch(data: DataDir, options: MediaLoaderOptions, builder: ForecastBuilder) -> tuple[Floats, Flags]:
    """Each utterance's seconds, with the median where they are unknown, and whether its audio cannot be loaded."""
    measured, rows = Measurements(data, ReadSettings(options.level)), audio_rows(data)
    unusable = picked(~is_loadable(measured.audio), rows, False) if measured.audio else np.zeros(len(rows), bool)
    needed = ~unusable & ((rows >= 0) if data.get("wav.scp") else True)
    seconds = _with_refused_segments_cut(measured)
    if (unmeasured := needed & np.isnan(seconds)).any():
        seconds = np.where(unmeasured, measured.durations.seconds, seconds)
        if (unknown := needed & np.isnan(seconds)).sum() == needed.sum():
            measure = command("kaldi-doctor", "frames", data.path, "--level", "full", "--write")
            raise DoctorError(f"{data.path}: no utterance has a known duration; `{measure}` measures them")
        if stated := int((unmeasured & ~unknown).sum()):
            builder.assume(f"the tables of {data.path} state the right duration for {counted(stated, 'utterance')}")
        if unknown.any():
            builder.assume(f"the median duration for {counted(int(unknown.sum()), 'unmeasured utterance')}")
            seconds[unknown] = np.nanmedian(seconds)
    return np.where(seconds > 0, np.minimum(seconds, LARGEST_NUMBER), 0), unusable


def _with_refused_segments_cut(measured: Measurements) -> Floats:
    """Kaldi refuses a segment that is empty or far past the end of its recording. A toolkit takes what is there."""
    seconds, data = measured.durations.measured, measured.data
    if times := segment_times(data):
        starts, ends = times
        if (is_empty := (ends >= 0) & (ends <= starts)).any():
            seconds = np.where(is_empty, 0, seconds)
        if measured.audio:
            rest_of_recording = picked(measured.audio.seconds, audio_rows(data), np.nan) - starts
            seconds = np.maximum(np.fmin(seconds, rest_of_recording), 0)
    return seconds
