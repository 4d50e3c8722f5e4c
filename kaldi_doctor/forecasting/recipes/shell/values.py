"""Text with the line that it came from.

What cannot be known without running something is one private-use character inside the text. So a path or an xconfig
with an unknown part keeps its known parts, and the unknown part travels through any expansion.
"""

import re
from typing import NamedTuple

_FIRST, _LAST = 0xF0000, 0x10FFFD
_MARK = re.compile(f"[{chr(_FIRST)}-{chr(_LAST)}]")


class Place(NamedTuple):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Setting(NamedTuple):
    """A variable, or one element of it, as one line has set it."""

    place: Place
    name: str
    key: str


class ShellValue(NamedTuple):
    text: str
    place: Place
    """The line to edit in order to change it."""
    premises: frozenset[str] = frozenset()
    """What was taken for granted in the tests that led to it."""
    settings: frozenset[Setting] = frozenset()
    """The variables that went into it."""
    used_at: Place | None = None
    """The last word that stood for this value alone."""

    @property
    def known(self) -> bool:
        return is_known(self.text)


def is_known(text: str) -> bool:
    return text.isascii() or not _MARK.search(text)


def known_parts(text: str) -> list[str]:
    return _MARK.split(text)


def shown(text: str) -> str:
    return _MARK.sub("?", text)


class Unknowns:
    """Hands out the marks, and remembers why each is unknown."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def mark(self, why: str) -> str:
        return self._marks.setdefault(shown(why), chr(min(_FIRST + len(self._marks), _LAST)))

    def why(self, text: str) -> str:
        first = _MARK.findall(text)[0]
        return next((why for why, mark in self._marks.items() if mark == first), "it holds a private-use character")

    def like(self, *texts: str) -> str:
        """The first mark in the texts, for a result that is unknown because they are. Empty if all are known."""
        found = _MARK.search("".join(texts))
        return found[0] if found else ""


class Status(NamedTuple):
    """Whether a command succeeds; None if only running it would tell."""

    ok: bool | None
    premise: str = ""
    """Set if the answer holds here and now, but might not at the real run."""
    awaited: bool = False
    """It is unknown only because a file is still to be made."""

    @property
    def certain(self) -> bool:
        return self.ok is not None and not self.premise

    def negated(self) -> "Status":
        return self if self.ok is None else self._replace(ok=not self.ok)


SUCCESS, FAILURE, UNDECIDED = Status(True), Status(False), Status(None)
