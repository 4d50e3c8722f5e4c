"""From words to text: variables, arithmetic, command substitution and splitting into fields."""

import glob
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.shell import limits, patterns
from kaldi_doctor.forecasting.recipes.shell.arithmetic import assigned_names, calculate
from kaldi_doctor.forecasting.recipes.shell.scanner import NAME
from kaldi_doctor.forecasting.recipes.shell.state import ARGUMENTS, WHOLE, ShellState, Variable
from kaldi_doctor.forecasting.recipes.shell.syntax import Calculation, Chars, Parameter, Part, ShellWord, Substitution
from kaldi_doctor.forecasting.recipes.shell.values import Place, Setting, ShellValue, Unknowns, is_known, known_parts

_ELEMENT = re.compile(rf"({NAME}|[0-9]+)(?:\[(.*)\])?")
_CHANGING = ("$", "!", "-", "RANDOM", "SECONDS", "HOSTNAME", "LINENO", "BASHPID", "PPID", "UID", "PIPESTATUS")
_CASES: dict[str, Callable[[str], str]] = {
    "^^": str.upper,
    ",,": str.lower,
    "^": lambda text: text[:1].upper() + text[1:],
    ",": lambda text: text[:1].lower() + text[1:],
}


class _Piece(NamedTuple):
    text: str
    quoted: bool
    origin: Place | None = None
    """None for the word's own characters, which are never split."""
    starts_field: bool = False


class Expander(ABC):
    def __init__(self, state: ShellState, place: Place) -> None:
        self.state, self.place = state, place
        self.unknowns = Unknowns()
        self._premises: set[str] = set()
        self._settings: set[Setting] = set()
        self._text_made = 0

    @abstractmethod
    def substitute(self, part: Substitution) -> ShellValue: ...

    @abstractmethod
    def unset(self, name: str) -> str:
        """What a variable that is not set expands to."""

    @abstractmethod
    def stop(self, why: str) -> None:
        """The script would end here with an error."""

    def unknown(self, why: str) -> ShellValue:
        return ShellValue(self.unknowns.mark(why), self.place)

    def spend(self, text: str) -> None:
        self._text_made += len(text)
        limits.within(len(text), limits.LONGEST_VALUE, "characters in one value")
        limits.within(self._text_made, limits.MOST_TEXT, "characters in all values")

    def get(self, name: str, key: str = "0") -> ShellValue | None:
        if name.isdecimal() and int(name):
            name, key = ARGUMENTS, str(int(name) - 1)
        variable = self.state.variables.get(name, {})
        value = variable.get(WHOLE) or variable.get(key)
        if value:
            self._premises.update(value.premises)
            self._settings.update(value.settings, [Setting(value.place, name, key)])
        return value

    def assign(self, name: str, value: ShellValue, key: str = "0") -> None:
        self.spend(value.text)
        old = self.state.variables.get(name, {})
        limits.within(len(old), limits.MOST_WORDS, "elements in one array")
        self.state.variables[name] = {**old, key: value} if is_known(key) else {WHOLE: value._replace(text=key)}

    def key(self, name: str, subscript: str) -> str:
        if name in self.state.associative:
            return subscript
        key = self.calculated(subscript)
        return str(int(key) + self.length(name)) if key.startswith("-") else key

    def length(self, name: str) -> int:
        """One more than the highest subscript."""
        return max((int(key) + 1 for key in self.state.variables.get(name, {}) if key.isdecimal()), default=0)

    def calculated(self, expression: str) -> str:
        seen = [expression]

        def element(reference: str) -> tuple[str, str]:
            name, _, subscript = reference.rstrip("]").partition("[")
            return name, self.key(name, subscript) if subscript else "0"

        def read(reference: str) -> str:
            name, key = element(reference)
            value = self.get(name, key)
            seen.append(self.unknowns.like(key) or (value.text if value else self.unset(name)))
            self.spend(seen[-1].ljust(100))
            return seen[-1]

        def write(reference: str, number: int) -> None:
            name, key = element(reference)
            self.assign(name, ShellValue(str(number), self.place, frozenset(self._premises)), key)

        if (number := calculate(expression, read, write)) is not None:
            return str(number)
        mark = self.unknowns.like(*seen) or self.unknown(f"{self.place} cannot calculate {quoted(expression)}").text
        for name in assigned_names(expression):
            self.assign(name.partition("[")[0], ShellValue(mark, self.place))
        return mark

    def value(self, word: ShellWord) -> ShellValue:
        """As on the right of an assignment, where nothing is split."""
        pieces, premises, settings = self._traced(word.parts, word.place)
        text = "".join(f" {piece.text}" if piece.starts_field else piece.text for piece in pieces)
        return ShellValue(text, _origin(pieces, word.place), premises, settings)

    def pattern(self, word: ShellWord, escape: Callable[[str], str] = glob.escape) -> str:
        return "".join(escape(piece.text) if piece.quoted else piece.text for piece in self._pieces(word.parts))

    def fields(self, word: ShellWord) -> list[ShellValue]:
        values = []
        for parts in patterns.with_braces_expanded(word.parts):
            pieces, premises, settings = self._traced(parts, word.place)
            for field in self._split(pieces):
                text = "".join(piece.text for piece in field)
                if "/" in text and any(not piece.quoted and re.search(r"[*?]", piece.text) for piece in field):
                    text += self.unknown(f"{word.place} depends on which files match {quoted(text)}").text
                values.append(ShellValue(text, _origin(field, word.place), premises, settings))
                limits.within(len(values), limits.MOST_WORDS, "words in one command")
        return [values[0]._replace(used_at=word.place)] if len(values) == 1 else values

    def _traced(self, parts: tuple[Part, ...], place: Place) -> tuple[list[_Piece], frozenset[str], frozenset[Setting]]:
        """A command may span many lines, so what a word computes gets the word's own line."""
        outer, self._premises = self._premises, set()
        outer_settings, self._settings = self._settings, set()
        outer_place, self.place = self.place, place
        pieces, premises, settings = self._pieces(parts), frozenset(self._premises), frozenset(self._settings)
        self._premises |= outer
        outer_settings |= settings
        self._settings, self.place = outer_settings, outer_place
        return pieces, premises, settings

    def forget_premises(self) -> frozenset[str]:
        """Those of the values that were read since the last call."""
        premises, self._premises = frozenset(self._premises), set()
        return premises

    @property
    def separators(self) -> str:
        given = self.get("IFS")
        return given.text if given else " \t\n"

    def split_text(self, text: str, most: int = 0) -> list[str]:
        """At the characters of IFS. Text that starts or ends with one gives an empty item there."""
        if not (separators := self.separators):
            return [text]
        blanks = re.escape("".join(set(separators) & set(" \t\n")) or "\0")
        others = re.escape("".join(set(separators) - set(" \t\n")) or "\0")
        return re.split(f"[{blanks}]+(?:[{others}][{blanks}]*)?|[{others}][{blanks}]*", text, maxsplit=most)

    def _split(self, pieces: list[_Piece]) -> Iterator[list[_Piece]]:
        field: list[_Piece] = []
        for piece in pieces:
            if piece.starts_field and field:
                yield field
                field = []
            if piece.quoted or not piece.origin:
                field.append(piece)
                continue
            for number, text in enumerate(self.split_text(piece.text)):
                # Only a separator other than a blank can end an empty field.
                if number and (field or number > 1 or piece.text.lstrip()[:1] in set(self.separators)):
                    yield field
                    field = []
                if text:
                    field.append(piece._replace(text=text))
        if field:
            yield field

    def _pieces(self, parts: tuple[Part, ...]) -> list[_Piece]:
        pieces = []
        for part in parts:
            if isinstance(part, Chars):
                new = [_Piece(part.text, part.quoted)]
            elif isinstance(part, Parameter):
                new = self._parameter(part)
            elif isinstance(part, Calculation):
                new = [_Piece(self.calculated(self.value(part.expression).text), part.quoted, self.place)]
            else:
                premises, value = self.forget_premises(), self.substitute(part)
                self._premises |= premises | value.premises
                self._settings |= value.settings
                new = [_Piece(value.text, part.quoted, value.place)]
            self.spend("".join(piece.text for piece in new))
            pieces += new
        return pieces

    def _parameter(self, part: Parameter) -> list[_Piece]:
        name, subscript = part.name, self.value(part.subscript).text if part.subscript else None
        if name in ("@", "*"):
            name, subscript = ARGUMENTS, name
        is_list = subscript in ("@", "*")
        values = self._elements(name, part.prefix == "!") if is_list else self._element(name, subscript)
        if part.prefix == "!" and values and not is_list and values[0].known:
            target = _ELEMENT.fullmatch(values[0].text)
            is_list = bool(target and target[2] in ("@", "*"))
            name, subscript = target.groups() if target else ("", None)
            values = self._elements(name, False) if is_list else self._element(name, subscript)
        if part.operator.lstrip(":") in ("-", "=", "+", "?"):
            if (pieces := self._fallback(part, values)) is not None:
                return pieces
        else:
            if not values and not is_list:
                values = [ShellValue(self.unset(name), self.place)]
            values = self._operated(part, name, values, is_list)
        if part.quoted and (subscript == "*" or not is_list):
            joined = self.separators[:1].join(value.text for value in values)
            return [_Piece(joined, True, values[0].place if values else self.place)]
        return [_Piece(value.text, part.quoted, value.place, number > 0) for number, value in enumerate(values)]

    def _elements(self, name: str, keys: bool) -> list[ShellValue]:
        variable: Variable = self.state.variables.get(name, {})
        if WHOLE in variable:
            return [variable[WHOLE]]
        if not variable and name != ARGUMENTS and self.state.unread:
            return [ShellValue(self.state.unread, self.place)]
        order = list(variable) if name in self.state.associative else sorted(variable, key=int)
        self._premises.update(*(value.premises for value in variable.values()))
        return [ShellValue(key, self.place) if keys else variable[key] for key in order]

    def _element(self, name: str, subscript: str | None) -> list[ShellValue]:
        if name == "#":
            return [self._count(self.state.arguments)]
        if name == "?" and self.state.status.certain:
            return [ShellValue("0" if self.state.status.ok else "1", self.place)]
        if name == "?" or (name in _CHANGING and name not in self.state.variables):
            return [self.unknown(f"{self.place} uses ${name}, which only a real run has")]
        if name == "PWD":
            return [ShellValue(self.state.folder, self.place)]
        key = "0" if subscript is None else self.key(name, subscript)
        value = self.get(name, key) if is_known(key) else ShellValue(key, self.place)
        if not value and self.state.unread and not name.isdecimal():
            value = ShellValue(self.state.unread, self.place)
        return [value] if value else []

    def _count(self, values: list[ShellValue]) -> ShellValue:
        """An item of which nothing is known may stand for any number of them."""
        vague = (value for value in values if value.text and not any(known_parts(value.text)))
        return next(vague, ShellValue(str(len(values)), self.place))

    def _fallback(self, part: Parameter, values: list[ShellValue]) -> list[_Piece] | None:
        """None if the variable's own value serves."""
        text, action = "".join(value.text for value in values), part.operator[-1]
        if text and not any(known_parts(text)):
            return None
        is_set = bool(text) if part.operator[0] == ":" else bool(values)
        if is_set != (action == "+"):
            return None if is_set else [_Piece("", part.quoted, self.place)]
        operand = part.operands[0]
        if action == "?":
            self.stop(f"${part.name} is not set")
        elif action == "=":
            self.assign(part.name, self.value(operand))
        pieces = [piece._replace(origin=piece.origin or operand.place) for piece in self._pieces(operand.parts)]
        return pieces or [_Piece("", part.quoted, self.place)]

    def _operated(self, part: Parameter, name: str, values: list[ShellValue], is_list: bool) -> list[ShellValue]:
        if part.prefix == "#":
            text = "" if is_list else values[0].text
            return [
                self._count(values) if is_list else ShellValue(self.unknowns.like(text) or str(len(text)), self.place)
            ]
        if not part.operator:
            return values
        if part.operator == ":":
            operands = [self.calculated(self.value(operand).text) for operand in part.operands]
        else:
            operands = [self.pattern(part.operands[0]), "".join(self.value(new).text for new in part.operands[1:])]
        if mark := self.unknowns.like(*operands, *(value.text for value in values)):
            return [ShellValue(mark, self.place)]
        if part.operator == ":" and is_list:
            return (
                [*(self._element("0", None) if name == ARGUMENTS else ()), *values][_span(operands)] if values else []
            )
        texts = [_edited(value.text, part.operator, operands) for value in values]
        unread = f"{self.place} expands ${name} in a way that is not modelled"
        return [self.unknown(unread) if text is None else old._replace(text=text) for old, text in zip(values, texts)]


def _span(operands: list[str]) -> slice:
    start = int(operands[0])
    if len(operands) == 1:
        return slice(start, None)
    length = int(operands[1])
    return slice(start, length if length < 0 else None if start < 0 <= start + length else start + length)


def _edited(text: str, operator: str, operands: list[str]) -> str | None:
    if operator == ":":
        return text[_span(operands)] if int(operands[0]) >= -len(text) else ""
    if operator[0] in "#%":
        return patterns.trimmed(text, operands[0], operator)
    if operator[0] == "/":
        return patterns.replaced(text, operands[0], operands[1], operator)
    return _CASES[operator](text) if operator in _CASES and not operands[0] else None


def _origin(pieces: list[_Piece], own: Place) -> Place:
    """A word that only passes on one variable, perhaps after --name=, is changed where that variable is set."""
    written = "".join(piece.text for piece in pieces if not piece.origin)
    passed = [piece.origin for piece in pieces if piece.origin]
    return passed[0] if len(passed) == 1 and re.fullmatch(r"(--[\w.-]+=)?", written) else own
