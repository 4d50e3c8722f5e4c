"""The rules of `frames`."""

from kaldi_doctor.lengths import counts, frames, perturbation

RULES = (
    counts.FRAMES_UNKNOWN,
    counts.FRAMES_SECOND_HAND,
    counts.FRAMING_ASSUMED,
    frames.NO_FRAMES,
    frames.NOT_WRITTEN,
    perturbation.COPY_SKIPPED,
    perturbation.PERTURBED_ORDER,
)
