"""Read a manifest or list line by line, as the toolkits do, and report what would stop them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import shortened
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


def line_blocks(path: Path) -> Iterator[bytes]:
    """The file in blocks that each end at the end of a line."""
    if not existing_path(path).is_file():
        raise DoctorError(f"{path}: is a directory, pipe or device, not a text file")
    if path.stat().st_size > _LARGEST_FILE:
        raise DoctorError(f"{path}: is larger than the limit of {_LARGEST_FILE >> 30} GiB")
    with path.open("rb") as file:
        if b"\0" in file.peek(_HEAD)[:_HEAD]:
            raise DoctorError(f"{path}:1: holds NUL bytes: it is saved as UTF-16, or is not text; save it as UTF-8")
        while block := file.read(_BLOCK):
            rest = file.readline(LONGEST_LINE + 1)
            if len(rest) > LONGEST_LINE:
                raise DoctorError(f"{path}: has a line longer than the limit of {LONGEST_LINE >> 20} MiB")
            yield block + rest


def decoded_lines(path: Path, builder: ForecastBuilder, encoding: str = "utf-8") -> Iterator[str]:
    """The lines without their LF, CRLF or CR. Text in another encoding is reported, and ends the reading."""
    done = 0
    for block in line_blocks(path):
        lines = block.splitlines()
        content = b"\n".join(lines)
        try:
            yield from content.decode(encoding).split("\n")
        except UnicodeDecodeError as error:
            cause = f"byte 0x{content[error.start]:02x} is not {encoding}"
            line = done + content.count(b"\n", 0, error.start) + 1
            hint = f"convert the file to {encoding}, for example with iconv"
            builder.add_fatal(WRONG_ENCODING.finding(cause, file=path, line=line, hint=hint))
            return
        done += len(lines)


def parsed_lines(
    path: Path, parse: Callable[[str], T], stand_in: T, builder: ForecastBuilder, encoding: str = "utf-8"
) -> Iterator[T]:
    """One value for each line. A bad line gives `stand_in`, and is reported when the file has been read."""
    faults: dict[str, tuple[str, str, list[int]]] = {}
    for number, line in enumerate(decoded_lines(path, builder, encoding), 1):
        try:
            yield parse(line)
        except BadLine as fault:
            faults.setdefault(fault.hint, (fault.cause, line, []))[2].append(number)
            yield stand_in
    for hint, (cause, first, numbers) in faults.items():
        message = f"{cause} ({len(numbers) - 1:,} more like it)" if len(numbers) > 1 else cause
        evidence = [shortened(first, 160)] if first.strip() else []
        bad = Examples(path, np.array(numbers))
        builder.add_fatal(bad.finding(MALFORMED, np.arange(len(bad)), message, hint=hint, evidence=evidence))
