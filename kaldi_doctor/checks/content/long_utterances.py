"""Single utterances that are far longer than the rest."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.content.speaking_rate import FEWEST_UTTERANCES
from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Floats

UTTERANCE_VERY_LONG = Rule(
    "utterance-very-long",
    "warning",
    "A few utterances last over a minute, and over four times as long as nearly all others.",
    effect="alignment may fail on them, and a batch that holds one may run out of memory",
    advice="cut them into segments",
)

_LEAST_SECONDS, _LEAST_FACTOR = 60, 4


def check_long_utterances(subject: Subject) -> Iterator[Finding]:
    data, seconds = subject.data, subject.measured.durations.seconds
    if not (seconds > _LEAST_SECONDS).any() or len(known := seconds[seconds > 0]) < FEWEST_UTTERANCES:
        return
    usual = _longest_usual(known)
    if not (is_long := seconds > max(_LEAST_SECONDS, _LEAST_FACTOR * usual)).any():
        return
    longest = np.nanargmax(seconds)
    message = (
        f"{counted(int(is_long.sum()), 'utterance')} far longer than the rest: {quoted(data.utterances[longest])} "
        f"lasts {seconds[longest]:,.1f} s, and nearly all others at most {usual:,.1f} s"
    )
    advice = f"{UTTERANCE_VERY_LONG.advice}, or leave them out"
    hint = filter_hint(subject.measured, advice, UTTERANCE_VERY_LONG.code, at_least="tables")
    yield UTTERANCE_VERY_LONG.finding(
        message, file=data.path, ids=data.utterances.take(is_long), space="utterance", hint=hint
    )


def _longest_usual(seconds: Floats) -> float:
    """The length below the longest 1%, or below a wide gap in the longest 5%, as uncut recordings leave one."""
    top = np.sort(seconds)[-1 - max(len(seconds) // 20, 3) :]
    gaps = np.flatnonzero(top[1:] > np.maximum(_LEAST_SECONDS, _LEAST_FACTOR * top[:-1]))
    return float(top[[-1 - max(len(seconds) // 100, 3), *gaps]].min())


DETECTOR = DirectoryDetector((UTTERANCE_VERY_LONG,), "tables", check_long_utterances)
