"""Features without the statistics that Kaldi's training and decoding scripts need beside them."""

from collections.abc import Iterator

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule

CMVN_MISSING = Rule(
    "cmvn-missing",
    "note",
    "A directory for Kaldi has features but no cmvn.scp. With vad.scp, as in speaker recognition, it needs none.",
    effect="validate_data_dir.sh passes, but steps/train_mono.sh and most other training and decoding scripts stop",
    advice="steps/compute_cmvn_stats.sh DIR",
)


def check_cmvn(subject: Subject) -> Iterator[Finding]:
    data, measured = subject.data, subject.measured
    if "feats.scp" in data.names and {"vad.scp", "cmvn.scp"}.isdisjoint(data.names):
        hint = maker_hint(measured, "compute the statistics", "cmvn.scp")
        yield CMVN_MISSING.finding("feats.scp exists, but cmvn.scp does not", file=data.path / "cmvn.scp", hint=hint)


DETECTOR = DirectoryDetector((CMVN_MISSING,), "tables", check_cmvn)
