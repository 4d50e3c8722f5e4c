"""A log message written as the program prints it, with fields for the parts that vary."""

import functools
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from kaldi_doctor.logs.blocks import Block, squeeze

Fields = dict[str, str]

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf)"
# Every line of Kaldi's has a bracket near its start. A word cannot hold one, so it cannot run on into the next line.
_GAPS = {"": (b"[^(]", b"{1,300}?"), "t": (b".", b"{0,400}?")}


class Template:
    """`{name}` is a word, `{name:n}` a number and `{name:t}` any text. A field without a name is not kept."""

    def __init__(self, text: str) -> None:
        self._pieces: list[bytes | tuple[str, str]] = []
        for literal, name, kind, _ in string.Formatter().parse(text):
            if squeezed := squeeze(literal.encode()):
                self._pieces.append(squeezed)
            if name is not None:
                self._pieces.append((name, kind or ""))
        self.names = [piece[0] for piece in self._pieces if isinstance(piece, tuple) and piece[0]]
        self.anchor = max((piece for piece in self._pieces if isinstance(piece, bytes)), key=len)
        # Squeezed text does not show where a field at either end of a message stops, so it is read from the original.
        first, last = self._pieces[0], self._pieces[-1]
        self.leading = first if isinstance(first, tuple) else None
        self.trailing = last if isinstance(last, tuple) else None
        if self.leading:
            del self._pieces[0]
        if self.trailing:
            del self._pieces[-1]
        self.inner = [piece for piece in self._pieces if isinstance(piece, tuple)]

    @functools.cached_property
    def pattern(self) -> re.Pattern[bytes]:
        return self._compiled(b"(%s)")

    @functools.cached_property
    def _counting(self) -> re.Pattern[bytes]:
        return self._compiled(b"(?:%s)")

    def _compiled(self, group: bytes) -> re.Pattern[bytes]:
        """If two fields vary in length, the first ends where it first can: trying every split takes cubic time."""
        pattern, run, gap_follows = b"", b"", False
        for piece in reversed(self._pieces):
            if isinstance(piece, bytes):
                pattern, run = re.escape(piece) + pattern, re.escape(piece) + run
            elif piece[1] == "n":
                pattern, run = group % _NUMBER.encode() + pattern, _NUMBER.encode() + run
            else:
                character, repeat = _GAPS[piece[1]]
                step = b"(?:(?!%s)%s)" % (run, character) if gap_follows else character
                pattern, run, gap_follows = group % (step + repeat) + pattern, b"", True
        return re.compile(pattern)

    def occurs_in(self, squeezed: bytes) -> bool:
        return self.anchor in squeezed and self.pattern.search(squeezed) is not None

    def hits(self, block: Block) -> Iterator["Hit"]:
        for match in self.pattern.finditer(block.squeezed):
            if match.start() >= block.own:
                return
            yield Hit(self, block, match)

    def count(self, block: Block) -> int:
        if not self.inner:
            return block.squeezed.count(self.anchor, 0, block.own + len(self.anchor) - 1)
        return len(self._counting.findall(block.squeezed)) - len(self._counting.findall(block.squeezed, block.own))


template = functools.cache(Template)
"""Gives the same Template for the same text, so a message that several signatures share is searched for once."""


@dataclass
class Hit:
    template: Template
    block: Block
    match: re.Match[bytes]

    @property
    def position(self) -> int:
        """Where it starts in the whole log."""
        return self.block.start + self.match.start()

    @functools.cached_property
    def record(self) -> str:
        return self.block.record(*self.match.span())

    @functools.cached_property
    def fields(self) -> Fields:
        found = {}
        for group, (name, kind) in enumerate(self.template.inner, 1):
            if name and self.match[group]:
                squeezed = self.match[group].decode(errors="surrogateescape")
                found[name] = self.block.between(*self.match.span(group)) if kind == "t" else squeezed
        if self.template.leading:
            name, kind = self.template.leading
            found[name] = _nearest(self.block.head(self.match.start()), kind, -1)
        if self.template.trailing:
            name, kind = self.template.trailing
            found[name] = _nearest(self.block.tail(self.match.end()), kind, 0)
        return {name: bare for name, value in found.items() if (bare := value.strip("'\"` "))}


def _nearest(text: str, kind: str, side: int) -> str:
    """Read a field from the start of the text if `side` is 0, or from its end if it is -1."""
    if kind == "t":
        return text.strip()
    if not kind and side == 0 and (quoted := re.match(r"""\s*(['"])(.+?)\1""", text)):
        return quoted[2]  # Kaldi quotes pipes, and names with spaces
    word = (text.split() or [""])[side]
    return (re.findall(_NUMBER, word) or [""])[side] if kind == "n" else word
