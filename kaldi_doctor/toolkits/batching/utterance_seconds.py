"""The duration of each utterance of a data directory, once it is converted for another toolkit."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import command, counted
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import Flags, Floats, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.toolkits.batching.audio_files import read_audio_files
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER, MediaLoaderOptions

_LOADABLE = (Fault.NONE, Fault.UNCHECKED, Fault.FORMAT, Fault.CUT_SHORT, Fault.UNDERSTATED)


class Durations(NamedTuple):
    seconds: Floats
    unusable: Flags
    """The utterances whose audio cannot be loaded."""


def measure_durations(data: DataDir, options: MediaLoaderOptions, builder: ForecastBuilder) -> Durations:
    """From the audio where its header tells, else from the segments, utt2dur or the frames."""
    measured = Measurements(data, ReadSettings(options.level))
    seconds, unusable = _from_audio(measured)
    if times := segment_times(data):
        starts, ends = times
        seconds = np.maximum(np.fmin(np.where(ends < 0, np.nan, ends), seconds) - starts, 0)
    needed = ~unusable & ((audio_rows(data) >= 0) if data.get("wav.scp") else True)
    if (unheard := needed & np.isnan(seconds)).any():
        seconds = np.where(unheard, measured.lengths.durations, seconds)
        if (unknown := needed & np.isnan(seconds)).sum() == needed.sum():
            measure = command("kaldi-doctor", "frames", data.path, "--level", "full", "--write")
            raise DoctorError(f"{data.path}: no utterance has a known duration; `{measure}` measures them")
        if stated := int((unheard & ~unknown).sum()):
            builder.assume(f"the tables of {data.path} state the right duration for {counted(stated, 'utterance')}")
        if unknown.any():
            builder.assume(f"the median duration for {counted(int(unknown.sum()), 'unmeasured utterance')}")
            seconds[unknown] = np.nanmedian(seconds)
    return Durations(np.minimum(np.nan_to_num(seconds), LARGEST_NUMBER), unusable)


def _from_audio(measured: Measurements) -> Durations:
    """For each utterance, its whole recording."""
    audio, table, rows = measured.audio, measured.data.get("wav.scp"), audio_rows(measured.data)
    if not audio or not table:
        return Durations(np.full(len(rows), np.nan), np.zeros(len(rows), bool))
    seconds = np.where((audio.samples >= 0) & (audio.rate > 0), audio.samples / np.maximum(audio.rate, 1), np.nan)
    foreign = audio.having(Fault.FORMAT) & audio.source.equals(table.values)
    seconds[foreign] = read_audio_files(list(audio.source.take(foreign))).seconds
    return Durations(picked(seconds, rows, np.nan), picked(~audio.having(*_LOADABLE), rows, False))
