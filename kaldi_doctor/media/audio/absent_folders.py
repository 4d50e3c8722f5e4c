"""Entries whose audio would lie in a folder that does not exist, as when the corpus is on another machine.

One such entry is read as usual. All that differ from it only in a plain path below that folder have the same fault.
"""

import dataclasses
import os
import string

import numpy as np

from kaldi_doctor.media.audio.reading import read_audio
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings, Shard, taken
from kaldi_doctor.tables.arrays import Flags, Ints, by_pieces
from kaldi_doctor.tables.column import WINDOW, Column, joined

_MOST_FORMS, _LEAST_SHARE = 16, 0.01
"""Each form of entry, such as each speed, costs a pass over the table."""
_PLAIN = (string.ascii_letters + string.digits + "_-./").encode()
"""No program and no shell gives these a meaning in a path."""
_IS_ODD = np.array([byte not in b"\0" + _PLAIN for byte in range(256)])


def in_absent_folders(shard: Shard) -> list[tuple[Ints, AudioReadings]]:
    """Groups of rows with their readings. The search ends at the first entry of another kind."""
    found: list[tuple[Ints, AudioReadings]] = []
    rows = np.arange(len(shard.keys))
    while len(rows) and len(found) < _MOST_FORMS:
        values, first = shard.entries.values.take(rows), shard.take(rows[:1])
        example = read_audio(first._replace(full=False))
        path, entry = example.source.raw(0), values.raw(0)
        suffix = os.path.splitext(path)[1]  # by which programs choose how to read a file
        if not (example.fault[0] == Fault.MISSING and suffix and entry.count(path) == 1):
            break
        if not (folder := _absent_folder(path)):
            break
        before, _, after = entry.partition(path)
        is_alike = values.starts_with(before + folder) & values.ends_with(suffix + after)
        is_alike &= values.lengths > len(before + folder + suffix + after)
        alike = values.take(is_alike)
        paths = Column(alike.data, alike.starts + len(before), alike.ends - len(after))
        if not (is_plain := _are_plain(paths))[0]:
            break
        is_alike[is_alike] = is_plain
        readings = taken(read_audio(first) if shard.full else example, np.zeros(np.count_nonzero(is_plain), np.intp))
        found.append((rows[is_alike], dataclasses.replace(readings, source=joined(paths.take(is_plain)))))
        if is_alike.mean() < _LEAST_SHARE:
            break
        rows = rows[~is_alike]
    return found


def _absent_folder(path: bytes) -> bytes:
    """The shortest start of the path that names such a folder, with its slash. Empty if there is none."""
    for end in [end for end, byte in enumerate(path, 1) if byte == ord("/")]:
        try:
            os.stat(path[:end])
        except (FileNotFoundError, NotADirectoryError):
            return path[:end]
        except OSError:
            break
    return b""


def _are_plain(paths: Column) -> Flags:
    def in_piece(piece: slice) -> Flags:
        some = paths.take(piece)
        window = some.window(min(int(some.lengths.max()), WINDOW))
        is_plain = some.lengths <= WINDOW
        if window.tobytes().translate(None, b"\0" + _PLAIN):
            is_plain &= ~_IS_ODD[window].any(axis=1)
        return is_plain

    return by_pieces(len(paths), np.bool_, in_piece)
