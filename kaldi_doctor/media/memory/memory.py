"""Split a shard into the entries that were read before and the rest, and keep what is read now."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.media.memory.fingerprints import DIGEST_LENGTH, Fingerprints, fingerprints, keys_to_remember
from kaldi_doctor.media.memory.store import Store
from kaldi_doctor.media.readings import Answer, Readings, Shard, fields_of, merged, readings_type
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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
    """Under each digest it stores lines of JSON, which pair the rest of a key with a reading."""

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
        stored = self._store.values_of(list({key[:DIGEST_LENGTH] for key in keys if key}))
        known = {
            digest + rest.encode("latin-1"): reading
            for digest, value in stored.items()
            for line in value.splitlines()
            for rest, reading in json.loads(line)
        }
        is_known = np.array([key in known for key in keys], bool)
        rows, unread = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        readings = _from_rows(shard, [known[keys[row]] for row in rows.tolist()]) if len(rows) else None
        of_unread = Fingerprints([keys[row] for row in unread.tolist()], [foreseen[row] for row in unread.tolist()])
        return Recalled(readings, rows, unread, of_unread)

    def keep(self, keys: Sequence[bytes], readings: Readings) -> None:
        """An entry with an empty key is left out."""
        if any(keys):
            fields = [each if isinstance(each, Column) else each.tolist() for each in fields_of(readings).values()]
            by_digest = defaultdict(list)
            for key, reading in zip(keys, zip(*fields)):
                if key:
                    by_digest[key[:DIGEST_LENGTH]].append((key[DIGEST_LENGTH:].decode("latin-1"), reading))
            self._store.add({digest: f"{_as_json(pairs)}\n".encode() for digest, pairs in by_digest.items()})


def _from_rows(shard: Shard, rows: list[list[Any]]) -> Readings:
    fault, *fields = zip(*rows)
    columns = [Column.of(field) if isinstance(field[0], str) else np.array(field) for field in fields]
    return readings_type(shard.kind)(np.array(fault, np.uint8), *columns)  # type: ignore[arg-type]
