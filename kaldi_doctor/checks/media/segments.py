"""Segments against the lengths of their recordings, with the tolerances of extract-segments."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.audio import AUDIO_CUT_SHORT, AUDIO_UNDERSTATED
from kaldi_doctor.checks.media.unopened import PIPE_FAILS
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.directory_media import DAMAGE
from kaldi_doctor.lengths.extraction import audio_rows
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
_RULE_OF = {Fault.CUT_SHORT: AUDIO_CUT_SHORT, Fault.UNDERSTATED: AUDIO_UNDERSTATED, Fault.PIPE_FAILED: PIPE_FAILS}


def by_damage(measured: Measurements, utts: Flags) -> list[tuple[Flags, Cause | None]]:
    """Group some utterances by the damage of their audio, with the finding on that damage. No group is empty."""
    groups: list[tuple[Flags, Cause | None]] = [(utts & ~measured.on_damaged_audio, None)]
    if audio := measured.audio:
        faults, file = picked(audio.fault, audio_rows(measured.data), 0), str(measured.data.path / "wav.scp")
        groups += [(utts & (faults == fault), Cause(_RULE_OF[fault].code, file)) for fault in DAMAGE]
    return [(group, cause) for group, cause in groups if group.any()]


def check_segments(subject: Subject) -> Iterator[Finding]:
    data, measured, scp = subject.data, subject.measured, subject.audio
    if not (scp and (table := data.get("segments"))):
        return
    recordings, extraction = measured.recordings, measured.extraction
    assert recordings and recordings.times and extraction
    (starts, ends), lengths = recordings.times, recordings.seconds

    def report(rule: Rule, utts: Flags, cause: Cause | None, what: str, hint: Hint | None) -> Finding:
        rows, first = data.rows("segments")[utts], np.argmax(utts)
        message = (
            f"{counted(len(rows), 'segment')} in {counted(len(np.unique(data.recording_of[utts])), 'recording')} "
            f"{what}: {quoted(data.utterances[first])} runs from {starts[first]:.7g} to {ends[first]:.7g} s, "
            f"but {quoted(data.recordings[data.recording_of[first]])} is {lengths[first]:.7g} s long"
        )
        return table.finding(rule, rows, message, hint="mend the audio first" if cause else hint, caused_by=cause)

    outside = extraction.is_outside
    for lost, cause in by_damage(measured, outside) if outside.any() else ():
        far_out = lost & (ends > _OTHER_UNIT * lengths)
        if not cause and np.count_nonzero(far_out) > max(np.count_nonzero(lost) / 2, 1):
            yield report(SEGMENT_UNIT, lost, cause, "far past the end of the audio", None)
        else:
            hint = scp.fix_hint(
                f"check that {scp.name(audio_rows(data)[np.argmax(lost)])} is whole, or drop those segments"
            )
            yield report(SEGMENT_PAST_END, lost, cause, "past the end of the audio", hint)
    overrun = (ends > lengths + _ROUNDING) & (extraction.seconds > 0)
    for utts, cause in by_damage(measured, overrun) if overrun.any() else ():
        yield report(
            SEGMENT_OVERRUN, utts, cause, "ending a little after the audio", scp.fix_hint("clip the end times")
        )


DETECTOR = DirectoryDetector((SEGMENT_PAST_END, SEGMENT_UNIT, SEGMENT_OVERRUN), "headers", check_segments)
