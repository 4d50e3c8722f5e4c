"""The rules of `frames`."""

from kaldi_doctor.lengths import count_findings, frames, perturbation

RULES = (
    count_findings.FRAMES_UNKNOWN,
    count_findings.FRAMES_SECOND_HAND,
    count_findings.FRAMING_ASSUMED,
    frames.NO_FRAMES,
    perturbation.COPY_SKIPPED,
    perturbation.PERTURBED_ORDER,
)
