"""Find the lines and fields in a block of a table's bytes."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Bytes, Flags, Ints, in_threads, offset_type
from kaldi_doctor.tables.column import WINDOW

BOM = b"\xef\xbb\xbf"
TAB, NEWLINE, CR, END_MARK, SPACE = 9, 10, 13, 26, 32
_SPARSE = 0.075


class Scan(NamedTuple):
    """Offsets into the table's bytes. A row is a line that holds at least one field."""

    starts: Ints
    key_ends: Ints
    value_starts: Ints
    ends: Ints
    field_counts: Ints
    word_starts: Ints
    word_ends: Ints
    blank_lines: Ints
    """The offset of each blank line's newline."""
    returns: Ints
    controls: Ints
    marks: Ints
    """Byte order marks at the start of a line, which files joined with `cat` have past their first line too."""
    end_marks: Ints
    """Ctrl-Z, with which DOS ends a file: at the very end, or at the start of a line where files were joined."""


def scan(data: Bytes, span: slice, keep_words: bool) -> Scan:
    """Split `data[span]`, which ends in a newline, on spaces, tabs, CRs, byte order marks and end marks."""
    block = data[span]
    breaks = _places_of(block <= SPACE)
    kinds = block.take(breaks)
    returns = controls = end_marks = nothing = breaks[:0]
    is_newline = kinds == NEWLINE
    if not (is_newline | (kinds == SPACE)).all():
        returns = breaks[kinds == CR]
        is_control = ~is_newline & (kinds != SPACE) & (kinds != TAB) & (kinds != CR)
        if len(suspects := np.flatnonzero(kinds == END_MARK)):
            places = breaks[suspects]
            is_last = (span.stop == len(data) - WINDOW) & (places == len(block) - 2)
            suspects = suspects[is_last | (block.take(places - 1) == NEWLINE)]
            end_marks, is_control[suspects] = breaks[suspects], False
        controls = breaks[is_control]
        if len(controls):
            breaks, is_newline = breaks[~is_control], is_newline[~is_control]
    last_breaks = _places_of(is_newline)
    newlines = breaks.take(last_breaks)

    marks: Ints = np.append(0, newlines[:-1] + 1) if block.max() >= BOM[0] else nothing
    for offset, byte in enumerate(BOM):
        marks = marks[block.take(marks + offset) == byte]
    if len(marks):
        breaks = np.sort(np.concatenate([breaks, marks, marks + 1, marks + 2]))
        last_breaks = np.searchsorted(breaks, newlines)

    def placed(offsets: Ints) -> Ints:
        narrow = offsets.astype(offset_type(len(data)))
        narrow += span.start
        return narrow

    word_ends = placed(breaks)
    word_starts = np.empty_like(word_ends)
    word_starts[0] = span.start
    np.add(word_ends[:-1], 1, out=word_starts[1:])
    words_so_far = last_breaks + 1
    if not (filled := word_ends > word_starts).all():
        words_so_far = np.cumsum(filled, dtype=np.intp).take(last_breaks)
        word_starts, word_ends = word_starts[filled], word_ends[filled]
    counts = np.diff(words_so_far, prepend=0)
    blank_lines: Ints = nothing
    if not counts.min():
        blank_lines, words_so_far, counts = newlines[counts == 0], words_so_far[counts > 0], counts[counts > 0]
    return Scan(
        *_row_bounds(word_starts, word_ends, words_so_far, counts),
        counts.astype(np.int32),
        *((word_starts, word_ends) if keep_words else (placed(nothing), placed(nothing))),
        *map(placed, (blank_lines, returns, controls, marks, end_marks)),
    )


def _row_bounds(starts: Ints, ends: Ints, words_so_far: Ints, counts: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """From the bounds of the words, the first four fields of a `Scan`."""
    if len(counts) and 1 < (count := counts.min()) == counts.max():
        return starts[::count], ends[::count], starts[1::count], ends[count - 1 :: count]
    firsts, row_ends = words_so_far - counts, ends.take(words_so_far - 1)
    return (
        starts.take(firsts),
        ends.take(firsts),
        np.where(counts > 1, starts.take(firsts + 1, mode="clip"), row_ends),
        row_ends,
    )


def _places_of(flags: Flags) -> Ints:
    """As np.flatnonzero, which is three times slower with just under a tenth set than with just over."""
    count = np.count_nonzero(flags)
    if not _SPARSE * len(flags) < count <= len(flags) / 10:
        return np.flatnonzero(flags)
    return np.flatnonzero(np.append(flags, np.ones(len(flags) // 16, bool)))[:count]


def merged(scans: list[Scan]) -> Scan:
    if len(scans) == 1:
        return scans[0]
    # One allocation is large enough for huge pages, which are far quicker to come by than many small ones.
    fields = list(zip(*scans))
    sizes = [sum(map(len, parts)) for parts in fields]
    targets = np.split(np.empty(sum(sizes), scans[0].starts.dtype), np.cumsum(sizes[:-1]))
    spread = in_threads if len(scans) > 8 else map
    return Scan(*spread(lambda pair: np.concatenate(pair[0], out=pair[1]), list(zip(fields, targets))))
