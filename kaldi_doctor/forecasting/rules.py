"""The rules of `egs`: those that all trainers share, and those that each trainer brings."""

from kaldi_doctor.forecasting import gather, waste
from kaldi_doctor.forecasting.inputs import ivectors, preconditions
from kaldi_doctor.forecasting.trainers import TRAINERS

_SHARED = (
    gather.OPTION_NOT_MODELLED,
    gather.OPTION_WITHOUT_EFFECT,
    ivectors.IVECTORS_UNREADABLE,
    preconditions.EGS_DIR_MISMATCH,
    preconditions.STAGE_SKIPS_SETUP,
    preconditions.CMVN_NOT_MADE,
    preconditions.FEATURES_NOT_AT_HAND,
    waste.SPEECH_WASTED,
    waste.TOO_SHORT_FOR_CHUNK,
    waste.EGS_WITHOUT_FEATURES,
    waste.LATTICE_MISSING,
    waste.LATTICE_LENGTH,
    waste.IVECTOR_UNUSABLE,
)
_OF_FAILURES = [mode.rule for trainer in TRAINERS.values() for mode in trainer.failure_modes]
_OF_TRAINERS = [rule for trainer in TRAINERS.values() for rule in trainer.other_rules]

RULES = tuple(dict.fromkeys([*_SHARED, *_OF_FAILURES, *_OF_TRAINERS]))
