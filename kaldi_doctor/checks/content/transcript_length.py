"""Transcripts against the frames that must hold them."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.lang.vocabulary import fewest_frames
from kaldi_doctor.checks.media.segments import by_damage
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Word
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.table import Table

TOO_MANY_WORDS = Rule(
    "too-many-words",
    "error",
    "A transcript needs more frames than its utterance has, at three frames for each phone.",
    effect="alignment fails for these utterances, and training leaves them out and still exits 0",
    advice="check that the transcript belongs to this audio",
)

_USUAL_SHIFT = 0.01


def crowded_utterances(subject: Subject, text: Table) -> tuple[Flags, Ints, Ints]:
    """Which utterances lack the room, the frames that each needs, and the frames that it has."""
    data, measured, lang = subject.data, subject.measured, subject.options.lang
    needed, extracted = fewest_frames(data, text, subject.vocabulary), feature_frames(measured)
    frames = measured.counts.frames if extracted is None else extracted
    crowded = (frames > 0) & (needed > frames)
    if crowded.any() and not lang:
        # Coarser features, such as a neural encoder's, are not meant for three-state phones.
        crowded &= needed > frames * max(measured.durations.frame_shift / _USUAL_SHIFT, 1)
    return crowded, needed, frames


def check_room_for_words(subject: Subject, text: Table) -> Iterator[Finding]:
    data, measured, lang = subject.data, subject.measured, subject.options.lang
    crowded, needed, frames = crowded_utterances(subject, text)
    if not crowded.any():
        return
    options: list[Word] = ["--lang", lang] if lang else []
    hint = filter_hint(
        measured,
        f"{TOO_MANY_WORDS.advice}, or leave those utterances out",
        TOO_MANY_WORDS.code,
        *options,
        at_least="headers",
    )
    for utts, cause in by_damage(measured, crowded) if feature_frames(measured) is None else [(crowded, None)]:
        rows, first = data.rows("text")[utts], np.argmax(utts)
        message = (
            f"{counted(len(rows), 'transcript')} too long for the audio: {quoted(text.keys[rows[0]])} has "
            f"{counted(int(text.field_counts[rows[0]]) - 1, 'word')}, for which Kaldi needs at least "
            f"{needed[first]:,} frames, but there are {frames[first]:,}"
        )
        yield text.finding(TOO_MANY_WORDS, rows, message, hint=hint, caused_by=cause)


DETECTOR = TableDetector((TOO_MANY_WORDS,), "headers", check_room_for_words, ("text",))
