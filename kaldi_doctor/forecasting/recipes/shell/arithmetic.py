"""The whole-number arithmetic of $(( ))."""

import operator
import re
from collections.abc import Callable

from kaldi_doctor.forecasting.recipes.shell.scanner import NAME

_TOKEN = re.compile(rf"[0-9][\w#]*|{NAME}(?:\[[^\]]*\])?|\*\*|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%<>=!&|^]=|\S")
_BITS = 64


def _quotient(left: int, right: int) -> int:
    """Towards zero, as in C."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError(exponent)
    return pow(base, exponent, 1 << _BITS)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << right % _BITS, ">>": lambda left, right: left >> right % _BITS},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - right * _quotient(left, right)},
    {"**": _power},
]
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": int, "!": operator.not_, "~": operator.invert}
_ASSIGNING = {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="}


def _wrapped(number: int) -> int:
    return (number + (1 << _BITS - 1)) % (1 << _BITS) - (1 << _BITS - 1)


def assigned_names(expression: str) -> list[str]:
    """The variables that an expression may change."""
    tokens = ["", *_TOKEN.findall(expression), ""]
    return [
        name
        for before, name, after in zip(tokens, tokens[1:], tokens[2:])
        if re.match(NAME, name) and (after in _ASSIGNING or {before, after} & {"++", "--"})
    ]


def calculate(expression: str, read: Callable[[str], str], write: Callable[[str, int], None]) -> int | None:
    """None if bash would refuse the expression, or if it holds something unknown."""
    try:
        return _Calculator(expression, read, write).whole()
    except (ValueError, ZeroDivisionError, IndexError, RecursionError):
        return None


class _Calculator:
    def __init__(self, expression: str, read: Callable[[str], str], write: Callable[[str, int], None]) -> None:
        self.tokens = _TOKEN.findall(expression)[::-1]
        self.read, self.write = read, write
        self.live = True

    def whole(self) -> int:
        value = self._list() if self.tokens else 0
        if self.tokens:
            raise ValueError(self.tokens[-1])
        return value

    def _accept(self, *signs: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in signs else ""

    def _expect(self, sign: str) -> None:
        if not self._accept(sign):
            raise ValueError(sign)

    def _list(self) -> int:
        value = self._expression()
        while self._accept(","):
            value = self._expression()
        return value

    def _only_if(self, wanted: bool, operand: Callable[[], int]) -> int:
        """An operand that is passed over is parsed, but it changes nothing and cannot fail."""
        before, self.live = self.live, self.live and wanted
        value, self.live = operand(), before
        return value

    def _expression(self) -> int:
        if len(self.tokens) > 1 and self.tokens[-2] in _ASSIGNING:
            name, sign = self.tokens.pop(), self.tokens.pop()[:-1]
            old, value = self._variable(name) if sign else 0, self._expression()
            return self._store(name, self._apply(sign, old, value) if sign else value)
        value = self._binary(0)
        if not self._accept("?"):
            return value
        chosen = self._only_if(bool(value), self._list)
        self._expect(":")
        other = self._only_if(not value, self._expression)
        return chosen if value else other

    def _apply(self, sign: str, left: int, right: int) -> int:
        return _wrapped(_BINARY[sign][1](left, right)) if self.live else 0

    def _binary(self, lowest: int) -> int:
        value = self._operand()
        if sign := self._accept("--", "++"):
            self.tokens += sign
        while self.tokens and (level := _BINARY.get(self.tokens[-1], (-1,))[0]) >= lowest:
            sign = self.tokens.pop()
            wanted = {"&&": bool(value), "||": not value}.get(sign, True)
            value = self._apply(sign, value, self._only_if(wanted, lambda: self._binary(level + (sign != "**"))))  # noqa: B023 (called at once)
        return value

    def _operand(self) -> int:
        token = self.tokens.pop()
        if token in ("++", "--"):
            if not re.match(NAME, self.tokens[-1]):
                return self._operand()
            name = self.tokens.pop()
            return self._store(name, self._variable(name) + int(f"{token[0]}1"))
        if token in _UNARY:
            return int(_UNARY[token](self._operand()))
        if token == "(":
            value = self._list()
            self._expect(")")
            return value
        if token[0] in "0123456789":
            base, _, digits = token.rpartition("#")
            usual = 16 if digits[:2] in ("0x", "0X") else 8 if digits.startswith("0") else 10
            return _wrapped(int(digits, int(base) if base else usual))
        value = self._variable(token)
        if step := self._accept("++", "--"):
            self._store(token, value + int(f"{step[0]}1"))
        return value

    def _variable(self, name: str) -> int:
        if not re.match(NAME, name):
            raise ValueError(name)
        return _Calculator(self.read(name), self.read, self.write).whole() if self.live else 0

    def _store(self, name: str, value: int) -> int:
        if self.live:
            self.write(name, value)
        return value
