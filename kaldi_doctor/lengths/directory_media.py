"""What a directory's audio and matrices hold, each part read on first use."""

from functools import cached_property

import numpy as np

from kaldi_doctor.lengths.extraction import Extraction, Recordings, audio_rows, extract, recordings_of
from kaldi_doctor.lengths.framing import framing_of
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.readings import AudioReadings, MatrixReadings
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.arrays import Flags, commonest, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

DAMAGE = (Fault.CUT_SHORT, Fault.UNDERSTATED, Fault.PIPE_FAILED)
"""The faults that leave a part of the audio, which explains any length that does not fit."""

_NO_AUDIO = b"<DUMMY>"


class DirectoryMedia:
    """Readings have an item for each row of their table. They are None without the table, and at level tables."""

    def __init__(
        self,
        data: DataDir,
        settings: ReadSettings | None = None,
        profile: Profile = KALDI,
        reader: MediaReader | None = None,
    ) -> None:
        """Give the `reader` of earlier measurements to keep what it has read."""
        self.data = data
        self.settings = settings or ReadSettings()
        self.profile = profile
        self.reader = reader or MediaReader(self.settings, data.path)
        self.framing = framing_of(data, self.settings.feat_config)

    def _opened(self, name: str) -> Table | None:
        return None if self.settings.level == "tables" or not self.profile.uses(name) else self.data.get(name)

    @cached_property
    def audio(self) -> AudioReadings | None:
        table = self._opened("wav.scp")
        return self.reader.read_audio(table) if table and not self.holds_placeholders(table) else None

    def holds_placeholders(self, wav_scp: Table) -> bool:
        """Recipes for corpora that ship only features write <DUMMY> for every recording."""
        values = wav_scp.values
        return "feats.scp" in self.data.names and values.raw(0) == _NO_AUDIO and bool(values.equals(_NO_AUDIO).all())

    def matrices(self, name: str) -> MatrixReadings | None:
        table = self._opened(name)
        return self.reader.read_matrices(table, KNOWN[name].points_at or "matrix") if table else None

    @cached_property
    def features(self) -> MatrixReadings | None:
        return self.matrices("feats.scp")

    @cached_property
    def refused_formats(self) -> Flags:
        """For each row of wav.scp, whether the toolkit, or a program in the pipe, does not take the audio's format."""
        if not self.audio:
            return np.zeros(0, bool)
        formats, places = self.audio.formats()
        is_refused = np.array([bool(self.profile.objection_to(each)) for each in formats])
        return is_refused.take(places) | (self.audio.fault == Fault.FORMAT)

    @cached_property
    def on_damaged_audio(self) -> Flags:
        """For each utterance."""
        if not self.audio:
            return np.zeros(len(self.data.utterances), bool)
        return picked(self.audio.having(*DAMAGE), audio_rows(self.data), False)

    @cached_property
    def recordings(self) -> Recordings | None:
        if not self.audio:
            return None
        recordings = recordings_of(self.data, self.audio, self.refused_formats)
        if self.profile.channels == "mono":
            return recordings
        return recordings._replace(channels=np.minimum(recordings.channels, 1))

    @cached_property
    def extraction(self) -> Extraction | None:
        """What extracting features from the audio would give, for each utterance."""
        return extract(self.recordings, self.framing) if self.recordings else None

    @cached_property
    def feature_dimension(self) -> int | None:
        """The usual one, if the features were read."""
        return commonest(self.features.columns[self.features.fault == 0]) if self.features else None
