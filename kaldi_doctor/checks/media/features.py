"""Features, and the statistics and voice decisions that have to fit them."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.matrices import AGAIN
from kaldi_doctor.checks.media.scp_table import JOB_CUT, ScpTable
from kaldi_doctor.checks.offers import maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.lengths.counts import by_utterance
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.readings import MatrixReadings
from kaldi_doctor.tables.arrays import Ints, commonest, picked

_CMVN_AGAIN = "steps/compute_cmvn_stats.sh DIR"

FEATURE_DIMS = Rule(
    "feature-dims",
    "error",
    "Feature matrices differ in their number of columns.",
    effect="compute-cmvn-stats may accept them, but apply-cmvn or training then dies there",
    advice=f"{AGAIN} with one config",
)
CMVN_SHAPE = Rule(
    "cmvn-shape",
    "error",
    "cmvn statistics do not have 2 rows and one column more than the features.",
    effect=JOB_CUT,
    advice=_CMVN_AGAIN,
)
CMVN_NO_COUNT = Rule(
    "cmvn-no-count", "error", "cmvn statistics count less than one frame.", effect=JOB_CUT, advice=_CMVN_AGAIN
)
CMVN_STALE = Rule(
    "cmvn-stale",
    "warning",
    "cmvn statistics count fewer frames than their speaker has. A note if they count more, as in a subset.",
    effect="nothing complains, and the speaker is normalised with the mean of other frames",
    advice=_CMVN_AGAIN,
)
VAD_LENGTH = Rule(
    "vad-length",
    "error",
    "A voice-activity vector has another length than its features.",
    effect="select-voiced-frames skips the utterance and exits 0",
    advice="steps/compute_vad_decision.sh DIR",
)
VAD_NO_SPEECH = Rule(
    "vad-no-speech",
    "warning",
    "A voice-activity vector marks no frame as speech.",
    effect="select-voiced-frames skips the utterance and exits 0",
    advice="listen to it; lower --vad-energy-threshold, or leave it out",
)

_COUNT_TOLERANCE = 0.01
_FAKE_COUNT = 1
"""What compute_cmvn_stats.sh --fake writes."""


def check_features(subject: Subject) -> Iterator[Finding]:
    for name, check in (("feats.scp", _features), ("cmvn.scp", _statistics), ("vad.scp", _decisions)):
        if (scp := subject.matrices(name)) and (matrices := subject.measured.matrices(name)):
            yield from check(scp, matrices)


def _features(scp: ScpTable, features: MatrixReadings) -> Iterator[Finding]:
    usual = scp.measured.feature_dimension

    def columns_of(row: int) -> str:
        return f"{quoted(scp.table.keys[row])} has {features.columns[row]}"

    odd, what = (features.fault == 0) & (features.columns != usual), f"with another dimension than the usual {usual}"
    yield from scp.report(FEATURE_DIMS, odd, what, columns_of, hint=scp.mend_or_drop(FEATURE_DIMS.advice))


def _sound_frames(measured: Measurements) -> Ints:
    """For each utterance, the frames of its features; -1 if they have any fault."""
    features, data = measured.features, measured.data
    if not features:
        return np.full(len(data.utterances), -1)
    faulty = (features.fault > 0) | (features.columns != measured.feature_dimension)
    return np.where(picked(faulty, data.rows("feats.scp"), True), -1, by_utterance(data, "feats.scp", features))


def _statistics(scp: ScpTable, cmvn: MatrixReadings) -> Iterator[Finding]:
    data, sound, hint = scp.data, cmvn.fault == 0, maker_hint(scp.measured, "compute the statistics again", "cmvn.scp")
    dimension = scp.measured.feature_dimension
    columns = dimension + 1 if dimension else commonest(cmvn.columns[sound])
    misshapen = sound & ((cmvn.rows > 2) | (cmvn.columns != columns))

    def shape_of(row: int) -> str:
        return f"{quoted(scp.table.keys[row])} has {cmvn.rows[row]} x {cmvn.columns[row]}"

    what = f"not of the size 2 x {columns} that the features need"
    yield from scp.report(CMVN_SHAPE, misshapen, what, shape_of, hint=hint)
    if np.isnan(cmvn.total).all():
        return
    frames = _sound_frames(scp.measured)
    totals = np.bincount(data.speaker_of, np.where(frames >= 0, frames, np.nan), len(data.speakers))
    actual = picked(totals, data.alignment("cmvn.scp").places, np.nan)
    counts = np.where(misshapen | (cmvn.total == _FAKE_COUNT), np.nan, cmvn.total)

    def count_of(row: int) -> str:
        has = "" if np.isnan(actual[row]) else f", but the speaker has {actual[row]:,.0f}"
        return f"those of {quoted(scp.table.keys[row])} count {counts[row]:,.0f} frames{has}"

    yield from scp.report(CMVN_NO_COUNT, counts < 1, "whose statistics have a count of zero", count_of, hint=hint)
    fewer, more = (counts >= 1) & (counts < actual * (1 - _COUNT_TOLERANCE)), counts > actual * (1 + _COUNT_TOLERANCE)
    yield from scp.report(CMVN_STALE, fewer, "with stale statistics", count_of, hint=hint)
    what = "with statistics of more frames than remain"
    yield from scp.report(CMVN_STALE, more, what, count_of, hint=hint, circumstance="surplus")


def _decisions(scp: ScpTable, vad: MatrixReadings) -> Iterator[Finding]:
    frames = picked(_sound_frames(scp.measured), scp.data.alignment("vad.scp").places, -1)

    def length_of(row: int) -> str:
        return f"{quoted(scp.table.keys[row])} has {vad.rows[row]:,} decisions for {frames[row]:,} frames"

    unequal, what = (vad.fault == 0) & (frames >= 0) & (vad.rows != frames), "of another length than the features"
    yield from scp.report(
        VAD_LENGTH, unequal, what, length_of, hint=maker_hint(scp.measured, "compute the decisions again", "vad.scp")
    )
    voiceless = (vad.total == 0) & ~unequal
    yield from scp.report(VAD_NO_SPEECH, voiceless, "with no voiced frame", lambda row: quoted(scp.table.keys[row]))


DETECTOR = DirectoryDetector(
    (FEATURE_DIMS, CMVN_SHAPE, CMVN_NO_COUNT, CMVN_STALE, VAD_LENGTH, VAD_NO_SPEECH), "headers", check_features
)
