"""Two directories against each other, such as a training set and a test set."""

import os
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.offers import clean_copy_of
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, commonest, picked
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir

_LEAK = "if one is for training and the other for testing, the results will look better than they are"

SHARED_UTTERANCES = Rule(
    "shared-utterances",
    "warning",
    "Two directories have utterance ids in common.",
    effect=_LEAK,
    advice="kaldi-doctor filter TRAIN TRAIN_clean --exclude-utt-list TEST/utt2spk",
)
SHARED_AUDIO = Rule(
    "shared-audio",
    "warning",
    "Two directories hold the same speech under different ids.",
    effect=_LEAK,
    advice="remove those recordings from one of the directories",
)
RATES_DIFFER = Rule(
    "rates-differ",
    "warning",
    "Two directories have different sample rates.",
    effect="one feature config cannot serve both, and a model of one rate does badly on the other",
    advice="resample one with utils/data/resample_data_dir.sh",
)
DIMENSIONS_DIFFER = Rule(
    "dimensions-differ",
    "error",
    "Two directories have features of different dimensions.",
    effect="a model trained on one stops on the other",
    advice="extract the features of both with the same config",
)
RULES = (SHARED_UTTERANCES, SHARED_AUDIO, RATES_DIFFER, DIMENSIONS_DIFFER)

_LONGEST = 1e6
"""Seconds; no recording is longer, so recordings can be laid on one time line at this spacing."""
_TOUCHING = 0.05


def compare(first: Measurements, second: Measurements) -> Iterator[Finding]:
    ours, theirs = second.data, first.data
    same_id = theirs.utterances.find(ours.utterances) >= 0
    if same_id.any():
        leave_out = ("--exclude-utt-list", ours.path / str(ours.roster.source))
        hint = Hint(
            f"copy {theirs.path} without them", doctor_command(first, "filter", clean_copy_of(theirs.path), *leave_out)
        )
        yield _about(ours, same_id, SHARED_UTTERANCES, f"also in {theirs.path}", hint)
    if (same_audio := _shared_audio(first, second) & ~same_id).any():
        yield _about(ours, same_audio, SHARED_AUDIO, f"with audio that {theirs.path} has under another id", None)
    rates = [commonest(side.audio.rate[side.audio.rate > 0]) if side.audio else None for side in (second, first)]
    if all(rates) and rates[0] != rates[1] and not first.framing.rate:
        message = f"the sample rate is {rates[0]} Hz here and {rates[1]} Hz in {theirs.path}"
        hint = Hint(f"resample {ours.path}", ["utils/data/resample_data_dir.sh", str(rates[1]), ours.path])
        yield RATES_DIFFER.finding(message, file=ours.path / "wav.scp", table="wav.scp", hint=hint)
    dimensions = [side.feature_dimension for side in (second, first)]
    if all(dimensions) and dimensions[0] != dimensions[1]:
        message = f"the feature dimension is {dimensions[0]} here and {dimensions[1]} in {theirs.path}"
        yield DIMENSIONS_DIFFER.finding(message, file=ours.path / "feats.scp", table="feats.scp")


def _about(data: DataDir, utterances: Flags, rule: Rule, what: str, hint: Hint | None) -> Finding:
    ids, table = data.utterances.take(utterances), data.get("utt2spk")
    message = f"{len(ids):,} of {counted(len(utterances), 'utterance')} {what}, such as {quoted(ids[0])}"
    line = table.line(data.rows("utt2spk")[np.argmax(utterances)]) if table else None
    return rule.finding(
        message,
        file=data.path / str(data.roster.source),
        line=line,
        ids=ids,
        table=data.roster.source,
        space="utterance",
        hint=hint,
    )


def _shared_audio(first: Measurements, second: Measurements) -> Flags:
    """For each utterance of the second, whether its stretch of audio overlaps one of the first."""
    shared = np.zeros(len(second.data.utterances), bool)
    if not (first.data.get("wav.scp") and second.data.get("wav.scp")):
        return shared
    theirs, ours = _audio_names(first), _audio_names(second)
    their_audio = picked(theirs.first_rows(), audio_rows(first.data), -1)
    our_audio = picked(theirs.find(ours), audio_rows(second.data), -1)
    if not (our_audio >= 0).any():
        return shared
    (starts, ends), (our_starts, our_ends) = _spans(first.data, their_audio), _spans(second.data, our_audio)
    order = np.argsort(starts)
    reached = np.append(-np.inf, np.maximum.accumulate(ends[order]))
    return (our_audio >= 0) & (reached[np.searchsorted(starts[order], our_ends - _TOUCHING)] > our_starts + _TOUCHING)


def _audio_names(measured: Measurements) -> Column:
    """For each row of wav.scp: the digest of its samples if they were read, else its path or command."""
    table = measured.data.get("wav.scp")
    assert table
    names = Column.of(entry if entry.endswith("|") else os.path.abspath(entry) for entry in table.values)
    if not measured.audio or not (heard := (measured.audio.digest >= 0) & (measured.audio.swing > 0)).any():
        return names
    digests = Column.of_integers(np.maximum(measured.audio.digest, 0))
    return stacked(names, digests).take(np.arange(len(names)) + len(names) * heard)


def _spans(data: DataDir, audio: Ints) -> tuple[Floats, Floats]:
    starts, ends = segment_times(data) or (np.zeros(len(audio)), np.full(len(audio), _LONGEST))
    starts, ends = np.where(starts > 0, starts, 0), np.where(ends > 0, ends, _LONGEST)
    return np.minimum(starts, _LONGEST) + audio * _LONGEST, np.minimum(ends, _LONGEST) + audio * _LONGEST
