"""Ids for speakers, recordings and utterances. Each is made from its own row, so that other rows do not change it."""

import hashlib
import re
import string

import numpy as np

from kaldi_doctor.importing.column_edits import is_shared, only_where, translated, zero_padded
from kaldi_doctor.importing.times import Spans
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column, joined, with_rows
from kaldi_doctor.tables.odd_spaces import ODD_SPACES

_PLAIN = (string.ascii_letters + string.digits + "._-").encode() + bytes(range(0x80, 0x100))
_AS_PLAIN = bytes(byte if byte in _PLAIN else ord("-" if byte == ord("/") else "_") for byte in range(256))
_AS_ONE_WORD = bytes(ord("_") if byte <= 0x20 or byte == 0x7F else byte for byte in range(256))
_ODD_SPACE = re.compile(f"[{ODD_SPACES}]")
_LONG_HASH = re.compile("[0-9a-f]{64,}")
_HASH_KEPT = 16
_SEPARATORS = np.frombuffer(b"-_/.", np.uint8)


def names_from_paths(stems: Column) -> Column:
    names = translated(stems, _AS_PLAIN)
    if names.data.max() < 0x80 or not _ODD_SPACE.search(str(names.packed_bytes(), "utf-8")):
        return names
    return Column.of(_ODD_SPACE.sub("_", name) for name in names)


def row_names(path_names: Column, given: Column | None, spans: Spans | None) -> Column:
    """The id that the manifest gives, or else the name of the file with the segment's times in milliseconds."""
    has_id = np.zeros(len(path_names), bool) if given is None else given.lengths > 0
    parts = [] if given is None else [translated(given, _AS_ONE_WORD)]
    parts.append(only_where(~has_id, path_names))
    if spans and (is_timed := spans.stated & ~has_id).any():
        starts, ends = (zero_padded(np.maximum(times, 0) // 1000, 8) for times in (spans.starts, spans.ends))
        parts.append(only_where(is_timed, joined(b"-", starts, b"-", ends)))
    return joined(*parts)


def speaker_names(cells: Column) -> Column:
    """Common Voice's hashes of 128 digits are cut. Different speakers never get the same name."""
    spellings, places = cells.distinct()
    rows = np.flatnonzero(spellings.lengths > 4 * _HASH_KEPT - 1)
    is_hash = np.array([bool(_LONG_HASH.fullmatch(name)) for name in spellings.take(rows)], bool)
    ends = spellings.ends.copy()
    ends[rows[is_hash]] = spellings.starts[rows[is_hash]] + _HASH_KEPT
    names = translated(Column(spellings.data, spellings.starts, ends), _AS_PLAIN)
    clashing = np.flatnonzero(is_shared(names) & ~names.equals(spellings))
    return told_apart(names, clashing, spellings.take(clashing)).take(places)


def told_apart(names: Column, rows: Ints, contents: Column) -> Column:
    """The names in these rows get a suffix, which is a hash of what `contents` has for each of them."""
    tags = Column.of(hashlib.blake2s(content, digest_size=6).hexdigest() for content in contents.raws())
    return with_rows(names, rows, joined(names.take(rows), b"_", tags))


def with_speakers(names: Column, speakers: Column) -> tuple[Column, Column, Ints]:
    """The ids, their speakers, and the order that sorts them.

    The speaker goes before each name that lacks it. `names` differ within a speaker. An empty speaker is unknown.
    """
    unknown = np.flatnonzero(speakers.lengths == 0)
    if len(unknown):
        names = with_rows(names, unknown, joined(b"unknown-", names.take(unknown)))
        speakers = with_rows(speakers, unknown, speaker_names(names.take(unknown)))
    distinct, places = speakers.distinct()
    has_prefix = _starts_with(names, speakers)
    has_prefix &= (names.lengths == speakers.lengths) | np.isin(_byte_after(names, speakers), _SEPARATORS)
    ids = joined(only_where(~has_prefix, speakers), only_where(~has_prefix, b"-"), names)
    order = ids.argsort()
    if (np.diff(places[order]) >= 0).all() and (ids.take(order).steps() > 0).all():
        return ids, speakers, order
    # Only speakers whose name starts the next one's, as with 1 and 13, can be out of order. Their ids get a joint that
    # sorts before every character of a speaker's name.
    is_start = np.append(_starts_with(distinct[1:], distinct[:-1]), False)[places] | is_shared(ids)
    rows = np.flatnonzero(np.isin(places, places[is_start]))
    ids = with_rows(ids, rows, joined(speakers.take(rows), b"+", names.take(rows)))
    return ids, speakers, ids.argsort()


def _starts_with(column: Column, prefixes: Column) -> Flags:
    return Column(column.data, column.starts, np.minimum(column.starts + prefixes.lengths, column.ends)).equals(
        prefixes
    )


def _byte_after(column: Column, prefixes: Column) -> Ints:
    return column.data.take(column.starts + prefixes.lengths, mode="clip").astype(int)
