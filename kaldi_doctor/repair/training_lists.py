"""data.list and its like follow what a repair drops, renames and mends in the tables."""

import json

import numpy as np

from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import Flags, picked
from kaldi_doctor.tables.column import Column, joined, stacked
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import TRAINING_LISTS
from kaldi_doctor.tables.training_lists import (
    TrainingList,
    differing,
    differing_times,
    read_training_list,
    stated_values,
)

Edits = dict[int, dict[str, object]]
"""By row, the fields that change."""


def follow_tables(draft: Draft, renamed: tuple[Column, Column] | None, *, is_subset: bool) -> None:
    """Call it when the tables are final. `renamed` holds the old ids and the new."""
    for name in [name for name in TRAINING_LISTS if name in draft.data.files]:
        try:
            listed = read_training_list(draft.data, name)
        except UnreadableTable:
            continue  # it stays, and is reported
        if len(listed.table) and not listed.names_shards:
            _follow(draft, listed, renamed, is_subset)


def _follow(draft: Draft, listed: TrainingList, renamed: tuple[Column, Column] | None, is_subset: bool) -> None:
    table, keys = listed.table, listed.keys
    if renamed:
        places = renamed[0].find(keys)
        keys = stacked(renamed[1], keys).take(np.where(places >= 0, places, len(renamed[1]) + np.arange(len(keys))))
    kept = draft.data.utterances.find(keys) >= 0
    if not is_subset:
        # A malformed line is its owner's to mend, and a list that is mostly of other utterances is another set's.
        kept |= (keys.lengths == 0) | (not kept.all() and _is_of_another_set(draft, listed))
    edits = _edits(draft, listed, keys, kept)
    if kept.all() and not edits and not is_subset:
        return
    edited = np.array(sorted(edits), int)
    draft.note_lines(table, "dropped", "its id is gone", np.flatnonzero(~kept))
    draft.note_lines(table, "changed", "as in the tables", edited)
    records = (json.loads(table.rows.raw(row)) | edits[row] for row in edited.tolist())
    order = np.arange(len(table))
    order[edited] = len(table) + np.arange(len(edited))
    lines = stacked(table.rows, Column.of(json.dumps(record, ensure_ascii=False) for record in records))
    draft.store(table.name, joined(lines.take(order[kept]), b"\n"))


def _is_of_another_set(draft: Draft, listed: TrainingList) -> bool:
    before = draft.profile.open(draft.data.home)
    return bool((before.utterances.find(listed.keys) < 0).mean() > 0.5)


def _edits(draft: Draft, listed: TrainingList, keys: Column, kept: Flags) -> Edits:
    """A field follows its table only where the two agreed before. Any other difference may be meant."""
    data, edits = draft.data, Edits()
    changed = {group.table for group in draft.line_groups if group.action == "changed"}
    if not changed:
        return edits
    before = draft.profile.open(data.home)

    def edit(field: str, rows: Flags, values: list[str] | list[float]) -> None:
        for row, value in zip(np.flatnonzero(rows).tolist(), values):
            edits.setdefault(row, {})[field] = value

    is_renamed = kept & ~keys.equals(listed.keys)
    edit("key", is_renamed, list(keys.take(is_renamed)))
    for field, name in TRAINING_LISTS[listed.table.name].items():
        (old, had), (new, has) = stated_values(before, name, listed.keys), stated_values(data, name, keys)
        rows = kept & had & has & ~old.equals(new) & ~differing(listed.fields[field], old)
        edit(field, rows, list(new.take(rows)))
    if segments := data.get("segments"):
        rows = kept & differing_times(data, listed._replace(keys=keys)) & ~differing_times(before, listed)
        for field, index in (("start", 2), ("end", 3)):
            edit(field, rows, picked(segments.numbers(index), segments.keys.find(keys.take(rows)), np.nan).tolist())
    return edits
