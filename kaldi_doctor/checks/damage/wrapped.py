"""Lines that are the rest of the line before them, as after an editor has wrapped it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.damage.id_shapes import id_likeness
from kaldi_doctor.checks.damage.line_forms import fields_wanted, is_whole_line
from kaldi_doctor.checks.tables.id_differences import respelt_pairs
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN, UTTERANCE_SOURCES, holds_paths
from kaldi_doctor.tables.table import Table

_MOST_PARTS = 100


class Wrap(NamedTuple):
    first: int
    """The row that starts the line, or -1 if the table starts with the rest of one."""
    rests: list[int]
    is_sure: bool
    has_place: bool = True
    """Whether it can belong only to the line above it, if to any. A remark between two transcripts looks the same."""


def wraps(data: DataDir, table: Table, explained: Ints) -> list[Wrap]:
    """`explained` are rows that are already known to be something else."""
    if table.name == "text":
        return _in_transcripts(data, table, explained)
    if table.name in KNOWN and (fields_wanted(table.name) or holds_paths(table.name)):
        return _completing_a_line(data, table)
    return []


def _runs(rows: list[int]) -> list[list[int]]:
    bounds = [0, *(np.flatnonzero(np.diff(rows) > 1) + 1).tolist(), len(rows)]
    return [rows[start:end] for start, end in pairwise(bounds)] if rows else []


def _known_to_no_other_table(data: DataDir, table: Table, rows: Ints) -> Ints:
    for other in filter(None, map(data.get, UTTERANCE_SOURCES)):
        if other is not table and len(rows):
            spare = other.keys.take(data.alignment(other.name, "utterance").places < 0)
            rows = rows[spare.find(table.keys.take(rows)) < 0]
    return rows


def _strays(data: DataDir, table: Table) -> Ints:
    """The rows after the first that have no known id, or in a table of fixed fields, that have too few as well."""
    fields = fields_wanted(table.name)
    if table.name != "utt2spk":
        alignment = data.alignment(table.name)
        is_stray = (alignment.places < 0) & (table.field_counts < fields if fields else True)
        return np.zeros(0, int) if alignment.exact else np.flatnonzero(is_stray[1:]) + 1
    rows = np.flatnonzero(table.field_counts[1:] == 1) + 1
    others = list(filter(None, map(data.get, UTTERANCE_SOURCES))) if len(rows) else []
    for other in others:
        rows = rows[other.keys.find(table.keys.take(rows)) < 0]
    return rows if others else rows[:0]


def _completing_a_line(data: DataDir, table: Table) -> list[Wrap]:
    """Here the form decides: a line that is not whole becomes whole with the strays that follow it."""
    strays = _strays(data, table)
    if not len(strays):
        return []
    found, ids = [], table.keys.take(np.delete(np.arange(len(table)), strays))
    may_be_id, is_built_like_id = id_likeness(ids), id_likeness(ids, loosely=False)
    for run in _runs(strays.tolist()):
        line = table.rows.raw(run[0] - 1)
        # `a-1 sox` looks whole, but not if the rest of a pipe follows it.
        is_pipe = holds_paths(table.name) and not line.endswith(b"|") and table.rows.raw(run[-1]).endswith(b"|")
        looks_like_id = may_be_id if "." in table.values[run[0] - 1] else is_built_like_id
        if is_whole_line(table.name, line) and not (is_pipe and not looks_like_id(table.keys[run[0]])):
            continue
        for count, row in enumerate(run[:_MOST_PARTS], 1):
            line += b" " + table.rows.raw(row)
            if line.endswith(b"|") if is_pipe else is_whole_line(table.name, line):
                found.append(Wrap(run[0] - 1, run[:count], is_sure=True))
                break
    return found


def _in_transcripts(data: DataDir, text: Table, explained: Ints) -> list[Wrap]:
    alignment = data.alignment("text")
    if alignment.exact or (alignment.places < 0).all():
        return []
    strays = np.flatnonzero((alignment.places < 0) & ~flags_at(explained, len(text)))
    if not len(strays) or (2 * len(strays) > len(text) and (alignment.rows < 0).mean() > 0.5):
        return []  # then the ids themselves are at fault
    known, keys = np.flatnonzero(alignment.places >= 0), text.keys.take(strays)
    is_comment = keys.equals(b"#") | (keys.starts_with(b"#") & (strays < known[0]))
    strays = _known_to_no_other_table(data, text, strays[~is_comment])
    is_sorted = bool((np.diff(alignment.places[known]) >= 0).all())
    falls = text.keys.steps() < 0
    runs = _runs(_without_ids(data, text, strays, falls, slice(known[0], known[-1]) if is_sorted else slice(0)))
    return [Wrap(run[0] - 1, run, False, is_sorted and _belongs_there(data, falls, run)) for run in runs]


def _without_ids(data: DataDir, text: Table, strays: Ints, falls: Flags, in_order: slice) -> list[int]:
    """The strays that start with a word. Others are lines of unknown utterances, which sort as they should."""
    is_built_like_id, may_be_id = id_likeness(data.utterances, loosely=False), id_likeness(data.utterances)
    keys, breaks_order = text.keys.take(strays), np.zeros(len(text), bool)
    breaks_order[in_order] = (np.append(falls, False) | np.append(False, falls))[in_order]
    is_unlike = np.array([key.isalpha() or not is_built_like_id(key) for key in keys], bool)
    if not len(doubtful := np.flatnonzero(is_unlike | breaks_order[strays])):
        return []
    strays, keys = strays[doubtful], keys.take(doubtful)
    if len(missing := data.utterances.take(data.rows("text") < 0)):
        others = np.delete(np.arange(len(strays)), respelt_pairs(keys, missing)[0])
        doubtful, strays, keys = doubtful[others], strays[others], keys.take(others)
    if not len(strays):
        return []
    is_spoken = flags_at(keys.find(text.items()[0]), len(keys))[keys.first_rows()]
    is_misplaced = is_unlike[doubtful] & breaks_order[strays]
    return strays[is_spoken | is_misplaced | [not may_be_id(key) for key in keys]].tolist()


def _belongs_there(data: DataDir, falls: Flags, run: list[int]) -> bool:
    """Whether some lines without an id are neither a transcript that lost its id nor a rest that sorting has moved."""
    places, first, after = data.alignment("text").places, run[0] - 1, run[-1] + 1
    if first < 0 or places[first] < 0:
        return False
    next_place = places[after] if after < len(places) else len(data.utterances)
    return next_place == places[first] + 1 and bool(falls[first:after].any())
