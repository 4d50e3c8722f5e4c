"""The lines of a manifest, which may be gzipped."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from kaldi_doctor.core.errors import DoctorError

LONGEST_ROW = 1 << 17
"""In characters. It is also the csv module's limit for a cell."""
MOST_LINES = 100_000_000
_BLOCK = 1 << 17


def line_blocks(path: Path, encoding: str) -> Iterator[list[str]]:
    """Lists of lines, without their LF, CRLF or CR."""
    if not path.is_file():
        raise DoctorError(
            f"{path}: {'is a directory, pipe or device, not a file' if path.exists() else 'no such file'}"
        )
    done = 0
    try:
        with _opened(path, encoding, "strict") as file:
            for block in _blocks(file):
                if max(lengths := list(map(len, block))) > LONGEST_ROW:
                    line = done + lengths.index(max(lengths)) + 1
                    limit = f"is longer than the limit of {LONGEST_ROW:,} characters"
                    raise DoctorError(f"{path}:{line}: {limit}; a manifest has one row on each line")
                if (done := done + len(block)) > MOST_LINES:
                    raise DoctorError(f"{path}: has more than the limit of {MOST_LINES:,} lines")
                yield block
    except UnicodeError:
        raise DoctorError(
            f"{path}:{_first_undecodable_line(path, encoding)}: is not {encoding} text; save the file as CSV in UTF-8, "
            "or name its encoding with --encoding, such as utf-16, cp1252 or gbk"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DoctorError(f"{path}: is not a whole gzip file: {error}") from None


def _opened(path: Path, encoding: str, errors: str) -> TextIO:
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, errors=errors)
    return path.open(encoding=encoding, errors=errors)


def _blocks(file: TextIO) -> Iterator[list[str]]:
    while text := file.read(_BLOCK):
        yield (text + file.readline(LONGEST_ROW + 1)).removesuffix("\n").split("\n")


def _first_undecodable_line(path: Path, encoding: str) -> int:
    """The decoder reads ahead, so its error does not tell the line."""
    try:
        with _opened(path, encoding, "replace") as file:
            lines = chain.from_iterable(_blocks(file))
            return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
    except (UnicodeError, OSError, EOFError, zlib.error):
        return 1
