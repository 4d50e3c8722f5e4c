"""Options as Kaldi's programs read them, on a command line and in a config file."""

import re
from collections.abc import Mapping
from typing import Any

from kaldi_doctor.core.wording import quoted

STANDARD_OPTIONS = {"config": "", "help": False, "print-args": True, "verbose": 0}
"""Every program has these. The type of a default is that of its option."""

_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_WHOLE = re.compile(r"[+-]?[0-9]{1,10}")
_REAL = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)", re.I | re.ASCII)
_BLANKS = " \t\n\r\f\v"
_LARGEST_SINGLE = 3.4028235e38


class UnknownOption(ValueError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no option {quoted('--' + name)}")
        self.name = name


def parse_option(text: str, defaults: Mapping[str, Any]) -> tuple[str, Any]:
    """The name and value of --name=value. Raises ValueError with the reason if Kaldi refuses it."""
    name, equals, value = text[2:].partition("=")
    if name not in defaults and (name := name.lower().replace("_", "-")) not in defaults:
        raise UnknownOption(name)
    kind, value = type(defaults[name]), value.strip(_BLANKS)
    if kind is str:
        if equals:
            return name, value
        raise ValueError(f"--{name} needs = and a value")
    if kind is bool:
        if value.lower() in _TRUTH and (value or not equals):
            return name, _TRUTH[value.lower()]
        raise ValueError(f"--{name} needs the value true or false")
    if kind is int:
        if _WHOLE.fullmatch(value) and -(2**31) <= int(value) < 2**31:
            return name, int(value)
        raise ValueError(f"--{name} needs a whole number")
    if _REAL.fullmatch(value) and not (value[-1] in "0123456789." and abs(float(value)) > _LARGEST_SINGLE):
        return name, float(value)
    raise ValueError(f"--{name} needs a number")
