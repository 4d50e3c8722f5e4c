"""Estimates of the disk and memory that the egs take. docs/forecast.md gives their measured error."""

from dataclasses import dataclass

import numpy as np

from kaldi_doctor.forecasting.egs import Egs
from kaldi_doctor.forecasting.options import ChainOptions

USUAL_FEAT_DIM = 40
USUAL_IVECTOR_DIM = 100

_EG_HEADER = 330
_COLUMN_HEADER = 8
# The supervision depends on the lattices and the tree, so these are averages for one output frame.
_SUPERVISION_ON_DISK = {"constrained": 88, "unconstrained": 32, "e2e": 19}
_SUPERVISION_IN_MEMORY = {"constrained": 415, "unconstrained": 125, "e2e": 87}
_LARGER_BEFORE_NORMALIZATION = {"constrained": 122, "unconstrained": 0, "e2e": 0}
_INDEX_IN_MEMORY = 12
_PROGRAM = 16_000_000


@dataclass(frozen=True)
class Cost:
    """Estimates, in bytes."""

    disk_peak: int
    disk_final: int
    shuffle_memory: int


def estimate_cost(egs: Egs, options: ChainOptions, feat_dim: int, ivector_dim: int) -> Cost:
    kind = "e2e" if options.script == "e2e" else "constrained" if options.constrained else "unconstrained"
    inputs = np.array([eg_type.size for eg_type in egs.types])
    outputs = np.array([eg_type.width for eg_type in egs.types]) // options.subsampling
    if options.compress:
        features = (inputs + _COLUMN_HEADER) * feat_dim + 2 * ivector_dim
    else:
        features = 4 * (inputs * feat_dim + ivector_dim)
    on_disk = _EG_HEADER + features + inputs + outputs * _SUPERVISION_ON_DISK[kind]
    in_memory = _EG_HEADER + features + inputs * _INDEX_IN_MEMORY + outputs * _SUPERVISION_IN_MEMORY[kind]
    archives = int((egs.archives @ on_disk).sum())
    subsets = int(((egs.combine + egs.train_diagnostic + egs.valid_diagnostic) @ on_disk).sum())
    shuffled_at_once = (egs.archives @ in_memory).reshape(-1, egs.multiple).sum(axis=1)
    # The unshuffled archives stay until the last shuffled one is written.
    unshuffled = archives + int((egs.archives @ outputs).sum()) * _LARGER_BEFORE_NORMALIZATION[kind]
    return Cost(unshuffled + archives + subsets, archives + subsets, _PROGRAM + int(shuffled_at_once.max()))
