"""Walk through an archive from its start, and read whole matrices from it."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile
from kaldi_doctor.media.matrices.headers import HEADER, binary_size
from kaldi_doctor.media.matrices.values import binary_values, text_at, text_values
from kaldi_doctor.tables.reader import LONGEST_KEY


def stored_offsets(path: str) -> dict[bytes, int]:
    """The offset of each key that the archive holds exactly once, as far as it can be followed."""
    offsets: dict[bytes, int] = {}
    try:
        with MediaFile(path) as file:
            for key, offset in _objects(file):
                offsets[key] = -1 if key in offsets else offset
    except Unusable:
        pass
    return {key: offset for key, offset in offsets.items() if offset >= 0}


def _objects(file: MediaFile) -> Iterator[tuple[bytes, int]]:
    place = 0
    while head := file.read(place, LONGEST_KEY + HEADER):
        lead = len(head) - len(head.lstrip())
        key, space, rest = head[lead:].partition(b" ")
        offset = place + lead + len(key) + 1
        size = binary_size(rest[:HEADER]) or (len(text_at(file, offset)) if rest.lstrip().startswith(b"[") else 0)
        if not (key and space and size) or offset + size > file.size:
            return
        yield key, offset
        place = offset + size


def matrix_at(file: MediaFile, offset: int) -> NDArray[Any]:
    head = file.read(offset, HEADER)
    if size := binary_size(head):
        if len(content := file.read(offset, size)) < size:
            raise Unusable(Fault.CUT_SHORT)
        return binary_values(content)
    if not head.lstrip().startswith(b"["):
        raise Unusable(Fault.BAD_OFFSET)
    return text_values(text_at(file, offset), vector=False)
