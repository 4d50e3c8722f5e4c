"""utt2dur, utt2num_frames, reco2dur and frame_shift against what they describe. Kaldi never refreshes them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import fix_hint, frame_shift_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import cached_frames
from kaldi_doctor.lengths.extraction import seconds_in
from kaldi_doctor.lengths.feature_fit import Fit, Timing
from kaldi_doctor.lengths.frame_shifts import EDGE_FRAMES, fits, fitting_shift
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Flags, Floats, picked

_REBUILD = "kaldi-doctor fix DIR --level headers"

UTT2DUR_STALE = Rule(
    "utt2dur-stale",
    "error",
    "A duration in utt2dur is not that of the utterance's audio, segment or features.",
    effect="get_utt2dur.sh keeps it; segments made from it cut the audio, and get_egs.sh miscounts the frames",
    advice=_REBUILD,
)
UTT2NUM_FRAMES_STALE = Rule(
    "utt2num-frames-stale",
    "error",
    "A count in utt2num_frames is not that of the features. A warning if there are none and the audio disagrees.",
    effect="scripts that cut, filter or batch utterances by length use the wrong one",
    advice=_REBUILD,
)
RECO2DUR_STALE = Rule(
    "reco2dur-stale",
    "warning",
    "A duration in reco2dur is not that of the recording.",
    effect="get_reco2dur.sh keeps it, and speed perturbation and augmentation pass it on",
    advice=_REBUILD,
)
FRAME_SHIFT_STALE = Rule(
    "frame-shift-stale",
    "warning",
    "frame_shift is not the shift of the features.",
    effect="get_egs.sh miscounts the frames, and subsegments and ctm files get wrong times",
    advice="kaldi-doctor frames DIR --write",
)

_SECONDS_OFF = 0.035
"""Kaldi's own ways to a duration, through frames or rounded and perturbed times, differ by less."""


def check_caches(subject: Subject) -> Iterator[Finding]:
    data, measured = subject.data, subject.measured
    if {"utt2dur", "utt2num_frames", "reco2dur", "frame_shift"}.isdisjoint(data.files):
        return
    timing, fit = measured.timing, measured.fit
    if data.has_lines("utt2dur"):
        yield from _durations(measured, timing, fit)
    if data.has_lines("utt2num_frames"):
        yield from _frames(measured, timing, fit)
    if data.get("reco2dur"):
        yield from _recordings(measured)
    if fit and fit.shift and (stated := stated_shift(data)) and stated != fit.shift:
        message = f"frame_shift says {stated:g} s, but the features have a frame every {fit.shift:g} s"
        path = data.path / "frame_shift"
        yield FRAME_SHIFT_STALE.finding(
            message, file=path, line=1, hint=frame_shift_hint("write the right shift", fit.shift, path)
        )


def _report(
    measured: Measurements, rule: Rule, name: str, stale: Flags, truth: Callable[[int], str], **how: Any
) -> Iterator[Finding]:
    data = measured.data
    if len(rows := data.rows(name)[stale]) and (table := data.get(name)):
        message = (
            f"{counted(len(rows), 'stale line')}: {quoted(table.rows[rows[0]])}, but {truth(int(np.argmax(stale)))}"
        )
        hint = fix_hint(measured, f"rebuild {name}", at_least="headers")
        yield table.finding(rule, rows, message, hint=hint, **how)


def _differ(stated: Floats, actual: Floats, tolerance: float, slack: Floats | float = 0) -> Flags:
    allowed = tolerance + 1e-5 * actual  # awk prints six digits
    return (stated > 0) & ((stated > actual + allowed) | (stated < actual - allowed - slack))


def _durations(measured: Measurements, timing: Timing, fit: Fit | None) -> Iterator[Finding]:
    data, stated = measured.data, seconds_in(measured.data, "utt2dur")
    shift = (fit and fit.shift) or measured.framing.shift
    tolerance = max(_SECONDS_OFF, 2.5 * shift)
    stale = _differ(stated, timing.seconds, tolerance, timing.slack)
    if data.segmented:
        stale &= _differ(stated, measured.durations.of_segments(), tolerance)
    if fit:
        stale &= ~(fit.misfits & fits(fit.frames, stated, shift))  # the features are as old, and are the finding
        untimed = np.isnan(timing.seconds) & (fit.frames > 0) & (stated > 0) & (not data.segmented)
        if untimed.any() and (own_shift := fitting_shift(fit.frames, np.where(untimed, stated, np.nan), shift)):
            stale |= untimed & ~fits(fit.frames, stated, own_shift)

    def truth(utt: int) -> str:
        if fit and np.isnan(timing.seconds[utt]):
            return f"the features have {fit.frames[utt]:,} frames"
        return f"the {'segment' if data.segmented else 'audio'} is {timing.seconds[utt]:.6g} s long"

    return _report(measured, UTT2DUR_STALE, "utt2dur", stale, truth)


def _frames(measured: Measurements, timing: Timing, fit: Fit | None) -> Iterator[Finding]:
    data, stated = measured.data, cached_frames(measured.data)
    assert stated is not None
    if fit and (table := data.get("feats.scp")):
        # Scripts that write ranges count the rows that Kaldi then clips.
        tolerance = picked(table.values.ends_with(b"]"), data.rows("feats.scp"), False) * EDGE_FRAMES
        stale = (stated > 0) & (fit.frames > 0) & ((stated < fit.frames) | (stated > fit.frames + tolerance))
        frames = fit.frames
        return _report(
            measured, UTT2NUM_FRAMES_STALE, "utt2num_frames", stale, lambda utt: f"the features have {frames[utt]:,}"
        )
    likeliest = stated_shift(data) or measured.framing.shift
    shift = fitting_shift(stated, timing.seconds, likeliest) or likeliest
    stale = (stated > 0) & (timing.seconds > 0) & (timing.slack == 0) & ~fits(stated, timing.seconds, shift)

    def truth(utt: int) -> str:
        return f"{timing.seconds[utt]:.6g} s make about {timing.seconds[utt] / shift:,.0f} frames"

    return _report(measured, UTT2NUM_FRAMES_STALE, "utt2num_frames", stale, truth, circumstance="no-features")


def _recordings(measured: Measurements) -> Iterator[Finding]:
    data, actual = measured.data, measured.durations.measured_recordings
    stale = _differ(data.numbers("reco2dur"), actual, _SECONDS_OFF)
    if measured.audio:
        stale &= picked(measured.audio.fault == 0, data.rows("wav.scp"), False)
    return _report(measured, RECO2DUR_STALE, "reco2dur", stale, lambda at: f"the audio is {actual[at]:.6g} s long")


DETECTOR = DirectoryDetector(
    (UTT2DUR_STALE, UTT2NUM_FRAMES_STALE, RECO2DUR_STALE, FRAME_SHIFT_STALE), "headers", check_caches
)
