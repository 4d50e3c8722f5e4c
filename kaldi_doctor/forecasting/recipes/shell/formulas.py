"""One-line sums that scripts hand to python, perl, awk, bc or expr. They are parsed, never executed."""

import ast
import math
import operator
import re
from collections.abc import Callable

_LONGEST = 200
_SIGNS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}


def printed_by(language: str, program: str) -> str | None:
    """What the program prints, if it only prints a sum."""
    found = re.fullmatch(r"(?:BEGIN *\{)? *print\b([^;{}]*)[;} ]*", program.strip())
    formula = program if language in ("bc", "expr") else found[1] if found else ""
    try:
        number = _number(ast.parse(formula.strip(), mode="eval").body, language) if len(formula) < _LONGEST else None
    except (SyntaxError, ValueError, ArithmeticError):
        return None
    if number is None:
        return None
    if language == "perl":
        return f"{number:.15g}"
    return (
        f"{number:.6g}\n" if language == "awk" and number % 1 else f"{int(number) if language == 'awk' else number}\n"
    )


def _number(node: ast.expr, language: str) -> float:
    match node:
        case ast.Constant(value=int() as whole):
            return whole
        case ast.Constant(value=float() as fraction) if language not in ("bc", "expr"):
            return fraction
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_number(operand, language)
        case ast.Call(func=ast.Name(id="int"), args=[argument], keywords=[]):
            return math.trunc(_number(argument, language))
        case ast.BinOp(left=left, op=sign, right=right):
            return _applied(sign, _number(left, language), _number(right, language), language)
    raise ValueError(node)


def _applied(sign: ast.operator, left: float, right: float, language: str) -> float:
    if type(sign) in _SIGNS:
        return _SIGNS[type(sign)](left, right)
    if isinstance(sign, ast.FloorDiv) and language.startswith("python"):
        return left // right
    if isinstance(sign, ast.Div) and language in ("bc", "expr"):
        return math.trunc(left / right)
    # Python 2 and 3 divide whole numbers differently, and `python` may be either.
    is_ambiguous = language in ("python", "python2") and isinstance(left + right, int)
    if isinstance(sign, ast.Div) and not is_ambiguous:
        return left / right
    raise ValueError(sign)
