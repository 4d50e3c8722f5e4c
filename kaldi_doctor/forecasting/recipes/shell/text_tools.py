"""Models of the small programs with which scripts compute values. Each gives None for a use that it does not cover."""

import os
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from kaldi_doctor.forecasting.recipes.shell.formulas import printed_by
from kaldi_doctor.forecasting.recipes.shell.limits import LONGEST_VALUE, MOST_WORDS, within
from kaldi_doctor.forecasting.recipes.shell.scanner import unescaped
from kaldi_doctor.forecasting.recipes.shell.values import is_known

Reader = Callable[[list[str]], str]
"""Gives the text of the named files, or the standard input if there are none."""
Tool = Callable[[list[str], Reader], str | None]


def _options(args: list[str], valued: str, switches: str = "") -> tuple[dict[str, str], list[str]]:
    import getopt

    try:
        given, rest = getopt.gnu_getopt(args, "".join(f"{letter}:" for letter in valued) + switches)
    except getopt.GetoptError as error:
        raise ValueError(error) from None
    return {name[1]: value for name, value in given}, rest


def _lines(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _echo(args: list[str], _read: Reader) -> str:
    flags = ""
    while args and re.fullmatch("-[neE]+", args[0]):
        flags, args = flags + args[0], args[1:]
    text = " ".join(args)
    return (unescaped(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf(args: list[str], _read: Reader) -> str | None:
    template, *values = args[1:] if args[:1] == ["--"] else args
    pieces = re.split(r"(%%|%[-0]?[0-9]{0,2}(?:\.[0-9]{1,2})?[sdf])", unescaped(template))
    if any("%" in piece for piece in pieces[::2]):
        return None
    text, values = "", values[::-1]
    while True:
        left = len(values)
        for plain, form in zip(pieces[::2], [*pieces[1::2], ""]):
            if form in ("", "%%"):
                text += plain + form[:1]
                continue
            value = values.pop() if values else ""
            text += plain + form % {"s": str, "d": int, "f": float}[form[-1]](value or ("" if form[-1] == "s" else 0))
        within(len(text), LONGEST_VALUE, "characters in one value")
        if len(values) in (0, left):
            return text


def _seq(args: list[str], _read: Reader) -> str | None:
    separator = "\n"
    if args and args[0].startswith("-s"):
        separator, args = (args[0][2:], args[1:]) if args[0][2:] else (args[1], args[2:])
    *start, last = map(int, args)
    first, step = [*start, 1, 1][:2]
    numbers = range(first, last + (1 if step > 0 else -1), step)
    within(len(numbers), MOST_WORDS, "words in one command")
    within(len(numbers) * len(separator), LONGEST_VALUE, "characters in one value")
    return separator.join(map(str, numbers)) + "\n" if numbers else ""


def _cut(args: list[str], read: Reader) -> str | None:
    given, files = _options(args, "dfc")
    spans = [span.partition("-") for span in (given.get("f") or given["c"]).split(",")]
    bounds = [(int(low or 1), int((high or LONGEST_VALUE) if dash else low)) for low, dash, high in spans]
    separator = given.get("d", "\t") if "f" in given else ""

    def cut(line: str) -> str:
        items = enumerate(line.split(separator) if separator else line, 1)
        kept = (item for number, item in items if any(low <= number <= high for low, high in bounds))
        return separator.join(kept) if separator in line else line

    return _lines(list(map(cut, read(files).splitlines())))


def _tr(args: list[str], read: Reader) -> str | None:
    given, sets = _options(args, "", "d")
    if any(re.search(r".-.|\[", letters) for letters in sets):
        return None
    old, new = map(unescaped, [*sets, ""] if given else sets)
    return read([]).translate(
        {ord(letter): new[min(at, len(new) - 1)] if new else None for at, letter in enumerate(old)}
    )


def _simple_regex(pattern: str) -> str:
    """Only what all dialects read alike, and what cannot take long."""
    if re.search(r"[][(){}+?|]|\\[^./]", pattern) or pattern.count("*") > 1:
        raise ValueError(pattern)
    return pattern


def _sed(args: list[str], read: Reader) -> str | None:
    scripts = [script for flag, script in pairwise(args) if flag == "-e"] or args[:1]
    files = [word for word in args if word not in ("-e", *scripts)]
    if any(word.startswith("-") for word in (*scripts, *files)):
        return None
    lines = read(files).splitlines()
    for script in (piece.strip() for each in scripts for piece in each.split(";") if piece.strip()):
        action, old, new, flags = script.split(script[1])
        if action != "s" or flags not in ("", "g") or re.search(r"[&\\]", new) or not is_known(old):
            return None
        within(len(new) * max(map(len, lines), default=0), LONGEST_VALUE, "characters in one value")
        lines = [re.sub(_simple_regex(old), new, line, count=0 if flags else 1) for line in lines]
    return _lines(lines)


def _grep(args: list[str], read: Reader) -> str | None:
    given, (pattern, *files) = _options(args, "", "v")
    found = re.compile(_simple_regex(pattern)).search
    return _lines([line for line in read(files).splitlines() if bool(found(line)) != bool(given)])


def _awk(args: list[str], read: Reader) -> str | None:
    given, (program, *files) = _options(args, "F")
    column = re.fullmatch(r"\s*\{\s*print\s+\$([1-9]|NF)\s*;?\s*\}\s*", program)
    if not column or len(given.get("F", "")) > 1:
        return printed_by("awk", program) if program.startswith("BEGIN") else None
    rows = (line.split(given.get("F", "").strip() or None) for line in read(files).splitlines())
    return _lines(["".join(row[-1:] if column[1] == "NF" else row[int(column[1]) - 1 :][:1]) for row in rows])


def _end(which: str, args: list[str], read: Reader) -> str | None:
    given, files = _options([re.sub("^-(?=[0-9])", "-n", word) for word in args], "n")
    count, lines = given.get("n", "10"), read(files).splitlines()
    if not count.isdecimal():
        return None
    return _lines(lines[: int(count)] if which == "head" else lines[max(len(lines) - int(count), 0) :])


def _wc(args: list[str], read: Reader) -> str | None:
    given, files = _options(args, "", "lw")
    if len(given) != 1 or len(files) > 1:
        return None
    text = read(files)
    return " ".join([str(text.count("\n") if "l" in given else len(text.split())), *files]) + "\n"


def _sort(args: list[str], read: Reader) -> str | None:
    given, files = _options(args, "", "unr")
    lines = read(files).splitlines()
    return _lines(
        sorted(set(lines) if "u" in given else lines, key=float if "n" in given else str, reverse="r" in given)
    )


def _basename(args: list[str], _read: Reader) -> str:
    path, *suffix = args
    return os.path.basename(path.rstrip("/")).removesuffix("".join(suffix)) + "\n"


def _one_liner(language: str, args: list[str], read: Reader) -> str | None:
    if not args:
        return printed_by(language, read([]))
    return printed_by(language, args[1]) if len(args) == 2 and args[0] in ("-c", "-e") else None


TOOLS: dict[str, Tool] = {
    "echo": _echo,
    "printf": _printf,
    "cat": lambda args, read: read(_options(args, "")[1]),
    "seq": _seq,
    "cut": _cut,
    "tr": _tr,
    "sed": _sed,
    "grep": _grep,
    "awk": _awk,
    "head": partial(_end, "head"),
    "tail": partial(_end, "tail"),
    "wc": _wc,
    "sort": _sort,
    "basename": _basename,
    "dirname": lambda args, _read: (os.path.dirname(args[-1].rstrip("/")) or ".") + "\n",
    "expr": lambda args, _read: printed_by("expr", " ".join(args)),
    **{name: partial(_one_liner, name) for name in ("python", "python2", "python3", "perl", "bc")},
}
PASS_UNKNOWNS_ON = ("echo", "printf", "cat", "sed", "dirname")
"""These keep the known parts of a text that has unknown ones."""


def output_of(name: str, args: list[str], read: Reader) -> str | None:
    try:
        return TOOLS[name](args, read)
    except (ValueError, LookupError, OverflowError, re.error):
        return None
