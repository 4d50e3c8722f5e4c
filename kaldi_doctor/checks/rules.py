"""The rules of `check`."""

from kaldi_doctor.checks import comparison
from kaldi_doctor.checks.check import NO_FORECAST
from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.lang.dictionary import faults as dictionary
from kaldi_doctor.checks.lang.directory import faults as lang_directory
from kaldi_doctor.core.results import CHECKS_SKIPPED

RULES = (
    *dict.fromkeys(rule for detector in DETECTORS for rule in detector.rules),
    *comparison.RULES,
    *dictionary.RULES,
    *lang_directory.RULES,
    NO_FORECAST,
    CHECKS_SKIPPED,
)
