"""Small phrases that messages share."""

import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import NamedTuple

_LONGEST_QUOTE = 80
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_SCRIPTS_WITH_JOINERS = (range(0x600, 0x10A0), range(0x1780, 0x18B0), range(0xFB50, 0xFE00), range(0xFE70, 0xFEFD))
"""Arabic and its neighbours, the scripts of South and South-East Asia, and Mongolian."""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """For example "1 line" or "1,200 lines"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def visible(text: str) -> str:
    """Escape what a terminal would hide or obey: control characters, odd spaces and bytes that are not UTF-8."""
    return text if text.isprintable() else "".join(visible_characters(text))


def visible_characters(text: str) -> list[str]:
    """What `visible` makes of each character."""
    return [
        character if character in _JOINERS and _is_spelling(text, place) else _visible_character(character)
        for place, character in enumerate(text)
    ]


def _is_spelling(text: str, place: int) -> bool:
    """Whether a joiner is part of a word: between Persian letters, say, or after the last virama of a Malayalam one."""
    before, after = (_kind_in_joining_script(text[at]) if 0 <= at < len(text) else "" for at in (place - 1, place + 1))
    return before == "M" or (before == "L" and after in ("L", "M"))


def _kind_in_joining_script(character: str) -> str:
    """L for a letter and M for a mark."""
    is_joining = any(ord(character) in script for script in _SCRIPTS_WITH_JOINERS)
    return unicodedata.category(character)[0] if is_joining else ""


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
    return " ".join(shell_word(str(word)) for word in words)


def shell_word(word: str) -> str:
    """Quoted for a shell. What `visible` would escape is written as bytes in $'...', so it still means the same."""
    shown = visible_characters(word)
    if shown == list(word):
        return shlex.quote(word)
    parts = (
        character
        if character == seen and character not in "\\'"
        else "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
        for character, seen in zip(word, shown)
    )
    return f"$'{''.join(parts)}'"
