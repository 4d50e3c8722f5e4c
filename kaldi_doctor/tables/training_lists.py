"""The JSON Lines that a toolkit makes of a directory's tables, and then trains from in their place."""

import re
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, pieces
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import parse_table, read_table
from kaldi_doctor.tables.schema import TRAINING_LISTS
from kaldi_doctor.tables.table import Table

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_SECONDS_OFF = 0.0005


class TrainingList(NamedTuple):
    table: Table
    """Its lines."""
    keys: Column
    """Empty for a line that is no JSON object with a key."""
    fields: dict[str, Column]
    times: tuple[Floats, Floats]
    """NaN where a line gives none."""
    is_complete: Flags
    """Whether a line has a string for its key and for each field."""

    @property
    def names_shards(self) -> bool:
        """In place of utterances, each line names an archive of many."""
        return not self.table.rows.starts_with(b"{").any()


def read_training_list(data: DataDir, name: str) -> TrainingList:
    """As the repair has left it, if it has changed it."""
    content = data.substitute_for(name)
    table = read_table(data.home / name) if content is None else parse_table(data.path / name, content)
    table.path = data.path / name
    names = ("key", *TRAINING_LISTS[name])
    texts: list[list[Column]] = [[Column.of([])] for _ in names]
    times = np.full((2, len(table)), np.nan)
    is_complete = np.ones(len(table), bool)
    for piece in pieces(len(table)):
        records = _records(table.rows.take(piece).raws())
        for columns, field in zip(texts, names):
            values = [record.get(field) for record in records]
            columns.append(column := _column(values))
            if not column.lengths.all():
                is_complete[piece] &= [type(value) is str for value in values]
        for seconds, field in zip(times, ("start", "end") if data.segmented else ()):
            seconds[piece] = _numbers([record.get(field) for record in records])
    keys, *fields = (stacked(*columns) for columns in texts)
    return TrainingList(table, keys, dict(zip(names[1:], fields)), (times[0], times[1]), is_complete)


def _records(lines: list[bytes]) -> list[dict[str, Any]]:
    """One call for many lines is twice as quick as one for each."""
    import json

    try:
        records = json.loads(b"[%b]" % b",\n".join(lines))
    except (ValueError, RecursionError):
        records = []
    if len(records) == len(lines) and all(type(record) is dict for record in records):
        return records
    return [{}] if len(lines) == 1 else [record for line in lines for record in _records([line])]


def _numbers(values: list[Any]) -> list[float]:
    return [value if type(value) in (int, float) and abs(value) < 1e12 else np.nan for value in values]


def _column(values: list[Any]) -> Column:
    texts = [value if type(value) is str else "" for value in values]
    try:
        return Column.of(texts)
    except UnicodeEncodeError:
        return Column.of(_HALF_A_CHARACTER.sub("\ufffd", text) for text in texts)


def stated_values(data: DataDir, table_name: str, keys: Column) -> tuple[Column, Flags]:
    """For each of these utterances its value in a table, and whether the table has one."""
    if not (table := data.get(table_name)):
        return keys, np.zeros(len(keys), bool)
    if table_name == "wav.scp" and data.segmented:
        keys, _ = stated_values(data, "segments", keys)
    rows = table.keys.find(keys)
    values = table.field(1) if table_name == "segments" else table.values
    return values.take(np.maximum(rows, 0)), rows >= 0


def differing(listed: Column, stated: Column) -> Flags:
    """Spaces do not count, since recipes take them out of Chinese text, or squeeze them."""
    differs = ~listed.equals(stated)
    pairs = zip(listed.take(differs).raws(), stated.take(differs).raws())
    differs[differs] = [b"".join(one.split()) != b"".join(other.split()) for one, other in pairs]
    return differs


def differing_times(data: DataDir, listed: TrainingList) -> Flags:
    if not (segments := data.get("segments")):
        return np.zeros(len(listed.keys), bool)
    rows = segments.keys.find(listed.keys)
    offs = [np.abs(times - segments.numbers(index)[rows]) for index, times in zip((2, 3), listed.times)]
    return (rows >= 0) & ~((offs[0] <= _SECONDS_OFF) & (offs[1] <= _SECONDS_OFF))
