"""Complete the durations of a data directory for a forecast, which needs a length for every utterance."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import command, counted
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.tables.arrays import Flags, Floats, picked
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.audio_files import NO_AUDIO_OPENED, AudioFiles, is_loadable
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER, MediaLoaderOptions


def measure(data: DataDir, toolkit: str, options: MediaLoaderOptions) -> Measurements:
    return Measurements(data, ReadSettings(options.level), profile_for(data.path, toolkit))


def seconds_to_batch(measured: Measurements, builder: ForecastBuilder) -> tuple[Floats, Flags]:
    """Each utterance's seconds, with the median where they are unknown, and whether its audio cannot be loaded."""
    data, rows = measured.data, audio_rows(measured.data)
    unusable = np.zeros(len(rows), bool)
    if measured.audio:
        unusable = picked(~is_loadable(measured.audio, measured.profile), rows, False)
    needed = ~unusable & ((rows >= 0) if data.get("wav.scp") else True)
    seconds = _with_refused_segments_cut(measured)
    return completed(seconds, needed, lambda: measured.durations.seconds, data.path, builder), unusable


def completed(
    seconds: Floats, needed: Flags, stated: Callable[[], Floats], source: Path, builder: ForecastBuilder
) -> Floats:
    """Where a needed duration is NaN, take the one that the input states, or else the median."""
    if (unmeasured := needed & np.isnan(seconds)).any():
        seconds = np.where(unmeasured, stated(), seconds)
        if (unknown := needed & np.isnan(seconds)).sum() == needed.sum():
            folder = source if source.is_dir() else source.parent
            measuring = command("kaldi-doctor", "frames", folder, "--level", "full", "--write")
            raise DoctorError(f"{source}: no utterance has a known duration; `{measuring}` measures them")
        if count := int((unmeasured & ~unknown).sum()):
            builder.assume(f"the tables of {source} state the right duration for {counted(count, 'utterance')}")
        if unknown.any():
            builder.assume(f"the median duration for {counted(int(unknown.sum()), 'unmeasured utterance')}")
            seconds[unknown] = np.nanmedian(seconds)
    return np.where(seconds > 0, np.minimum(seconds, LARGEST_NUMBER), 0)


def audio_of_table(measured: Measurements, table: Table, builder: ForecastBuilder) -> AudioFiles:
    """What the rows of wav.scp hold. What is not opened is listed as an assumption."""
    if not (audio := measured.audio):
        builder.assume(NO_AUDIO_OPENED)
        return AudioFiles.unopened(table.values)
    files = AudioFiles.unopened(_either(audio.source, table.values))
    files.fill(np.arange(len(table)), audio, measured.profile)
    if pipes := int(np.count_nonzero(table.values.ends_with(b"|") & ~files.unusable)):
        builder.assume(f"{table.path} has {counted(pipes, 'command')} that will succeed; none was run")
    return files


def stated_recording_seconds(measured: Measurements, names: Column) -> Floats:
    return picked(measured.durations.recordings, measured.data.recordings.find(names), np.nan)


def _either(first: Column, second: Column) -> Column:
    """The string of the first column, unless it is empty."""
    return stacked(first, second).take(np.arange(len(first)) + np.where(first.lengths > 0, 0, len(first)))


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
