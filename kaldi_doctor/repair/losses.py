"""Which utterances are dropped, and why."""

from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.media.audio import AUDIO_CUT_SHORT
from kaldi_doctor.checks.tables import entries
from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.checks.tables.order import CONFLICTING_LINES, repeats
from kaldi_doctor.checks.tables.segment_times import (
    TOO_SHORT,
    has_features,
    time_faults,
)
from kaldi_doctor.checks.tables.values import FIELD_COUNT, ID_WITHOUT_VALUE
from kaldi_doctor.core.findings import Finding, Space
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.remedies import Remedy, costs_its_utterances, remedy_for
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table


@dataclass(frozen=True)
class Dropped:
    """The utterances dropped for one reason."""

    reason: str
    utterances: int
    hours: float | None
    ids: Column = field(compare=False)


class Drops:
    """Each utterance of a directory is kept, or dropped for the first reason that applied to it."""

    def __init__(self, data: DataDir, profile: Profile) -> None:
        self.data = data
        self.profile = profile
        self.reasons: list[str] = []
        self.reason_of: Ints = np.full(len(data.utterances), -1, np.int16)

    @property
    def kept(self) -> Flags:
        return self.reason_of < 0

    def drop(self, utterances: Flags, reason: str) -> None:
        if (fresh := utterances & self.kept).any():
            if reason not in self.reasons:
                self.reasons.append(reason)
            self.reason_of[fresh] = self.reasons.index(reason)

    def drop_rows(self, table: Table, rows: Flags, rule: Rule) -> None:
        """Of an id's several lines, only the first counts."""
        if rows.any():
            self.drop_ids(table.name, picked(rows, self.data.rows(table.name), False), rule)

    def drop_ids(self, name: str, ids: Flags, rule: Rule) -> None:
        """Drop the utterances that depend on these ids of a table's key space, if that is the remedy."""
        if ids.any() and remedy_for(rule, self.profile) is Remedy.DROP and (spec := self.data.spec(name)):
            ids = ids & ~self.profile.tolerated_ids(self.data, name)
            self.drop(utterances_of(self.data, spec.space, ids), f"{rule.code} in {name}")

    def losses(self, seconds: Floats) -> list[Dropped]:
        members = [self.reason_of == number for number in range(len(self.reasons))]
        return [
            Dropped(reason, int(flags.sum()), hours(seconds, flags), self.data.utterances.take(flags))
            for reason, flags in zip(self.reasons, members)
        ]


def named_ids(data: DataDir, finding: Finding) -> Flags:
    """Which ids of its key space a finding names."""
    ids = data.ids(finding.space or "utterance")
    return flags_at(ids.find(finding.ids if isinstance(finding.ids, Column) else Column.of(finding.ids)), len(ids))


def named_utterances(data: DataDir, finding: Finding) -> Flags:
    return utterances_of(data, finding.space or "utterance", named_ids(data, finding))


def utterances_of(data: DataDir, space: Space, ids: Flags) -> Flags:
    if space == "utterance":
        return ids
    return picked(ids, data.speaker_of if space == "speaker" else data.recording_of, False)


def hours(seconds: Floats, utterances: Flags) -> float | None:
    """Of the utterances whose length is known; None if that is none of them."""
    if np.isnan(chosen := seconds[utterances]).all():
        return None
    return float(np.nansum(chosen)) / 3600


def drop_unusable(drops: Drops) -> None:
    """The utterances that the tables alone show to be of no use."""
    data = drops.data
    for table in data.essential_tables():
        alignment = data.alignment(table.name)
        if not alignment.exact:
            drops.drop_ids(table.name, alignment.rows < 0, IDS_MISSING)
            if not drops.profile.keeps_first_of_conflicts:
                conflicting = alignment.places[repeats(table, alignment).conflicting]
                drops.drop_ids(table.name, flags_at(conflicting, len(alignment.rows)), CONFLICTING_LINES)
        if table.name != "text":
            drops.drop_rows(table, table.field_counts == 1, ID_WITHOUT_VALUE)
    for name in drops.profile.selecting_tables:
        if (listed := data.rows(name) >= 0).any():
            drops.drop_ids(name, ~listed, IDS_MISSING)
    if segments := data.get("segments"):
        drops.drop_rows(segments, segments.field_counts < 4, FIELD_COUNT)
        extracted = has_features(data, segments)
        for rule, rows in time_faults(segments).items():
            drops.drop_rows(segments, rows & ~extracted if rule is TOO_SHORT else rows, rule)


def drop_unreadable(drops: Drops, draft: Draft) -> None:
    """The utterances whose audio or features are unusable through a fault of the data, not of this machine."""
    opening = [detector for detector in DETECTORS if detector.level != "tables"]
    if any(table.values.ends_with(b"]").any() for table in filter(None, map(drops.data.get, entries.SCP_TABLES))):
        opening.insert(0, entries.DETECTOR)
    dropping = [each for each in opening if any(remedy_for(rule, drops.profile) is Remedy.DROP for rule in each.rules)]
    findings = [finding for finding in draft.detect(*dropping) if costs_its_utterances(finding, drops.profile)]
    frames = feature_frames(draft.measure()) if findings else None
    for finding in findings:
        unusable = named_utterances(drops.data, finding)
        # Features keep an utterance, unless they are the fault or were made from a part of its speech.
        if finding.table != "feats.scp" and frames is not None and finding.code != AUDIO_CUT_SHORT.code:
            unusable = unusable & (frames <= 0)
        drops.drop(unusable, f"{finding.code} in {finding.table}")
