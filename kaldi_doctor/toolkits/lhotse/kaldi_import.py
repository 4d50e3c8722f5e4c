"""The cuts that `lhotse kaldi import` makes of a data directory, trimmed to one for each segment."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.tables.arrays import Floats, Ints, commonest, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.audio_files import AudioFiles
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_MIXED
from kaldi_doctor.toolkits.batching.conversion import Conversion, examples_of, last_rows
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.batching.utterance_seconds import (
    audio_of_table,
    completed,
    measure,
    stated_recording_seconds,
)
from kaldi_doctor.toolkits.lhotse.cuts import Cuts, report_unusable_audio
from kaldi_doctor.toolkits.lhotse.lhotse_options import LhotseOptions

_USUAL_RATE = 16000
_TOLERANCE = 0.001
"""The seconds by which a segment may end after its recording."""


def import_directory(path: Path, options: LhotseOptions, builder: ForecastBuilder) -> Cuts:
    conversion = Conversion(DataDir(path), "lhotse", "lhotse's import", builder)
    recordings = conversion.table("wav.scp", required=True)
    segments = conversion.table("segments", required=conversion.data.segmented)
    if not recordings or (conversion.data.segmented and not segments):
        return Cuts(Examples.numbered(path, 0), np.zeros(0), np.zeros(0, bool))
    return _Import(conversion, recordings, segments, options, builder).cuts()


class _Import:
    def __init__(
        self,
        conversion: Conversion,
        recordings: Table,
        segments: Table | None,
        options: LhotseOptions,
        builder: ForecastBuilder,
    ) -> None:
        self.conversion, self.recordings, self.segments, self.builder = conversion, recordings, segments, builder
        self.measured = measure(conversion.data, "lhotse", options)
        self.audio: AudioFiles = audio_of_table(self.measured, recordings, builder)
        self.rate = options.sampling_rate or commonest(self.audio.rate[self.audio.rate > 0]) or _USUAL_RATE
        self.first_rows = recordings.keys.first_rows()
        """A repeated recording keeps the place of its first line."""

    def cuts(self) -> Cuts:
        self._check_tables()
        seconds = self._recording_seconds()
        if self.segments:
            cuts, files = self._segment_cuts(self.segments, seconds)
        else:
            rows = np.flatnonzero(self.first_rows == np.arange(len(self.recordings)))
            files = last_rows(self.recordings, self.recordings.keys)[rows]
            cuts = Cuts(examples_of(self.recordings, files), seconds[files], np.ones(len(rows), bool))
        self._check_audio(cuts, files)
        return cuts

    def _check_tables(self) -> None:
        conversion, utterances = self.conversion, self.segments or self.recordings
        speakers = conversion.table("utt2spk")
        if not (speakers or self.segments):
            return
        text, languages = conversion.table("text", required=bool(self.segments)), conversion.table("utt2lang")
        genders = conversion.table("spk2gender")
        for table in filter(None, (self.recordings, speakers, languages, genders)):
            conversion.stop_at(table, table.field_counts < 2, "the line holds only an id")
        conversion.require_same_marks([utterances, speakers, text, languages])
        for table in filter(None, (speakers, text, languages)):
            conversion.rows_in(table, utterances)
        if speakers and genders:
            conversion.rows_in(genders, speakers, speakers.values)
        if speakers and not self.segments:
            conversion.rows_in(self.recordings, speakers)
        if text and not self.segments:
            hint = "transcribe or remove these utterances; with a segments file lhotse accepts them"
            conversion.stop_at(text, text.field_counts < 2, "the transcript is empty", hint)
        elif text:
            tabbed = (text.field_counts > 1) & (text.data[text.keys.ends] != ord(" "))
            tabbed[tabbed] = [b" " not in line for line in text.rows.take(tabbed).raws()]
            cause = "a tab follows the id, and lhotse splits only lines that hold a space"
            conversion.stop_at(text, tabbed, cause, "put a space after the id")

    def _recording_seconds(self) -> Floats:
        """For each row of wav.scp. lhotse trusts reco2dur, and else cuts the audio's length to milliseconds."""
        conversion, recordings = self.conversion, self.recordings
        if stated := conversion.table("reco2dur"):
            conversion.rows_in(recordings, stated)
            conversion.stop_at(stated, ~(abs(stated.numbers()) <= LARGEST_NUMBER), "the duration is not a number")
            seconds = picked(stated.numbers(), conversion.rows_in(stated, recordings), np.nan)
            return np.where(abs(seconds) <= LARGEST_NUMBER, seconds, np.nan)
        seconds = self.audio.seconds
        if not self.segments:
            seconds = completed(
                seconds,
                ~self.audio.unusable,
                lambda: stated_recording_seconds(self.measured, recordings.keys),
                conversion.data.path,
                self.builder,
            )
        return np.floor(1000 * seconds) / 1000

    def _segment_cuts(self, segments: Table, recording_seconds: Floats) -> tuple[Cuts, Ints]:
        """The cuts come recording by recording. Also gives the row of wav.scp for each."""
        conversion, files = self.conversion, last_rows(self.recordings, segments.field(1))
        starts, ends = conversion.segment_times(segments)
        lengths = picked(recording_seconds, files, np.nan)
        ends = np.where(ends == -1, lengths, ends)
        first, last = self._samples(starts), self._samples(ends)
        placed, hint = (files >= 0) & (segments.field_counts == 4), conversion.check_hint
        conversion.stop_at(segments, placed & ((starts < 0) | (last <= first)), "the segment has no length", hint)
        late = placed & (last > first) & (last - self._samples(lengths) > _TOLERANCE * self.rate)
        conversion.stop_at(segments, late, "the segment ends after its recording, so it cannot be trimmed", hint)
        seconds = (np.fmin(last, self._samples(lengths)) - first) / self.rate
        unknown = np.full(len(seconds), np.nan)
        needed = placed & ~picked(self.audio.unusable, files, False)
        seconds = completed(seconds, needed, lambda: unknown, conversion.data.path, self.builder)
        order = np.argsort(picked(self.first_rows, files, 0), kind="stable")
        filters = ExampleFilter(examples_of(segments, order), self.builder)
        filters.remove(
            files[order] < 0,
            lambda rows: (f"no recording in wav.scp ({listed(segments.keys.take(order[rows]), 1)})", hint),
        )
        return Cuts(filters.examples, seconds[order], filters.kept), files[order]

    def _samples(self, seconds: Floats) -> Floats:
        return np.floor(np.round(seconds * self.rate, 8) + 0.5)

    def _check_audio(self, cuts: Cuts, files: Ints) -> None:
        rows = np.flatnonzero(cuts.kept)
        if self.conversion.data.get("reco2dur"):
            report_unusable_audio(cuts.examples, self.audio, rows, files[rows], self.builder)
        else:
            for unusable, message, hint in self.audio.faults():
                self.conversion.stop_at(self.recordings, unusable, message, hint)
        rates = picked(self.audio.rate, files, 0)
        if (odd := cuts.kept & (rates > 0) & (rates != self.rate)).any():
            message = (
                f"{counted(int(odd.sum()), 'cut')} with a sampling rate such as {rates[np.argmax(odd)]:,} Hz, "
                f"but the import declares {self.rate:,} Hz for all"
            )
            effect = "loading them raises an exception, or gives audio at the wrong speed if the cut is short"
            self.builder.add_fatal(cuts.examples.finding(AUDIO_MIXED, odd, message, effect=effect))
        if (wide := cuts.kept & (picked(self.audio.channels, files, 0) > 1)).any():
            message = f"{counted(int(wide.sum()), 'cut')} with several channels, but the import declares one"
            effect = "all channels are loaded, and OnTheFlyFeatures raises an exception at such a cut"
            self.builder.add_fatal(cuts.examples.finding(AUDIO_MIXED, wide, message, effect=effect))
