"""Check the new tables before they are written, with the detectors of `check`."""

import gc
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.content import short_utterances
from kaldi_doctor.checks.media.audio import AUDIO_RATE
from kaldi_doctor.checks.media.audio_formats import AUDIO_FORMAT
from kaldi_doctor.checks.media.segments import SEGMENT_UNIT
from kaldi_doctor.checks.media.unopened import FILE_MISSING, FILES_ELSEWHERE
from kaldi_doctor.checks.runner import all_but, diagnose
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.importing.directory import NewDirectory, NewUtterances
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.rules import LEFT_OUT
from kaldi_doctor.importing.times import MICROSECONDS, as_seconds
from kaldi_doctor.importing.wav_entries import AudioNeeds
from kaldi_doctor.lengths.framing import framing_of
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.repair.losses import named_utterances
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.datadir import DataDir

_FIND_THE_FILES = "correct the paths, or pass --audio-dir with the folder in which they start"
_ADVICE = {
    FILE_MISSING.code: _FIND_THE_FILES,
    FILES_ELSEWHERE.code: _FIND_THE_FILES,
    SEGMENT_UNIT.code: "pass --time-unit ms or --time-unit samples",
}


class Trial:
    def __init__(self, directory: Path, options: CheckOptions, settings: ReadSettings) -> None:
        self.directory = directory
        self.settings = settings
        # What --overwrite is about to replace is no evidence of the toolkit.
        self.profile = profile_for(f"{os.path.abspath(directory)}.new", options.toolkit)
        self._options = options
        self._measured: Measurements | None = None
        self._reader = MediaReader(settings, directory.parent)

    @property
    def needs_text(self) -> bool:
        return "text" in self.profile.required_tables(self._holding({}), self._options)

    def excuse_text(self) -> None:
        self._options = replace(self._options, no_text=True)

    def audio_needs(self, rate: int | None) -> AudioNeeds:
        data = self._holding({})
        if rate and not self.profile.takes_pipes:
            raise DoctorError(f"--sample-rate needs pipes in wav.scp, which {self.profile.title} does not take")
        one_rate = self.profile.ruling(AUDIO_RATE.finding(""), data, self._options).severity == "error"
        if one_rate and not rate:
            rate = int(framing_of(data, self.settings.feat_config).rate or 0)
        return AudioNeeds(self.profile, one_rate, rate or None)

    def without_faulty_rows(self, draft: NewDirectory, omissions: Omissions) -> tuple[dict[str, Column], list[Finding]]:
        """The tables once no error of `check` names an utterance, and what it still says of them."""
        utterances = draft.utterances
        while len(utterances.ids):
            tables = draft.tables()
            findings = self._leave_out_faulty(tables, utterances, omissions)
            if (kept := omissions.kept[utterances.rows]).all():
                return tables, findings
            utterances.keep(np.flatnonzero(kept))
            tables, findings, self._measured = {}, [], None
            gc.collect()  # the next round needs the memory of these tables, which cycles of references still hold
        return {}, []

    def _leave_out_faulty(
        self, tables: dict[str, Column], utterances: NewUtterances, omissions: Omissions
    ) -> list[Finding]:
        data = self._holding(tables)
        self._measured = Measurements(data, self.settings, self.profile, self._reader)
        findings = diagnose(Subject(self._measured, self._options), all_but(short_utterances.DETECTOR))
        # A damaged file gets no pipe, so its format is faulted too. The damage is the cause to name.
        for error in sorted(Result(findings).having("error"), key=lambda error: error.code == AUDIO_FORMAT.code):
            # The advice of check is about a directory, and here the manifest is what there is to mend.
            advice = _ADVICE.get(error.code, "mend the rows or their audio, and import again")
            rule = Rule(error.code, "warning", error.message, effect=LEFT_OUT, advice=advice)
            named = data.utterances.take(named_utterances(data, error))
            omissions.leave_out(rule, utterances.rows[named.find(utterances.ids) >= 0], error.message)
        return findings

    def duration_tables(self) -> dict[str, Column]:
        """For the tables that were checked last, if every length is known exactly.

        Without them, Kaldi's speed perturbation fails on ffmpeg's pipes, whose WAV headers give no length.
        """
        measured = self._measured
        if not (measured and (audio := measured.audio) and (table := measured.data.get("wav.scp"))):
            return {}
        if self.profile.name != KALDI.name or not (measured.durations.measured_recordings > 0).all():
            return {}
        lines = joined(table.keys, b" ", as_seconds(np.round(audio.seconds * MICROSECONDS).astype(np.int64)), b"\n")
        return {"reco2dur": lines} if measured.data.segmented else {"reco2dur": lines, "utt2dur": lines}

    def _holding(self, tables: dict[str, Column]) -> DataDir:
        """The directory as it will be, whatever is in its place now."""
        with tempfile.TemporaryDirectory() as empty:
            data = self.profile.open(empty)
        data.relocate(self.directory, [])
        for name, lines in tables.items():
            data.substitute(name, lines)
        return data
