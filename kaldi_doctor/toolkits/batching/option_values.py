"""The values that an option of a toolkit takes, as its type and range say."""

import re
from dataclasses import Field
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted

_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", Path: "a path", str: "a name"}


def allowed_values(kind: Any) -> tuple[str, ...]:
    """The values that a Literal allows, also inside `| None`."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(choice for inner in get_args(kind) for choice in allowed_values(inner))


def plain_type(kind: Any) -> Any:
    """The type of one value, without `| None` or the tuple around it."""
    return str if allowed_values(kind) else (*get_args(kind), kind)[0]


def integer(text: str | int) -> int:
    """Recipes write a sampling rate as 16k."""
    return int(re.sub(r"(?<=\d)[kK]$", "000", str(text)))


def checked_value(option: Field[Any], given: Any) -> Any:
    allowed, (least, most) = allowed_values(option.type), option.metadata["range"]
    if allowed and given is not None and given not in allowed:
        raise DoctorError(f"{option.name} is {quoted(str(given))}, not one of {', '.join(allowed)}")
    for value in given if isinstance(given, tuple | list) else [given]:
        if isinstance(value, int | float) and not least <= value <= most:
            raise DoctorError(f"{option.name} is {value}, outside {least:,} to {most:,}")
    return given


def value_from_yaml(option: Field[Any], written: Any) -> Any:
    if get_origin(option.type) is not tuple:
        return checked_value(option, _single(option, written))
    items = written if isinstance(written, list) else [written]
    return checked_value(option, tuple(_single(option, item) for item in items))


def _single(option: Field[Any], written: Any) -> Any:
    """YAML reads 1e6 as text and 4.0e+6 as a fraction, and people write both for a count."""
    kind = plain_type(option.type)
    refusal = DoctorError(f"{option.name} must be {_DESCRIPTIONS[kind]}")
    if not isinstance(written, str | int | float) or isinstance(written, bool) != (kind is bool):
        raise refusal
    try:
        if kind is not int:
            return written if kind is bool else kind(str(written))
        if str(written).endswith(("k", "K")):
            return integer(str(written))
        if float(written).is_integer():
            return int(float(written))
    except (ValueError, OverflowError):
        pass
    raise refusal
