"""Transcripts whose length shows that they do not belong to their audio."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.content.speaking_rate import find_misfits
from kaldi_doctor.checks.content.transcript_length import TOO_MANY_WORDS, crowded_utterances
from kaldi_doctor.checks.content.transcripts import has_paths_for_values
from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.media.segments import by_damage
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.table import Table

TRANSCRIPT_MISFIT = Rule(
    "transcript-misfit",
    "warning",
    "A transcript is far too long or too short for its audio, judged by the speaking rate of the corpus.",
    effect="the model is taught words that are not said, or to pass over speech",
    advice="listen to them and correct the transcripts",
)


def check_fit(subject: Subject, text: Table) -> Iterator[Finding]:
    misfits = find_misfits(text, subject.data.rows("text"), subject.measured.durations.seconds)
    for places, fault in ((misfits.fast, "long"), (misfits.slow, "short")):
        if len(places) and not has_paths_for_values(text):
            yield from _misfit_findings(subject, text, places, fault)


def _misfit_findings(subject: Subject, text: Table, oddest_first: Ints, fault: str) -> Iterator[Finding]:
    rows, seconds = subject.data.rows("text"), subject.measured.durations.seconds
    for utts, cause in _by_cause(subject, text, flags_at(oddest_first, len(rows))):
        places = oddest_first[utts[oddest_first]]
        row = rows[places[0]]
        message = (
            f"{counted(len(places), 'transcript')} far too {fault} for the audio: {quoted(text.keys[row])} lasts "
            f"{seconds[places[0]]:,.2f} s and says {quoted(text.values[row])}"
        )
        hint = _leaving_out(subject, TRANSCRIPT_MISFIT)
        yield text.finding(TRANSCRIPT_MISFIT, rows[places], message, hint=hint, caused_by=cause)


def _by_cause(subject: Subject, text: Table, utts: Flags) -> Iterator[tuple[Flags, Cause | None]]:
    crowded = np.zeros(len(utts), bool)
    if subject.measured.settings.level != "tables":
        crowded = crowded_utterances(subject, text)[0]
    for group, damage in by_damage(subject.measured, utts):
        if damage:
            yield group, damage
            continue
        for part, cause in ((group & crowded, Cause(TOO_MANY_WORDS.code, str(text.path))), (group & ~crowded, None)):
            if part.any():
                yield part, cause


def _leaving_out(subject: Subject, rule: Rule) -> Hint:
    return filter_hint(subject.measured, f"{rule.advice}, or leave those utterances out", rule.code, at_least="tables")


DETECTOR = TableDetector((TRANSCRIPT_MISFIT,), "tables", check_fit, ("text",))
