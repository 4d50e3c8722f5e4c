"""Take a shell pipeline apart without running it, as far as it is made of plain words."""

import os
import re
import shlex
import shutil
from typing import NamedTuple

from kaldi_doctor.media.faults import not_understood

LONGEST_COMMAND = 128 << 10
"""Linux passes no longer argument to the shell."""

_SPECIAL = re.compile(r"""[^\w \t|/.,:=+@%^-]""")
_TOKEN = re.compile(
    r"""[ \t]*(?:
        (?P<bar>\|)
      | (?P<errors>2>>?(?!&))
      | (?P<input><)
      | (?P<word>(?!\#)(?:[^ \t|&;<>()$`'"\\*?\[{]|'[^']*'|"(?:[^"$`\\]|\\[^$`])*"|\\.)+)
    )""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})", re.ASCII)
_PLAIN_WORD = re.compile(r"[\w/.,:+@%-]+")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_SHELL_WORDS = frozenset(
    re.split(" ", ". : ! case cd command eval exec exit export for if set source time trap ulimit umask until while")
)


class Stage(NamedTuple):
    words: list[str]
    stdin: str | None = None
    """The file after <."""


def stages(command: str) -> list[Stage]:
    """The stages of a command without its final bar. Globs, lists, substitutions and the like are not understood."""
    if len(command) > LONGEST_COMMAND:
        raise not_understood("a command of more than 128 KiB")
    if "$" in command and "'" not in command and "\\" not in command:
        command = _VARIABLE.sub(_value_of, command)
    found = _tokenised(command) if _SPECIAL.search(command) else [Stage(part.split()) for part in command.split("|")]
    for stage in found:
        if not stage.words or "=" in stage.words[0] or stage.words[0] in _SHELL_WORDS:
            raise not_understood("shell syntax")
    return found


def _value_of(variable: re.Match[str]) -> str:
    """The value of a variable that is set to one plain word. Any other stays as it is."""
    name = variable[1] or variable[2]
    value = os.getcwd() if name == "PWD" else os.environ.get(name, "")
    return value if _PLAIN_WORD.fullmatch(value) else variable[0]


def _tokenised(command: str) -> list[Stage]:
    found, redirect, place = [Stage([])], None, 0
    command = command.rstrip(" \t")
    while place < len(command):
        token = _TOKEN.match(command, place)
        if not token or (redirect and token.lastgroup != "word"):
            raise not_understood("shell syntax")
        place = token.end()
        if token.lastgroup == "bar":
            found.append(Stage([]))
        elif token.lastgroup != "word":
            redirect = token.lastgroup
        elif redirect:
            if redirect == "input":
                found[-1] = Stage(found[-1].words, _unquoted(token["word"]))
            redirect = None
        else:
            found[-1].words.append(_unquoted(token["word"]))
    return found


def _unquoted(word: str) -> str:
    plain = shlex.split(word)[0] if "\\" in word else _QUOTED.sub(r"\1\2", word)
    return os.path.expanduser(plain) if word.startswith("~") else plain


class Programs:
    """Looks each program up once."""

    def __init__(self) -> None:
        self._installed: dict[str, bool] = {}

    def first_missing(self, pipeline: list[Stage]) -> str | None:
        for stage in pipeline:
            program = stage.words[0]
            if program not in self._installed:
                self._installed[program] = shutil.which(program) is not None
            if not self._installed[program]:
                return program
        return None
