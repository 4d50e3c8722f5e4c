"""Match the items of many directories at once, so that the work grows with the items and not with the pairs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column, stacked

_LONGEST = 1e6
"""Seconds; no recording is longer, so recordings can be laid on one time line at this spacing."""
_TOUCHING = 0.05


class Overlap(NamedTuple):
    """Items of one directory that an earlier directory has too, as places within each."""

    earlier: int
    later: int
    theirs: Ints
    ours: Ints


class Pool:
    """The items of all directories, numbered through. A code is a number that equal items share, or -1."""

    def __init__(self, counts: Sequence[int]) -> None:
        self.bounds = np.cumsum([0, *counts])
        self.owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def in_several(self, codes: Ints) -> Flags:
        """Whether more than one directory has each item."""
        first, last = np.zeros((2, int(codes.max(initial=0)) + 2), np.int32)
        first[codes[::-1]], last[codes] = self.owners[::-1], self.owners
        return (first != last)[codes] & (codes >= 0)

    def earliest(self, codes: Ints) -> Ints:
        """For each item the first equal one, where that is in an earlier directory; otherwise -1."""
        partners, items = np.full(len(codes), -1), np.flatnonzero(codes >= 0)
        by_code = np.zeros(int(codes.max(initial=0)) + 1, int)
        by_code[codes[items[::-1]]] = items[::-1]
        firsts = by_code[codes[items]]
        partners[items] = np.where(self.owners[firsts] < self.owners[items], firsts, -1)
        return partners

    def overlapping(self, codes: Ints, times: tuple[Floats, Floats], asking: Flags, offering: Flags) -> Ints:
        """For each asking item, an offering one of an earlier directory with its code and an overlapping time, or -1.

        The directories are halved again and again. Each round matches every second half with its first in one sweep.
        """
        partners, items = np.full(len(codes), -1), np.flatnonzero(self.in_several(codes))
        owners, count = self.owners[items], len(self.bounds) - 1
        starts, ends = (times[0][items], times[1][items])
        starts, ends = np.where(starts > 0, starts, 0), np.where(ends > 0, ends, _LONGEST)
        for bit in reversed(range((count - 1).bit_length() if len(items) else 0)):
            lanes = np.unique(codes[items].astype(np.int64) * count + (owners >> bit + 1), return_inverse=True)[1]
            begin, finish = (np.minimum(seconds, _LONGEST) + lanes * _LONGEST for seconds in (starts, ends))
            is_later = (owners >> bit & 1).astype(bool)
            asks = np.flatnonzero(is_later & asking[items] & (partners[items] < 0))
            if not (len(asks) and len(offers := np.flatnonzero(~is_later & offering[items]))):
                continue
            offers = offers[np.argsort(begin[offers], kind="stable")]
            # An offer that ends no later than one before it can match nothing more.
            offers = offers[np.diff(np.maximum.accumulate(finish[offers]), prepend=-1) > 0]
            places = np.searchsorted(begin[offers], finish[asks] - _TOUCHING) - 1
            hits = (places >= 0) & (finish[offers[places]] > begin[asks] + _TOUCHING)
            partners[items[asks[hits]]] = items[offers[places[hits]]]
        return partners

    def overlaps(self, partners: Ints) -> Iterator[Overlap]:
        """The matched items, for each pair of directories that has any."""
        items = np.flatnonzero(partners >= 0)
        pairs = self.owners[items].astype(np.int64) * len(self.bounds) + self.owners[partners[items]]
        order = np.argsort(pairs, kind="stable")
        for group in np.split(items[order], np.flatnonzero(np.diff(pairs[order])) + 1) if len(items) else ():
            earlier, later = int(self.owners[partners[group[0]]]), int(self.owners[group[0]])
            yield Overlap(earlier, later, partners[group] - self.bounds[earlier], group - self.bounds[later])


def codes_of(columns: Sequence[Column]) -> Ints:
    """For the strings of all columns in turn. Those that only the longest column has get -1, so it needs no index."""
    longest = int(np.argmax(list(map(len, columns))))
    others = stacked(*columns[:longest], *columns[longest + 1 :])
    before, after = np.split(others.first_rows(), [sum(map(len, columns[:longest]))])
    return np.concatenate([before, others.find(columns[longest]), after])
