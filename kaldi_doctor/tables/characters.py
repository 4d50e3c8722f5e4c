"""The characters of a table: whether it is UTF-8, which ones it uses, and where."""

import codecs
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Bytes, Ints, in_threads
from kaldi_doctor.tables.table import Table

_DELETE = 0x7F
_FIRST_LEAD_BYTE = 0xC0
_IDEOGRAPH_LEADS = range(0xE4, 0xEA)


def is_utf8(content: bytes | memoryview) -> bool:
    try:
        codecs.utf_8_decode(content, "strict", True)
    except UnicodeDecodeError:
        return False
    return True


def undecodable_rows(table: Table) -> Ints:
    """The rows that are not valid UTF-8."""
    rows = []
    for block, is_valid in zip(table.blocks, in_threads(lambda block: _is_valid(table.data[block]), table.blocks)):
        if not is_valid:
            first, last = np.searchsorted(table.rows.starts, [block.start, block.stop])
            lines = bytes(table.rows[first:last].as_lines())
            # Dropping what does not decode shortens exactly the lines that hold it.
            kept = lines.decode(errors="ignore").encode()
            rows.append(first + np.flatnonzero(_line_lengths(lines) != _line_lengths(kept)))
    return np.concatenate([np.zeros(0, int), *rows])


def _is_valid(block: Bytes) -> bool:
    """Decoding holds the interpreter lock, so of mostly ASCII text only the rest is decoded, with a byte between."""
    is_high = block > _DELETE
    if np.count_nonzero(is_high) > len(block) // 10:
        return is_utf8(block.data)
    is_high[1:] |= is_high[:-1].copy()
    return is_utf8(block.take(np.flatnonzero(is_high)).data)


def _line_lengths(lines: bytes) -> Ints:
    return np.diff(np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")), prepend=-1)


def _beyond_ascii(table: Table, block: slice, ideographs: bool = True) -> tuple[Ints, NDArray[np.uint32]]:
    """The offset of each character of several bytes in a valid block, and its bytes as one big-endian number."""
    is_lead = table.data[block] >= _FIRST_LEAD_BYTE
    if not ideographs and np.count_nonzero(is_lead) > len(is_lead) // 50:
        is_lead &= table.data[block] - np.uint8(_IDEOGRAPH_LEADS.start) >= len(_IDEOGRAPH_LEADS)
    offsets = np.flatnonzero(is_lead) + block.start
    quads = np.ndarray((len(table.data) - 3,), ">u4", table.data.data, strides=(1,))[offsets].astype(np.uint32)
    spare_bits = (quads < 0xE0000000).view(np.uint8) + (quads < 0xF0000000).view(np.uint8) << np.uint8(3)
    return offsets, quads >> spare_bits


def unusual_characters(table: Table, *, ideographs: bool = True) -> dict[str, int]:
    """How often each character other than printable ASCII and separators occurs in a UTF-8 table.

    Without `ideographs`, the common Chinese characters may be left out. That saves most of the work on such text.
    """

    def count(block: slice) -> tuple[NDArray[np.uint32], Ints]:
        deletes = np.full(np.count_nonzero(table.data[block] == _DELETE), _DELETE, np.uint32)
        return _tally(np.append(_beyond_ascii(table, block, ideographs)[1], deletes))

    controls = _tally(table.data[table.layout.controls].astype(np.uint32))
    found, counts = map(np.concatenate, zip(controls, *in_threads(count, table.blocks)))
    codes = _tally(found)[0]
    totals = np.bincount(np.searchsorted(codes, found), counts).astype(int)
    return {code.to_bytes(4, "big").lstrip(b"\0").decode(): n for code, n in zip(codes.tolist(), totals.tolist())}


def _tally(codes: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], Ints]:
    """As np.unique, whose first call spends longer on imports than a small check takes."""
    codes = np.sort(codes)
    firsts = np.flatnonzero(np.diff(codes, prepend=np.uint32(0)) != 0)
    return codes[firsts], np.diff(firsts, append=len(codes))


def offsets_of(table: Table, characters: Collection[str]) -> Ints:
    """Where those of `unusual_characters` stand, in order. A byte order mark that starts a line does not count."""
    codes = np.array([int.from_bytes(character.encode(), "big") for character in characters], np.uint32)

    def locate(block: slice) -> Ints:
        offsets, found = _beyond_ascii(table, block)
        return offsets[np.isin(found, codes)]

    controls = table.layout.controls
    parts = [controls[np.isin(table.data[controls], codes)], *in_threads(locate, table.blocks)]
    if _DELETE in codes:
        parts += table.search(bytes([_DELETE]))
    offsets = np.sort(np.concatenate(parts))
    return offsets[~np.isin(offsets, table.layout.marks)]
