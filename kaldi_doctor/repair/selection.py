"""The final content of each table: the lines of what is kept, once each and in order."""

import numpy as np

from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.losses import Drops
from kaldi_doctor.repair.side_tables import kept_ids
from kaldi_doctor.rules.coverage import IDS_UNUSED
from kaldi_doctor.rules.order import CONFLICTING_LINES, DUPLICATE_LINE, UNSORTED, repeats
from kaldi_doctor.rules.speakers import SPK2UTT_MISMATCH, spk2utt_mismatch
from kaldi_doctor.tables.arrays import Content, Flags, Ints, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import Spec
from kaldi_doctor.tables.table import Table


def selected_content(draft: Draft, drops: Drops, name: str) -> Content | None:
    """None if the file can stay as it is."""
    data = draft.data
    table, spec = data.get(name), data.spec(name)
    assert table and spec
    alignment = data.alignment(name)
    wanted = kept_ids(data, spec.space, drops.kept)
    keep = picked(wanted, alignment.places, False)
    _note_dropped(draft, drops, table, spec, ~keep)
    if not alignment.exact:
        _, identical, conflicting = repeats(table, alignment)
        if spec.role == "side":
            # A table that Kaldi does not know may have several lines for a key by design.
            identical, conflicting = identical & ~conflicting.any(), np.zeros(len(table), bool)
        draft.note(name, "dropped", DUPLICATE_LINE.code, np.flatnonzero(keep & identical))
        draft.note(name, "dropped", CONFLICTING_LINES.code, np.flatnonzero(keep & conflicting))
        keep &= ~identical & ~conflicting
    rows = np.flatnonzero(keep)
    original = draft.original(name)
    if (np.diff(alignment.places[rows[rows < len(original or ())]]) < 0).any():
        draft.note(name, "sorted", UNSORTED.code)
    if (np.diff(alignment.places[rows]) < 0).any():
        rows = (
            rows[np.argsort(alignment.places[rows], kind="stable")] if spec.role == "side" else alignment.rows[wanted]
        )
    elif len(rows) == len(table) and name not in draft.edited:
        return None
    return table.lines.take(rows).as_lines()


def _note_dropped(draft: Draft, drops: Drops, table: Table, spec: Spec, dropped: Flags) -> None:
    rows = np.flatnonzero(dropped)
    places = draft.data.alignment(table.name).places[rows]
    draft.note(table.name, "dropped", IDS_UNUSED.code, rows[places < 0])
    rows, places = rows[places >= 0], places[places >= 0]
    if draft.data.ids(spec.space) is draft.data.utterances:
        for number, reason in enumerate(drops.reasons):
            draft.note(table.name, "dropped", reason, rows[drops.reason_of[places] == number])
    else:
        draft.note(table.name, "dropped", f"no utterance of the {spec.space} is left", rows)


def prune_lists(draft: Draft, table: Table, dropped: Column) -> None:
    """Take dropped utterances out of a side table that lists them, such as reco2utt."""
    items, rows = table.items()
    gone = dropped.find(items) >= 0
    remaining = ~gone & np.isin(rows, rows[gone])
    if remaining.any():
        lines = _lists(table.keys, rows[remaining], items.take(remaining))
        draft.rewrite(table, np.unique(rows[remaining]), lines, "utterances were dropped")


def spk2utt_is_sound(data: DataDir) -> bool:
    table = data.get("spk2utt")
    return table is not None and data.alignment("spk2utt").exact and not spk2utt_mismatch(data, table)


def spk2utt_content(draft: Draft, kept: Flags, is_changing: bool) -> Content | None:
    """None if the file can stay. When other tables change it is made afresh, as fix_data_dir.sh makes it."""
    data = draft.data
    table = data.get("spk2utt")
    is_sound = spk2utt_is_sound(data)
    if is_sound and not is_changing and "spk2utt" not in draft.edited:
        return None
    utterances = np.flatnonzero(kept)
    utterances = utterances[np.argsort(data.speaker_of[utterances], kind="stable")]
    lines = _lists(data.speakers, data.speaker_of[utterances], data.utterances.take(utterances))
    if not table:
        draft.note("spk2utt", "rebuilt", "made from utt2spk")
    elif len(lines) != len(table) or not lines.equals(table.lines).all():
        stale = (lines.find(table.lines) < 0) | (table.lines.first_rows() != np.arange(len(table)))
        reason = "follows utt2spk" if is_sound else SPK2UTT_MISMATCH.code
        draft.note("spk2utt", "rebuilt", reason, np.flatnonzero(stale) if stale.any() else None)
    elif "spk2utt" not in draft.edited:
        return None
    return lines.as_lines()


def _lists(keys: Column, owners: Ints, items: Column) -> Column:
    """A line for each run of one owner: its key, then its items."""
    spaced = joined(b" ", items)
    firsts = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
    lasts = np.append(firsts[1:], len(owners)) - 1
    return joined(keys.take(owners[firsts]), Column(spaced.data, spaced.starts[firsts], spaced.ends[lasts]))
