"""Features whose length does not fit the segment or audio that they should have been made from."""

from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.matrices import AGAIN, borrowed_rows
from kaldi_doctor.checks.offers import maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Circumstance, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.frame_shifts import fits
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import flags_at, picked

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


def check_feature_lengths(subject: Subject) -> Iterator[Finding]:
    measured, data = subject.measured, subject.data
    if not (scp := subject.matrices("feats.scp")) or not measured.features:
        return
    timing, fit = measured.timing, measured.fit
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
    were_whole = data.has_lines("utt2dur") and fits(fit.frames, data.numbers("utt2dur"), shift)[fit.misfits].all()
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
