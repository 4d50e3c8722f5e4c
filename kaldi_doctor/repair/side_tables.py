"""Tables that describe utterances without being needed: they are completed or set aside, never a reason to drop."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.checks.tables.order import repeats
from kaldi_doctor.checks.tables.values import invalid_rows
from kaldi_doctor.core.findings import Space
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import Flags, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

_SAMPLE = 20_000
_SPEED_PREFIX = re.compile(r"^sp\d\.\d+-(?=.)")


def kept_ids(data: DataDir, space: Space, kept: Flags) -> Flags:
    """Which ids of a key space still have an utterance."""
    if space == "utterance":
        return kept
    return flags_at((data.speaker_of if space == "speaker" else data.recording_of)[kept], len(data.ids(space)))


def without_good_line(draft: Draft, name: str) -> Flags:
    """The ids for which a known table has no line, a line that Kaldi refuses, or lines that disagree."""
    data = draft.data
    alignment = data.alignment(name)
    if not (table := data.get(name)):
        return alignment.rows < 0
    lacking = picked(invalid_rows(table), alignment.rows, True)
    if not alignment.exact and not draft.profile.keeps_first_of_conflicts:
        lacking |= flags_at(alignment.places[repeats(table, alignment).conflicting], len(lacking))
    return lacking


def _implied_originals(utt2uniq: Table, absent: Column) -> Column:
    """Copies are named by adding to the original's id, as in sp0.9-X. One with no such addition is an original."""
    if not len(absent):
        return absent
    step = max(len(utt2uniq) // _SAMPLE, 1)
    pairs = list(zip(utt2uniq.keys[::step], utt2uniq.values[::step]))
    additions = Counter(copy.partition(original)[::2] for copy, original in pairs if original and original in copy)
    common = sorted((pair for pair, _ in additions.most_common(100)), key=lambda pair: -len("".join(pair)))

    def original_of(utt: str) -> str:
        fitting = (
            utt[len(head) : len(utt) - len(tail)]
            for head, tail in common
            if utt.startswith(head) and utt.endswith(tail)
        )
        return _SPEED_PREFIX.sub("", next(filter(None, fitting), utt))

    return Column.of(map(original_of, absent))


def complete_or_set_aside(draft: Draft, kept: Flags, folder: Path) -> None:
    """`folder` is where the directory will be."""
    data = draft.data
    for name in list(data.names):
        spec = KNOWN.get(name)
        if not spec or spec.role not in ("descriptive", "derived") or spec.inverse or draft.is_out_of_reach(name):
            continue
        wanted = kept_ids(data, spec.space, kept)
        if name == "utt2uniq" and (table := data.get(name)):
            absent = data.utterances.take(wanted & (data.rows(name) < 0))
            draft.append(name, absent, _implied_originals(table, absent), IDS_MISSING.code)
        if (
            name == "cmvn.scp"
            and not draft.profile.keeps_every_table
            and (gaps := wanted & without_good_line(draft, name)).any()
        ):
            from kaldi_doctor.repair.statistics import complete_statistics

            complete_statistics(draft, gaps, kept, folder)
        lacking = wanted & without_good_line(draft, name) & ~draft.profile.tolerated_ids(data, name)
        if len(ids := data.ids(spec.space).take(np.flatnonzero(lacking))):
            draft.put_aside(name, f"no usable line for {counted(len(ids), spec.space)}: {listed(ids)}")
