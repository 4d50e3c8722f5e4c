"""Merging egs into minibatches, as nnet3-chain-merge-egs does it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.tables.arrays import Ints


class Merged(NamedTuple):
    """Matrices with a row for each archive and a column for each eg type."""

    egs: Ints
    minibatches: Ints
    discarded: Ints
    different_sizes: Ints


def merge(egs: Ints, types: Sequence[EgType], rule: MinibatchRule) -> Merged:
    """Each type keeps taking the largest allowed size that it can fill. The order of the egs changes nothing."""
    left = egs.copy()
    minibatches, different_sizes = np.zeros_like(egs), np.zeros_like(egs)
    sizes_of = [rule.sizes_for(eg_type.size) for eg_type in types]
    for sizes in set(sizes_of):
        columns = [column for column, own in enumerate(sizes_of) if own == sizes]
        waiting = left[:, columns]
        while True:
            size = np.maximum.reduce([np.where(waiting >= low, np.minimum(waiting, high), 0) for low, high in sizes])
            if not size.any():
                break
            made = waiting // np.maximum(size, 1) * (size > 0)
            waiting -= made * size
            minibatches[:, columns] += made
            different_sizes[:, columns] += size > 0
        left[:, columns] = waiting
    return Merged(egs, minibatches, left, different_sizes)
