"""Run the detectors on one directory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kaldi_doctor.checks.causes import with_causes
from kaldi_doctor.checks.detector import Detector, DirectoryDetector, TableDetector
from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.media.settings import LEVELS

_READ_ONCE = ("text", "spk2utt", "utt2dur", "utt2num_frames")
"""Large tables of which later detectors need only the numbers. Each is freed before the next is read."""


def all_but(*unwanted: Detector) -> list[Detector]:
    return [detector for detector in DETECTORS if detector not in unwanted]


def diagnose(subject: Subject, detectors: Sequence[Detector] = DETECTORS) -> list[Finding]:
    """What the detectors find, as the subject's profile judges it."""
    return subject.measured.profile.judge(detect(subject, detectors), subject.data, subject.options)


def detect(subject: Subject, detectors: Sequence[Detector] = DETECTORS) -> list[Finding]:
    """The bare facts: nothing is left out or folded, and each severity is still that of its rule."""
    data, depth = subject.data, LEVELS.index(subject.measured.settings.level)
    chosen = [detector for detector in detectors if LEVELS.index(detector.level) <= depth]
    found: list[list[Finding]] = [[] for _ in chosen]
    read_once = _READ_ONCE if depth else (*_READ_ONCE, "feats.scp")
    for name in sorted(data.names, key=lambda name: (name != "text", name != "spk2utt")):
        is_read = False
        for detector, findings in zip(chosen, found):
            if isinstance(detector, TableDetector) and (detector.tables is None or name in detector.tables):
                findings += _in_table(subject, detector, name)
                is_read = True
        if is_read and name in read_once and data.alignment(name).exact:
            subject.release(name)
    for detector, findings in zip(chosen, found):
        if isinstance(detector, DirectoryDetector):
            findings += detector.run(subject)
    return with_causes(data, [finding for findings in found for finding in findings])


def _in_table(subject: Subject, detector: TableDetector, name: str) -> Iterator[Finding]:
    if (table := subject.data.get(name)) and (spec := subject.data.spec(name)):
        for finding in detector.run(subject, table):
            is_side = spec.role == "side"
            yield replace(finding, space=spec.space, circumstance="side-table") if is_side else finding
