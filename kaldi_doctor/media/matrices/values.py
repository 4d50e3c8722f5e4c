"""The values of one matrix or vector. kaldiio is used here only, and only on bytes recognised as Kaldi's own."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile

LONGEST_TEXT = 256 << 20
_LARGEST_READ = 16 << 20
_OTHER_FILES = {
    b"\x93NUMPY": "a NumPy file",
    b"PKL": "a Python pickle",
    b"\x80": "a Python pickle",
    b"\x1f\x8b": "gzip",
}


def binary_values(content: bytes) -> NDArray[Any]:
    """The matrix, or the vector as one column, of bytes whose header and size have been checked."""
    from kaldiio.matio import read_matrix_or_vector

    with np.errstate(all="ignore"):
        values = read_matrix_or_vector(io.BytesIO(content))
    return values.reshape(len(values), -1)


def text_at(file: MediaFile, offset: int) -> bytes:
    """The text of the matrix at an offset, up to its closing bracket."""
    content, step = bytearray(), 1 << 13
    while len(content) <= LONGEST_TEXT:
        piece = file.read(offset + len(content), step)
        body, bracket, _ = piece.partition(b"]")
        content += body + bracket
        if bracket or len(piece) < step or b"\0" in piece:
            return bytes(content)
        step = min(2 * step, _LARGEST_READ)
    raise too_much_text()


def too_much_text() -> Unusable:
    return Unusable(Fault.TOO_LARGE, f"a text matrix does not end within {LONGEST_TEXT >> 20} MiB")


def what_else(head: bytes) -> str:
    """What some bytes are that start no matrix."""
    for signature, name in _OTHER_FILES.items():
        if head.startswith(signature):
            return f"it is {name}, not a Kaldi matrix"
    if b" \0B" in head or b"  [" in head:
        return "it starts with a key, so it is an archive and needs an offset"
    return "it does not start like a Kaldi matrix"


def text_values(content: bytes, *, vector: bool) -> NDArray[Any]:
    body, bracket, _ = content.lstrip().removeprefix(b"[").partition(b"]")
    if not bracket:
        raise Unusable(Fault.CUT_SHORT, "a text matrix lacks its closing bracket")
    if not body.strip():
        return np.zeros((0, 0))
    if vector and b"\n" in body:
        raise Unusable(Fault.FORMAT)
    try:
        values = np.loadtxt(io.BytesIO(body.replace(b";", b"\n")), np.float32, comments=None, ndmin=2)
    except ValueError:
        raise Unusable(
            Fault.DAMAGED, "a text matrix has rows of unequal length, or words that are not numbers"
        ) from None
    return values.T if vector else values
