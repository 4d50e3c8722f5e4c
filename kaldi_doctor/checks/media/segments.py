"""Segments against the lengths of their recordings, with the tolerances of extract-segments."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.media.unopened import Inspection
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.extraction import Outcome, audio_rows
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Flags, picked

SEGMENT_PAST_END = Rule(
    "segment-past-end",
    "error",
    "A segment ends more than 0.5 s after its recording, or has less than 0.1 s within it.",
    effect="extract-segments skips these segments and still exits 0",
    advice="check that the recording is whole and the times are in seconds; `fix --level headers` drops the segments",
)
SEGMENT_UNIT = Rule(
    "segment-unit",
    "error",
    "Several segments end many times later than their recordings, so the times are not in seconds.",
    effect=SEGMENT_PAST_END.effect,
    advice="write the times in seconds; these look like milliseconds, frames or samples",
)
SEGMENT_OVERRUN = Rule(
    "segment-overrun",
    "warning",
    "A segment ends up to 0.5 s after its recording.",
    effect="extract-segments clips it without a warning, so it has fewer frames than its times promise",
    advice="kaldi-doctor fix DIR --level headers",
)

_OTHER_UNIT = 20
_ROUNDING = 0.02
"""Times with two decimals, rounded again by speed perturbation, overrun by up to this."""
_HEARD = (Outcome.EXTRACTED, Outcome.WRONG_RATE, Outcome.WRONG_CHANNELS, Outcome.BELOW_MIN_DURATION)


def on_damaged_audio(measured: Measurements) -> Flags:
    """The utterances whose audio is known to be incomplete, which explains any length that does not fit."""
    if not measured.audio:
        return np.zeros(len(measured.data.utterances), bool)
    damaged = measured.audio.having(Fault.CUT_SHORT, Fault.UNDERSTATED, Fault.PIPE_FAILED)
    return picked(damaged, audio_rows(measured.data), False)


def check_segments(scp: Inspection) -> Iterator[Finding]:
    data, sources, extraction = scp.data, scp.measured.sources, scp.measured.extraction
    if not (sources and sources.times and extraction and (table := data.get("segments"))):
        return
    (starts, ends), lengths = sources.times, sources.seconds
    sound = ~on_damaged_audio(scp.measured)

    def report(rule: Rule, utts: Flags, what: str, hint: str) -> Iterator[Finding]:
        if len(rows := data.rows("segments")[utts]):
            first, recordings = np.argmax(utts), len(np.unique(data.recording_of[utts]))
            message = (
                f"{counted(len(rows), 'segment')} in {counted(recordings, 'recording')} {what}: "
                f"{quoted(data.utterances[first])} runs from {starts[first]:.7g} to {ends[first]:.7g} s, "
                f"but {quoted(data.recordings[data.recording_of[first]])} is {lengths[first]:.7g} s long"
            )
            yield table.finding(rule, rows, message, hint=hint)

    if (lost := sound & np.isin(extraction.outcome, (Outcome.PAST_END, Outcome.SHORT_ONCE_CLIPPED))).any():
        first = np.argmax(lost)
        hint = f"check that {scp.name(audio_rows(data)[first])} is whole, or run {scp.fix('drops them')}"
        far_out = lost & (ends > _OTHER_UNIT * lengths)
        if np.count_nonzero(far_out) > max(np.count_nonzero(lost) / 2, 1):
            yield from report(SEGMENT_UNIT, lost, "far past the end of the audio", SEGMENT_UNIT.advice)
        else:
            yield from report(SEGMENT_PAST_END, lost, "past the end of the audio", hint)
    overrun = sound & (ends > lengths + _ROUNDING) & np.isin(extraction.outcome, _HEARD)
    yield from report(SEGMENT_OVERRUN, overrun, "ending a little after the audio", scp.fix("clips the end times"))
