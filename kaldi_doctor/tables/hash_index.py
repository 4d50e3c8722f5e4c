"""An open-addressing hash table of a column's rows, built and probed for many strings at once."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Flags, Ints, offset_type


class HashedRows(Protocol):
    """What the index needs of a `Column`."""

    def __len__(self) -> int: ...
    def hashes(self) -> NDArray[np.uint64]: ...
    def take(self, rows: Ints) -> "HashedRows": ...
    def equals(self, other: Any) -> Flags: ...


class HashIndex:
    """At most a quarter full. Equal hashes are confirmed on the bytes, so a collision costs only time."""

    def __init__(self, column: HashedRows) -> None:
        self._column = column
        self._hashes = hashes = column.hashes()
        self._slots = slots = np.full(4 << len(column).bit_length(), -1, offset_type(len(column)))
        # Equal strings probe in step, and the last write wins: going backwards leaves the first of them.
        rows = np.arange(len(column), dtype=slots.dtype)[::-1]
        places = self._home(hashes)[::-1]
        while len(rows):
            free = slots[places] < 0
            slots[places[free]] = rows[free]
            holders = slots[places]
            lost = np.flatnonzero(holders != rows)
            rows, places, holders = rows[lost], places[lost], holders[lost]
            is_twin = hashes[holders] == hashes[rows]
            is_twin[is_twin] = column.take(holders[is_twin]).equals(column.take(rows[is_twin]))
            rows, places = rows[~is_twin], self._next(places[~is_twin])

    def _home(self, hashes: NDArray[np.uint64]) -> Ints:
        return (hashes >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)

    def _next(self, places: Ints) -> Ints:
        return (places + 1) & (len(self._slots) - 1)

    def find(self, wanted: HashedRows) -> Ints:
        found = np.full(len(wanted), -1)
        hashes = wanted.hashes()
        pending, places = np.arange(len(wanted)), self._home(hashes)
        while len(pending):
            holders = self._slots[places]
            taken = holders >= 0
            likely = np.flatnonzero(taken & (self._hashes[holders] == hashes[pending]))
            hits = likely[wanted.take(pending[likely]).equals(self._column.take(holders[likely]))]
            found[pending[hits]] = holders[hits]
            taken[hits] = False
            pending, places = pending[taken], self._next(places[taken])
        return found
