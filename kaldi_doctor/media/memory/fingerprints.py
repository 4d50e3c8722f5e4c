"""A key for each entry that changes with everything on which its reading depends."""

import hashlib
import importlib.util
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.version import __version__
from kaldi_doctor.media.entries import run_starts
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import overlapped
from kaldi_doctor.media.readings import AudioReadings, Readings, Shard
from kaldi_doctor.media.shell import Programs
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.column import Column, joined

UNKNOWN = b""
"""The key of an entry whose inputs cannot all be named, or have only just been written."""

DIGEST_LENGTH = 32
"""A key starts with a digest of this many characters. Whatever follows tells apart the entries that share it."""

_STRETCH = 4 << 20
_SECOND = 10**9
_TICK = 20_000_000
"""In nanoseconds. A second write within one tick of the file system's clock leaves the times as they are."""


class Fingerprints(NamedTuple):
    keys: list[bytes]
    foreseen: list[int]
    """The samples that a pipe is known to give, or -1."""


def fingerprints(shard: Shard) -> Fingerprints:
    entries, state, installed = shard.entries, cache(_state), Programs()
    program = cache(lambda name: state(shutil.which(name) or ""))
    settings = (shard.kind, shard.full, shard.plain_names, shard.kind != "audio" and shard.longest_key)
    # ffmpeg measures the formats that libsndfile lacks.
    common = repr((_own_code(), settings, program("ffmpeg"), os.environ.get("SOX_OPTS"))).encode()

    def digest(text: str, states: list[bytes]) -> bytes:
        if not states or not all(states):
            return UNKNOWN
        described = b"\0".join([common, os.fsencode(text), *states])
        return hashlib.blake2b(described, digest_size=DIGEST_LENGTH // 2).hexdigest().encode()

    def of_audio(entry: tuple[str, str]) -> tuple[bytes, int]:
        value, target = entry
        if target.endswith("|") and not shard.plain_names:
            files, programs, samples = _inputs_of_pipe(target[:-1], installed)
            return digest(value, [*map(state, files), *map(program, programs)]), samples
        # Several names are one file for each channel.
        return digest(value, [state(target)] if state(target) else list(map(state, target.split()))), -1

    def of_stretch(stretch: tuple[str, int]) -> bytes:
        path, number = stretch
        return UNKNOWN if path.endswith("|") else digest(f"{number} {path}", [state(path)])

    if shard.kind != "audio":
        return Fingerprints(_keys_of_matrices(shard, of_stretch), [-1] * len(shard.keys))
    found = overlapped(of_audio, list(zip(entries.values, entries.targets)))
    return Fingerprints([key for key, _ in found], [samples for _, samples in found])


def _keys_of_matrices(shard: Shard, digest_of: Callable[[tuple[str, int]], bytes]) -> list[bytes]:
    """A matrix is read in less time than a digest is stored, so those in one stretch of an archive share theirs.

    The rest of the key is the whole line, since a reading says whether the matrix is stored under the line's own id.
    """
    entries, numbers = shard.entries, shard.entries.offsets // _STRETCH
    is_first = flags_at(run_starts(entries.targets), len(numbers)) | (np.diff(numbers, prepend=0) != 0)
    stretches = list(zip(entries.targets.take(is_first), numbers[is_first].tolist()))
    digests = Column.of(overlapped(digest_of, stretches)).take(np.cumsum(is_first) - 1)
    keys = joined(digests, shard.keys, b" ", entries.values)
    return Column(keys.data, keys.starts, np.where(digests.lengths > 0, keys.ends, keys.starts)).raws()


def keys_to_remember(shard: Shard, before: Fingerprints, readings: Readings) -> list[bytes]:
    """Those of the sound entries whose inputs stayed as they were. A fault may be the disk's or the machine's."""
    is_sound = readings.fault == Fault.NONE
    if isinstance(readings, AudioReadings):
        # An early stage of a pipe that is killed can leave shorter audio and no other trace.
        foreseen = np.array(before.foreseen)
        is_sound &= ((foreseen < 0) | (foreseen == readings.samples)) & ((readings.swing >= 0) | (not shard.full))
    after = fingerprints(shard).keys
    return [
        key if key == later and is_kept else UNKNOWN
        for key, later, is_kept in zip(before.keys, after, is_sound.tolist())
    ]


def _inputs_of_pipe(command: str, installed: Programs) -> tuple[Iterable[str], Iterable[str], int]:
    """Its files, its programs and its samples; nothing unless every word of it is understood."""
    from kaldi_doctor.media.audio.pipes import PipeReader

    if "$" in command:
        return [], [], -1  # a variable may stand for other options next time
    reader = PipeReader(installed)
    try:
        sound = reader.describe(command)
    except Unusable:
        return [], [], -1
    return reader.files, reader.programs, -1 if sound.damage else sound.samples


def _state(path: str) -> bytes:
    """Empty for anything but a file that has settled. The device is left out, since nodes number it differently."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return b""
    tick = _TICK if status.st_ctime_ns % _SECOND else 2 * _SECOND
    if not stat.S_ISREG(status.st_mode) or time.time_ns() - status.st_ctime_ns < tick:
        return b""
    return b"%d %d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _own_code() -> str:
    """Installs from git share a version number, so the readers' source counts too, as do the decoding libraries."""
    digest = hashlib.blake2b(f"{__version__} {np.__version__}".encode())
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    for library in filter(None, map(importlib.util.find_spec, ("soundfile", "kaldiio"))):
        status = os.stat(library.origin or ".")
        digest.update(b"%d %d" % (status.st_size, status.st_mtime_ns))
    return digest.hexdigest()
