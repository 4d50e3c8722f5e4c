"""Lines of prose, which are wrapped to the terminal. A plain `str`, such as a command or a table row, never is."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TextIO

import click

_NARROWEST = 40
_GLUE = "\0"


class Prose(str):
    hang: int
    """The indent of its further lines."""

    def __new__(cls, text: str, hang: int | None = None) -> "Prose":
        """By default, further lines are indented by two more than the first."""
        line = super().__new__(cls, text)
        line.hang = len(text) - len(text.lstrip(" ")) + 2 if hang is None else hang
        return line


def width_of(stream: TextIO) -> int | None:
    """None for a file or a pipe, where grep needs whole lines."""
    return max(os.get_terminal_size(stream.fileno()).columns or 80, _NARROWEST) if stream.isatty() else None


def wrapped(lines: Iterable[str], width: int | None) -> Iterator[str]:
    for line in lines:
        if width and isinstance(line, Prose):
            yield from _broken(line, width)
        else:
            yield line


def _broken(line: Prose, width: int) -> Iterator[str]:
    """Break between words. A path or an id stays whole, and so does whatever stands between backticks."""
    glued = re.sub("`[^`]*`", lambda span: span[0].replace(" ", _GLUE), line)
    current, used = "", 0
    for word in re.findall(" *[^ ]+", glued):
        if current and used + _columns(word) > width:
            yield current.replace(_GLUE, " ")
            current, used, word = " " * line.hang, line.hang, word.lstrip(" ")
        current, used = current + word, used + _columns(word)
    yield current.replace(_GLUE, " ")


def _columns(text: str) -> int:
    """Colours take no room on a terminal and Chinese characters take two columns, which textwrap does not know."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in click.unstyle(text))
