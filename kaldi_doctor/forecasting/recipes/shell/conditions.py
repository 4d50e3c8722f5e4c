"""The expressions of `test` and [ ]."""

import operator
import re
from collections.abc import Callable

from kaldi_doctor.forecasting.recipes.shell.values import FAILURE, UNDECIDED, Status, is_known, known_parts

NUMERIC = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_TEXTUAL = {"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
_BINARY = {*NUMERIC, *_TEXTUAL, "-nt", "-ot", "-ef"}
_FILE_TESTS = ("-e", "-f", "-d", "-s", "-r", "-w", "-x", "-L", "-h")

FileTest = Callable[[str, str], Status]


def tested(words: list[str], file_test: FileTest) -> Status:
    if len(words) == 3 and words[1] in _BINARY:
        return _compared(*words)
    for joiner in ("-o", "-a"):
        if at := _outermost(words, joiner):
            return _joined(tested(words[:at], file_test), tested(words[at + 1 :], file_test), joiner == "-o")
    if len(words) > 1 and words[0] == "!":
        return tested(words[1:], file_test).negated()
    if len(words) > 2 and (words[0], words[-1]) == ("(", ")"):
        return tested(words[1:-1], file_test)
    if len(words) == 1:
        return _has_text(words[0])
    if len(words) == 2 and words[0] in ("-n", "-z"):
        return _has_text(words[1]) if words[0] == "-n" else _has_text(words[1]).negated()
    if len(words) == 2 and re.fullmatch("-[A-Za-z]", words[0]):
        return file_test(*words) if words[0] in _FILE_TESTS else UNDECIDED
    # Bash complains of a malformed test and takes it as false.
    return FAILURE if is_known("".join(words)) else UNDECIDED


def _outermost(words: list[str], joiner: str) -> int | None:
    depth = 0
    for at, word in enumerate(words[:-1]):
        depth += (word == "(") - (word == ")")
        if word == joiner and at and not depth and words[at - 1] not in _BINARY:
            return at
    return None


def _joined(left: Status, right: Status, decisive: bool) -> Status:
    """`decisive` is the answer of one side that makes the other irrelevant."""
    if deciding := [side for side in (left, right) if side.ok == decisive]:
        return min(deciding, key=lambda side: not side.certain)
    if open_sides := [side for side in (left, right) if side.ok is None]:
        return Status(None, awaited=all(side.awaited for side in open_sides))
    return Status(not decisive, left.premise or right.premise)


def _has_text(text: str) -> Status:
    return Status(any(known_parts(text)) or (None if text else False))


def _compared(left: str, sign: str, right: str) -> Status:
    if sign in ("-nt", "-ot", "-ef"):
        return Status(None, awaited=True)
    if not is_known(left + right):
        return UNDECIDED
    if sign in _TEXTUAL:
        return Status(_TEXTUAL[sign](left, right))
    are_numbers = all(re.fullmatch(r"\s*[-+]?[0-9]{1,18}\s*", side) for side in (left, right))
    return Status(are_numbers and NUMERIC[sign](int(left), int(right)))
