"""Compare pronunciations as numbers, without making a Python object for each."""

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Ints

Hashes = NDArray[np.uint64]


def scrambled(values: Ints) -> Hashes:
    mixed = (values.astype(np.uint64) + np.uint64(2)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(31)
    return mixed * np.uint64(0xBF58476D1CE4E5B9)


def phone_hashes(phones: Ints, positions: Ints) -> Hashes:
    """What a phone at a position, counted from 0, adds to the hash of its pronunciation."""
    return scrambled(((positions.astype(np.int64) + 1) << 32) + phones)


def pronunciation_hashes(words: Ints, phones: Ints, counts: Ints) -> Hashes:
    """A hash for each word with its phones. `phones` has them end to end, `counts[i]` of them for word i."""
    ends = np.cumsum(counts)
    positions = np.arange(len(phones)) - np.repeat(ends - counts, counts)
    sums = np.append(np.uint64(0), np.cumsum(phone_hashes(phones, positions)))
    return scrambled(words) + sums[ends] - sums[ends - counts]


def among(wanted: Hashes, known: Hashes) -> NDArray[np.bool_]:
    ordered = np.sort(known)
    if not len(ordered):
        return np.zeros(len(wanted), bool)
    return ordered.take(np.searchsorted(ordered, wanted), mode="clip") == wanted
