"""The options of Kaldi's shell scripts, which utils/parse_options.sh reads."""

from itertools import pairwise
from typing import NamedTuple

from kaldi_doctor.core.wording import did_you_mean, quoted
from kaldi_doctor.forecasting.recipes.shell.machine import Call, ShellMachine
from kaldi_doctor.forecasting.recipes.shell.state import ARGUMENTS, as_array
from kaldi_doctor.forecasting.recipes.shell.values import ShellValue, known_parts

_TRUTHS = ("true", "false")
_WITHOUT_VALUE = ("speakers", "shortest", "first", "last", "per_spk", "per_utt")
"""The few options of Kaldi's data tools that are bare flags."""


class ScriptArguments(NamedTuple):
    options: dict[str, ShellValue]
    """By the name of the variable that each sets."""
    operands: list[ShellValue]


def _variable(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")


def script_arguments(call: Call) -> ScriptArguments:
    """Of a program that is not read."""
    found, rest = ScriptArguments({}, []), call.words[:0:-1]
    while rest:
        word = rest.pop()
        name, equals, value = word.text.partition("=")
        if not name.startswith("--"):
            found.operands.append(word)
        elif equals or not rest or _variable(name) in _WITHOUT_VALUE:
            found.options[_variable(name)] = word._replace(text=value)
        else:
            found.options[_variable(name)] = rest.pop()
    return found


def parse_options(shell: ShellMachine) -> list[str]:
    """Set the variables as sourcing parse_options.sh would. Returns what it would refuse."""
    words, refused = shell.state.arguments, []
    for word, following in pairwise(words):
        if word.text == "--config":
            shell.assign("config", following)
            if shell.content(following.text).known:
                shell.source(Call([following], shell.place))
            else:
                lack = f"the file {quoted(following.text)} of --config {shell.lack(following.text)}"
                shell.cannot_read(lack)
                if not shell.state.files.get(shell.path(following.text)):
                    refused.append(lack)
    while words and words[0].text.startswith("--"):
        if problem := _problem(shell, words[0].text, words[1] if words[1:] else None):
            refused.append(problem)
        if "=" not in words[0].text and words[1:]:
            shell.assign(_variable(words[0].text), words[1])
        words = words[1 if "=" in words[0].text else 2 :]
    if words and words[0].text and not any(known_parts(words[0].text)):
        shell.cannot_read(f"the script's options are unknown: {shell.unknowns.why(words[0].text)}")
    shell.state.variables[ARGUMENTS] = as_array(words)
    return refused


def _problem(shell: ShellMachine, option: str, value: ShellValue | None) -> str | None:
    if "=" in option:
        return f"the script refuses the form {quoted(option)}; write {quoted(option.replace('=', ' ', 1))}"
    if not (old := shell.get(_variable(option))):
        if shell.state.unread:
            return None
        known = (f"--{name.replace('_', '-')}" for name in shell.state.variables if name.islower())
        return f"the script has no option {quoted(option)}; {did_you_mean(option[:100], known)}".rstrip("; ")
    if not value:
        return f"{option} needs a value"
    if old.text in _TRUTHS and value.known and value.text not in _TRUTHS:
        return f"{option} takes true or false, not {quoted(value.text)}"
    return None
