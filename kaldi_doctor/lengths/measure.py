"""Everything measured about one directory, each part on first use and only once."""

import contextlib
from functools import cached_property
from typing import TYPE_CHECKING, cast

from kaldi_doctor.lengths.counts import Counts, count_frames
from kaldi_doctor.lengths.extraction import Extraction, Sources, extract, sources_of
from kaldi_doctor.lengths.framing import framing_of
from kaldi_doctor.lengths.utterances import Lengths, lengths_of
from kaldi_doctor.media.entries import parse_entries, reading_order
from kaldi_doctor.media.readings import AudioReadings, Kind, MatrixReadings, Readings, Shard, merged
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import cores
from kaldi_doctor.tables.datadir import DataDir

if TYPE_CHECKING:
    from kaldi_doctor.media.running.cluster import Cluster

__all__ = ["Lengths", "Measurements"]


class Measurements:
    """Readings have an item for each row of their table. They are None without the table, and at level tables."""

    def __init__(self, data: DataDir, settings: ReadSettings | None = None) -> None:
        self.data = data
        self.settings = settings or ReadSettings()
        self.framing = framing_of(data, self.settings.feat_config)

    @cached_property
    def audio(self) -> AudioReadings | None:
        return cast(AudioReadings | None, self._read("wav.scp", "audio"))

    @cached_property
    def features(self) -> MatrixReadings | None:
        return cast(MatrixReadings | None, self._read("feats.scp", "matrix"))

    @cached_property
    def cmvn(self) -> MatrixReadings | None:
        return cast(MatrixReadings | None, self._read("cmvn.scp", "statistics"))

    @cached_property
    def vad(self) -> MatrixReadings | None:
        return cast(MatrixReadings | None, self._read("vad.scp", "vector"))

    @cached_property
    def sources(self) -> Sources | None:
        """The audio, for each utterance."""
        return sources_of(self.data, self.audio) if self.audio else None

    @cached_property
    def extraction(self) -> Extraction | None:
        """What extracting features from the audio would give, for each utterance."""
        return extract(self.sources, self.framing) if self.sources else None

    @cached_property
    def counts(self) -> Counts:
        """The frames of the directory's own utterances, whatever the speed perturbation."""
        return count_frames(self)

    @cached_property
    def lengths(self) -> Lengths:
        if not self.settings.speed_perturb:
            return lengths_of(self)
        from kaldi_doctor.lengths.perturbation import perturbed_lengths

        return perturbed_lengths(self)

    @cached_property
    def _cluster(self) -> "Cluster":
        from kaldi_doctor.media.running.cluster import Cluster

        return Cluster(self.settings.cmd or "", self.settings.work_dir or self.data.path / ".kaldi-doctor")

    def _read(self, name: str, kind: Kind) -> Readings | None:
        settings = self.settings
        if settings.level == "tables" or not (table := self.data.get(name)):
            return None
        from kaldi_doctor.media.running.workers import read_locally, unwinding_on_termination

        longest_key, entries = int(table.keys.lengths.max()), parse_entries(table.values)
        whole = Shard(kind, settings.level == "full", settings.pipe_timeout, longest_key, table.keys, entries)
        if (order := reading_order(whole.entries)) is not None:
            whole = whole.take(order)
        progress = settings.progress(name, len(table)) if settings.progress else contextlib.nullcontext(_unwatched)
        with unwinding_on_termination(), progress as advance:
            if settings.cmd:
                readings = self._cluster.read(name, whole, settings.nj or cores(), advance)
            else:
                readings = read_locally(whole, settings.nj or cores(), advance)
        return readings if order is None else merged([readings], order)


def _unwatched(_count: int) -> None:
    pass
