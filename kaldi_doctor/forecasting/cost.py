"""Estimates of the disk and memory that the egs take. docs/forecast.md gives their measured error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kaldi_doctor.forecasting.replay.egs_dir import Egs
from kaldi_doctor.forecasting.train_options import ChainOptions

USUAL_FEAT_DIM = 40
USUAL_IVECTOR_DIM = 100

_EG_HEADER = 330
_COLUMN_HEADER = 8
_INDEX_IN_MEMORY = 12
_PROGRAM = 16_000_000


class SupervisionBytes(NamedTuple):
    """The size of the supervision for one output frame. It depends on the lattices and the tree, so is an average."""

    on_disk: int
    in_memory: int
    extra_before_shuffle: int = 0
    """How much larger it is on disk until the shuffle step normalizes it."""


@dataclass(frozen=True)
class EgsCost:
    """Estimates, in bytes."""

    disk_peak: int
    disk_final: int
    shuffle_memory: int


def estimate_cost(
    egs: Egs, options: ChainOptions, supervision: SupervisionBytes, feat_dim: int, ivector_dim: int
) -> EgsCost:
    inputs = np.array([eg_type.size for eg_type in egs.types])
    outputs = np.array([eg_type.width for eg_type in egs.types]) // options.subsampling
    if options.compress:
        features = (inputs + _COLUMN_HEADER) * feat_dim + 2 * ivector_dim
    else:
        features = 4 * (inputs * feat_dim + ivector_dim)
    on_disk = _EG_HEADER + features + inputs + outputs * supervision.on_disk
    in_memory = _EG_HEADER + features + inputs * _INDEX_IN_MEMORY + outputs * supervision.in_memory
    archives = int((egs.archives @ on_disk).sum())
    subsets = int(((egs.combine + egs.train_diagnostic + egs.valid_diagnostic) @ on_disk).sum())
    shuffled_at_once = (egs.archives @ in_memory).reshape(-1, egs.multiple).sum(axis=1)
    # The unshuffled archives stay until the last shuffled one is written.
    unshuffled = archives + int((egs.archives @ outputs).sum()) * supervision.extra_before_shuffle
    return EgsCost(unshuffled + archives + subsets, archives + subsets, _PROGRAM + int(shuffled_at_once.max()))


def chain_supervision_bytes(options: ChainOptions) -> SupervisionBytes:
    if options.constrained:
        return SupervisionBytes(on_disk=88, in_memory=415, extra_before_shuffle=122)
    return SupervisionBytes(on_disk=32, in_memory=125)
