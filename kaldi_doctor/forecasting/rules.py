"""The rules of `egs`."""

from kaldi_doctor.forecasting import failures, gather, network, obstacles, surroundings, waste

RULES = (
    failures.MORE_JOBS_THAN_SPEAKERS,
    failures.TOO_FEW_UTTERANCES,
    failures.NO_ALLOWED_LENGTHS,
    failures.LENGTH_NOT_ALLOWED,
    failures.JOB_WITHOUT_EGS,
    failures.ARCHIVE_WITHOUT_EGS,
    failures.TOO_MANY_TRAINING_JOBS,
    failures.TRAINING_WITHOUT_MINIBATCH,
    failures.COMBINE_WITHOUT_MINIBATCH,
    failures.NO_ITERATIONS,
    gather.OPTION_NOT_MODELLED,
    gather.OPTION_WITHOUT_EFFECT,
    network.NETWORK_INPUT,
    network.IVECTORS_UNREADABLE,
    obstacles.ALIGNMENTS_FOR_LATTICES,
    obstacles.EGS_DIR_MISMATCH,
    obstacles.STAGE_SKIPS_SETUP,
    obstacles.CMVN_NOT_MADE,
    obstacles.FEATURES_NOT_AT_HAND,
    surroundings.LATTICES_UNREADABLE,
    waste.SPEECH_WASTED,
    waste.TOO_SHORT_FOR_CHUNK,
    waste.EGS_WITHOUT_FEATURES,
    waste.LATTICE_MISSING,
    waste.LATTICE_LENGTH,
    waste.IVECTOR_UNUSABLE,
)
