"""Transcripts against the frames that must hold them."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.media.segments import on_damaged_audio
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.cache_values import frame_shift
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.arrays import Ints

TOO_MANY_WORDS = Rule(
    "too-many-words",
    "error",
    "A transcript needs more frames than its utterance has, at three frames for each phone.",
    effect="alignment fails for these utterances, and training leaves them out and still exits 0",
    advice="check that the transcript belongs to this audio",
)

_USUAL_SHIFT = 0.01


def check_room_for_words(measured: Measurements, needed: Ints, options: CheckOptions) -> Iterator[Finding]:
    data = measured.data
    frames = feature_frames(measured)
    if frames is None:
        frames = np.where(on_damaged_audio(measured), -1, measured.counts.frames)
    crowded = np.flatnonzero((frames > 0) & (needed > frames))
    if len(crowded) and not options.lang:
        # Coarser features, such as a neural encoder's, are not meant for three-state phones.
        crowded = crowded[needed[crowded] > frames[crowded] * max(frame_shift(measured) / _USUAL_SHIFT, 1)]
    if len(crowded) and (text := data.get("text")):
        rows = data.rows("text")[crowded]
        message = (
            f"{counted(len(crowded), 'transcript')} too long for the audio: {quoted(text.keys[rows[0]])} has "
            f"{counted(int(text.field_counts[rows[0]]) - 1, 'word')}, for which Kaldi needs at least "
            f"{needed[crowded[0]]:,} frames, but there are {frames[crowded[0]]:,}"
        )
        lang = ("--lang", str(options.lang)) if options.lang else ()
        leave_out = filter_hint(data, TOO_MANY_WORDS.code, "--level", "headers", *lang)
        yield text.finding(TOO_MANY_WORDS, rows, message, hint=f"{TOO_MANY_WORDS.advice}, or run {leave_out}")
