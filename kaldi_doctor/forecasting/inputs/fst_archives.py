"""The ids and lengths of the lattices in a lat.N.gz, or of the training graphs in an fst.N.ark."""

import gzip
import math
import struct
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

_FST_MAGIC = b"\xd6\xfd\xb2\x7e"
_FST_START = b" " + _FST_MAGIC + b"\x06\0\0\0vector"
PATHS_SAMPLED = 10
_BLOCK = 1 << 20
_LARGEST_LATTICE = 1 << 28

_INT = struct.Struct("<i")
_HEADER = struct.Struct("<16xqq8x")
_STATE = struct.Struct("<8xq")
_ARC = struct.Struct("<i12xi")
_ARC_COUNT = struct.Struct("<q")
_GRAPH_STATE = struct.Struct("<fq")
_GRAPH_ARC = struct.Struct("<i8xi")


@dataclass
class FstArchive:
    """Alignments are described in the same way, as lattices of one path."""

    keys: list[bytes] = field(default_factory=list)
    frames: list[int] = field(default_factory=list)
    """The lengths of the first entries, as many as were measured."""
    ids: list[int] = field(default_factory=list)
    """The transition ids on one path through each of the first lattices."""
    damage: str | None = None
    is_binary: bool = True
    """False if it does not start with an FST in binary form. Kaldi may be able to read it all the same."""


def read_fst_archive(path: Path, *, most_measured: float = math.inf, most_listed: float = math.inf) -> FstArchive:
    """What a program would get from the archive, up to the point of any damage."""
    archive = FstArchive()
    try:
        for key, body in _entries(path):
            if len(archive.keys) < most_measured:
                archive.frames.append(_frames(body, archive.ids if len(archive.keys) < PATHS_SAMPLED else None))
            archive.keys.append(key)
            if len(archive.keys) == most_listed:
                break
    except (OSError, EOFError, zlib.error) as error:
        archive.damage = getattr(error, "strerror", None) or str(error)
    except (struct.error, IndexError, ValueError):
        archive.damage = "a lattice is cut off, or not in Kaldi's binary form"
        archive.is_binary = bool(archive.keys)
    return archive


def total_size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())


def record_lengths(lengths: Ints, utts: Column, archive: FstArchive) -> Ints:
    """Copy the measured lengths into `lengths`, and return the rows of all the utterances that the archive holds."""
    rows = utts.find(Column.of(archive.keys))
    measured = rows[: len(archive.frames)]
    lengths[measured[measured >= 0]] = np.array(archive.frames, int)[measured >= 0]
    return rows[rows >= 0]


def _entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each key and its FST, found without parsing the FSTs.

    The last byte of an FST is the top byte of a count or state number, which is 0. So a key is whatever stands
    between the last 0 and the magic number that starts the next FST.
    """
    key, rest = None, b""
    if not path.is_file():
        raise FileNotFoundError("no such file")
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        while block := file.read1(max(_BLOCK, len(rest))):
            *whole, rest = (rest + block).split(_FST_START)
            for part in whole:
                if key is not None:
                    yield key, part
                key = part[part.rfind(b"\0") + 1 :]
            if len(rest) > (_BLOCK if key is None else _LARGEST_LATTICE):
                raise ValueError
    if key is not None:
        yield key, rest
    elif rest:
        raise ValueError


def _frames(fst: bytes, ids: list[int] | None) -> int:
    """The transition ids of a lattice's path are added to `ids`."""
    (name_length,) = _INT.unpack_from(fst)
    start, states = _HEADER.unpack_from(fst, 4 + name_length)
    offset = 4 + name_length + _HEADER.size
    if fst.startswith(b"standard", 4):
        return _shortest_path(fst, offset, start, states)
    path = list(_any_path(fst, offset, start, states))
    if ids is not None:
        ids += (each for frames, place in path for each in struct.unpack_from(f"<{frames}i", fst, place))
    return sum(frames for frames, _ in path)


def _shortest_path(fst: bytes, offset: int, start: int, states: int) -> int:
    """The fewest frames that take a graph to a final state. Arcs without an input label take none."""
    arcs_of, is_final = [], []
    for _ in range(states):
        weight, arcs = _GRAPH_STATE.unpack_from(fst, offset)
        first, offset = offset + _GRAPH_STATE.size, offset + _GRAPH_STATE.size + max(arcs, 0) * _GRAPH_ARC.size
        arcs_of.append(fst[first:offset])
        is_final.append(weight != math.inf)
    queue, seen = deque([(start, 0)] if start >= 0 else []), set()
    while queue:
        state, frames = queue.popleft()
        if is_final[state]:
            return frames
        if state not in seen:
            seen.add(state)
            for label, target in _GRAPH_ARC.iter_unpack(arcs_of[state]):
                if label:
                    queue.append((target, frames + 1))
                else:
                    queue.appendleft((target, frames))
    return 0


def _any_path(fst: bytes, offset: int, start: int, states: int) -> Iterator[tuple[int, int]]:
    """The frames of each arc, and the offset of their ids. All paths are equally long, so follow the first arcs."""
    read_state = _compact_state if fst.startswith(b"compact", 4) else _plain_state
    steps = []
    for _ in range(states):
        previous = offset
        offset, *step = read_state(fst, offset)
        if offset <= previous:
            raise ValueError
        steps.append(step)
    state = start
    for _ in steps:
        if state < 0:
            break
        frames, place, state = steps[state]
        yield frames, place


def _compact_state(fst: bytes, offset: int) -> tuple[int, int, int, int]:
    """The offset after the state, then the frames, their offset and the target of its first arc, or else of its end."""
    (frames,) = _INT.unpack_from(fst, offset + 8)
    place = offset + 12
    offset = place + 4 * frames
    (arcs,) = _ARC_COUNT.unpack_from(fst, offset)
    offset, target = offset + 8, -1
    for arc in range(arcs):
        (length,) = _INT.unpack_from(fst, offset + 16)
        if length < 0:
            raise ValueError
        offset += 24 + 4 * length
        if not arc:
            frames, place, (target,) = length, offset - 4 - 4 * length, _INT.unpack_from(fst, offset - 4)
    return offset, frames, place, target


def _plain_state(fst: bytes, offset: int) -> tuple[int, int, int, int]:
    (arcs,) = _STATE.unpack_from(fst, offset)
    offset += _STATE.size
    label, target = _ARC.unpack_from(fst, offset) if arcs else (0, -1)
    return offset + arcs * _ARC.size, int(label != 0), offset, target
