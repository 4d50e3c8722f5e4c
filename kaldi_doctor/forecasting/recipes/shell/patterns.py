"""The wildcards of `case`, [[ == ]] and ${name%pattern}, and brace expansion."""

import fnmatch
import re
from collections.abc import Iterator

from kaldi_doctor.forecasting.recipes.shell.limits import MOST_WORDS, within
from kaldi_doctor.forecasting.recipes.shell.syntax import Chars, Part
from kaldi_doctor.forecasting.recipes.shell.values import is_known

_CLASSES = {"digit": "0-9", "alpha": "A-Za-z", "alnum": "A-Za-z0-9", "space": " \t\n", "upper": "A-Z", "lower": "a-z"}
_LONGEST_SEARCHED = 1_000
_RANGE = re.compile(r"(-?[0-9]{1,9})\.\.(-?[0-9]{1,9})(?:\.\.-?([1-9][0-9]{0,8}))?")


def without_classes(pattern: str) -> str:
    """With ranges in place of [:digit:] and its like, which Python lacks."""
    return re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), pattern)


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(without_classes(pattern).replace("[^", "[!")))


def matches(text: str, pattern: str) -> bool | None:
    if pattern == "*":
        return True
    is_extended = re.search(r"[@+!?*]\(", pattern)
    return bool(_compiled(pattern).match(text)) if is_known(text + pattern) and not is_extended else None


def trimmed(text: str, pattern: str, operator: str) -> str | None:
    """For #, ##, % and %%. None if the text is too long to search."""
    if len(text) > _LONGEST_SEARCHED:
        return None
    fits, cuts = _compiled(pattern).match, range(len(text) + 1)
    for cut in reversed(cuts) if operator in ("##", "%") else cuts:
        if fits(text[:cut] if operator[0] == "#" else text[cut:]):
            return text[cut:] if operator[0] == "#" else text[:cut]
    return text


def replaced(text: str, pattern: str, new: str, operator: str) -> str | None:
    """For /, //, /# and /%. None if the text is too long to search."""
    if operator in ("/#", "/%"):
        rest = trimmed(text, pattern, operator[1] * 2)
        if rest is None or (rest == text and not matches("", pattern)):
            return rest
        return new + rest if operator == "/#" else rest + new
    if len(text) > _LONGEST_SEARCHED:
        return None
    fits, done, start = _compiled(pattern).match, "", 0
    while start < len(text):
        longest = len(text) if "*" in pattern else min(start + len(pattern), len(text))
        end = next((end for end in range(longest, start, -1) if fits(text, start, end)), None)
        if end and operator == "/":
            return done + new + text[end:]
        done, start = (done + new, end) if end else (done + text[start], start + 1)
    return done


def with_braces_expanded(parts: tuple[Part, ...]) -> list[tuple[Part, ...]]:
    if not any(isinstance(part, Chars) and not part.quoted and "{" in part.text for part in parts):
        return [parts]
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, Chars) and not part.quoted:
            pieces += [Chars(text, False) for text in re.split("([{,}])", part.text) if text]
        else:
            pieces.append(part)
    words = []
    for word in _expanded(tuple(pieces)):
        words.append(word)
        within(len(words), MOST_WORDS, "words in one command")
    return words


def _expanded(pieces: tuple[Part, ...]) -> Iterator[tuple[Part, ...]]:
    for start, piece in enumerate(pieces):
        if _sign(piece) == "{" and (found := _alternatives(pieces, start)):
            for choice in found[0]:
                yield from (pieces[:start] + rest for rest in _expanded(choice + pieces[found[1] + 1 :]))
            return
    yield pieces


def _sign(piece: Part) -> str:
    return piece.text if isinstance(piece, Chars) and not piece.quoted else ""


def _alternatives(pieces: tuple[Part, ...], start: int) -> tuple[list[tuple[Part, ...]], int] | None:
    """What the braces that open at `start` stand for, and where they close."""
    depth, cuts = 0, [start]
    for at in range(start, len(pieces)):
        sign = _sign(pieces[at])
        depth += (sign == "{") - (sign == "}")
        if sign == "," and depth == 1:
            cuts.append(at)
        elif not depth and len(cuts) > 1:
            return [pieces[left + 1 : right] for left, right in zip(cuts, [*cuts[1:], at])], at
        elif not depth:
            span = _RANGE.fullmatch(_sign(pieces[start + 1])) if at == start + 2 else None
            return ([(Chars(text, False),) for text in _numbers(span)], at) if span else None
    return None


def _numbers(span: re.Match[str]) -> list[str]:
    first, last, step = int(span[1]), int(span[2]), int(span[3] or 1)
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    within(len(numbers), MOST_WORDS, "words in one command")
    width = max(len(span[1]), len(span[2])) if any(re.match("-?0[0-9]", span[end]) for end in (1, 2)) else 0
    return [str(number).zfill(width) for number in numbers]
