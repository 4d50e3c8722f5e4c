"""Compare pronunciations as numbers, without making a Python object for each."""

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Ints, by_pieces
from kaldi_doctor.tables.column import Column

Hashes = NDArray[np.uint64]

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 16


def phone_places(known: Column, phones: Column) -> Ints:
    """As `known.find(phones)`, and several times quicker, since nearly every phone fits into one number."""

    def packed(strings: Column) -> tuple[Hashes, Ints]:
        numbers = strings.window(8).view(np.uint64)[:, 0]
        return numbers, (numbers * _SPREAD >> np.uint64(64 - _SLOT_BITS)).view(np.int64)

    rows = np.flatnonzero(known.lengths < 8)[::-1]  # backwards, so that the first of two equal phones stays
    numbers, slots = packed(known.take(rows))
    stored, places = np.zeros(1 << _SLOT_BITS, np.uint64), np.full(1 << _SLOT_BITS, -1, np.int32)
    stored[slots], places[slots] = numbers, rows

    def find(piece: slice) -> Ints:
        numbers, slots = packed(phones.take(piece))
        found = places.take(slots)
        if len(missed := np.flatnonzero(stored.take(slots) != numbers)):
            found[missed] = known.find(phones.take(piece).take(missed))
        return found

    return by_pieces(len(phones), np.int32, find)


def scrambled(values: Ints | Hashes) -> Hashes:
    mixed = (values.astype(np.uint64) + np.uint64(2)) * _SPREAD
    mixed ^= mixed >> np.uint64(31)
    return mixed * np.uint64(0xBF58476D1CE4E5B9)


def phone_hashes(phones: Ints, positions: Ints) -> Hashes:
    """What a phone at a position, counted from 0, adds to the hash of its pronunciation."""
    return scrambled(((positions.astype(np.int64) + 1) << 32) + phones)


def pronunciation_hashes(words: Ints | Hashes, phones: Ints, counts: Ints) -> Hashes:
    """A hash for each word with its phones. `phones` has them end to end, `counts[i]` of them for word i."""
    ends = np.cumsum(counts)
    positions = np.arange(len(phones)) - np.repeat(ends - counts, counts)
    sums = np.append(np.uint64(0), np.cumsum(phone_hashes(phones, positions)))
    return scrambled(words) + sums[ends] - sums[ends - counts]


def repeated(hashes: Hashes) -> Hashes:
    """Each hash once for every time that it comes again."""
    ordered = np.sort(hashes)
    return ordered[1:][ordered[1:] == ordered[:-1]]


def among(wanted: Hashes, known: Hashes) -> NDArray[np.bool_]:
    ordered = np.sort(known)
    if not len(ordered):
        return np.zeros(len(wanted), bool)
    return ordered.take(np.searchsorted(ordered, wanted), mode="clip") == wanted
