"""Read a file as a table, or refuse it quickly with the cause."""

import codecs
import os
import re
import stat
from collections.abc import Callable
from itertools import pairwise, starmap
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Bytes, in_threads
from kaldi_doctor.tables.column import Column, padded_buffer
from kaldi_doctor.tables.scan import NEWLINE, Scan, merged, scan
from kaldi_doctor.tables.table import Table

LONGEST_KEY = 4096
LONGEST_LINE = 16 << 20
LONGEST_LIST_LINE = 1 << 30
"""For tables whose lines list ids, such as spk2utt."""
LARGEST_TABLE = 64 << 30
_BLOCK = 2 << 20
_HEAD = 1 << 16
_NEWLINE = re.compile(b"\n")

Cause = Literal["not-a-file", "utf-16", "binary", "bare-cr", "limit"]


class UnreadableTable(DoctorError):
    def __init__(self, path: Path, cause: Cause, reason: str, line: int | None = None) -> None:
        super().__init__(f"{path}: {reason}" if line is None else f"{path}:{line}: {reason}")
        self.path = path
        self.cause = cause
        self.reason = reason
        self.line = line


def read_table(path: str | os.PathLike[str], *, keep_words: bool = False, longest_line: int = LONGEST_LINE) -> Table:
    """Read a table. `keep_words` saves a second pass where every field will be needed."""
    path = Path(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise UnreadableTable(path, "not-a-file", f"is {kind}, not a text table")
        with path.open("rb") as file:
            _refuse_other_files(path, file.read(_HEAD), status.st_size)
            cuts = _cuts(path, file, status.st_size, longest_line)
            data = padded_buffer(status.st_size)

            def fill(block: slice) -> None:
                if os.preadv(file.fileno(), [data[block].data], block.start) != block.stop - block.start:
                    raise UnreadableTable(path, "not-a-file", "shrank while it was being read")

            return _table(path, data, _between(cuts), fill, keep_words)
    except OSError as error:
        reason = f"is a broken link to {path.readlink()}" if os.path.islink(path) and not path.exists() else ""
        raise UnreadableTable(path, "not-a-file", reason or f"cannot be read: {error.strerror}") from error


def parse_table(path: Path, content: bytes | Column, *, keep_words: bool = False) -> Table:
    """The table that the file would be with this content. A column made by `joined` lends its buffer."""
    packed = content if isinstance(content, Column) else Column.of([content])
    view = packed.packed_bytes()
    _refuse_other_files(path, bytes(view[:_HEAD]), len(view))
    return _table(path, packed.data, blocks_of(view), lambda block: None, keep_words)


def blocks_of(content: memoryview) -> list[slice]:
    """Runs of whole lines."""
    cuts = [0]
    while (newline := _NEWLINE.search(content, cuts[-1] + _BLOCK)) and newline.end() < len(content):
        cuts.append(newline.end())
    return _between([*cuts, len(content)])


def _between(cuts: list[int]) -> list[slice]:
    return list(starmap(slice, pairwise(cuts)))


def _table(path: Path, data: Bytes, spans: list[slice], fill: Callable[[slice], None], keep_words: bool) -> Table:
    """Each block is scanned as soon as it is filled, while it is still in the cache."""
    size = spans[-1].stop
    data[size] = NEWLINE

    def load(block: slice) -> tuple[slice, Scan]:
        fill(block)
        if block.stop == size and (size == 0 or data[size - 1] != NEWLINE):
            block = slice(block.start, size + 1)
        return block, scan(data, block, keep_words)

    blocks, scans = zip(*in_threads(load, spans))
    table = Table(path, data, size, list(blocks), merged(list(scans)))
    _refuse_odd_content(table)
    return table


def _refuse_other_files(path: Path, head: bytes, size: int) -> None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableTable(path, "utf-16", "is saved as UTF-16, which Kaldi cannot read", 1)
    if b"\0" in head:
        raise _binary(path, head.count(b"\n", 0, head.index(b"\0")) + 1)
    if b"\n" not in head and b"\r" in head.rstrip():
        raise UnreadableTable(path, "bare-cr", "ends its lines with a bare CR, so Kaldi sees one line", 1)
    if size > LARGEST_TABLE:
        raise UnreadableTable(path, "limit", f"has {size:,} bytes; the limit for a table is {LARGEST_TABLE >> 30} GiB")


def _binary(path: Path, line: int) -> UnreadableTable:
    return UnreadableTable(path, "binary", "holds NUL bytes: it is a binary, damaged or UTF-16 file, not a table", line)


def _cuts(path: Path, file: BinaryIO, size: int, longest_line: int) -> list[int]:
    """Cut the file at newlines, before any memory is spent on it."""
    cuts = [0]
    while cuts[-1] + _BLOCK < size:
        start = file.seek(cuts[-1] + _BLOCK)
        while (piece := file.readline(_BLOCK)) and not piece.endswith(b"\n"):
            if b"\0" in piece:
                raise _binary(path, _line_at(file, start))
            if file.tell() - start > longest_line:
                reason = f"has a line longer than the limit of {longest_line >> 20} MiB"
                raise UnreadableTable(path, "limit", reason, _line_at(file, start))
        if file.tell() >= size:
            break
        cuts.append(file.tell())
    return [*cuts, size]


def _line_at(file: BinaryIO, offset: int) -> int:
    file.seek(0)
    return 1 + sum(file.read(min(_BLOCK, offset - start)).count(b"\n") for start in range(0, offset, _BLOCK))


def _refuse_odd_content(table: Table) -> None:
    controls = table.layout.controls
    if len(nuls := controls[table.data[controls] == 0]):
        raise _binary(table.path, table.line_at(nuls[0]))
    lengths = table.keys.lengths
    if lengths.max(initial=0) > LONGEST_KEY:
        row = np.argmax(lengths > LONGEST_KEY)
        reason = f"has an id of {lengths[row]:,} bytes; the limit is {LONGEST_KEY:,}"
        raise UnreadableTable(table.path, "limit", reason, table.line(row))
