"""Transcripts whose length shows that they do not belong to their audio."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.content.shift_search import ShiftedRun, are_unrelated, find_shifted_runs
from kaldi_doctor.checks.content.speaking_rate import bytes_by_utterance, find_misfits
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
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

TRANSCRIPTS_SHIFTED = Rule(
    "transcripts-shifted",
    "warning",
    "In a run of utterances, the length of each transcript fits the audio of a neighbour, and not its own.",
    effect="all of them are trained on the wrong words",
    advice="look for a lost or extra line where the transcripts were joined to their ids",
)
TRANSCRIPT_MISFIT = Rule(
    "transcript-misfit",
    "warning",
    "A transcript is far too long or too short for its audio, judged by the speaking rate of the corpus.",
    effect="the model is taught words that are not said, or to pass over speech",
    advice="listen to them and correct the transcripts",
)
TRANSCRIPTS_UNRELATED = Rule(
    "transcripts-unrelated",
    "note",
    "The transcripts and the durations both vary widely, but longer transcripts do not have longer audio.",
    effect="if the transcripts were joined to their ids in another order, all are trained on the wrong words",
    advice="listen to a few utterances, and compare them with their transcripts",
)

_MOST_RUNS_SHOWN = 20


def check_fit(subject: Subject, text: Table) -> Iterator[Finding]:
    data, seconds = subject.data, subject.measured.durations.seconds
    rows = data.rows("text")
    sizes = bytes_by_utterance(text, rows, seconds)
    searches = [(name, order, find_shifted_runs(sizes[order], seconds[order])) for name, order in _orders(data)]
    name, order, runs = max(searches, key=lambda search: sum(run.evidence for run in search[2]))
    misfits = find_misfits(text, rows, seconds)
    is_unrelated = not runs and are_unrelated(sizes, seconds)
    if not (runs or is_unrelated or any(map(len, misfits))) or has_paths_for_values(text):
        return
    if is_unrelated:
        judged = rows[sizes > 0]
        message = f"among {counted(len(judged), 'utterance')}, those with longer transcripts last no longer"
        yield text.finding(TRANSCRIPTS_UNRELATED, judged, message)
    causes: dict[Cause, Flags] = {}
    if runs:
        ordered = np.arange(len(rows))[order]
        members = [utts[rows[utts] >= 0] for utts in (ordered[run.start : run.stop] for run in runs)]
        yield (finding := _shift_finding(subject, text, runs, members, name))
        causes[finding.as_cause] = flags_at(np.concatenate(members), len(rows))
    if len(misfits.fast) and subject.measured.settings.level != "tables":
        causes[Cause(TOO_MANY_WORDS.code, str(text.path))] = crowded_utterances(subject, text)[0]
    for oddest_first, fault in ((misfits.fast, "long"), (misfits.slow, "short")):
        for utts, cause in _by_cause(subject, flags_at(oddest_first, len(rows)), causes):
            places = oddest_first[utts[oddest_first]]
            row = rows[places[0]]
            message = (
                f"{counted(len(places), 'transcript')} far too {fault} for the audio: {quoted(text.keys[row])} lasts "
                f"{seconds[places[0]]:,.2f} s and says {quoted(text.values[row])}"
            )
            hint = _leaving_out(subject, TRANSCRIPT_MISFIT)
            yield text.finding(TRANSCRIPT_MISFIT, rows[places], message, hint=hint, caused_by=cause)


def _orders(data: DataDir) -> Iterator[tuple[str, Ints | slice]]:
    """The orders that the utterances may have had when their transcripts slipped."""
    yield "in sorted order", slice(None)
    ids, alignment = data.utterances, data.alignment("text")
    lengths = ids.lengths
    if (lengths[1:] < lengths[:-1]).any() and ids[0][-1].isdigit():
        yield "in numerical order", np.argsort(lengths.astype(np.uint16), kind="stable")
    if not alignment.exact and (np.diff(places := alignment.places[alignment.places >= 0]) < 0).any():
        yield "in the order of this file", places[alignment.rows[places] == np.flatnonzero(alignment.places >= 0)]


def _shift_finding(subject: Subject, text: Table, runs: list[ShiftedRun], members: list[Ints], order: str) -> Finding:
    ids = subject.data.utterances

    def described(run: ShiftedRun, utts: Ints) -> str:
        return (
            f"from {quoted(ids[utts[0]])} to {quoted(ids[utts[-1]])}, each fits the audio "
            f"{counted(abs(run.lag), 'utterance')} {'later' if run.lag > 0 else 'earlier'} {order} (lag {run.lag:+})"
        )

    rows = subject.data.rows("text")[np.concatenate(members)]
    first, *others = map(described, runs[:_MOST_RUNS_SHOWN], members)
    in_runs = f" in {len(runs):,} runs" if others else ""
    message = f"{counted(len(rows), 'transcript')} shifted{in_runs}: {first}"
    hint = _leaving_out(subject, TRANSCRIPTS_SHIFTED) if len(rows) < len(ids) else None
    return text.finding(TRANSCRIPTS_SHIFTED, rows, message, hint=hint, evidence=others)


def _by_cause(subject: Subject, utts: Flags, causes: dict[Cause, Flags]) -> Iterator[tuple[Flags, Cause | None]]:
    for cause, affected in causes.items():
        if (group := utts & affected).any():
            yield group, cause
            utts = utts & ~affected
    if utts.any():
        yield from by_damage(subject.measured, utts)


def _leaving_out(subject: Subject, rule: Rule) -> Hint:
    return filter_hint(subject.measured, f"{rule.advice}, or leave those utterances out", rule.code, at_least="tables")


DETECTOR = TableDetector(
    (TRANSCRIPTS_SHIFTED, TRANSCRIPTS_UNRELATED, TRANSCRIPT_MISFIT), "tables", check_fit, ("text",)
)
