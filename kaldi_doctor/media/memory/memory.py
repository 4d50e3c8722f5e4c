"""Split a shard into the entries that were read before and the rest, and keep what is read now."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.media.memory.fingerprints import Fingerprints, fingerprints, keys_to_remember
from kaldi_doctor.media.memory.store import Store
from kaldi_doctor.media.readings import Answer, Readings, Shard, fields_of, merged, readings_type
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column


class Recalled(NamedTuple):
    readings: Readings | None
    rows: Ints
    """Of the shard, for those readings."""
    unread: Ints
    of_unread: Fingerprints

    def completed(self, fresh: Readings | None) -> Answer:
        """`fresh` holds the readings of the unread rows."""
        parts = [part for part in (self.readings, fresh) if part]
        order = np.concatenate([self.rows, self.unread])
        return Answer(merged(parts, order) if len(parts) > 1 else parts[0], len(self.rows))


class Memory:
    def __init__(self) -> None:
        self._store = Store()

    def read(self, read: Callable[[Shard], Readings], shard: Shard) -> Answer:
        """Call `read` only for what is not remembered."""
        recalled, fresh = self.recall(shard), None
        if len(recalled.unread):
            fresh = read(rest := shard.take(recalled.unread))
            self.keep(keys_to_remember(rest, recalled.of_unread, fresh), fresh)
        return recalled.completed(fresh)

    def recall(self, shard: Shard) -> Recalled:
        keys, foreseen = fingerprints(shard)
        values = self._store.values_of(list(filter(None, keys)))
        is_known = np.array([key in values for key in keys], bool)
        rows, unread = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        readings = _from_values(shard, [values[keys[row]] for row in rows.tolist()]) if len(rows) else None
        of_unread = Fingerprints([keys[row] for row in unread.tolist()], [foreseen[row] for row in unread.tolist()])
        return Recalled(readings, rows, unread, of_unread)

    def keep(self, keys: Sequence[bytes], readings: Readings) -> None:
        """An entry with an empty key is left out."""
        if any(keys):
            fields = [each if isinstance(each, Column) else each.tolist() for each in fields_of(readings).values()]
            rows = zip(keys, zip(*fields))
            self._store.add({key: json.dumps(row, separators=(",", ":")).encode() for key, row in rows if key})


def _from_values(shard: Shard, values: list[bytes]) -> Readings:
    fault, *fields = zip(*json.loads(b"[%b]" % b",".join(values)))
    columns = [Column.of(field) if isinstance(field[0], str) else np.array(field) for field in fields]
    return readings_type(shard.kind)(np.array(fault, np.uint8), *columns)  # type: ignore[arg-type]
