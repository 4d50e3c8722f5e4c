"""Which utterances are dropped, and why."""

from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.checks.tables.order import CONFLICTING_LINES, repeats
from kaldi_doctor.checks.tables.segment_times import (
    BACKWARDS,
    BAD_TIME,
    NEGATIVE_START,
    TOO_SHORT,
    has_features,
    time_faults,
)
from kaldi_doctor.checks.tables.values import FIELD_COUNT, ID_WITHOUT_VALUE
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN, Space
from kaldi_doctor.tables.table import Table

# Kaldi's lre07 and sre08 recipes choose their utterances by cutting these and then fixing.
_CUT_BY_RECIPES = ("utt2lang", "spk2gender")


@dataclass(frozen=True)
class Loss:
    """The utterances dropped for one reason."""

    reason: str
    utterances: int
    hours: float | None
    ids: Column = field(compare=False)


class Drops:
    """Each utterance of a directory is kept, or dropped for the first reason that applied to it."""

    def __init__(self, data: DataDir) -> None:
        self.data = data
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

    def drop_rows(self, table: Table, rows: Flags, code: str) -> None:
        if rows.any():
            alignment = self.data.alignment(table.name)
            self.drop_ids(table.name, flags_at(alignment.places[rows], len(alignment.rows)), code)

    def drop_ids(self, name: str, ids: Flags, code: str) -> None:
        """Drop the utterances that depend on these ids of a known table's key space."""
        self.drop(utterances_of(self.data, KNOWN[name].space, ids), f"{code} in {name}")

    def losses(self, seconds: Floats) -> list[Loss]:
        members = [self.reason_of == number for number in range(len(self.reasons))]
        return [
            Loss(reason, int(flags.sum()), hours(seconds, flags), self.data.utterances.take(flags))
            for reason, flags in zip(self.reasons, members)
        ]


def named_ids(data: DataDir, space: Space, finding: Finding) -> Flags:
    """Which ids of a key space a finding names."""
    ids = data.ids(space)
    return flags_at(ids.find(finding.ids if isinstance(finding.ids, Column) else Column.of(finding.ids)), len(ids))


def utterances_of(data: DataDir, space: Space, ids: Flags) -> Flags:
    if space == "utterance":
        return ids
    return picked(ids, data.speaker_of if space == "speaker" else data.recording_of, False)


def hours(seconds: Floats, utterances: Flags) -> float | None:
    """Of the utterances whose length is known; None if that is none of them."""
    if np.isnan(chosen := seconds[utterances]).all():
        return None
    return float(np.nansum(chosen)) / 3600


def essential_tables(data: DataDir) -> list[Table]:
    return [table for name, spec in KNOWN.items() if spec.role == "essential" and (table := data.get(name))]


def drop_unusable(drops: Drops, for_recipes: bool) -> None:
    """The utterances that the tables alone show to be of no use."""
    data = drops.data
    for table in essential_tables(data):
        alignment = data.alignment(table.name)
        if not alignment.exact:
            drops.drop_ids(table.name, alignment.rows < 0, IDS_MISSING.code)
            drops.drop_rows(table, repeats(table, alignment).conflicting, CONFLICTING_LINES.code)
        if table.name != "text":
            drops.drop_rows(table, table.field_counts == 1, ID_WITHOUT_VALUE.code)
    for name in _CUT_BY_RECIPES if for_recipes else ():
        if (listed := data.rows(name) >= 0).any():
            drops.drop_ids(name, ~listed, IDS_MISSING.code)
    if segments := data.get("segments"):
        drops.drop_rows(segments, segments.field_counts < 4, FIELD_COUNT.code)
        extracted = has_features(data, segments)
        for rule, rows in time_faults(segments).items():
            if rule in (BAD_TIME, BACKWARDS) or (rule in (NEGATIVE_START, TOO_SHORT) and not for_recipes):
                drops.drop_rows(segments, rows & ~extracted if rule is TOO_SHORT else rows, rule.code)


def orphans(data: DataDir) -> Column:
    """Utterances that every essential table has but utt2spk. They are lost speech too, unlike other spare lines."""
    tables = [table for table in essential_tables(data) if table.name != "utt2spk"]
    tables = [table for table in tables if table.name != "wav.scp" or not data.segmented]
    spare = [table.keys.take(data.alignment(table.name).places < 0) for table in tables]
    common = spare[0].distinct()[0] if spare else Column.of([])
    for keys in spare[1:]:
        common = common.take(keys.find(common) >= 0)
    return common
