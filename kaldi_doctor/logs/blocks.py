"""Read a log in blocks of bounded size, and keep a "squeezed" copy of each with all white space removed.

Messages are matched in the squeezed text, so it makes no difference where lines were wrapped or joined.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 1 << 20
_OVERLAP = 1 << 13
_CONTEXT = 600
_WHITE_SPACE = bytes(range(33))
_WRAP = b"\x1f"  # replaces a line break that a terminal added; it is one byte, so offsets stay the same
_WRAP_WIDTHS = range(20, 300)
_TERMINAL_WIDTHS = (72, 80, 100, 120, 132)
_COLOUR = re.compile(rb"\x1b\n?\[[0-9;?\n]{0,20}[A-Za-z]")
_RECORD_START = (
    r"(?:WARNING|ERROR|LOG|ASSERTION_FAILED|VLOG\[\d\]) ?\([\w.-]*[\[:]|# (?:Accounting|Ended|Finished|Started)"
    r"|Traceback \(most|\[ Stack-Trace|kaldi::KaldiFatalError|\[?\d{4}-\d\d-\d\d[ T]\d\d:"
    r"|(?<![\w/])(?:steps/|utils/|local/|run|queue)[\w/]*\.(?:sh|pl): "
)
_NEW_RECORD = re.compile(_RECORD_START.encode())
_BOUNDARY = re.compile(rf"[\r\n]|(?=[WELAV#T\[\dsulrqk])(?={_RECORD_START})")  # the first test only saves time
_LITERAL = rb"""(?:[rf]?"(?:[^"\\]|\\[nt"]){0,200}"|[rf]?'(?:[^'\\]|\\[nt']){0,200}')"""
_STATEMENTS = [
    re.compile(rb"%s%s+" % (start, _LITERAL)) for start in (rb"raise[\w.]{1,60}\(", rb"assert[^\"':]{1,120},")
]
_FORMAT_CALL = re.compile(rb"\.format\(")


def squeeze(text: bytes) -> bytes:
    return text.translate(None, _WHITE_SPACE)


def _source_strings(squeezed: bytes) -> Iterator[tuple[int, int]]:
    """The spans of the strings that quoted Python code raises, asserts or formats."""
    for statement in _STATEMENTS:
        yield from (match.span() for match in statement.finditer(squeezed))
    for call in _FORMAT_CALL.finditer(squeezed):
        end = call.start()
        quote = squeezed[end - 1 : end]
        if quote in (b'"', b"'") and (start := squeezed.rfind(quote, max(end - 200, 0), end - 1)) >= 0:
            yield start, end


@dataclass
class Block:
    """Positions are offsets into `squeezed`."""

    raw: bytes
    first_line: int = 1
    overlap: int = 0
    """The bytes at the end that the next block repeats, so that no message is cut in two."""
    start: int = 0
    """The block's position in the squeezed text of the whole log."""

    @cached_property
    def squeezed(self) -> bytes:
        """A traceback's source lines hold messages with their fields unfilled, so their strings are blanked."""
        text = squeeze(self.raw)
        if b'.py",line' not in text:
            return text
        blanked = bytearray(text)
        for start, end in _source_strings(text):
            blanked[start:end] = b"(" * (end - start)
        return bytes(blanked)

    @cached_property
    def own(self) -> int:
        """The position at which the overlap starts. A message that starts there or later belongs to the next block."""
        return len(self.squeezed) - len(squeeze(self.raw[len(self.raw) - self.overlap :]))

    @cached_property
    def _offsets(self) -> NDArray[np.intp]:
        return (np.frombuffer(self.raw, np.uint8) > 32).nonzero()[0]

    @cached_property
    def _marked(self) -> bytes:
        """The text with the breaks that a terminal added replaced by `_WRAP`. They follow the longest lines."""
        lengths = list(map(len, self.raw.split(b"\n")[:-1]))
        width = max(lengths, default=0)
        if width not in _WRAP_WIDTHS or (lengths.count(width) < 2 and width not in _TERMINAL_WIDTHS):
            return self.raw
        marked, next_line = bytearray(self.raw), 0
        for length in lengths:
            next_line += length + 1
            if length == width and not _NEW_RECORD.match(self.raw, next_line):
                marked[next_line - 1] = _WRAP[0]
        return bytes(marked)

    def _text(self, start: int, end: int) -> str:
        return self._marked[max(start, 0) : end].replace(_WRAP, b"").decode(errors="surrogateescape")

    def line(self, position: int) -> int:
        return self.first_line + self.raw.count(b"\n", 0, self._offsets[position])

    def between(self, start: int, end: int) -> str:
        """The text as it was written, on one line."""
        return " ".join(self._text(self._offsets[start], self._offsets[end - 1] + 1).split())

    def before(self, position: int, reach: int = _CONTEXT) -> str:
        offset = self._offsets[position]
        return self._text(offset - reach, offset)

    def after(self, end: int, reach: int = _CONTEXT) -> str:
        offset = self._offsets[end - 1] + 1
        return self._text(offset, offset + reach)

    def head(self, position: int) -> str:
        """The text from the start of the record to the position. A record is one line as the program wrote it."""
        return _BOUNDARY.split(self.before(position).rpartition("\n")[2])[-1]

    def tail(self, end: int) -> str:
        return _BOUNDARY.split(self.after(end).partition("\n")[0], maxsplit=1)[0]

    def record(self, start: int, end: int) -> str:
        middle = self.between(start, end)
        head = "" if _NEW_RECORD.match(self.raw, self._offsets[start]) else self.head(start)
        return " ".join(f"{head}{middle}{self.tail(end)}".split())


def _without_noise(text: bytes) -> bytes:
    """Remove what terminals, web pages and mail add. Each `if` saves a clean log a slower pass over its text."""
    if b"\x1b" in text:
        text = _COLOUR.sub(lambda code: b"\n" * code[0].count(b"\n"), text)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if b"\xc2" in text:
        text = text.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    if text.startswith(b"> "):
        text = text[2:].replace(b"\n> ", b"\n")
    return text.replace(b"\0", b"")


def read_blocks(stream: IO[bytes]) -> Iterator[Block]:
    carried, line, start = b"", 1, 0
    chunk = stream.read(BLOCK_BYTES)
    while chunk:
        following = stream.read(BLOCK_BYTES)
        raw = _without_noise(carried + chunk)
        if not following:
            yield Block(raw, line, start=start)
            return
        limit = max(len(raw) - _OVERLAP, 0)
        cut = raw.rfind(b"\n", max(limit - _OVERLAP, 0), limit) + 1 or limit
        block = Block(raw, line, len(raw) - cut, start)
        yield block
        start += block.own
        carried, line, chunk = raw[cut:], line + raw.count(b"\n", 0, cut), following
