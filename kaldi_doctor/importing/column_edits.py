"""Changes to whole columns of strings."""

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Ints, by_pieces, flags_at
from kaldi_doctor.tables.column import Column, joined


def byte_set(members: bytes) -> Flags:
    return flags_at(np.frombuffer(members, np.uint8).astype(int), 256)


def holds_any(column: Column, members: Flags) -> Flags:
    """Whether each string has a byte of the set."""

    def in_piece(piece: slice) -> Flags:
        packed = joined(column.take(piece))
        marks = np.frombuffer(bytes(packed.packed_bytes()).translate(members.tobytes()), np.bool_)
        return flags_at(np.searchsorted(packed.ends, np.flatnonzero(marks), side="right"), len(packed))

    return by_pieces(len(column), np.bool_, in_piece)


def translated(column: Column, table: bytes) -> Column:
    packed = joined(column)
    return Column(np.frombuffer(packed.data.tobytes().translate(table), np.uint8), packed.starts, packed.ends)


def only_where(flags: Flags, values: Column | bytes) -> Column:
    """Empty strings in the other rows."""
    if isinstance(values, bytes):
        return Column.of([b"", values]).take(flags.astype(np.intp))
    return Column(values.data, values.starts, np.where(flags, values.ends, values.starts))


def zero_padded(numbers: Ints, digits: int) -> Column:
    """Numbers from 0 up, with at least so many digits."""
    high, low = np.divmod(numbers, 10**digits)
    lows = Column.of_integers(low + 10**digits)
    lows = Column(lows.data, lows.starts + 1, lows.ends)
    return joined(only_where(high > 0, Column.of_integers(high)), lows) if high.any() else lows


def is_shared(column: Column) -> Flags:
    """Whether another row has the same string."""
    firsts = column.first_rows()
    return np.bincount(firsts, minlength=len(column))[firsts] > 1
