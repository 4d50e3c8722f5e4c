"""The SenseVoice collator, which halves a batch for as long as it is over budget."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.toolkits.batching.batches import ExampleLengths
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions
from kaldi_doctor.toolkits.funasr.samplers import SampledEpoch


class Halving(NamedTuple):
    """The collator keeps the even or the odd rows at random. These figures cover all its possible choices."""

    halved: Flags
    """For each batch, whether it is over budget."""
    rounds: int
    """The most times that a batch is halved."""
    fewest_lost: int
    most_lost: int
    expected_lost: float
    emptied: Ints
    """The batches that can end with no rows."""


def halving_threshold(options: FunasrOptions) -> float:
    return options.budget * (1.25 if options.current else 1)


def halve(
    epoch: SampledEpoch, frames: ExampleLengths, trimmed: ExampleLengths, options: FunasrOptions, lost_anyway: Flags
) -> Halving:
    """Count the examples that the collator discards in one epoch, apart from those that are `lost_anyway`.

    A batch is at first as long as its longest `frames`. After each halving, current code cuts it to the longest
    `trimmed` length that is left.
    """
    whole = epoch.batches
    copies = np.bincount(np.concatenate(epoch.schedule), minlength=len(whole))
    counted = (~lost_anyway).astype(np.int64)
    sizes = whole.total(counted)
    fewest_kept, most_kept = sizes.copy(), np.zeros(len(whole))
    halved, emptied = np.zeros((2, len(whole)), bool)
    origins = np.flatnonzero((copies > 0) & (whole.sizes > 0))
    parts, padded_to = whole.take(origins), whole.longest(frames)
    expected_kept, rounds, limit = 0.0, 0, 10 if options.current else 3
    smallest_halved = 2 if options.current else 1
    while True:
        longest: Floats = parts.longest(trimmed) if options.current and rounds else padded_to[origins]
        can_be_halved = (parts.sizes >= smallest_halved) & (rounds < limit)
        over = can_be_halved & (parts.sizes * longest > halving_threshold(options))
        ends, kept = origins[~over], parts.total(counted)[~over]
        np.minimum.at(fewest_kept, ends, kept)
        np.maximum.at(most_kept, ends, kept)
        # One copy of a batch ends as this part with the probability 0.5 ** rounds.
        expected_kept += (kept * (1 - (1 - 0.5**rounds) ** copies[ends])).sum()
        emptied[origins[parts.sizes == 0]] = True
        if not over.any():
            break
        halved[origins[over]] = True
        parts, origins, rounds = parts.take(over).halves(), np.tile(origins[over], 2), rounds + 1
    used = copies > 0
    fewest_lost = np.maximum(sizes - most_kept * copies, 0)[used].sum()
    most_lost = (sizes - fewest_kept)[used].sum()
    expected_lost = sizes[used].sum() - expected_kept
    return Halving(halved, rounds, int(fewest_lost), int(most_lost), float(expected_lost), np.flatnonzero(emptied))
