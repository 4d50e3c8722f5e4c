"""Batches as arrays, and the ways in which toolkits cut examples into them and share them among ranks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Flags, Floats, Ints

ExampleLengths = NDArray[Any]
"""One number for each example of a split."""


@dataclass(frozen=True)
class Batches:
    """`rows` lists the examples of all batches in order, and batch i has `sizes[i]` of them. A size may be 0."""

    rows: Ints
    sizes: Ints

    @classmethod
    def cut(cls, order: Ints, sizes: Sequence[int] | Ints) -> "Batches":
        """Batches of the given sizes; any examples after them are left out."""
        counts = np.asarray(sizes, np.int64)
        return cls(order[: counts.sum()], counts)

    @classmethod
    def of_size(cls, order: Ints, size: int) -> "Batches":
        """Full batches, then the remainder."""
        return cls(order, np.minimum(len(order) - np.arange(0, len(order), size), size))

    @classmethod
    def joined(cls, parts: Sequence["Batches"]) -> "Batches":
        nothing = np.zeros(0, np.int64)
        rows, sizes = [part.rows for part in parts], [part.sizes for part in parts]
        return cls(np.concatenate([nothing, *rows]), np.concatenate([nothing, *sizes]))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def positions(self) -> Ints:
        """For each of `rows`, its place within its batch."""
        return np.arange(len(self.rows)) - self.per_row(self.starts)

    def per_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each of `rows`, the value of its batch."""
        return np.repeat(values, self.sizes)

    def take(self, chosen: Ints | Flags | slice) -> "Batches":
        sizes = self.sizes[chosen]
        shifts = self.starts[chosen] - (np.cumsum(sizes) - sizes)
        return Batches(self.rows[np.arange(sizes.sum()) + np.repeat(shifts, sizes)], sizes)

    def reversed_within(self) -> "Batches":
        return Batches(self.rows[self.per_row(self.starts + self.sizes - 1) - self.positions], self.sizes)

    def in_pieces(self, piece_sizes: Ints) -> "Batches":
        """Cut batch i into pieces of `piece_sizes[i]` examples. Its last piece may be smaller."""
        heads = np.flatnonzero(self.positions % self.per_row(piece_sizes) == 0)
        return Batches(self.rows, np.diff(heads, append=len(self.rows)))

    def halves(self) -> "Batches":
        """The even rows of every batch, then the odd rows of every batch."""
        odd = self.positions % 2 == 1
        return Batches(np.append(self.rows[~odd], self.rows[odd]), np.append((self.sizes + 1) // 2, self.sizes // 2))

    def shared(self, rank_of_row: Ints, world_size: int) -> list["Batches"]:
        """For each rank, its part of every batch. A rank skips a batch of which it gets no example."""
        order = np.argsort(rank_of_row.astype(np.uint16), kind="stable")
        batch_of_row = self.per_row(np.arange(len(self)))
        borders = np.cumsum(np.bincount(rank_of_row, minlength=world_size))[:-1]
        return [Batches(self.rows[own], run_sizes(batch_of_row[own])) for own in np.split(order, borders)]

    def longest(self, lengths: ExampleLengths) -> Floats:
        return self._reduced(np.maximum, lengths)

    def total(self, lengths: ExampleLengths) -> Floats:
        return self._reduced(np.add, lengths)

    def _reduced(self, operation: np.ufunc, lengths: ExampleLengths) -> Floats:
        result, filled = np.zeros(len(self)), self.sizes > 0
        result[filled] = operation.reduceat(lengths[self.rows], self.starts[filled])
        return result


def run_sizes(values: ExampleLengths) -> Ints:
    """The length of each run of equal values."""
    return np.diff(np.flatnonzero(np.diff(values, prepend=-np.inf)), append=len(values))


def by_length(order: Ints, lengths: ExampleLengths) -> Ints:
    """Shortest first; ties keep their order."""
    keys = lengths[order]
    with np.errstate(invalid="ignore"):
        narrow = keys.astype(np.uint16)  # numpy sorts these by radix, many times faster
    return order[np.argsort(narrow if (narrow == keys).all() else keys, kind="stable")]


def packed(
    order: Ints, costs: ExampleLengths, budget: int, most: float = math.inf, first_most: float = math.inf
) -> Batches:
    """Add examples to a batch while its size times its largest cost stays within the budget, then start the next.

    `most` limits the size of every batch, and `first_most` that of the first. If the very first example does not fit,
    the first batch is empty.
    """
    sizes, count, largest, room = [], 0, 0, min(most, first_most)
    for cost in costs[order].tolist():
        if cost > largest:
            largest = cost
        if count < room and (count + 1) * largest <= budget:
            count += 1
        else:
            sizes.append(count)
            count, largest, room = 1, cost, most
    return Batches.cut(order, [*sizes, count] if count else sizes)
