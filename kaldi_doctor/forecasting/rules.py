"""The rules of `egs`: those that all trainers share, and those that each trainer brings."""

from kaldi_doctor.forecasting import option_review, waste
from kaldi_doctor.forecasting.inputs import (
    data_needs,
    ivectors,
    models,
    network,
    order,
    required_files,
    reused_egs,
    tree,
)
from kaldi_doctor.forecasting.recipes import findings as recipe_findings
from kaldi_doctor.forecasting.trainers import TRAINERS

_SHARED = (
    option_review.OPTION_MISSPELT,
    option_review.OPTION_NOT_MODELLED,
    option_review.OPTION_WITHOUT_EFFECT,
    required_files.DIR_UNUSABLE,
    required_files.INPUT_MISSING,
    required_files.PATH_NOT_PLAIN,
    required_files.STAGE_SKIPS_SETUP,
    data_needs.CMVN_NOT_MADE,
    data_needs.CMVN_UNUSABLE,
    data_needs.DATA_UNFIT,
    data_needs.FEATURES_NOT_AT_HAND,
    ivectors.IVECTORS_UNREADABLE,
    models.MODEL_DAMAGED,
    tree.MODEL_MISMATCH,
    tree.TREE_TOPOLOGY,
    network.NETWORK_CONFIG,
    network.NETWORK_VARS,
    order.READ_OUT_OF_ORDER,
    reused_egs.EGS_DIR_MISMATCH,
    recipe_findings.RECIPE_UNRESOLVED,
    recipe_findings.RECIPE_STEP_NOT_MODELLED,
    recipe_findings.RECIPE_STOPS,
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
