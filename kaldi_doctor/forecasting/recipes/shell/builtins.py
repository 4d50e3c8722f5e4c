"""The commands that bash has built in, and those that move files about."""

import os
import re
from collections.abc import Callable
from functools import partial

from kaldi_doctor.forecasting.recipes.shell.conditions import tested
from kaldi_doctor.forecasting.recipes.shell.machine import Call, ShellMachine
from kaldi_doctor.forecasting.recipes.shell.parser import parse_script
from kaldi_doctor.forecasting.recipes.shell.state import ARGUMENTS, WHOLE, as_array
from kaldi_doctor.forecasting.recipes.shell.text_tools import output_of
from kaldi_doctor.forecasting.recipes.shell.values import (
    FAILURE,
    SUCCESS,
    UNDECIDED,
    ShellValue,
    Status,
    is_known,
    known_parts,
)


def status_of_number(text: str) -> Status:
    """Of (( )) and `let`."""
    return Status(text != "0" if is_known(text) else None)


def _operands(call: Call) -> list[str]:
    return [word for word in call.args if not word.startswith("-")]


def _count(call: Call) -> int | None:
    """The argument of `shift` or `break`."""
    return next((int(word) if re.fullmatch("[0-9]{1,9}", word) else None for word in call.args), 1)


def _leave(kind: str, shell: ShellMachine, call: Call) -> Status:
    if not call.args:
        # After a message, a bare `exit` is a guard whose author forgot the code.
        return shell.leave(kind, UNDECIDED if kind == "exit" and shell.forks else shell.state.status)
    return shell.leave(kind, Status(call.args[0] == "0" if is_known(call.args[0]) else None))


def _shift(shell: ShellMachine, call: Call) -> Status:
    count, arguments = _count(call), shell.state.arguments
    if count is None:
        shell.state.variables[ARGUMENTS] = {WHOLE: shell.unknown(f"{call.place} shifts by an unknown count")}
    if count is None or WHOLE in shell.state.variables.get(ARGUMENTS, {}):
        return UNDECIDED
    if count <= len(arguments):
        shell.state.variables[ARGUMENTS] = as_array(arguments[count:])
    return Status(count <= len(arguments))


def _set(shell: ShellMachine, call: Call) -> Status:
    words = call.words[1:]
    while words and words[0].text.startswith(("-", "+")):
        flags, words = words[0].text, words[1:]
        if flags == "--":
            shell.state.variables[ARGUMENTS] = {}
            break
        if flags.endswith("o") and words:
            flags, words = flags + "u" * (words[0].text == "nounset"), words[1:]
        if "u" in flags:
            shell.state.refuses_unset = flags[0] == "-"
    if words:
        shell.state.variables[ARGUMENTS] = as_array(words)
    return SUCCESS


def _unset(shell: ShellMachine, call: Call) -> Status:
    for word in _operands(call):
        name, _, subscript = word.rstrip("]").partition("[")
        old = shell.state.variables.pop(name, {})
        if subscript:
            gone = shell.key(name, subscript)
            shell.state.variables[name] = {key: value for key, value in old.items() if key != gone}
    return SUCCESS


def _eval(shell: ShellMachine, call: Call) -> Status:
    text = " ".join(call.args)
    if any(word and not any(known_parts(word)) for word in text.split()[:1]):
        shell.cannot_read(f"the text of `eval` is unknown: {shell.unknowns.why(text)}")
        return UNDECIDED
    shell.run(parse_script(text, call.place))
    return shell.state.status


def _source(shell: ShellMachine, call: Call) -> Status:
    if call.args:
        shell.source(call.without(1))
    return shell.state.status


def _exec(shell: ShellMachine, call: Call) -> Status:
    if not call.args:
        return SUCCESS
    shell.run_call(call.without(1))
    return shell.leave("exit", SUCCESS)


def _cd(shell: ShellMachine, call: Call) -> Status:
    old, target = ShellValue(shell.state.folder, call.place), (_operands(call) or [""])[0]
    stack = list(shell.state.variables.get("DIRSTACK", {}).values())
    if call.name == "popd" or call.args == ["-"]:
        target = (stack.pop() if call.name == "popd" and stack else shell.get("OLDPWD") or old).text
    shell.state.variables["DIRSTACK"] = as_array([*stack, old] if call.name == "pushd" else stack)
    shell.assign("OLDPWD", old)
    shell.state.folder = shell.path(target)
    return SUCCESS


def _pwd(shell: ShellMachine, _call: Call) -> Status:
    shell.say(f"{shell.state.folder}\n")
    return SUCCESS


def _absolute(shell: ShellMachine, call: Call) -> Status:
    for name in _operands(call):
        shell.say(f"{os.path.realpath(shell.path(name))}\n")
    return SUCCESS


def _read(shell: ShellMachine, call: Call) -> Status:
    flags = "".join(word for word in call.args if word.startswith("-"))
    source, names = shell.state.input, _operands(call) or ["REPLY"]
    takes_lines = call.name != "read"
    if not source or not source.known or set(flags) - set("-rat"):
        unknown = source if source and not source.known else shell.unknown(f"{call.place} reads its input")
        for name in names:
            whole = takes_lines or "a" in flags
            shell.state.variables[name] = {
                WHOLE if whole else "0": unknown._replace(text=shell.unknowns.like(unknown.text))
            }
        return UNDECIDED
    line, end, rest = source.text.partition("\n")
    line = line.strip("".join(set(shell.separators) & set(" \t")))
    shell.spend(rest)
    shell.state.input = source._replace(text="" if takes_lines else rest)
    if takes_lines or "a" in flags:
        items = source.text.splitlines() if takes_lines else shell.split_text(line) if line else []
        shell.state.variables[names[0]] = as_array([source._replace(text=item) for item in items])
    else:
        items = shell.split_text(line, len(names) - 1) if len(names) > 1 else [line]
        for name, item in zip(names, items + [""] * len(names)):
            shell.assign(name, source._replace(text=item))
    return Status(takes_lines or bool(end))


def _getopts(shell: ShellMachine, call: Call) -> Status:
    """For options that are each a word of their own."""
    letters, name, *given = [*call.args, ""] if len(call.args) > 1 else ["", "", ""]
    words = given[:-1] or [argument.text for argument in shell.state.arguments]
    index = shell.get("OPTIND")
    at = int(index.text) - 1 if index and index.text.isdecimal() else 0
    word, value = [*words[at:], "", ""][:2]
    is_option = bool(re.fullmatch(r"-\w", word))
    has_value = is_option and f"{word[1]}:" in letters
    if not is_option and word.startswith("-") and word != "--":
        shell.cannot_read("`getopts` is followed only for options that are each a word of their own")
        shell.assign(name, ShellValue(shell.state.unread, call.place))
        shell.assign("OPTARG", ShellValue(shell.state.unread, call.place))
        return UNDECIDED
    origin = shell.state.arguments[at].place if at < len(shell.state.arguments) else call.place
    for variable, text in {name: word[1:], "OPTARG": value, "OPTIND": str(at + 1 + is_option + has_value)}.items():
        shell.assign(variable, ShellValue(text, origin))
    return Status(is_option)


def _printf(shell: ShellMachine, call: Call) -> Status:
    name, args = (call.args[1], call.args[2:]) if call.args[:1] == ["-v"] and call.args[1:] else ("", call.args)
    if (text := output_of("printf", args, lambda _files: "")) is None:
        text = shell.unknowns.like(*args) or shell.unknown(f"{call.place} uses a format that is not modelled").text
    if name:
        shell.assign(name, ShellValue(text, call.place))
    else:
        shell.say(text)
    return SUCCESS


def _tee(shell: ShellMachine, call: Call) -> Status:
    given = shell.state.input or shell.unknown(f"{call.place} reads its input")
    for name in _operands(call):
        shell.write(name, given._replace(text=shell.content(name).text + given.text) if "-a" in call.args else given)
    shell.say(given.text)
    return SUCCESS


def _copy(shell: ShellMachine, call: Call) -> Status:
    *sources, target = _operands(call) or [""]
    into = len(sources) > 1 or target.endswith("/") or os.path.isdir(shell.path(target))
    for source in sources:
        if not os.path.isdir(shell.path(source)):
            shell.write(os.path.join(target, os.path.basename(source)) if into else target, shell.content(source))
    return SUCCESS


def _remove(shell: ShellMachine, call: Call) -> Status:
    for name in _operands(call):
        shell.write(name, None)
    return SUCCESS


def _let(shell: ShellMachine, call: Call) -> Status:
    return status_of_number(shell.calculated(",".join(call.args)))


BUILTINS: dict[str, Callable[[ShellMachine, Call], Status]] = {
    **dict.fromkeys(
        (":", "true", "wait", "sleep", "trap", "shopt", "ulimit", "umask", "mkdir", "touch", "chmod"),
        lambda _shell, _call: SUCCESS,
    ),
    "false": lambda _shell, _call: FAILURE,
    "test": lambda shell, call: tested(call.args, shell.file_test),
    "[": lambda shell, call: tested(call.args[:-1], shell.file_test) if call.args[-1:] == ["]"] else FAILURE,
    "exit": partial(_leave, "exit"),
    "return": partial(_leave, "return"),
    **dict.fromkeys(("break", "continue"), lambda shell, call: shell.leave(call.name, SUCCESS, _count(call) or 1)),
    "shift": _shift,
    "set": _set,
    "unset": _unset,
    "eval": _eval,
    "exec": _exec,
    "let": _let,
    "getopts": _getopts,
    "printf": _printf,
    "pwd": _pwd,
    "tee": _tee,
    "rm": _remove,
    **dict.fromkeys((".", "source"), _source),
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    **dict.fromkeys(("cp", "mv"), _copy),
    **dict.fromkeys(("readlink", "realpath"), _absolute),
}
