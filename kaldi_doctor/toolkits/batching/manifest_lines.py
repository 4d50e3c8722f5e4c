"""Read a manifest or list line by line, as the toolkits do, and report what would stop them."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from gzip import BadGzipFile, GzipFile
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import shortened
from kaldi_doctor.tables.arrays import Flags, flags_at
from kaldi_doctor.tables.reader import LONGEST_LINE
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import MALFORMED, WRONG_ENCODING
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.missing_paths import existing_path

T = TypeVar("T")

BOM_CHARACTER = "\ufeff"
_LARGEST_FILE = 16 << 30
_BLOCK = 1 << 20
_HEAD = 512


class BadLine(Exception):
    """A line that stops the toolkit. Lines with the same hint are reported together."""

    def __init__(self, cause: str, hint: str) -> None:
        self.cause = cause
        self.hint = hint


class BadLines:
    """Collects the bad lines of one file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_hint: dict[str, tuple[BadLine, str, list[int]]] = {}

    def add(self, fault: BadLine, number: int, line: str) -> None:
        self._by_hint.setdefault(fault.hint, (fault, line, []))[2].append(number)

    def among(self, lines: int) -> Flags:
        """For each line of the file, whether it is bad."""
        numbers = [number for _, _, own in self._by_hint.values() for number in own]
        return flags_at(np.array(numbers, np.int64) - 1, lines)

    def findings(self, effect: Callable[[BadLine], str | None] = lambda fault: None) -> Iterator[Finding]:
        for fault, first, numbers in self._by_hint.values():
            message = f"{fault.cause} ({len(numbers) - 1:,} more like it)" if len(numbers) > 1 else fault.cause
            evidence = [shortened(first, 160)] if first.strip() else []
            yield Examples(self._path, np.array(numbers)).finding(
                MALFORMED, np.arange(len(numbers)), message, hint=fault.hint, evidence=evidence, effect=effect(fault)
            )


def line_blocks(path: Path, opener: Callable[[Path, str], Any] = open) -> Iterator[bytes]:
    """The file in blocks that each end at the end of a line."""
    if not existing_path(path).is_file():
        raise DoctorError(f"{path}: is a directory, pipe or device, not a text file")
    too_large = DoctorError(f"{path}: is larger than the limit of {_LARGEST_FILE >> 30} GiB")
    if path.stat().st_size > _LARGEST_FILE:
        raise too_large
    try:
        with opener(path, "rb") as file:
            if b"\0" in file.peek(_HEAD)[:_HEAD]:
                raise DoctorError(f"{path}:1: holds NUL bytes: it is saved as UTF-16, or is not text; save it as UTF-8")
            while block := file.read(_BLOCK):
                rest = file.readline(LONGEST_LINE + 1)
                if len(rest) > LONGEST_LINE:
                    raise DoctorError(f"{path}: has a line longer than the limit of {LONGEST_LINE >> 20} MiB")
                if file.tell() > _LARGEST_FILE:
                    raise too_large
                yield block + rest
    except (BadGzipFile, EOFError, zlib.error) as error:
        raise DoctorError(f"{path}: is not a whole gzip file: {error}") from None


def _read_ahead(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Decompress the next block on another core while this one is parsed."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, b"")
        while block := coming.result():
            coming = pool.submit(next, blocks, b"")
            yield block


def decoded_blocks(
    path: Path, builder: ForecastBuilder, encoding: str = "utf-8", *, gzipped: bool = False
) -> Iterator[list[str]]:
    """The lines without their LF, CRLF or CR. Text in another encoding is reported, and ends the reading."""
    done = 0
    for block in _read_ahead(line_blocks(path, GzipFile)) if gzipped else line_blocks(path):
        content = b"\n".join(block.splitlines()) if b"\r" in block else block.removesuffix(b"\n")
        try:
            lines = content.decode(encoding).split("\n")
        except UnicodeDecodeError as error:
            cause = f"byte 0x{content[error.start]:02x} is not {encoding}"
            line = done + content.count(b"\n", 0, error.start) + 1
            hint = f"convert the file to {encoding}, for example with iconv"
            builder.add_fatal(WRONG_ENCODING.finding(cause, file=path, line=line, hint=hint))
            return
        yield lines
        done += len(lines)


def decoded_lines(path: Path, builder: ForecastBuilder, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(decoded_blocks(path, builder, encoding))


def parsed_lines(
    path: Path, parse: Callable[[str], T], stand_in: T, builder: ForecastBuilder, encoding: str = "utf-8"
) -> Iterator[T]:
    """One value for each line. A bad line gives `stand_in`, and is reported when the file has been read."""
    bad = BadLines(path)
    for number, line in enumerate(decoded_lines(path, builder, encoding), 1):
        try:
            yield parse(line)
        except BadLine as fault:
            bad.add(fault, number, line)
            yield stand_in
    for finding in bad.findings():
        builder.add_fatal(finding)
