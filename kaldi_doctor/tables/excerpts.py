"""A table made of some lines of another, which need not be scanned or parsed again."""

import numpy as np

from kaldi_doctor.tables.arrays import Ints, in_threads, offset_type, pieces
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.reader import blocks_of, parse_table
from kaldi_doctor.tables.scan import NEWLINE, Scan
from kaldi_doctor.tables.table import Table


def excerpt(table: Table, rows: Ints) -> Table:
    """At least one row, in the order given. Each line ends in a newline, since the reader adds the last."""
    # Lines that stay together are copied together.
    heads = np.flatnonzero(np.append(True, rows[1:] != rows[:-1] + 1))
    firsts, lasts = (rows, rows) if len(heads) == len(rows) else (rows[heads], rows[np.append(heads[1:] - 1, -1)])
    content = joined(Column(table.data, table.lines.starts[firsts], table.lines.ends[lasts] + 1))
    old = table.layout
    if not table.is_tidy or len(old.returns) or len(old.controls):
        return parse_table(table.path, content)

    size = int(content.ends[-1])
    content.data[size] = NEWLINE
    starts, key_ends, value_starts, ends = np.empty((4, len(rows)), offset_type(len(content.data)))
    field_counts = np.empty(len(rows), old.field_counts.dtype)
    # The bounds of all words are carried over if each row has as many, as in segments.
    width = old.field_counts[0] if len(old.word_starts) and np.ptp(old.field_counts) == 0 else 0
    words = np.empty((2, len(rows), width), starts.dtype)
    numbers = {index: np.empty(len(rows)) for index in table.parsed}

    def move(piece: slice) -> None:
        chosen = rows[piece].astype(np.intp, copy=False)
        run = np.searchsorted(heads, piece.start, "right") - 1
        old_starts = old.starts[chosen]
        lengths = old.ends[chosen] - old_starts
        ends[piece] = np.cumsum(lengths + 1) + (content.starts[run] + old_starts[0] - old.starts[firsts[run]] - 1)
        starts[piece] = ends[piece] - lengths
        shifts = starts[piece] - old_starts
        key_ends[piece], value_starts[piece] = old.key_ends[chosen] + shifts, old.value_starts[chosen] + shifts
        field_counts[piece] = old.field_counts[chosen]
        for bounds, old_bounds in zip(words, (old.word_starts, old.word_ends)) if width else ():
            np.add(old_bounds.reshape(-1, width).take(chosen, axis=0), shifts[:, None], out=bounds[piece])
        for index, values in numbers.items():
            values[piece] = table.parsed[index][chosen]

    in_threads(move, pieces(len(rows)))
    nothing = starts[:0]
    layout = Scan(starts, key_ends, value_starts, ends, field_counts, *words.reshape(2, -1), *[nothing] * 5)
    made = Table(table.path, content.data, size, blocks_of(content.packed_bytes()), layout)
    made.parsed = numbers
    return made
