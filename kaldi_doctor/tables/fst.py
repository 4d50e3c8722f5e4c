"""Read the states and arcs of an FST in OpenFst's binary form, of the one kind that Kaldi's scripts take."""

import struct
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column

_MAGIC = struct.pack("<i", 2125659606)
_LONGEST_NAME = 1 << 16
_STATE_SIZE, _ARC_SIZE = 3, 4
"""In numbers of four bytes: a final cost and a 64-bit count of arcs; two labels, a cost and the next state."""
_SORTED_BITS = {"input": 0x10000000, "output": 0x40000000}
_CUT_SHORT = "is cut short or damaged"


class UnreadableFst(Exception):
    """The message is a predicate, such as "is empty"."""


class OtherFstType(UnreadableFst):
    """The file may be sound, but is not of the kind that is read here."""


@dataclass(frozen=True)
class Fst:
    """The arcs are in the order of their states."""

    start: int
    is_final: Flags
    arc_counts: Ints
    inputs: Ints
    outputs: Ints
    targets: Ints
    properties: int
    input_symbols: tuple[Column, Ints] | None
    """The names and ids of a symbol table inside the file."""

    @property
    def sources(self) -> Ints:
        return np.repeat(np.arange(len(self.arc_counts), dtype=np.int32), self.arc_counts)

    def is_sorted(self, side: Literal["input", "output"]) -> bool:
        """As OpenFst decides: by the header if that says, else by the arcs."""
        bit = _SORTED_BITS[side]
        if self.properties & (bit | bit << 1):
            return bool(self.properties & bit)
        labels = self.inputs if side == "input" else self.outputs
        return not ((np.diff(labels) < 0) & (np.diff(self.sources) == 0)).any()


def read_fst(path: Path) -> Fst:
    if not path.is_file():
        raise UnreadableFst("is a directory, a broken link or a device")
    try:
        with path.open("rb") as file:
            return _read(file)
    except OSError as error:
        raise UnreadableFst(f"cannot be read: {error.strerror}") from error
    except struct.error as error:
        raise UnreadableFst(_CUT_SHORT) from error


def _read(file: BinaryIO) -> Fst:
    if (magic := file.read(4)) != _MAGIC:
        if not magic:
            raise UnreadableFst("is empty, as when the command that was to write it failed")
        raise UnreadableFst("is not a binary FST; one in text form needs fstcompile, and a link to Git LFS a download")
    kind, arc_kind = _string(file), _string(file)
    if (kind, arc_kind) != (b"vector", b"standard"):
        found = quoted(f"{kind.decode(errors='replace')} {arc_kind.decode(errors='replace')}")
        raise OtherFstType(f"is of the type {found}; Kaldi's scripts need a vector FST with standard arcs")
    _, flags, properties, start, states, _ = struct.unpack("<iiQqqq", file.read(40))
    symbols = [_symbols(file) if flags & flag else None for flag in (1, 2)]
    content = file.read()
    numbers = np.frombuffer(content, "<i4", len(content) // 4)
    offsets = _state_offsets(numbers, states)
    is_arc = np.ones(offsets[-1], bool)
    heads = offsets[:-1]
    for index in range(_STATE_SIZE):
        is_arc[heads + index] = False
    inputs, outputs, _, targets = numbers[: offsets[-1]][is_arc].reshape(-1, _ARC_SIZE).T
    if start >= len(heads) or targets.max(initial=-1) >= len(heads) or numbers[heads + 2].any():
        raise UnreadableFst(_CUT_SHORT)
    if min(labels.min(initial=0) for labels in (inputs, outputs, targets)) < 0:
        raise UnreadableFst(_CUT_SHORT)
    is_final = numbers[heads].view("<f4") != np.inf
    return Fst(start, is_final, numbers[heads + 1], inputs, outputs, targets, properties, symbols[0])


def _string(file: BinaryIO) -> bytes:
    (length,) = struct.unpack("<i", file.read(4))
    if not 0 <= length <= _LONGEST_NAME:
        raise UnreadableFst(_CUT_SHORT)
    return file.read(length)


def _symbols(file: BinaryIO) -> tuple[Column, Ints]:
    file.read(4)
    _string(file)
    _, count = struct.unpack("<qq", file.read(16))
    pairs = [(_string(file), *struct.unpack("<q", file.read(8))) for _ in range(count)]
    return Column.of(name for name, _ in pairs), np.array([number for _, number in pairs], np.int64)


def _state_offsets(numbers: Ints, states: int) -> Ints:
    """Where each state starts, and then where the last ends. A count of -1 means that states fill the file."""
    # Each state's place depends on the size of the one before, so this loop cannot be left to numpy.
    counts, offsets, offset = numbers[1:].view(np.uint32).data.cast("B").cast("I"), array("q"), 0
    note = offsets.append
    try:
        for _ in range(len(numbers) if states < 0 else states):
            offset += _STATE_SIZE + _ARC_SIZE * counts[offset]
            note(offset)
    except IndexError:
        if states >= 0:
            raise UnreadableFst(_CUT_SHORT) from None
    if offset > len(numbers):
        raise UnreadableFst(_CUT_SHORT)
    return np.append(0, np.frombuffer(offsets, np.int64))
