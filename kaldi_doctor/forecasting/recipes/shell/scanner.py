"""Reading the words of a script: quotes, escapes and all that starts with a dollar sign."""

import codecs
import re
from abc import ABC, abstractmethod
from bisect import bisect_left

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.recipes.shell.syntax import (
    Calculation,
    Chars,
    Node,
    Parameter,
    Part,
    ShellWord,
    Substitution,
)
from kaldi_doctor.forecasting.recipes.shell.values import Place

WORD_ENDS = " \t\n;&|()<>"
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_PLAIN = re.compile(r"[A-Za-z0-9_.,=-]+")
_SHORT_PARAMETER = re.compile(rf"{NAME}|[0-9@*#?$!-]")
_BRACED_PARAMETER = re.compile(rf"([#!](?=[\w@*#]))?({NAME}|[0-9]+|[@*#?$!-])")
_OPERATOR = re.compile(r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:|[@*]")
_ESCAPED_STRING = re.compile(r"'((?:[^'\\]|\\.)*)'", re.DOTALL)
_BACKQUOTED = re.compile(r"((?:[^`\\]|\\.)*)`", re.DOTALL)
_OPENERS = {")": "(", "]": "["}


def unescaped(text: str) -> str:
    """With the backslash escapes of $'...', printf and echo -e."""
    escape = r"\\([abfnrtv\\'\"]|x[0-9a-fA-F]{2}|[0-3][0-7]{0,2})"
    return re.sub(escape, lambda found: codecs.decode(found[0], "unicode_escape"), text).replace("\0", "")


class WordScanner(ABC):
    def __init__(self, text: str, start: Place) -> None:
        self.text, self.start, self.at = text, start, 0
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    @abstractmethod
    def substituted_commands(self) -> Node:
        """The commands from here to a closing parenthesis, which is taken too."""

    @abstractmethod
    def commands_in(self, text: str, start: Place) -> Node: ...

    @property
    def place(self) -> Place:
        line = self.start.line
        return Place(self.start.file, line and line + bisect_left(self._line_ends, self.at))

    def error(self, problem: str, place: Place | None = None) -> DoctorError:
        return DoctorError(f"{place or self.place}: cannot be read as a bash script: {problem}")

    def take(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) if found else 0
        return found

    def take_match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def word(self, ends: str = WORD_ENDS, *, quoted: bool = False, nested: str = "") -> ShellWord:
        """Up to one of `ends`. `nested` is a closing bracket that ends nothing while one of its kind is open."""
        place, depth = self.place, 0
        parts: list[Part] = []
        while self.at < len(self.text):
            character = self.text[self.at]
            if not quoted and self.text.startswith(("<(", ">("), self.at) and ends == WORD_ENDS:
                self.at += 2
                parts.append(Substitution(self.substituted_commands(), True, as_file=True))
                continue
            if character in ends and not depth:
                break
            if nested:
                depth += (character == _OPENERS[nested]) - (character == nested)
            for part in self._parts(quoted, ends):
                last = parts[-1] if parts else None
                if isinstance(part, Chars) and isinstance(last, Chars) and part.quoted == last.quoted:
                    parts[-1] = Chars(last.text + part.text, part.quoted)
                else:
                    parts.append(part)
        return ShellWord(tuple(parts), place)

    def closed_word(self, closer: str, *, quoted: bool = False) -> ShellWord:
        word = self.word(closer[0], quoted=quoted, nested=closer[0] if closer[0] in _OPENERS else "")
        if not self.take(closer):
            raise self.error(f"the closing {closer} is missing", word.place)
        return word

    def _parts(self, quoted: bool, ends: str) -> tuple[Part, ...]:
        if plain := self.take_match(_PLAIN):
            return (Chars(plain[0], quoted),)
        character = self.text[self.at]
        self.at += 1
        if character == "\\":
            return self._escaped(quoted, ends)
        if character == "$":
            return self._dollar(quoted)
        if character == "`":
            return (self._backquoted(quoted),)
        # A here-document has no ends, and in it a double quote is an ordinary character.
        if character == '"' and ends:
            return self.closed_word('"', quoted=True).parts or (Chars("", True),)
        if character == "'" and not quoted:
            if (end := self.text.find("'", self.at)) < 0:
                raise self.error("the closing ' is missing")
            text, self.at = self.text[self.at : end], end + 1
            return (Chars(text, True),)
        return (Chars(character, quoted),)

    def _escaped(self, quoted: bool, ends: str) -> tuple[Part, ...]:
        following = self.text[self.at : self.at + 1]
        if quoted and following not in f"$`\\\n{ends}":
            return (Chars("\\", True),)
        self.at += len(following)
        return () if following == "\n" else (Chars(following, True),)

    def _backquoted(self, quoted: bool) -> Part:
        place = self.place
        if not (found := self.take_match(_BACKQUOTED)):
            raise self.error("the closing ` is missing")
        text = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", found[1])
        return Substitution(self.commands_in(text, place), quoted)

    def arithmetic(self) -> ShellWord | None:
        """The text in (( )). None, with nothing taken, if the parentheses turn out to be two subshells."""
        start = self.at
        if self.take("(("):
            word = self.word(")", quoted=True, nested=")")
            if self.take("))"):
                return word
        self.at = start
        return None

    def _dollar(self, quoted: bool) -> tuple[Part, ...]:
        if expression := self.arithmetic():
            return (Calculation(expression, quoted),)
        if self.take("["):
            return (Calculation(self.closed_word("]", quoted=True), quoted),)
        if self.take("("):
            return (Substitution(self.substituted_commands(), quoted),)
        if self.take("{"):
            return (self._braced(quoted),)
        if name := self.take_match(_SHORT_PARAMETER):
            return (Parameter(name[0], quoted),)
        if not quoted and (string := self.take_match(_ESCAPED_STRING)):
            return (Chars(unescaped(string[1]), True),)
        return () if not quoted and self.text.startswith('"', self.at) else (Chars("$", quoted),)

    def _braced(self, quoted: bool) -> Parameter:
        place = self.place
        if not (head := self.take_match(_BRACED_PARAMETER)):
            return Parameter("", quoted, operator="invalid", operands=(self.closed_word("}"),))
        subscript = self.closed_word("]") if self.take("[") else None
        found = self.take_match(_OPERATOR)
        operator = found[0] if found else ""
        if operator == ":" or operator.startswith("/"):
            operands = [self.word(operator[0] + "}")]
            if self.take(operator[0]):
                operands.append(self.word("}"))
        else:
            operands = [self.word("}", quoted=quoted and operator.lstrip(":") in ("-", "=", "+", "?"))]
        if not self.take("}"):
            raise self.error("the closing } is missing", place)
        operator = operator or ("invalid" if operands[0].parts else "")
        return Parameter(head[2], quoted, head[1] or "", subscript, operator, tuple(operands))
