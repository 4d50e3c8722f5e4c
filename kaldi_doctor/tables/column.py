"""A column of byte strings, compared, joined and parsed without making a Python object for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import (
    ROWS_PER_PIECE,
    Bytes,
    Flags,
    Floats,
    Ints,
    by_pieces,
    in_threads,
    offset_type,
    pieces,
)
from kaldi_doctor.tables.decimals import LONGEST_NUMBER, parse_decimals
from kaldi_doctor.tables.hash_index import HashIndex

WINDOW = 256
"""The widest gather. Buffers end in this much padding, and longer strings are handled one by one."""

_BYTES_PER_PIECE = 4 << 20
_SHORT_TEXT = 8
"""Up to this length, a prefix or suffix is found soonest one byte at a time."""
_WORD_WEIGHTS = np.cumprod(np.full(WINDOW // 8, 0x9E3779B97F4A7C15, np.uint64))


def padded_buffer(size: int) -> Bytes:
    buffer = np.empty(size + WINDOW + 1, np.uint8)
    buffer[size:] = 0
    return buffer


def _windows(data: Bytes, width: int) -> NDArray[np.void]:
    """A view whose item i is the `width` bytes from byte i on."""
    return np.ndarray((len(data) - width + 1,), f"V{width}", data.data, strides=(1,))


@cache
def _masks(width: int) -> NDArray[np.void]:
    """Item n keeps the first n bytes of a window."""
    return (np.tri(width + 1, width, -1, np.uint8) * np.uint8(255)).view(f"V{width}")[:, 0]


def _masks_for(lengths: Ints, width: int) -> NDArray[np.void]:
    return _masks(width).take(lengths, mode="clip")


class Column(Sequence[str]):
    """Strings `data[starts[i]:ends[i]]`, none holding a newline or NUL. Order is byte order, as in Kaldi.

    Items decode as UTF-8 with surrogate escapes, so any bytes survive the round trip.
    """

    def __init__(self, data: Bytes, starts: Ints, ends: Ints) -> None:
        self.data = data
        self.starts = starts
        self.ends = ends

    @classmethod
    def of(cls, strings: Iterable[str | bytes]) -> "Column":
        encoded = [item.encode(errors="surrogateescape") if isinstance(item, str) else item for item in strings]
        bounds = np.cumsum([0, *map(len, encoded)])
        data = padded_buffer(int(bounds[-1]))
        data[: bounds[-1]] = np.frombuffer(b"".join(encoded), np.uint8)
        return cls(data, bounds[:-1], bounds[1:])

    @classmethod
    def of_integers(cls, values: Ints) -> "Column":
        """Numbers from 0 up, in decimal."""
        width = len(str(int(values.max(initial=0))))
        data = padded_buffer(len(values) * width)
        digits = data[: len(values) * width].reshape(-1, width)
        ends = np.arange(1, len(values) + 1) * width
        starts = ends - 1
        rest = values
        for place in reversed(range(width)):
            rest, digit = np.divmod(rest, 10)
            digits[:, place] = digit + ord("0")
            starts -= rest > 0
        return cls(data, starts, ends)

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, row: int | np.integer[Any]) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> "Column": ...
    def __getitem__(self, row: int | np.integer[Any] | slice) -> "str | Column":
        return self.take(row) if isinstance(row, slice) else self.raw(row).decode(errors="surrogateescape")

    def __iter__(self) -> Iterator[str]:
        for piece in pieces(len(self)):
            yield from str(self.take(piece).as_lines(), "utf-8", "surrogateescape").split("\n")[:-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f" and {len(self) - 5} more" if len(self) > 5 else ""
        return f"Column({list(self[:5])}{more})"

    def raw(self, row: int | np.integer[Any]) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def raws(self) -> list[bytes]:
        return bytes(self.as_lines()).split(b"\n")[:-1]

    def take(self, rows: Ints | Flags | slice) -> "Column":
        if isinstance(rows, np.ndarray):  # numpy would do this for each array, and more slowly
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        return Column(self.data, self.starts[rows], self.ends[rows])

    def repeated(self, count: int) -> "Column":
        """A column of one string, so many times over. That takes no memory."""
        return Column(self.data, np.broadcast_to(self.starts, count), np.broadcast_to(self.ends, count))

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def as_lines(self) -> memoryview:
        """The bytes of a file with one string on each line."""
        return joined(self, b"\n").packed_bytes()

    def packed_bytes(self) -> memoryview:
        """The strings of a column made by `joined`, end to end."""
        return self.data[: self.ends[-1] if len(self) else 0].data

    def window(self, width: int) -> Bytes:
        """The first `width` (at most WINDOW) bytes of each string as the rows of a matrix, padded with zeros."""
        matrix = _windows(self.data, width)[self.starts].view(np.uint8)
        matrix &= _masks_for(self.lengths, width).view(np.uint8)
        return matrix.reshape(-1, width)

    def _width(self) -> int:
        """A whole number of 8-byte words that holds the longest string, if a window can."""
        return min(-(-int(self.lengths.max(initial=1)) // 8) * 8, WINDOW)

    def equals(self, other: "Column | bytes") -> Flags:
        """Whether each string equals the one in the same row of the other column, or the one string given."""
        if isinstance(other, bytes):
            return (self.lengths == len(other)) & self.starts_with(other)
        return by_pieces(len(self), np.bool_, lambda piece: self.take(piece)._equals(other.take(piece)))

    def _equals(self, other: "Column") -> Flags:
        lengths, width = self.lengths, self._width()
        same = lengths == other.lengths
        difference = _windows(self.data, width)[self.starts].view(np.uint64)
        difference ^= _windows(other.data, width)[other.starts].view(np.uint64)
        difference &= _masks_for(lengths, width).view(np.uint64)
        if difference.max(initial=0):
            same[np.flatnonzero(difference != 0) // (width // 8)] = False
        for row in np.flatnonzero(same & (lengths > WINDOW)):
            same[row] = self.raw(row) == other.raw(row)
        return same

    def starts_with(self, prefix: bytes) -> Flags:
        return by_pieces(len(self), np.bool_, lambda piece: self.take(piece)._holds(prefix, self.starts[piece]))

    def ends_with(self, suffix: bytes) -> Flags:
        size = len(suffix)
        return by_pieces(len(self), np.bool_, lambda piece: self.take(piece)._holds(suffix, self.ends[piece] - size))

    def _holds(self, text: bytes, places: Ints) -> Flags:
        found = self.lengths >= len(text)
        if len(text) > _SHORT_TEXT:
            places = np.where(found, places, 0)
            copies = Column.of([text]).repeated(len(self))
            return Column(self.data, places, places + np.int32(len(text)) * found).equals(copies)
        for offset, byte in enumerate(text):
            if not found.any():
                break
            found &= self.data.take(places + offset, mode="clip") == byte
        return found

    def steps(self) -> NDArray[np.int8]:
        """For each string after the first: 1 if it sorts after the one before, 0 if equal, -1 if before."""
        return by_pieces(max(len(self) - 1, 0), np.int8, lambda piece: self[piece.start : piece.stop + 1]._steps())

    def _steps(self) -> NDArray[np.int8]:
        steps = np.zeros(len(self) - 1, np.int8)
        for column in self.window(self._width()).view(">u8").T:
            words = column.astype(np.uint64)
            steps += ((words[1:] > words[:-1]).view(np.int8) - (words[1:] < words[:-1]).view(np.int8)) * (steps == 0)
        for row in np.flatnonzero((steps == 0) & (self.lengths[1:] >= WINDOW)):
            before, after = self.raw(row), self.raw(row + 1)
            steps[row] = (after > before) - (after < before)
        return steps

    def argsort(self) -> Ints:
        """The rows in byte order; equal strings keep their order."""
        order = np.arange(len(self))
        if (self.steps() >= 0).all():
            return order
        # Each round orders the rows that are still tied by (their group, as many more bytes as fit in 64 bits).
        tied, groups, offset = order.copy(), np.zeros(len(self), np.uint64), 0
        while len(tied):
            rows = order[tied]
            ends = self.ends[rows]
            rest = Column(self.data, np.minimum(self.starts[rows] + offset, ends), ends)
            count = (64 - int(groups[-1]).bit_length()) // 8
            rank = rest.window(8).view(">u8")[:, 0] >> np.uint64(64 - 8 * count)
            if count < 8:
                rank |= groups << np.uint64(8 * count)
            moved = np.argsort(rank)
            rank, order[tied] = rank[moved], rows[moved]
            fresh = np.append(True, rank[1:] != rank[:-1])
            shared = ~(fresh & np.append(fresh[1:], True))
            exhausted = shared & (rank & np.uint64(0xFF) == 0)
            equal = tied[exhausted]
            order[equal] = order[equal][np.lexsort((order[equal], rank[exhausted]))]
            shared &= ~exhausted
            tied, groups, offset = tied[shared], np.cumsum(fresh[shared], dtype=np.uint64), offset + count
        return order

    def hashes(self) -> NDArray[np.uint64]:
        return by_pieces(len(self), np.uint64, lambda piece: self.take(piece)._hashes())

    def _hashes(self) -> NDArray[np.uint64]:
        words = self.window(self._width()).view(np.uint64)
        words ^= words >> np.uint64(31)
        hashes = words @ _WORD_WEIGHTS[: words.shape[1]]
        for row in np.flatnonzero(self.lengths > WINDOW):
            hashes[row] = hash(self.raw(row)) % 2**64
        hashes ^= hashes >> np.uint64(29)
        return hashes * _WORD_WEIGHTS[0]

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.take(slice(None)))

    def find(self, wanted: "Column") -> Ints:
        """For each wanted string, the first row that holds it, or -1."""
        if not len(self):
            return np.full(len(wanted), -1)
        index = self._index
        return by_pieces(len(wanted), offset_type(len(self)), lambda piece: index.find(wanted.take(piece)))

    def first_rows(self) -> Ints:
        """For each row, the first row with the same string."""
        first = np.arange(len(self))
        hashes = self.hashes()
        ordered = np.sort(hashes)
        if (ordered[1:] != ordered[:-1]).all():
            return first
        return self.find(self)

    def distinct(self) -> tuple["Column", Ints]:
        """The different strings in byte order, and for each row the place of its string among them."""
        if not len(self):
            return self, np.zeros(0, np.int32)
        # Ids come in runs, so only the head of each run needs sorting.
        steps = self.steps()
        fresh = np.append(True, steps != 0)
        heads = self if fresh.all() else self.take(fresh)
        places = np.cumsum(fresh, dtype=offset_type(len(self))) - 1
        if (steps >= 0).all():
            return heads, places
        first = heads.first_rows()
        kept = np.flatnonzero(first == np.arange(len(heads)))
        kept = kept[heads.take(kept).argsort()]
        rank = np.empty(len(heads), places.dtype)
        rank[kept] = np.arange(len(kept))
        return heads.take(kept), rank[first][places]

    def numbers(self) -> Floats:
        """Each string as a decimal number, or NaN where it is none."""
        return by_pieces(len(self), np.float64, lambda piece: self.take(piece)._numbers())

    def _numbers(self) -> Floats:
        lengths = self.lengths
        return parse_decimals(self.window(int(min(lengths.max(initial=1), LONGEST_NUMBER))), lengths, self.raw)


def joined(*parts: Column | bytes) -> Column:
    """Each row's parts end to end, in a new buffer without gaps. At least one part is a column."""
    lengths = sum(len(part) if isinstance(part, bytes) else part.lengths for part in parts)
    bounds = np.append(np.int64(0), lengths)
    np.cumsum(bounds, out=bounds)
    data = padded_buffer(int(bounds[-1]))

    def fill(piece: slice) -> None:
        places = bounds[piece].copy()
        for part in parts:
            if isinstance(part, bytes):
                for byte in part:
                    data[places] = byte
                    places += 1
            else:
                source = part.take(piece)
                _copy(source, data, places)
                places += source.lengths

    # A few long strings are shared out among the threads too.
    count = len(bounds) - 1
    in_threads(fill, pieces(count, min(max(count * _BYTES_PER_PIECE // len(data), 1), ROWS_PER_PIECE)))
    return Column(data, bounds[:-1], bounds[1:])


def stacked(*columns: Column) -> Column:
    """The rows of the columns one after another."""
    lengths = [column.lengths for column in columns]
    bounds = np.cumsum(np.concatenate([[0], *lengths]))
    data = padded_buffer(int(bounds[-1]))
    row = 0
    for column in columns:
        for piece in pieces(len(column)):
            _copy(column.take(piece), data, bounds[row:][piece])
        row += len(column)
    return Column(data, bounds[:-1], bounds[1:])


def with_rows(column: Column, rows: Ints, values: Column) -> Column:
    """The column with other strings in these rows."""
    if not len(rows):
        return column
    if len(rows) == len(column) and (rows[1:] > rows[:-1]).all():
        return values
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    return stacked(column, values).take(places)


def _copy(source: Column, target: Bytes, places: Ints) -> None:
    """Copy each string to its place. Two windows, a head and a tail, cover any length up to twice their width."""
    lengths = source.lengths
    sizes = np.frexp(lengths)[1]
    for size in np.flatnonzero(np.bincount(sizes)[1:]):
        rows = np.flatnonzero(sizes == size + 1)
        width = 1 << int(size)
        if width > WINDOW * 2:  # one at a time, as windows would move each byte up to four times
            for start, place, length in zip(*(values[rows].tolist() for values in (source.starts, places, lengths))):
                target[place : place + length] = source.data[start : start + length]
            continue
        read, write = _windows(source.data, width), _windows(target, width)
        starts, goals, tails = source.starts[rows], places[rows], lengths[rows] - width
        write[goals] = read[starts]
        write[goals + tails] = read[starts + tails]
