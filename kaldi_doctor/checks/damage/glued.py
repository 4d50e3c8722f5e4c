"""Lines that became one, as when a file without a final newline is joined to another, or a line ends in a lone CR."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.damage.id_search import id_occurrences
from kaldi_doctor.checks.damage.id_shapes import id_likeness, is_unmistakable
from kaldi_doctor.checks.damage.line_forms import fields_wanted, is_whole_line
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.scan import CR, SPACE
from kaldi_doctor.tables.schema import KNOWN, UTTERANCE_SOURCES, holds_paths
from kaldi_doctor.tables.table import Table

_MOST_PARTS = 10_000


class Seam(NamedTuple):
    """The place in a row where another line seems to start."""

    row: int
    offset: int
    key: bytes
    is_sure: bool


def seams(data: DataDir, table: Table, thoroughly: bool) -> list[Seam]:
    """In the order of the file."""
    found = {seam.offset: seam for seam in (*_at_ids(data, table, thoroughly), *_after_returns(data, table))}
    may_lack_ids = table.name == data.roster.source or not data.alignment(table.name).exact
    if table.name in ("text", "wav.scp") and (thoroughly or may_lack_ids):
        for seam in [*_at_respelt_ids(data, table, {seam.key for seam in found.values()}), *_at_new_ids(data, table)]:
            found.setdefault(seam.offset, seam)
    in_order = sorted(found.values())
    return [seam for _, of_row in groupby(in_order, lambda seam: seam.row) for seam in _fitting(table, list(of_row))]


def _fitting(table: Table, of_row: list[Seam]) -> list[Seam]:
    """The seams of a row must leave whole lines. An id inside a path or a command is no seam."""
    row = of_row[0].row
    start, end = int(table.rows.starts[row]), int(table.rows.ends[row])
    if holds_paths(table.name):
        kept = []
        for seam in of_row:
            if (
                is_whole_line(table.name, table.data[start : seam.offset].tobytes())
                and seam.offset + len(seam.key) < end
            ):
                kept.append(seam)
                start = seam.offset
        return kept
    parts = pairwise([start, *(seam.offset for seam in of_row), end])
    return of_row if all(is_whole_line(table.name, table.data[a:b].tobytes()) for a, b in parts) else []


def _after_returns(data: DataDir, table: Table) -> Iterator[Seam]:
    """A CR inside a line ends that line if an id follows it. Otherwise it is only a stray blank."""
    starts = table.layout.returns + 1
    starts = starts[table.data[starts] > SPACE]
    rows = table.rows_at(starts)
    if not (inside := starts > table.rows.starts[rows]).any():
        return
    looks_like_id = id_likeness(table.keys)
    ids = data.ids(spec.space) if (spec := data.spec(table.name)) else table.keys
    words = table.words.take(np.searchsorted(table.words.starts, starts[inside]))
    # Where ids are plain words, any word looks like one.
    needs_proof = looks_like_id("word") and not fields_wanted(table.name)
    for row, start, key, place in zip(rows[inside].tolist(), words.starts.tolist(), words.raws(), ids.find(words)):
        if place >= 0 or (not needs_proof and looks_like_id(key.decode(errors="replace"))):
            yield Seam(row, start, key, is_sure=True)


def _at_ids(data: DataDir, table: Table, thoroughly: bool) -> Iterator[Seam]:
    fields = fields_wanted(table.name)
    suspects = table.field_counts > (fields or (2 if holds_paths(table.name) else 0))
    if table.name == data.roster.source == "utt2spk":
        if suspects.any():
            yield from _in_utt2spk(data, table, np.flatnonzero(suspects))
        return
    alignment, spec = data.alignment(table.name), data.spec(table.name)
    if not spec or not suspects.any() or (alignment.exact and not fields and not (thoroughly and table.name == "text")):
        return
    ids, is_missing = data.ids(spec.space), alignment.rows < 0
    rows, offsets, places = id_occurrences(table, ids, suspects, alignment.places < 0)
    is_attached = (table.data[offsets - 1] > SPACE) | (table.data[offsets - 1] == CR)
    # If the ids of lines that are there turn up as words too, such words prove little.
    is_ordinary = bool((~is_missing[places] & ~is_attached).any()) or int(np.count_nonzero(~is_missing[places])) > 20
    chosen = np.flatnonzero(is_missing[places] | (is_attached & (not is_ordinary)))
    times = Counter(places[chosen].tolist())
    word_ends = offsets + ids.lengths[places]
    # Inside a key, a seam needs another id before it.
    is_inside_key = offsets < table.keys.ends[rows]
    follows_no_id = is_inside_key.copy()
    heads = Column(table.data, table.rows.starts[rows[is_inside_key]], offsets[is_inside_key])
    follows_no_id[is_inside_key] = ids.find(heads) < 0
    for _, same_word in groupby(chosen.tolist(), word_ends.item):
        longest, *shorter = same_word
        if follows_no_id[longest]:
            continue
        row, offset, place = int(rows[longest]), int(offsets[longest]), int(places[longest])
        key = ids.raw(place)
        clues = _Clues(
            is_missing=bool(is_missing[place]),
            is_attached=bool(is_attached[longest]),
            is_next=alignment.places[row] == place - 1 or bool(is_inside_key[longest]),
            is_ordinary=is_ordinary,
            follows_digit=table.data[offset - 1 : offset].tobytes().isdigit(),
            has_rival=times[place] > 1 or any(is_missing[places[other]] for other in shorter),
        )
        if (is_sure := _weigh(table.name, key, clues)) is not None:
            yield Seam(row, offset, key, is_sure)


def _at_respelt_ids(data: DataDir, table: Table, found: set[bytes]) -> Iterator[Seam]:
    """A missing id that stands in the line before it, in another case or with a suffix."""
    if (alignment := data.alignment(table.name)).exact:
        return
    places = np.flatnonzero((alignment.rows[1:] < 0) & (alignment.rows[:-1] >= 0))
    rows, keys = alignment.rows[places], data.ids(KNOWN[table.name].space).take(places + 1)
    for row, value, key in zip(rows.tolist(), table.values.take(rows).raws(), keys.raws()):
        if (at := value.lower().find(key.lower())) >= 0 and is_unmistakable(key) and key not in found:
            yield Seam(row, int(table.values.starts[row]) + at, key, is_sure=False)


def _at_new_ids(data: DataDir, table: Table) -> Iterator[Seam]:
    """The first line of a part that utt2spk does not know: another table has its id, or the next id has its stem."""
    places = data.alignment(table.name).places
    if (table.name == "text" or not data.segmented) and len(orphans := data.orphans(_MOST_PARTS)):
        lacking = orphans.take(~flags_at(orphans.find(table.keys.take(places < 0)), len(orphans))).raws()
        if len(ids := Column.of(key for key in lacking if is_unmistakable(key))):
            rows, offsets, which = id_occurrences(table, ids, table.field_counts > 2, None)
            for row, offset, key in zip(rows.tolist(), offsets.tolist(), ids.take(which).raws()):
                # Where wav.scp gives the ids, one that only text has is missing there, and the form confirms the seam.
                yield Seam(row, offset, key, is_sure=table.name == data.roster.source == "wav.scp")
    if data.alignment(table.name).exact:
        return
    rows = np.flatnonzero((places[:-1] >= 0) & (places[1:] < 0))[:_MOST_PARTS]
    for row, value, next_key in zip(rows.tolist(), table.values.take(rows).raws(), table.keys.take(rows + 1).raws()):
        stem = next_key.rstrip(b"0123456789")
        if is_unmistakable(next_key) and len(stem) > 2 and (match := re.search(re.escape(stem) + rb"\d+(?= )", value)):
            yield Seam(row, int(table.values.starts[row]) + match.start(), match[0], is_sure=False)


class _Clues(NamedTuple):
    is_missing: bool
    """The id has no line of its own."""
    is_attached: bool
    """No blank stands before it."""
    is_next: bool
    """It sorts right after the id of the row."""
    is_ordinary: bool
    follows_digit: bool
    has_rival: bool
    """The same word ends in another missing id too, or the id stands in several places."""


def _weigh(name: str, key: bytes, clues: _Clues) -> bool | None:
    """True if a line surely starts at the id, False if it may, and None if the id is there by chance."""
    may_be_number = key.isdigit() and (not clues.is_attached or (clues.follows_digit and len(key) < 8))
    if is_unmistakable(key) and not may_be_number:
        return clues.is_missing or not clues.has_rival
    if not clues.is_missing:
        return None
    if fields_wanted(name) or holds_paths(name):
        return not clues.has_rival  # the form of the line will confirm it
    if clues.is_attached and not clues.is_ordinary:
        return not clues.has_rival and not may_be_number and not key.isalpha() and (clues.is_next or not key.isdigit())
    is_likely = clues.is_next and (clues.is_attached or not clues.is_ordinary)
    return False if is_likely or is_unmistakable(key) else None


def _in_utt2spk(data: DataDir, table: Table, rows: Ints) -> Iterator[Seam]:
    """utt2spk says which ids there are, so a lost one is known only from the other tables."""
    others = list(filter(None, map(data.get, UTTERANCE_SOURCES)))
    ids, speakers = [other.keys for other in others], [table.values.take(table.field_counts == 2)]
    if spk2utt := data.get("spk2utt"):
        ids, speakers = [*ids, spk2utt.items()[0]], [*speakers, spk2utt.keys]
    known_ids, known_speakers = set(stacked(*ids).raws()), set(stacked(*speakers).distinct()[0].raws())
    looks_like_id = id_likeness(table.keys)
    for row, first in zip(rows.tolist(), table.first_words[rows].tolist()):
        words = table.words[first : first + int(table.field_counts[row])]
        # If the parts of every table were joined alike, the id is glued to this utterance's other lines too.
        own_rows = (data.alignment(other.name, "utterance").rows[data.roster.places[row]] for other in others)
        other_lines = b"\n".join(other.values.raw(at) for other, at in zip(others, own_rows) if at >= 0)
        key, has_speaker = words.raw(0), False
        for start, word in zip(words.starts[1:-1].tolist(), words[1:-1].raws()):
            if has_speaker:
                if word in known_ids or word + b" " in other_lines:
                    key, has_speaker = word, False
                    yield Seam(row, start, key, is_sure=True)
                continue
            cuts = [] if word in known_speakers else [cut for cut in range(1, len(word)) if word[cut:] in known_ids]
            after_speaker = [cut for cut in range(1, len(word)) if word[:cut] in known_speakers]
            after_speaker = after_speaker or [cut for cut in range(1, len(word)) if key.startswith(word[:cut])][-1:]
            if cuts:
                cuts = [cut for cut in after_speaker if cut in cuts] or cuts
            else:
                cuts = [
                    cut
                    for cut in after_speaker
                    if looks_like_id(word[cut:].decode(errors="replace")) and word[cut:] + b" " in other_lines
                ]
            has_speaker = not cuts
            if cuts:
                key = word[cuts[0] :]
                yield Seam(row, start + cuts[0], key, is_sure=len(cuts) == 1)
