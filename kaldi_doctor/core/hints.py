"""The next step that a finding offers: prose for a person, and commands that run as they are."""

import shlex
from collections.abc import Iterable
from os import PathLike

Word = str | PathLike[str]


class Hint:
    """`text` says what to do and leads into the commands. They are alternatives, best first.

    A command is a list of arguments with no placeholder and no shell syntax, so a program can run it without a shell.
    """

    __slots__ = ("commands", "text")

    def __init__(self, text: str, *commands: Iterable[Word]) -> None:
        self.text = text
        self.commands = tuple(tuple(map(_argument, words)) for words in commands)

    def __str__(self) -> str:
        """All of it on one line."""
        return f"{self.text}: {'; or: '.join(map(shlex.join, self.commands))}" if self.commands else self.text

    def __repr__(self) -> str:
        return f"Hint({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hint) and (self.text, self.commands) == (other.text, other.commands)

    def __hash__(self) -> int:
        return hash((self.text, self.commands))


def _argument(word: Word) -> str:
    """A path that starts with a dash would be taken for an option."""
    text = str(word)
    return f"./{text}" if isinstance(word, PathLike) and text.startswith("-") else text


def as_hint(hint: Hint | str) -> Hint:
    return hint if isinstance(hint, Hint) else Hint(hint)
