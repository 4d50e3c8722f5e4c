"""Small phrases that messages share."""

import shlex
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import NamedTuple

_LONGEST_QUOTE = 80


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """For example "1 line" or "1,200 lines"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def visible(text: str) -> str:
    """Escape what a terminal would hide or obey: control characters, odd spaces and bytes that are not UTF-8."""
    return text if text.isprintable() else "".join(map(_visible_character, text))


def _visible_character(character: str) -> str:
    if character.isprintable():
        return character
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()


def shortened(text: str, limit: int = _LONGEST_QUOTE) -> str:
    """Cut the middle out, since paths and ids differ at either end."""
    return text if len(text) <= limit else f"{text[: limit // 2]}...{text[-(limit // 2) :]}"


def quoted(text: str, limit: int = _LONGEST_QUOTE) -> str:
    """A user's text, fit to stand inside a message."""
    return f"'{visible(shortened(text, limit))}'"


def listed(names: Sequence[str], most: int = 3) -> str:
    """For example "a, b, c and 37 more"."""
    shown = ", ".join(visible(shortened(names[index])) for index in range(min(most, len(names))))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The question that names the known words most like a misspelt one; empty if none is close."""
    import difflib

    similar = difflib.get_close_matches(word, list(known))
    return f"did you mean {' or '.join(similar)}?" if similar else ""


class TimeUnit(NamedTuple):
    name: str
    seconds: int
    decimals: int


def unit_for(seconds: float) -> TimeUnit:
    """Hours, or minutes or seconds where hours would round to nothing."""
    if seconds >= 360:
        return TimeUnit("h", 3600, 2)
    return TimeUnit("min", 60, 1) if seconds >= 60 else TimeUnit("s", 1, 1)


def duration(seconds: float, like: float | None = None) -> str:
    """An amount of speech. With `like`, in the unit of that other amount, so that the two can be compared."""
    unit = unit_for(seconds if like is None else like)
    return f"{seconds / unit.seconds:,.{unit.decimals}f} {unit.name}"


def byte_size(size: float) -> str:
    """For example "12 kB" or "1.5 GB"."""
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{max(size / 1e3, 1):.0f} kB"


def command(*words: str | PathLike[str]) -> str:
    """A shell command that is safe to paste."""
    return shlex.join(map(str, words))
