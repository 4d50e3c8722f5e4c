"""Read a Kaldi data directory as the examples of another toolkit."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import listed
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, picked, pieces
from kaldi_doctor.tables.column import Column, joined, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter
from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions

if TYPE_CHECKING:
    from kaldi_doctor.lengths.measure import Measurements
    from kaldi_doctor.toolkits.batching.audio_files import AudioFiles


class DirectoryExamples:
    def __init__(self, path: Path, toolkit: str, options: MediaLoaderOptions) -> None:
        self._toolkit, self._options = toolkit, options
        self.data = DataDir(path)
        for name in ("utt2spk", "wav.scp", "segments", "utt2num_samples"):
            self.data.get_readable(name)
        text = self.data.get_readable("text")
        if text is None:
            raise DoctorError(f"{path / 'text'}: is missing or empty, so {path} cannot be trained on")
        self.text = text
        self.ids = self.data.utterances
        if (unlisted := self.data.alignment("text").places < 0).any():
            self.ids = stacked(self.ids, text.keys.take(unlisted).distinct()[0])
        self.examples = self.located_in(self.data.roster.source or "text")

    def located_in(self, name: str) -> Examples:
        """The utterances, with the line of each in the named table, so that a finding points there."""
        table, rows = self.data.get(name), self._rows(name)
        lines = picked(table.line_numbers(np.arange(len(table))), rows, 0) if table else np.zeros(len(rows), int)
        return Examples(self.data.path / name, lines, self.ids)

    def _rows(self, name: str) -> Ints:
        rows, table = self.data.alignment(name, "utterance").rows, self.data.get(name)
        unlisted = self.ids[len(rows) :]
        return np.append(rows, table.keys.find(unlisted) if table and unlisted else np.full(len(unlisted), -1))

    def numbers(self, name: str) -> Floats:
        table = self.data.get(name)
        return picked(table.numbers() if table else np.zeros(0), self._rows(name), np.nan)

    @cached_property
    def _measured(self) -> "Measurements":
        # Imported here, because shape files and manifests need none of the measuring code.
        from kaldi_doctor.toolkits.batching.utterance_seconds import measure

        return measure(self.data, self._toolkit, self._options)

    def durations(self, builder: ForecastBuilder) -> tuple[Floats, Flags]:
        """Each utterance's seconds, and whether its audio cannot be loaded."""
        from kaldi_doctor.toolkits.batching.utterance_seconds import seconds_to_batch

        seconds, unusable = seconds_to_batch(self._measured, builder)
        unlisted = (0, len(self.ids) - len(seconds))
        return np.pad(seconds, unlisted), np.pad(unusable, unlisted)

    def audio(self, table: Table, builder: ForecastBuilder) -> "AudioFiles":
        """What the rows of wav.scp hold."""
        from kaldi_doctor.toolkits.batching.utterance_seconds import audio_of_table

        return audio_of_table(self._measured, table, builder)

    @cached_property
    def audio_rows(self) -> Ints:
        """For each utterance, its row in wav.scp, or -1."""
        if not self.data.segmented:
            return self._rows("wav.scp")
        rows = picked(self.data.rows("wav.scp"), self.data.recording_of, -1)
        return np.pad(rows, (0, len(self.ids) - len(rows)), constant_values=-1)

    def without_audio_content(self) -> Flags:
        """The utterances whose file exists, and on which every decoder raises."""
        if not (audio := self._measured.audio):
            return np.zeros(len(self.ids), bool)
        is_junk = audio.having(Fault.DAMAGED) | (audio.having(Fault.EMPTY) & (audio.rate == 0))
        return picked(is_junk, self.audio_rows, False)

    def words(self) -> Ints:
        return picked(self.text.field_counts - 1, self._rows("text"), 0)

    def characters(self) -> Ints:
        values = self.text.values
        counts = [_character_counts(values.take(piece)) for piece in pieces(len(values))]
        return picked(np.concatenate(counts), self._rows("text"), 0)

    def transcripts(self, chosen: Flags) -> Column:
        return self.text.values.take(self._rows("text")[chosen])

    @property
    def check_hint(self) -> Hint:
        return check_hint(self.data, self._toolkit)

    def remove_incomplete(self, filters: ExampleFilter) -> None:
        """Filter out the utterances that some essential table lacks."""
        for name in ("utt2spk", "text", "segments" if self.data.segmented else "wav.scp"):
            if self.data.get(name):
                self.remove(filters, self._rows(name) < 0, f"no line in {name}")
        if self.data.segmented and self.data.get("wav.scp"):
            self.remove(filters, self.audio_rows < 0, "no recording in wav.scp")

    def remove(self, filters: ExampleFilter, broken: Flags, lack: str) -> None:
        filters.remove(broken, lambda rows: (f"{lack} ({listed(self.ids.take(rows), 1)})", self.check_hint))


def check_hint(data: DataDir, toolkit: str) -> Hint:
    return Hint("to find the cause, run", ["kaldi-doctor", "check", data.path, "--toolkit", toolkit])


def _character_counts(values: Column) -> Ints:
    packed = joined(values)
    continuations = np.flatnonzero(np.frombuffer(packed.packed_bytes(), np.uint8) >> 6 == 2)
    return packed.lengths - np.diff(np.searchsorted(continuations, packed.ends), prepend=0)
