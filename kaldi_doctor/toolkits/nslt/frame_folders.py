"""The folders of frames that nslt reads as videos."""

import os
import struct
from typing import BinaryIO, NamedTuple

FRAME_SIZE = (227, 227)
_PNG = b"\x89PNG\r\n\x1a\n"
_OTHER_IMAGES = (b"BM", b"II*\0", b"MM\0*", b"RIFF", b"P2", b"P3", b"P5", b"P6")
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_JPEG_SEGMENTS = 1000


class BadFrame(NamedTuple):
    path: str
    fault: str


def frame_files(folder: str) -> list[str] | None:
    """The regular files, all of which nslt takes for frames; None if the folder cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in entries if entry.is_file())
    except (OSError, ValueError):
        return None


def first_bad_frame(files: list[str]) -> BadFrame | None:
    for path in files:
        try:
            with open(path, "rb", buffering=0) as file:
                size = _image_size(file)
        except OSError as error:
            return BadFrame(path, f"cannot be read: {error.strerror}")
        except (ValueError, struct.error):
            return BadFrame(path, "is not an image")
        if size not in (FRAME_SIZE, None):
            return BadFrame(path, "is {}x{}".format(*size))
    return None


def _image_size(file: BinaryIO) -> tuple[int, ...] | None:
    """Width and height of a PNG or JPEG; None for other images."""
    head = file.read(24)
    if head.startswith(_PNG):
        return struct.unpack_from(">II", head, 16)
    if head.startswith(_OTHER_IMAGES):
        return None
    if head.startswith(b"\xff\xd8"):
        offset = 2
        for _ in range(_MOST_JPEG_SEGMENTS):
            file.seek(offset)
            marker, length, height, width = struct.unpack(">xBHxHH", file.read(9))
            if marker in _JPEG_FRAME_MARKERS:
                return width, height
            offset += 1 if marker == 0xFF else 2 + length
    raise ValueError("not an image")
