"""The characters of a table: whether it is UTF-8, which ones it uses, and where."""

import codecs
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Bytes, Flags, Ints, flags_at, in_threads
from kaldi_doctor.tables.table import Table

_DELETE = 0x7F
_FIRST_LEAD_BYTE = 0xC0
_IDEOGRAPH_LEADS = range(0xE4, 0xEA)
_SIZES = np.repeat(np.array([1, 0, 2, 3, 4], np.uint8), [0x80, 0x40, 0x20, 0x10, 0x10])
"""The bytes of a character, by its first; 0 for a byte that can only continue one."""
_MOST_ENDINGS = 16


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


def _beyond_ascii(table: Table, block: slice) -> tuple[Ints, NDArray[np.uint32]]:
    """The offset of each character of several bytes in a valid block, and its bytes as one big-endian number."""
    offsets = np.flatnonzero(table.data[block] >= _FIRST_LEAD_BYTE) + block.start
    return offsets, _codes_at(table, offsets)


def _codes_at(table: Table, offsets: Ints) -> NDArray[np.uint32]:
    """Of characters of several bytes."""
    quads = np.ndarray((len(table.data) - 3,), ">u4", table.data.data, strides=(1,))[offsets].astype(np.uint32)
    spare_bits = (quads < 0xE0000000).view(np.uint8) + (quads < 0xF0000000).view(np.uint8) << np.uint8(3)
    return quads >> spare_bits


def _character(code: int) -> str:
    return code.to_bytes(4, "big").lstrip(b"\0").decode()


def unusual_characters(table: Table, *, ideographs: bool = True) -> dict[str, int] | None:
    """How often each character other than printable ASCII and separators occurs. None if the table is not UTF-8.

    Without `ideographs`, the common Chinese characters may be left out. That saves most of the work on such text.
    """
    tallies = in_threads(lambda block: _tally_block(table, block, ideographs), table.blocks)
    if not all(tallies):
        return None
    controls = _tally(table.data[table.layout.controls].astype(np.uint32))
    found, counts = map(np.concatenate, zip(controls, *filter(None, tallies)))
    codes = _tally(found)[0]
    totals = np.bincount(np.searchsorted(codes, found), counts).astype(int)
    try:
        return {_character(code): total for code, total in zip(codes.tolist(), totals.tolist())}
    except UnicodeDecodeError:
        return None


def _tally_block(table: Table, block: slice, ideographs: bool) -> tuple[NDArray[np.uint32], Ints] | None:
    """A block is UTF-8 if each code decodes, and the codes account for all its high bytes. None if they do not."""
    content = table.data[block]
    if not (unexplained := int(np.count_nonzero(content >= _DELETE))):
        return _tally(np.zeros(0, np.uint32))
    is_lead = content >= _FIRST_LEAD_BYTE
    if not ideographs and unexplained > len(content) // 16:
        is_ideograph = content - np.uint8(_IDEOGRAPH_LEADS.start) < len(_IDEOGRAPH_LEADS)
        if (left_out := int(np.count_nonzero(is_ideograph))) > len(content) // 50:
            if not is_utf8(content.data):
                return None
            is_lead ^= is_ideograph
            unexplained -= 3 * left_out
    codes, counts = _tally(_codes_at(table, np.flatnonzero(is_lead) + block.start))
    if not (unexplained := unexplained - int(counts @ (2 + (codes >= 1 << 16) + (codes >= 1 << 24)))):
        return codes, counts
    is_valid = unexplained == np.count_nonzero(content == _DELETE)
    return (np.append(codes, np.uint32(_DELETE)), np.append(counts, unexplained)) if is_valid else None


def _tally(codes: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], Ints]:
    """As np.unique, whose first call spends longer on imports than a small check takes."""
    codes = np.sort(codes)
    firsts = np.flatnonzero(np.diff(codes, prepend=np.uint32(0)) != 0)
    return codes[firsts], np.diff(firsts, append=len(codes))


def offsets_of(table: Table, characters: Collection[str]) -> Ints:
    """Where some characters stand, in order. A byte order mark that starts a line does not count."""
    controls = table.layout.controls
    parts = [controls[_is_among(table.data[controls], [each for each in characters if each < " "])]]
    if printable := [each.encode() for each in characters if " " < each <= chr(_DELETE)]:
        parts += table.search(*printable)
    if wide := [each for each in characters if not each.isascii()]:
        parts += in_threads(lambda block: _wide_offsets(table, block, wide), table.blocks)
    offsets = np.sort(np.concatenate(parts))
    return offsets[~np.isin(offsets, table.layout.marks)] if len(table.layout.marks) else offsets


def _wide_offsets(table: Table, block: slice, characters: list[str]) -> Ints:
    """The letters of a script share their first bytes, so a few characters are found soonest by their last."""
    endings = {(each.encode()[-1], len(each.encode())) for each in characters}
    if len(endings) > _MOST_ENDINGS:
        offsets, codes = _beyond_ascii(table, block)
        return offsets[_is_among(codes, characters)]
    starts = [np.flatnonzero(table.data[block] == last) + (block.start + 1 - size) for last, size in endings]
    # An ending may belong to a character of another size. Only a lead byte of the right size starts a match.
    leads = [offsets[_SIZES[table.data[offsets]] == size] for offsets, (_, size) in zip(starts, endings)]
    offsets = np.concatenate(leads)
    return offsets[_is_among(_codes_at(table, offsets), characters)]


def _is_among(codes: NDArray[np.unsignedinteger[Any]], characters: Collection[str]) -> Flags:
    wanted = np.sort(np.array([0, *(int.from_bytes(each.encode(), "big") for each in characters)], np.uint32))
    return wanted.take(np.searchsorted(wanted, codes), mode="clip") == codes


def pairs_of(table: Table, firsts: Collection[str], seconds: Collection[str]) -> dict[str, Ints]:
    """Each pair of a first and a second character that occurs, with the offsets of the second, which is not ASCII."""
    wide = list(seconds)
    may_end_first = flags_at(np.array([each.encode()[-1] for each in firsts]), 256)

    def in_block(block: slice) -> Ints:
        offsets = _wide_offsets(table, block, wide)
        return np.sort(offsets[may_end_first[table.data[offsets - 1]] & (offsets > 0)])

    offsets = np.concatenate(in_threads(in_block, table.blocks))
    starts = offsets - 1
    for _ in range(3):
        starts -= _SIZES[table.data[starts]] == 0
    before = np.where(offsets - starts > 1, _codes_at(table, starts), table.data[starts])
    offsets, before = offsets[is_wanted := _is_among(before, firsts)], before[is_wanted]
    pairs = before.astype(np.uint64) << np.uint64(32) | _codes_at(table, offsets)
    order = np.argsort(pairs, kind="stable")
    heads = np.flatnonzero(np.diff(pairs[order], prepend=np.uint64(0)))
    groups = zip(pairs[order[heads]].tolist(), np.split(offsets[order], heads[1:]))
    return {"".join(map(_character, divmod(pair, 1 << 32))): group for pair, group in groups}
