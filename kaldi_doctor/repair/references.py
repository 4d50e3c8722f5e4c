"""Scoring files follow the ids that a repair drops or renames, by whichever kind of id each field holds."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.repair.draft import Draft, LineGroup
from kaldi_doctor.repair.side_tables import kept_ids
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, joined, stacked, with_rows
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import parse_table, read_table
from kaldi_doctor.tables.schema import REFERENCES
from kaldi_doctor.tables.table import Table

_CHANNELS = "reco2file_and_channel"


class _Ids(NamedTuple):
    kind: str
    names: Column
    is_kept: Flags


def reference_names(data: DataDir) -> list[str]:
    """One that the user has named as an extra table is repaired as a table."""
    return [name for name in REFERENCES if name in {*data.files} - {*data.names} and (data.home / name).is_file()]


def follow_drops(draft: Draft, kept: Flags, orphans: Column, *, is_subset: bool) -> None:
    """A repair leaves the lines of ids that the directory never had. A subset takes only its own."""
    for name in reference_names(draft.data):
        table = read_table(draft.data.path / name)
        is_gone = np.zeros(len(table), bool)
        for index in REFERENCES[name]:
            values = table.field(index)
            if ids := _likeliest(name, values, _kinds_of_ids(draft.data, kept, orphans)):
                is_gone |= picked(~ids.is_kept, ids.names.find(values), is_subset and name != "trials")
                if ids.kind == "file" and name != "reco2num_spk":
                    is_gone |= _on_a_dropped_channel(draft.data, table, index, kept)
        is_comment = table.keys.starts_with(b";;")
        if len(rows := np.flatnonzero(is_gone & ~is_comment)):
            _drop(draft, table, rows, is_emptied=bool((is_gone | is_comment).all()))


def _drop(draft: Draft, table: Table, rows: Ints, is_emptied: bool) -> None:
    if is_emptied:
        draft.line_groups.append(
            LineGroup(table.name, "set aside", "none of its ids is left", rows[:0], table.keys[:0])
        )
        draft.store(table.name, None)
        return
    lines = joined(table.lines.take(rows))
    draft.line_groups.append(LineGroup(table.name, "dropped", "its id is gone", table.line_numbers(rows), lines))
    draft.store(table.name, joined(table.lines.take(~flags_at(rows, len(table))), b"\n"))


def _kinds_of_ids(data: DataDir, kept: Flags, orphans: Column) -> list[_Ids]:
    """In the order of their likelihood in stm, ctm and rttm."""
    utterances = _Ids("utterance", stacked(data.utterances, orphans), np.append(kept, np.zeros(len(orphans), bool)))
    kinds = [utterances, _Ids("speaker", data.speakers, kept_ids(data, "speaker", kept))]
    for name, kind in (("wav.scp", "recording"), (_CHANNELS, "file")):
        if (table := data.get(name)) and (data.segmented or kind == "file"):
            names, places = (table.keys if kind == "recording" else table.field(1)).distinct()
            kinds.insert(0, _Ids(kind, names, flags_at(places[_rows_in_use(data, name, kept)], len(names))))
    return kinds


def _rows_in_use(data: DataDir, name: str, kept: Flags) -> Flags:
    return picked(kept_ids(data, "recording", kept), data.alignment(name).places, False)


def _likeliest(name: str, values: Column, kinds: list[_Ids]) -> _Ids | None:
    """The kind of id that most of a field's values are, if any is."""
    candidates = [ids for ids in kinds if name != "trials" or ids.kind != "file"]
    candidates.sort(key=lambda ids: name == "trials" and ids.kind != "utterance")
    counts = [np.count_nonzero(ids.names.find(values) >= 0) for ids in candidates]
    is_label = name == "trials" and bool((values.equals(b"0") | values.equals(b"1")).all())
    return candidates[int(np.argmax(counts))] if max(counts) and not is_label else None


def _on_a_dropped_channel(data: DataDir, table: Table, index: int, kept: Flags) -> Flags:
    """One side of a call may go while its file stays. The channel is the field after the file's."""
    channels = data.get(_CHANNELS)
    assert channels
    sides, in_use = joined(channels.field(1), b" ", channels.field(2)), _rows_in_use(data, _CHANNELS, kept)
    named = joined(table.field(index), b" ", table.field(index + 1))
    return (sides.find(named) >= 0) & (sides.take(in_use).find(named) < 0)


def follow_renaming(draft: Draft, new_ids: Column) -> None:
    """Call it before the tables are renamed."""
    data = draft.data
    kinds = _kinds_of_ids(data, np.ones(len(new_ids), bool), new_ids[:0])
    # Without segments, the file ids of reco2file_and_channel are often the utterance ids, and then follow them.
    renamed = ("utterance",) if data.segmented else ("utterance", "file")
    for name in reference_names(data):
        if (content := draft.files.get(name, b"")) is None:
            continue
        table = before = parse_table(data.path / name, bytes(content)) if content else read_table(data.path / name)
        for index in REFERENCES[name]:
            if (ids := _likeliest(name, table.field(index), kinds)) and ids.kind in renamed:
                table = parse_table(table.path, joined(_with_new_ids(table, index, data.utterances, new_ids), b"\n"))
        if len(rows := np.flatnonzero(~table.lines.equals(before.lines))):
            lines = joined(before.lines.take(rows))
            draft.line_groups.append(LineGroup(name, "changed", "its id is renamed", before.line_numbers(rows), lines))
            draft.store(name, joined(_in_order_again(before, table, REFERENCES[name][0]), b"\n"))
    if not data.segmented and (channels := data.get(_CHANNELS)):
        lines = _with_new_ids(channels, 1, data.utterances, new_ids)
        draft.rewrite(channels, np.arange(len(channels)), lines, "its id is renamed")


def _with_new_ids(table: Table, index: int, old_ids: Column, new_ids: Column) -> Column:
    values, lines = table.field(index), table.lines
    rows = np.flatnonzero((places := old_ids.find(values)) >= 0)
    head, tail = (
        Column(table.data, lines.starts[rows], values.starts[rows]),
        Column(table.data, values.ends[rows], lines.ends[rows]),
    )
    return with_rows(lines, rows, joined(head, new_ids.take(places[rows]), tail))


def _in_order_again(before: Table, after: Table, index: int) -> Column:
    """sclite needs sorted references, so a file that was sorted stays so. Comments stay at the top."""
    is_comment = before.keys.starts_with(b";;")
    if (before.field(index).take(~is_comment).steps() < 0).any():
        return after.lines
    rows = np.flatnonzero(~is_comment)
    return after.lines.take(np.append(np.flatnonzero(is_comment), rows[after.field(index).take(rows).argsort()]))
