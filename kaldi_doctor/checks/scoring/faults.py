"""The detector for scoring files, which loads its checks only if there is such a file."""

from collections.abc import Iterator

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.scoring.rules import RULES
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.schema import REFERENCES


def check_scoring_files(subject: Subject) -> Iterator[Finding]:
    if REFERENCES.keys().isdisjoint(subject.data.files):
        return
    from kaldi_doctor.checks.scoring import diarization, recognition, trials
    from kaldi_doctor.checks.scoring.scoring_file import format_of, opened

    checks = {
        "trials": trials.check_trials,
        "rttm": diarization.check_rttm,
        "reco2num_spk": diarization.check_speaker_counts,
        "stm": recognition.check_stm,
        "ctm": recognition.check_ctm,
    }
    for name in REFERENCES:
        file, findings = opened(subject, name)
        yield from findings
        if file:
            yield from checks[format_of(name)](file)
        subject.release(name)


DETECTOR = DirectoryDetector(RULES, "tables", check_scoring_files)
