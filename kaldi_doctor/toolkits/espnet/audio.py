"""The audio of a data directory that stops ESPnet. The loader reads a dump; asr.sh converts any other directory."""

from collections.abc import Sequence

import numpy as np

from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.tables.arrays import Flags, Ints, commonest, flags_at, picked
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_MIXED, AUDIO_UNUSABLE
from kaldi_doctor.toolkits.batching.data_directory import DirectoryExamples
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions

_LOADER_RAISES = "ESPnet's loader raises an exception at that batch"


class EspnetAudio:
    def __init__(self, directory: DirectoryExamples, table: Table, builder: ForecastBuilder) -> None:
        self._directory, self._table, self._builder = directory, table, builder
        self._rows = directory.audio_rows
        self._lines = directory.located_in("segments" if directory.data.segmented else "wav.scp")
        self._files = directory.audio(table, builder)
        self.is_dump = "feats_type" in directory.data.files

    def report_unusable(self, among: Flags) -> Flags:
        """Gives the utterances whose audio cannot be loaded."""
        unusable = np.zeros(len(among), bool)
        if self.is_dump and (piped := among & self._of_utterances(self._table.values.ends_with(b"|"))).any():
            message = f"{counted(int(piped.sum()), 'pipe')} in a dump, whose wav.scp must name audio files"
            hint = "put the pipes in the data directory, and let the stage of asr.sh that formats wav.scp make the dump"
            self._builder.add_fatal(
                self._lines.finding(AUDIO_UNUSABLE, piped, message, effect=_LOADER_RAISES, hint=hint)
            )
            unusable |= piped
        effect = _LOADER_RAISES if self.is_dump else "asr.sh stops in the stage that formats wav.scp"
        for files, message, _ in self._files.faults(flags_at(self._rows[among & ~unusable], len(self._table))):
            faulty, check = among & self._of_utterances(files), self._directory.check_hint
            self._builder.add_fatal(self._lines.finding(AUDIO_UNUSABLE, faulty, message, effect=effect, hint=check))
            unusable |= faulty
        return unusable

    def report_mixed(self, kept: Flags, categories: Sequence[Ints], options: EspnetOptions) -> None:
        """Even if training keeps odd files apart, collecting statistics pads `batch_size` neighbours together."""
        if self.is_dump:
            effect = "ESPnet's loader raises RuntimeError: Sampling rates are mismatched"
            self._report_odd(self._files.rate, [np.flatnonzero(kept)], "Hz", effect)
        if options.batch_size > 1 or options.batch_type in ("length", "numel"):
            effect = "ESPnet keeps every channel, and raises an exception when it pads them into one batch"
            self._report_odd(self._files.channels, categories or [np.flatnonzero(kept)], "channels", effect)

    def _report_odd(self, of_files: Ints, groups: Sequence[Ints], unit: str, effect: str) -> None:
        values = picked(of_files, self._rows, 0)
        for group in groups:
            known = group[values[group] > 0]
            if len(odd := known[values[known] != (usual := commonest(values[known]))]):
                kinds = listed([f"{value:,}" for value in np.unique(values[odd]).tolist()])
                message = f"{counted(len(odd), 'utterance')} with {kinds} {unit}, where the others have {usual:,}"
                self._builder.add_fatal(self._lines.finding(AUDIO_MIXED, odd, message, effect=effect))
                return

    def _of_utterances(self, of_files: Flags) -> Flags:
        return picked(of_files, self._rows, False)
