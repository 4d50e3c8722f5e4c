"""The values of an scp table, taken apart into file or command, byte offset and range, all rows at once."""

import re
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Ints, in_threads, pieces
from kaldi_doctor.tables.column import Column

LARGEST_OFFSET = 1 << 50
"""A petabyte. Larger numbers are held as this one."""

_MOST_DIGITS = 100
_LARGEST_INDEX = 2**31 - 1
_SPAN = r"(?::|\s*\+?([0-9]{1,10})\s*:\s*\+?([0-9]{1,10}))"
_RANGE = re.compile(rf"\[{_SPAN}(?:,{_SPAN})?\]".encode())
_LONGEST_RANGE = 80


class Ranges(NamedTuple):
    bounds: Ints
    """First row, last row, first column and last column, ends included; -1 where all are taken."""
    valid: Flags
    ends: Ints
    """Where each entry ends without its range."""


class Entries(NamedTuple):
    values: Column
    targets: Column
    """The file, or the command with its final bar."""
    offsets: Ints
    """-1 where there is none."""
    ranged: Flags
    bounds: Ints
    """As in `Ranges`, for every row."""
    refused: Flags
    """Kaldi would open nothing for this text."""

    def take(self, rows: Ints | slice) -> "Entries":
        columns = self.values.take(rows), self.targets.take(rows)
        return Entries(*columns, self.offsets[rows], self.ranged[rows], self.bounds[rows], self.refused[rows])

    @property
    def piped(self) -> Flags:
        return self.targets.ends_with(b"|")


def parse_entries(values: Column) -> Entries:
    ranged = values.ends_with(b"]")
    ends, refused = values.ends.copy(), names_nothing(values)
    bounds: Ints = np.broadcast_to(np.int32(-1), (len(values), 4))
    if ranged.any():
        ranges, bounds = parse_ranges(values.take(ranged)), bounds.copy()
        bounds[ranged], ends[ranged] = ranges.bounds, ranges.ends
        refused[ranged] |= ~ranges.valid
    offsets = np.empty(len(values), np.int64)

    def split_offsets(piece: slice) -> None:
        rest = Column(values.data, values.starts[piece], ends[piece])
        number, before = _trailing_number(rest)
        found = (number >= 0) & before.ends_with(b":")
        offsets[piece], ends[piece] = np.where(found, number, -1), np.where(found, before.ends - 1, rest.ends)

    in_threads(split_offsets, pieces(len(values)))
    return Entries(values, Column(values.data, values.starts, ends), offsets, ranged, bounds, refused)


def file_entries(paths: Column) -> Entries:
    """Names that are plain files whatever they end in, as those of a manifest are."""
    nowhere, bounds = np.zeros(len(paths), bool), np.broadcast_to(np.int32(-1), (len(paths), 4))
    return Entries(paths, paths, np.full(len(paths), -1), nowhere, bounds, refused=nowhere)


def names_nothing(values: Column) -> Flags:
    """Rows that are empty, name standard input, or hold a table specifier in place of a file."""
    found = values.lengths == 0
    first = values.data[values.starts]
    rows = np.flatnonzero((first == ord("-")) | (first == ord("a")) | (first == ord("s")))
    likely = values.take(rows)
    specifier = likely.starts_with(b"ark:") | likely.starts_with(b"scp:")
    found[rows] |= likely.equals(b"-") | (specifier & ~likely.ends_with(b"|"))
    return found


def split_offset(name: str) -> tuple[str, int]:
    """One file name and its offset, or -1: for the names that stand inside a command."""
    path, colon, digits = name.rpartition(":")
    if colon and digits.isascii() and digits.isdigit():
        return path, min(int(digits[:_MOST_DIGITS]), LARGEST_OFFSET)
    return name, -1


def parse_ranges(values: Column) -> Ranges:
    """The final [...] of each value, all of which end in a bracket."""
    parts = in_threads(lambda piece: _plain_ranges(values.take(piece)), pieces(len(values)))
    bounds, valid, ends = (np.concatenate(arrays) for arrays in zip(*parts))
    for row in np.flatnonzero(~valid):
        tail = values.raw(row)[-_LONGEST_RANGE:]
        if match := _RANGE.fullmatch(tail, max(tail.rfind(b"["), 0)):
            bounds[row], valid[row] = [int(number or -1) for number in match.groups()], True
            ends[row] = values.ends[row] - len(match[0])
    valid &= (bounds[:, 0] <= bounds[:, 1]) & (bounds[:, 2] <= bounds[:, 3])
    valid &= (np.maximum(bounds[:, 1], bounds[:, 3]) <= _LARGEST_INDEX) & (ends > values.starts)
    return Ranges(bounds.astype(np.int32), valid, np.where(valid, ends, values.ends))


def _plain_ranges(values: Column) -> Ranges:
    """Read from the right, for ranges without the spaces and signs that Kaldi also allows."""
    last, last_valid, before = _trailing_span(_shortened(values))
    first, first_valid, earlier = _trailing_span(_shortened(before))
    two = before.ends_with(b",")
    valid = last_valid & np.where(two, first_valid & earlier.ends_with(b"["), before.ends_with(b"["))
    bounds = np.stack([*np.where(two, first, last), *np.where(two, last, -1)], axis=1)
    return Ranges(bounds, valid, np.where(two, earlier.ends, before.ends) - 1)


def _trailing_span(text: Column) -> tuple[Ints, Flags, Column]:
    stop, rest = _trailing_number(text)
    start, before = _trailing_number(_shortened(rest))
    return np.stack([start, stop]), rest.ends_with(b":") & ((start < 0) == (stop < 0)), before


def _shortened(text: Column) -> Column:
    return Column(text.data, text.starts, np.maximum(text.ends - 1, text.starts))


def _trailing_number(text: Column) -> tuple[Ints, Column]:
    """The digits at the end of each string as a number, or -1, and the strings without them."""
    number, places = np.zeros(len(text)), text.ends.astype(np.intp) - 1
    going = np.ones(len(text), bool)
    for power in range(_MOST_DIGITS):
        digit = text.data.take(places, mode="clip") - np.uint8(ord("0"))
        going &= (digit < 10) & (places >= text.starts)
        if not going.any():
            break
        number += digit * going * np.float64(10.0**power)
        places -= going
    ends = (places + 1).astype(text.ends.dtype)
    found = np.where(ends < text.ends, np.minimum(number, LARGEST_OFFSET).astype(np.int64), -1)
    return found, Column(text.data, text.starts, ends)


def run_starts(names: Column) -> Ints:
    """The first row of each run of equal names."""
    return np.flatnonzero(np.append(True, ~names[1:].equals(names[:-1])))


def reading_order(entries: Entries) -> Ints | None:
    """The order that goes through each archive once, from front to back; None if the table has it already."""
    in_archive = entries.offsets >= 0
    if not in_archive.any():
        return None
    starts = run_starts(entries.targets)
    runs = entries.targets.take(starts).first_rows()
    ascending = np.diff(entries.offsets, prepend=0) >= 0
    ascending[starts] = True
    if ascending.all() and (runs == np.arange(len(runs))).all():
        return None
    return np.lexsort((entries.offsets, np.repeat(runs, np.diff(starts, append=len(in_archive)))))
