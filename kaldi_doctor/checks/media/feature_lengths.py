"""Features whose length does not fit the segment or audio that they should have been made from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.matrices import AGAIN, borrowed_rows
from kaldi_doctor.checks.media.segments import on_damaged_audio
from kaldi_doctor.checks.offers import maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Circumstance, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.extraction import MAX_OVERSHOOT, Outcome, segment_times, usable_times
from kaldi_doctor.lengths.frame_shifts import EDGE_FRAMES, fits, fitting_shift
from kaldi_doctor.lengths.framing import stated_shift
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked

FEATURES_STALE = Rule(
    "features-stale",
    "error",
    "Features have another length than their segment or audio, so they are older than it. "
    "A warning if nearly all are shorter, as after removing silence.",
    effect="training gets frames of other speech than the transcript's, and drops what it cannot align",
    advice=AGAIN,
)
FEATURES_OTHER_SHIFT = Rule(
    "features-other-shift",
    "warning",
    "The features were made with another frame shift than --feat-config gives.",
    effect="features made with that config will not match these",
    advice=f"give the config that made them, or {AGAIN}",
)
FRAMES_DIFFER = Rule(
    "frames-differ",
    "warning",
    "Two directories have features of the same utterances that differ in length by more than 10 frames.",
    effect="paste_feats.sh and append_feats.sh leave those utterances out, and alignments of one do not fit the other",
    advice="extract both with the same frame shift, from the same segments",
)

_PASTE_TOLERANCE = 10
"""The --length-tolerance of steps/paste_feats.sh and steps/append_feats.sh."""


class Timing(NamedTuple):
    """For each utterance, the seconds that its segment or audio gives it."""

    seconds: Floats
    """NaN if unknown, or if another finding already doubts them."""
    slack: Floats
    """How much shorter it may really be: a segment at the end of unread audio may have been clipped."""


class Fit(NamedTuple):
    frames: Ints
    shift: float | None
    """The frame shift that explains most of the features."""
    misfits: Flags


def timing_of(measured: Measurements) -> Timing:
    data, extraction = measured.data, measured.extraction
    doubted, slack = on_damaged_audio(measured), np.zeros(len(data.utterances))
    if times := segment_times(data):
        doubted |= ~usable_times(*times)
        last_ends = np.zeros(len(data.recordings) + 1)
        np.maximum.at(last_ends, data.recording_of, np.where(doubted, 0, times[1]))
        unheard = np.isnan(extraction.seconds) if extraction else True
        slack[unheard & (times[1] > last_ends[data.recording_of] - MAX_OVERSHOOT)] = MAX_OVERSHOOT
        if extraction:
            doubted |= (extraction.outcome == Outcome.PAST_END) | (extraction.outcome == Outcome.SHORT_ONCE_CLIPPED)
    return Timing(np.where(doubted, np.nan, measured.durations.measured), slack)


def fit_of(measured: Measurements, timing: Timing) -> Fit | None:
    data, frames = measured.data, feature_frames(measured)
    if frames is None or not (table := data.get("feats.scp")):
        return None
    known = (frames > 0) & (timing.seconds > 0)
    shift = fitting_shift(frames, timing.seconds, stated_shift(data) or measured.framing.shift)
    if shift is None or not (fitting := known & fits(frames, timing.seconds, shift)).any():
        return Fit(frames, shift, known & ~fits(frames, timing.seconds, measured.framing.shift))
    # The window and the edges cost every utterance about the same, whatever the config was.
    lost = timing.seconds / shift - frames
    lost -= np.median(lost[fitting][:: max(len(lost) // 10_000, 1)])
    tolerance = EDGE_FRAMES + picked(table.values.ends_with(b"]"), data.rows("feats.scp"), False) * 2 + 0.01
    return Fit(frames, shift, known & ((lost < -tolerance) | (lost > tolerance + timing.slack / shift)))


def check_feature_lengths(subject: Subject) -> Iterator[Finding]:
    measured, data = subject.measured, subject.data
    if not (scp := subject.matrices("feats.scp")) or not measured.features:
        return
    timing = timing_of(measured)
    fit = fit_of(measured, timing)
    assert fit
    shift, source = fit.shift or measured.framing.shift, "segment" if data.segmented else "audio"
    if measured.settings.feat_config and shift != measured.framing.shift and (timing.seconds[fit.frames > 0] > 0).any():
        config = measured.framing
        message = f"the features have a frame every {shift * 1000:g} ms, but {config.path} says {config.shift_ms:g}"
        yield FEATURES_OTHER_SHIFT.finding(message, file=scp.table.path, table=scp.table.name)
    if not fit.misfits.any():
        return
    utterance_of = data.alignment("feats.scp").places

    def lengths_of(row: int) -> str:
        frames, seconds = fit.frames[utterance_of[row]], timing.seconds[utterance_of[row]]
        return (
            f"{quoted(scp.table.keys[row])} has {frames:,} frames of {shift * 1000:g} ms, "
            f"but its {source} is {seconds:.6g} s long"
        )

    rows = flags_at(data.rows("feats.scp")[fit.misfits], len(scp.table))
    rows[borrowed_rows(scp.table.keys, scp.table.values, measured.features)[0]] = False
    hint = maker_hint(measured, AGAIN, "feats.scp")
    circumstance: Circumstance | None = None
    # make_mfcc.sh writes utt2dur with the features, so if the two agree, it is the segments that have changed.
    were_whole = data.get("utt2dur") and fits(fit.frames, data.numbers("utt2dur"), shift)[fit.misfits].all()
    if fit.shift is None and not were_whole and (fit.frames * shift < timing.seconds)[fit.misfits].all():
        hint, circumstance = Hint(f"nothing if frames were removed on purpose; else {AGAIN}"), "all-shorter"
    yield from scp.report(
        FEATURES_STALE, rows, f"with features older than the {source}", lengths_of, hint=hint, circumstance=circumstance
    )


def differing_frames(sets: Sequence[Measurements]) -> Iterator[tuple[int, Finding]]:
    """Each directory against the first that has features, with its place in the list."""
    counted_sets = [
        (place, each.data, frames) for place, each in enumerate(sets) if (frames := feature_frames(each)) is not None
    ]
    for place, data, ours in counted_sets[1:]:
        _, first, frames = counted_sets[0]
        theirs = picked(frames, first.utterances.find(data.utterances), -1)
        differs = (ours > 0) & (theirs > 0) & (np.abs(ours - theirs) > _PASTE_TOLERANCE)
        if differs.any() and (table := data.get("feats.scp")):
            example = np.argmax(differs)
            message = (
                f"{counted(int(differs.sum()), 'utterance')} with another number of frames in {first.path}: "
                f"{quoted(data.utterances[example])} has {ours[example]:,} here and {theirs[example]:,} there"
            )
            yield place, table.finding(FRAMES_DIFFER, data.rows("feats.scp")[differs], message)


DETECTOR = DirectoryDetector((FEATURES_STALE, FEATURES_OTHER_SHIFT), "headers", check_feature_lengths)
