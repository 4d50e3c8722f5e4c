"""Take a shell pipeline apart without running it, as far as it is made of plain words."""

import os
import re
import shlex
import shutil
import string
from collections.abc import Sequence
from functools import lru_cache

from kaldi_doctor.media.faults import not_understood

LONGEST_COMMAND = 128 << 10
"""Linux passes no longer argument to the shell."""

_PLAIN_BYTES = (string.ascii_letters + string.digits + "_ \t|/.,:=+@%^-").encode()
_TOKEN = re.compile(
    r"""(?P<operator>\||2>>?(?!&)|<)
      | (?P<word>(?!\#)(?:[^ \t|&;<>()$`'"\\*?\[{]+|'[^']*'|"[^"$`\\]*(?:\\[^$`][^"$`\\]*)*"|\\.)+)
      | [^ \t]""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})", re.ASCII)
_PLAIN_WORD = re.compile(r"[\w/.,:+@%-]+")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_OTHER_QUOTE = {"'": '"', '"': "'"}
_SHELL_WORDS = frozenset(
    re.split(" ", ". : ! case cd command eval exec exit export for if set source time trap ulimit umask until while")
)


Stage = tuple[list[str], str | None, tuple[str, ...]]
"""The words of a command, the file after <, and the files after 2>."""


def stages(command: str) -> Sequence[Stage]:
    """The stages of a command without its final bar. Globs, lists, substitutions and the like are not understood."""
    if len(command) > LONGEST_COMMAND:
        raise not_understood("a command of more than 128 KiB")
    if "$" in command and "'" not in command and "\\" not in command:
        command = _VARIABLE.sub(_value_of, command)
    is_plain = command.isascii() and not command.encode().translate(None, _PLAIN_BYTES)
    found = [(part.split(), None, ()) for part in command.split("|")] if is_plain else _tokenised(command)
    for words, _, _ in found:
        if not words or "=" in words[0] or words[0] in _SHELL_WORDS:
            raise not_understood("shell syntax")
    return found


class Programs:
    """Looks each program up once."""

    def __init__(self) -> None:
        self._which = lru_cache(maxsize=None)(shutil.which)

    def first_missing(self, pipeline: Sequence[Stage]) -> str | None:
        for words, _, _ in pipeline:
            if not self._which(words[0]):
                return words[0]
        return None


def _value_of(variable: re.Match[str]) -> str:
    """The value of a variable that is set to one plain word. Any other stays as it is."""
    name = variable[1] or variable[2]
    value = os.getcwd() if name == "PWD" else os.environ.get(name, "")
    return value if _PLAIN_WORD.fullmatch(value) else variable[0]


def _tokenised(command: str) -> list[Stage]:
    words: list[str] = []
    found: list[Stage] = [(words, None, ())]
    redirect = ""
    for operator, word in _TOKEN.findall(command):
        if word:
            if "'" in word or '"' in word or "\\" in word or word[0] == "~":
                word = _unquoted(word)
            if not redirect:
                words.append(word)
            else:
                _, stdin, logs = found[-1]
                found[-1] = (words, word, logs) if redirect == "<" else (words, stdin, (*logs, word))
            redirect = ""
        elif redirect or not operator:
            raise not_understood("shell syntax")
        elif operator == "|":
            words = []
            found.append((words, None, ()))
        else:
            redirect = operator
    if redirect:
        raise not_understood("shell syntax")
    return found


def _unquoted(word: str) -> str:
    quote = word[-1]
    if "\\" in word:
        plain = shlex.split(word)[0]
    elif quote in "'\"" and word.count(quote) == 2 and _OTHER_QUOTE[quote] not in word[: word.index(quote)]:
        plain = word.replace(quote, "")  # the usual --name='value'
    else:
        plain = _QUOTED.sub(r"\1\2", word)
    return os.path.expanduser(plain) if word[0] == "~" else plain
