"""The usual WAV file, many at a time: 44 bytes of header, then mono 16-bit samples up to its very end."""

import os

import numpy as np

from kaldi_doctor.media.files import OPEN_FLAGS, overlapped
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

HIGHEST_RATE = 10_000_000

_HEADER = np.dtype(
    [
        ("riff", "S4"),
        ("", "V4"),
        ("form", "S16"),
        ("rate", "<u4"),
        ("byte_rate", "<u4"),
        ("data", "S8"),
        ("size", "<u4"),
    ]
)
_BAR = ord("|")
_NOTHING = bytes(_HEADER.itemsize), 0


def read_plain_wavs(paths: Column) -> tuple[Ints, Ints]:
    """The rate and samples of each file; a rate of 0 for any other kind of file, and any that cannot be read."""
    found = overlapped(_head_and_size, paths.raws())
    headers = np.frombuffer(b"".join([head for head, _ in found]), _HEADER)
    present = np.array([size for _, size in found], np.int64) - _HEADER.itemsize
    rate = headers["rate"].astype(np.int64)
    is_plain = (headers["riff"] == b"RIFF") & (headers["form"] == b"WAVEfmt \x10\0\0\0\1\0\1")
    is_plain &= (headers["data"] == b"\2\0\x10\0data") & (headers["byte_rate"] == 2 * rate) & (rate <= HIGHEST_RATE)
    return rate * (is_plain & (headers["size"] == present) & (present > 1)), present // 2


def _head_and_size(path: bytes) -> tuple[bytes, int]:
    if _BAR in path:  # Kaldi refuses such a name
        return _NOTHING
    try:
        descriptor = os.open(path, OPEN_FLAGS)
        try:
            head = os.pread(descriptor, _HEADER.itemsize, 0)
            return (head, os.lseek(descriptor, 0, os.SEEK_END)) if len(head) == _HEADER.itemsize else _NOTHING
        finally:
            os.close(descriptor)
    except OSError:
        return _NOTHING
