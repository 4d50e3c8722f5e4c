"""The one way to learn what scp entries point at: on this machine, on a cluster, or from an earlier reading."""

import contextlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from kaldi_doctor.media.entries import Entries, file_entries, parse_entries, reading_order
from kaldi_doctor.media.readings import AudioReadings, MatrixReadings, Readings, Shard, merged, taken
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import cores
from kaldi_doctor.tables.column import WINDOW, Column
from kaldi_doctor.tables.schema import MediaKind
from kaldi_doctor.tables.table import Table

if TYPE_CHECKING:
    from kaldi_doctor.media.memory.memory import Memory
    from kaldi_doctor.media.running.cluster import Cluster


class MediaReader:
    """Gives one item for each row, and says what is there, not whether some toolkit can use it.

    At level full it reads every byte and runs the pipes. At any other level it reads headers.
    """

    def __init__(self, settings: ReadSettings, directory: Path = Path()) -> None:
        """Cluster jobs keep their files under `directory`, unless the settings name a folder."""
        self._settings = settings
        self._directory = directory
        self._latest: dict[str, tuple[Table, Readings]] = {}
        self.remembered = 0
        """How many entries were answered from an earlier run."""

    def read_audio(self, table: Table) -> AudioReadings:
        return cast(AudioReadings, self._read_table(table, "audio"))

    def read_matrices(self, table: Table, kind: MediaKind = "matrix") -> MatrixReadings:
        return cast(MatrixReadings, self._read_table(table, kind))

    def read_files(self, paths: Column) -> AudioReadings:
        """At least one audio file, named outside an scp table. No name is taken for a command or an offset."""
        return cast(AudioReadings, self._read("audio", "audio", paths, file_entries(paths), plain_names=True))

    def _read_table(self, table: Table, kind: MediaKind) -> Readings:
        """A repair asks again after each change to a table. If no line is new, nothing is opened again."""
        earlier, readings = self._latest.get(table.name, (None, None))
        if readings and earlier is table:
            return readings
        if readings and earlier and ((rows := earlier.rows.find(table.rows)) >= 0).all():
            readings = taken(readings, rows)
        else:
            readings = self._read(table.name, kind, table.keys, parse_entries(table.values))
        self._latest[table.name] = table, readings
        return readings

    def _read(self, name: str, kind: MediaKind, keys: Column, entries: Entries, plain_names: bool = False) -> Readings:
        from kaldi_doctor.media.running.workers import read_locally, unwinding_on_termination

        settings = self._settings
        is_full = settings.level == "full"
        # What level full remembers has to serve other tables too, whose ids may be longer.
        longest_key = WINDOW if is_full else int(keys.lengths.max())
        whole = Shard(kind, is_full, settings.pipe_timeout, longest_key, keys, entries, plain_names)
        if (order := reading_order(entries)) is not None:
            whole = whole.take(order)
        progress = settings.progress(name, len(keys)) if settings.progress else contextlib.nullcontext(_unwatched)
        with unwinding_on_termination(), progress as advance:
            if settings.cmd:
                readings, remembered = self._cluster.read(name, whole, settings.nj or cores(), advance)
            else:
                memory = self._memory if is_full else None
                readings, remembered = read_locally(whole, settings.nj or cores(), advance, memory)
        self.remembered += remembered
        if remembered and settings.on_remembered:
            settings.on_remembered(name, remembered, len(keys))
        return readings if order is None else merged([readings], order)

    @cached_property
    def _cluster(self) -> "Cluster":
        from kaldi_doctor.media.running.cluster import Cluster

        folder = self._settings.work_dir or self._directory / ".kaldi-doctor"
        return Cluster(self._settings.cmd or "", folder, self._memory)

    @cached_property
    def _memory(self) -> "Memory | None":
        from kaldi_doctor.media.memory.memory import Memory

        return Memory() if self._settings.cache else None


def _unwatched(_count: int) -> None:
    pass
