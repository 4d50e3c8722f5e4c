"""The ids and lengths of the alignments in an ali.N.gz, and of the sparse targets that an scp table lists."""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from kaldi_doctor.forecasting.inputs.fst_archives import PATHS_SAMPLED, FstArchive
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.table import Table

_HEADER = b"\0B\x04"
_NUMBER = struct.Struct("<xi")
_BLOCK = 1 << 20
_LONGEST_ENTRY = 1 << 28


def read_alignment_archive(path: Path, *, most_measured: float = math.inf, most_listed: float = math.inf) -> FstArchive:
    """What a program would get from the archive, up to the point of any damage."""
    archive = FstArchive()
    try:
        for key, frames, ids in _entries(path):
            if len(archive.keys) < most_measured:
                archive.frames.append(frames)
            if len(archive.keys) < PATHS_SAMPLED:
                archive.ids += ids
            archive.keys.append(key)
            if len(archive.keys) == most_listed:
                break
    except (OSError, EOFError, zlib.error) as error:
        archive.damage = getattr(error, "strerror", None) or str(error)
    except ValueError:
        archive.damage = "an alignment is cut off, or is something else"
    if not (archive.keys or archive.damage):
        archive.damage = "holds no alignment"
    return archive


def _entries(path: Path) -> Iterator[tuple[bytes, int, Iterator[int]]]:
    """Each key with the length and the ids of its alignment, which may be in binary or text form."""
    if not path.is_file():
        raise FileNotFoundError("no such file")
    content = b""
    with gzip.open(path) as file:
        while block := file.read1(max(_BLOCK, len(content))):
            content, place = content + block, 0
            while (space := content.find(b" ", place)) >= 0 and len(content) > space + 1:
                if content[space + 1]:
                    if not (end := content.find(b"\n", space) + 1):
                        break
                    ids = list(map(int, content[space:end].split()))
                    yield content[place:space].strip(), len(ids), iter(ids)
                else:
                    start = space + 1 + len(_HEADER) + 4
                    frames = int.from_bytes(content[start - 4 : start], "little")
                    if len(content) < (end := start + frames * _NUMBER.size):
                        break
                    if not content.startswith(_HEADER, space + 1):
                        raise ValueError
                    yield content[place:space].strip(), frames, _numbers(memoryview(content)[start:end])
                place = end
            if len(content := content[place:]) > _LONGEST_ENTRY:
                raise ValueError
    if content.strip():
        raise ValueError


def _numbers(content: memoryview) -> Iterator[int]:
    return (number for (number,) in _NUMBER.iter_unpack(content))


def sparse_target_lengths(table: Table, most: float) -> tuple[Ints, list[int]]:
    """The frames of the first entries, or -1 where they are not known, and the targets of the very first."""
    lengths = np.full(len(table), -1)
    targets: list[int] = []
    places = [
        (row, *value.rpartition(":")[::2]) for row, value in enumerate(table.values[: int(min(most, len(table)))])
    ]
    for name, entries in groupby(places, key=lambda entry: entry[1]):
        if not Path(name).is_file():
            continue
        with open(name, "rb") as file:
            for row, _, offset in entries:
                try:
                    file.seek(int(offset))
                    start = file.read(len(_HEADER) + 4)
                    if start.startswith(_HEADER):
                        frames = int.from_bytes(start[len(_HEADER) :], "little")
                        wanted = min(frames, _BLOCK) if row < PATHS_SAMPLED else 0
                        targets += _numbers(memoryview(file.read(wanted * _NUMBER.size)))
                    else:
                        file.seek(int(offset))
                        values = list(map(int, file.readline(_LONGEST_ENTRY).split()))
                        frames, targets = len(values), targets + values if row < PATHS_SAMPLED else targets
                except (ValueError, OSError, OverflowError, struct.error):
                    continue
                lengths[row] = frames or -1
    return lengths, targets
