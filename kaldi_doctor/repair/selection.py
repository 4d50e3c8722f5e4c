"""The final content of each table: the lines of what is kept, once each and in order."""

import numpy as np

from kaldi_doctor.checks.tables.coverage import IDS_UNUSED
from kaldi_doctor.checks.tables.order import CONFLICTING_LINES, DUPLICATE_LINE, UNSORTED, repeats
from kaldi_doctor.core.findings import Space
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.losses import Drops
from kaldi_doctor.repair.side_tables import kept_ids
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.schema import Spec, lists_utterances
from kaldi_doctor.tables.table import Table


def keep_only(draft: Draft, drops: Drops, names: list[str], *, is_final: bool) -> None:
    data, names = draft.data, [name for name in names if name != "spk2utt"]
    for name in names:
        if lists_utterances(name) and (table := data.get(name)):
            _prune_lists(draft, table, data.utterances.take(~drops.kept))
    # All are chosen before any changes, since the tables are lined up with each other as they stand.
    chosen = {name: _kept_rows(draft, drops, name) for name in names}
    for name in names:
        rows = chosen.pop(name)
        if (table := data.get(name)) and (len(rows) < len(table) or (np.diff(rows) < 0).any()):
            draft.keep_rows(table, rows)
        if is_final:
            draft.close(name)


def _kept_rows(draft: Draft, drops: Drops, name: str) -> Ints:
    data = draft.data
    table, spec = data.get(name), data.spec(name)
    assert table and spec
    alignment = data.alignment(name)
    wanted = kept_ids(data, spec.space, drops.kept)
    keep = wanted if alignment.exact else picked(wanted, alignment.places, False)
    if draft.notes_dropped_lines:
        _note_dropped(draft, drops, table, spec, ~keep)
    if alignment.exact:
        return alignment.rows[np.flatnonzero(keep)]
    _, identical, conflicting = repeats(table, alignment)
    if spec.role == "side" and not (name in data.extra_tables and draft.profile.keeps_first_of_conflicts):
        # A table that Kaldi does not know may have several lines for a key by design.
        identical, conflicting = identical & ~conflicting.any(), np.zeros(len(table), bool)
    draft.note(name, "dropped", DUPLICATE_LINE.code, np.flatnonzero(keep & identical))
    draft.note(name, "dropped", CONFLICTING_LINES.code, np.flatnonzero(keep & conflicting))
    rows = np.flatnonzero(keep & ~identical & ~conflicting)
    places = alignment.places[rows]
    if not len(falls := np.flatnonzero(np.diff(places) < 0)):
        return rows
    if rows[falls[0] + 1] < len(draft.original(name) or ()):  # else only lines added at the end are out of place
        draft.note(name, "sorted", UNSORTED.code)
    if spec.role == "side":
        return rows[np.argsort(places, kind="stable")]
    return alignment.rows[wanted & (alignment.rows >= 0)]


def _note_dropped(draft: Draft, drops: Drops, table: Table, spec: Spec, dropped: Flags) -> None:
    rows = np.flatnonzero(dropped)
    places = draft.data.alignment(table.name).places[rows]
    draft.note(table.name, "dropped", IDS_UNUSED.code, rows[places < 0])
    rows, places = rows[places >= 0], places[places >= 0]
    if draft.data.ids(spec.space) is draft.data.utterances:
        for number, reason in enumerate(drops.reasons):
            draft.note(table.name, "dropped", reason, rows[drops.reason_of[places] == number])
    else:
        draft.note(table.name, "dropped", none_left_of(spec.space), rows)


def none_left_of(space: Space) -> str:
    """The reason for which the line of a speaker or recording is dropped."""
    return f"no utterance of the {space} is left"


def _prune_lists(draft: Draft, table: Table, dropped: Column) -> None:
    """Take dropped utterances out of a side table that lists them, such as reco2utt."""
    items, rows = table.items()
    gone = dropped.find(items) >= 0
    remaining = ~gone & np.isin(rows, rows[gone])
    if remaining.any():
        lines = _lists(table.keys, rows[remaining], items.take(remaining))
        draft.rewrite(table, np.unique(rows[remaining]), lines, "utterances were dropped")


def rebuild_spk2utt(draft: Draft) -> None:
    data = draft.data
    if draft.is_out_of_reach("spk2utt"):
        return
    by_speaker = np.argsort(data.speaker_of, kind="stable")
    if not data.alignment("utt2spk").exact:
        by_speaker = by_speaker[data.rows("utt2spk")[by_speaker] >= 0]
    owners = data.speaker_of[by_speaker]
    lines = _lists(data.speakers, owners, data.utterances.take(by_speaker))
    table = data.get("spk2utt")
    if table and len(lines) == len(table) and lines.equals(table.lines).all():
        return
    gone = np.zeros(0, int)
    if table:
        rows = table.keys.find(data.speakers.take(flags_at(owners, len(data.speakers))))
        gone = np.flatnonzero(~flags_at(rows[table.lines.take(rows).equals(lines)], len(table)))
    draft.note("spk2utt", "rebuilt", "from utt2spk", gone if len(gone) else None)
    draft.replace("spk2utt", lines)


def _lists(keys: Column, owners: Ints, items: Column) -> Column:
    """A line for each run of one owner: its key, then its items."""
    spaced = joined(b" ", items)
    firsts = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
    lasts = np.append(firsts[1:], len(owners)) - 1
    return joined(keys.take(owners[firsts]), Column(spaced.data, spaced.starts[firsts], spaced.ends[lasts]))
