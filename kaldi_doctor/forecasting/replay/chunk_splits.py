"""The ways in which nnet3-chain-get-egs may cut an utterance of each length."""

from itertools import product
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Ints, pieces

ChunkSplit = tuple[int, ...]

_TIE = np.float32(1.9999)
_MOST_TABLE_CELLS = 50_000_000
_CELLS_PER_PIECE = 1 << 20


class Ties(NamedTuple):
    """For each length, the splits that fit it equally well."""

    splits: list[ChunkSplit]
    repeats: Ints
    """For each length, the chunks of the first width that come on top of its split."""
    counts: Ints
    """For each length, how many splits tie; 0 if it is too short."""
    members: Ints
    """Indices into `splits`: those that tie for the first length, then those for the second, and so on."""


def best_splits(lengths: Ints, widths: tuple[int, ...], overlap: int) -> Ties:
    first = widths[0]
    longest = 2 * max(widths) + first
    if len(widths) ** 2 * ((longest + first) // (first - overlap)) * longest > _MOST_TABLE_CELLS:
        raise DoctorError(
            f"chunk widths up to {max(widths):,} that advance by only {first - overlap} frames (the first width "
            "less the overlap) give too many ways to cut an utterance; put a wider width first"
        )
    durations = _candidates(widths, overlap, longest + first)
    splits = sorted(durations)
    duration = np.array([durations[split] for split in splits], np.float32)
    widest = np.array([max(split) for split in splits])

    repeats = np.maximum(-((longest - lengths) // (first - overlap)), 0)
    rest = lengths - repeats * (first - overlap)
    counts, members = [], []
    for piece in pieces(len(rest), _CELLS_PER_PIECE // len(splits) + 1):
        excess = duration - rest[piece, None].astype(np.float32)
        cost = np.where(excess > 0, excess, -2 * excess)
        cost[rest[piece, None] < widest] = np.inf
        tied = cost < cost.min(axis=1, keepdims=True) + _TIE
        counts.append(tied.sum(axis=1))
        members.append(np.nonzero(tied)[1])
    return Ties(splits, repeats, np.concatenate(counts), np.concatenate(members))


def _candidates(widths: tuple[int, ...], overlap: int, ceiling: int) -> dict[ChunkSplit, float]:
    """The frames that each split spans. A split has any number of the first width, and up to two other chunks."""
    share = np.float32(overlap) / np.float32(widths[0])
    optional: list[ChunkSplit] = [(), *((width,) for width in widths[1:])]
    found = {}
    for one, other in product(optional, optional):
        # Kaldi does not sort a split of just two other widths, so (a, b) and (b, a) count as two splits.
        split = one + other or widths[:1]
        while split not in found and (duration := _duration(split, share)) <= ceiling:
            found[split] = duration
            split = tuple(sorted((*split, widths[0])))
    return found


def _duration(split: ChunkSplit, share: np.float32) -> float:
    """The frames that a split spans. Rounding decides ties, so this uses Kaldi's precision and order of terms."""
    if not share:
        return sum(split)
    overlaps = share * np.minimum(split[:-1], split[1:]).astype(np.float32)
    return float(np.subtract.accumulate(np.append(np.float32(sum(split)), overlaps))[-1])
