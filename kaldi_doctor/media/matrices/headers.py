"""The headers of Kaldi's binary matrices and vectors, gathered from archives and decoded many at a time."""

import functools
import os
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.files import DENSE, MediaFile, overlapped
from kaldi_doctor.media.readings import LARGEST_MATRIX
from kaldi_doctor.tables.arrays import Bytes, Flags, Ints

HEADER = 24
"""Enough bytes for any header."""

_BLOCK_BITS = 19


class _Layout(NamedTuple):
    rows_at: int
    columns_at: int
    """0 for a vector."""
    header: int
    per_value: int
    per_column: int = 0
    compressed: bool = False

    def size(self, values: Any, columns: Any) -> Any:
        """In bytes, for one object or for arrays of them."""
        return values * self.per_value + columns * self.per_column + self.header


_LAYOUTS = {
    b"\0BCM ": _Layout(13, 17, 21, 1, 8, compressed=True),
    b"\0BFM \4": _Layout(6, 11, 15, 4),
    b"\0BDM \4": _Layout(6, 11, 15, 8),
    b"\0BCM2 ": _Layout(14, 18, 22, 2, compressed=True),
    b"\0BCM3 ": _Layout(14, 18, 22, 1, compressed=True),
    b"\0BFV \4": _Layout(6, 0, 10, 4),
    b"\0BDV \4": _Layout(6, 0, 10, 8),
}


class Headers(NamedTuple):
    fault: Bytes
    """DAMAGED where there is no binary header."""
    rows: Ints
    columns: Ints
    sizes: Ints
    """In bytes, the header included."""
    compressed: Flags


def decode_headers(heads: Bytes, available: Ints, *, vectors: bool) -> Headers:
    """Each row of `heads` holds the first HEADER bytes of an object, after whose start `available` bytes exist."""
    count = len(heads)
    rows, columns = np.full((2, count), -1, np.int32)
    found = Headers(
        np.full(count, Fault.DAMAGED, np.uint8), rows, columns, np.zeros(count, np.int64), np.zeros(count, bool)
    )
    leads, pending = _numbers(heads, 0, "<u8"), count
    for token, layout in _LAYOUTS.items():
        matches = leads & np.uint64(256 ** len(token) - 1) == np.uint64(int.from_bytes(token, "little"))
        if matched := int(np.count_nonzero(matches)):
            chosen = slice(None) if matched == count else np.flatnonzero(matches)
            for field, values in zip(found, _decoded(heads[chosen], available[chosen], layout, vectors)):
                field[chosen] = values
            if not (pending := pending - matched):
                break
    return found


def binary_size(head: bytes) -> int:
    """The bytes of the one object that starts with `head`, or 0 if it is no binary matrix or vector."""
    for token, layout in _LAYOUTS.items():
        if head.startswith(token) and len(head) >= layout.header:
            rows, columns = (
                int.from_bytes(head[at : at + 4], "little", signed=True) if at else 1
                for at in (layout.rows_at, layout.columns_at)
            )
            size = layout.size(rows * columns, columns)
            return size if rows >= 0 and columns >= 0 and size <= LARGEST_MATRIX else 0
    return 0


def _numbers(heads: Bytes, place: int, dtype: str) -> Ints:
    return heads[:, place : place + np.dtype(dtype).itemsize].view(dtype)[:, 0]


def _decoded(heads: Bytes, available: Ints, layout: _Layout, vectors: bool) -> Headers:
    rows = _numbers(heads, layout.rows_at, "<i4").astype(np.int64)
    columns = _numbers(heads, layout.columns_at, "<i4").astype(np.int64) if layout.columns_at else np.ones_like(rows)
    values = np.minimum(rows * columns, LARGEST_MATRIX)
    sizes = layout.size(values, columns)
    fault = np.zeros(len(heads), np.uint8)
    if layout.compressed:
        # Compressed values lie between the header's minimum and that plus its range.
        with np.errstate(over="ignore", invalid="ignore"):
            highest = _numbers(heads, layout.rows_at - 8, "<f4") + _numbers(heads, layout.rows_at - 4, "<f4")
        fault[~np.isfinite(highest)] = Fault.NOT_FINITE
    fault[values == 0] = Fault.EMPTY
    fault[sizes > available] = Fault.CUT_SHORT
    fault[(sizes > LARGEST_MATRIX) | (rows < 0) | (columns < 0)] = Fault.TOO_LARGE
    if layout.columns_at and not layout.compressed:
        fault[heads[:, layout.columns_at - 1] != 4] = Fault.DAMAGED
    fault[available < layout.header] = Fault.CUT_SHORT
    if vectors == bool(layout.columns_at):
        fault[:] = Fault.FORMAT
    return Headers(fault, rows, columns, sizes, np.full(len(heads), layout.compressed))


def gather(file: MediaFile, starts: Ints, width: int) -> bytes:
    """The `width` bytes at each of the ascending starts, with zeros for what lies outside the file."""
    if len(starts) < 16 or starts[-1] - starts[0] > DENSE * len(starts):
        return b"".join(overlapped(functools.partial(window_at, file, width=width), starts.tolist()))
    buffer = np.empty((1 << _BLOCK_BITS) + width, np.uint8)
    windows = np.ndarray((len(buffer) - width + 1,), f"V{width}", buffer.data, strides=(1,))
    parts = []
    for block in np.split(starts, np.flatnonzero(np.diff(starts >> _BLOCK_BITS)) + 1):
        first, size = int(block[0]), int(block[-1] - block[0]) + width
        lead = max(-first, 0)
        got = os.preadv(file.descriptor, [buffer[lead:size].data], first + lead) if first < file.size else 0
        buffer[:lead] = buffer[lead + got : size] = 0
        parts.append(windows[block - first].tobytes())
    return b"".join(parts)


def window_at(file: MediaFile, start: int, width: int) -> bytes:
    if start < 0:
        return bytes(-start) + window_at(file, 0, width + start)
    return os.pread(file.descriptor, width, min(start, file.size)).ljust(width, b"\0")
