"""The tables of the new directory, made in memory."""

from dataclasses import dataclass, fields

import numpy as np

from kaldi_doctor.importing.column_edits import only_where
from kaldi_doctor.importing.times import as_seconds
from kaldi_doctor.importing.wav_entries import WavEntries
from kaldi_doctor.repair.rename import MAPPING
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.column import Column, joined


@dataclass
class NewUtterances:
    """One item for each utterance, in the order of the ids."""

    rows: Ints
    """Of the manifest."""
    ids: Column
    speakers: Column | None
    """None if each utterance is its own speaker."""
    files: Ints
    """The place among the different audio files."""
    texts: Column | None
    given_ids: Column | None
    starts: Ints | None
    ends: Ints | None

    def keep(self, places: Ints) -> None:
        for field in fields(self):
            if (values := getattr(self, field.name)) is not None:
                setattr(self, field.name, values.take(places))

    @property
    def starts_speaker(self) -> Flags:
        """Whether each is the first of its speaker."""
        if self.speakers is None:
            return np.ones(len(self.ids), bool)
        return np.append(True, ~self.speakers[1:].equals(self.speakers[:-1]))


@dataclass
class NewDirectory:
    utterances: NewUtterances
    entries: WavEntries
    """For each audio file."""
    recording_ids: Column | None
    """For each audio file, if there are segments."""

    @property
    def recordings(self) -> Ints:
        """The file of each line of wav.scp."""
        if self.recording_ids is None:
            return self.utterances.files
        used = np.flatnonzero(flags_at(self.utterances.files, len(self.recording_ids)))
        return used[self.recording_ids.take(used).argsort()]

    def tables(self) -> dict[str, Column]:
        """The lines of each. The utterances then point into these, which frees the manifest's copy of the strings."""
        utterances, recordings = self.utterances, self.recordings
        tables = self._speaker_tables()
        ids = utterances.ids
        if (texts := utterances.texts) is not None:
            lines = tables["text"] = joined(ids, only_where(texts.lengths > 0, b" "), texts, b"\n")
            utterances.texts = texts = Column(lines.data, lines.ends - 1 - texts.lengths, lines.ends - 1)
        if (given := utterances.given_ids) is not None and not (given.equals(ids) | (given.lengths == 0)).all():
            tables[MAPPING] = joined(ids, b" ", given, only_where(given.lengths == 0, ids), b"\n")
        keys = ids if self.recording_ids is None else self.recording_ids.take(recordings)
        tables["wav.scp"] = joined(keys, b" ", self.entries.values.take(recordings), b"\n")
        if self.recording_ids is not None and utterances.starts is not None and utterances.ends is not None:
            starts, ends = as_seconds(utterances.starts), as_seconds(utterances.ends)
            tables["segments"] = joined(
                ids, b" ", self.recording_ids.take(utterances.files), b" ", starts, b" ", ends, b"\n"
            )
        return tables

    def _speaker_tables(self) -> dict[str, Column]:
        utterances = self.utterances
        speakers = utterances.speakers
        utt2spk = joined(utterances.ids, b" ", utterances.ids if speakers is None else speakers, b"\n")
        utterances.ids = Column(utt2spk.data, utt2spk.starts, utt2spk.starts + utterances.ids.lengths)
        if speakers is None:
            return {"utt2spk": utt2spk, "spk2utt": utt2spk}
        is_first = utterances.starts_speaker
        endings = only_where(np.append(is_first[1:], True), b"\n")
        return {"utt2spk": utt2spk, "spk2utt": joined(only_where(is_first, speakers), b" ", utterances.ids, endings)}
