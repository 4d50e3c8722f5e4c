"""Measurements of a directory that keeps changing in memory."""

import dataclasses

from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.readings import fields_of
from kaldi_doctor.media.settings import Level, ReadSettings
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

_READINGS = {"audio": "wav.scp", "features": "feats.scp", "cmvn": "cmvn.scp", "vad": "vad.scp"}


class Gauge:
    """Each answer is about the directory as it is now, yet an scp line that has been read is not read again."""

    def __init__(self, data: DataDir, settings: ReadSettings) -> None:
        self.data = data
        self.settings = settings
        self._earlier: tuple[Measurements, dict[str, Table | None]] | None = None

    def measure(self) -> Measurements:
        """At the level that the user chose."""
        return Measurements(self.data, self.settings) if self.settings.level == "tables" else self.measure_media()

    def measure_media(self) -> Measurements:
        """At level headers at least, for the repairs that cannot be made without a length."""
        level: Level = "full" if self.settings.level == "full" else "headers"
        measured = Measurements(self.data, dataclasses.replace(self.settings, level=level))
        tables = {name: self.data.get(name) for name in _READINGS.values()}
        if self._earlier:
            earlier, old_tables = self._earlier
            for attribute, name in _READINGS.items():
                readings, old, new = vars(earlier).get(attribute), old_tables[name], tables[name]
                if readings and old and new:
                    if old is new:
                        setattr(measured, attribute, readings)
                    elif ((rows := old.rows.find(new.rows)) >= 0).all():
                        kept = {field: values.take(rows) for field, values in fields_of(readings).items()}
                        setattr(measured, attribute, type(readings)(**kept))
        self._earlier = measured, tables
        return measured
