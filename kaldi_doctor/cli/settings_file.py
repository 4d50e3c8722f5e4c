"""kaldi-doctor.toml in the working directory: defaults for options."""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import click

from kaldi_doctor.catalog import known_codes
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import did_you_mean, quoted
from kaldi_doctor.media.settings import ReadSettings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LARGEST = 1 << 20


class _Kind(NamedTuple):
    types: tuple[type, ...]
    described: str


_FLAG = _Kind((bool,), "true or false")
_TEXT = _Kind((str,), "text in quotes")
_NUMBER = _Kind((int, float), "a number")
_LIST = _Kind((list, str), "a list in square brackets")

KEYS = {
    **dict.fromkeys(("toolkit", "level", "format", "lang", "feat-config", "text-encoding"), _TEXT),
    **dict.fromkeys(("ignore", "speed-perturb"), _LIST),
    **dict.fromkeys(("strict", "require-feats", "no-feats", "no-text", "no-wav", "no-spk-sort", "non-print"), _FLAG),
    **dict.fromkeys(("prefix-speakers", "convert-audio"), _FLAG),
    **dict.fromkeys(("max-loss", "pipe-timeout"), _NUMBER),
    "nj": _Kind((int,), "a whole number"),
}
"""The file may have come with a downloaded recipe, so no key runs a program or names a file to write."""


def defaults_from(path: Path, context: click.Context) -> dict[str, Any]:
    """By the names of the running command's parameters. Keys for other commands are checked and passed over."""
    if path.stat().st_size > _LARGEST:
        raise DoctorError(f"{path}: is larger than {_LARGEST >> 20} MiB, so it is not a file of settings")
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = tomllib.loads(text)
    except UnicodeDecodeError:
        raise DoctorError(f"{path}: is not saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DoctorError(f"{path}: is not valid TOML: {error}") from None
    defaults: dict[str, Any] = {}
    for spelling, value in settings.items():
        try:
            key = spelling.replace("_", "-")
            defaults |= _default(context, key, _checked(key, value))
        except DoctorError as error:
            found = re.search(rf"""(?m)^[ \t\["']*{re.escape(spelling)}["' \t]*[=\].]""", text)
            line = f":{text.count(chr(10), 0, found.start()) + 1}" if found else ""
            raise DoctorError(f"{path}{line}: {error}") from None
    return defaults


def _checked(key: str, value: Any) -> Any:
    """The value as the command line would give it."""
    if key == "cmd" or (key, value) == ("level", "full"):
        option = "--cmd" if key == "cmd" else "--level full"
        raise DoctorError(f"{option} runs programs, so it can only be given on the command line")
    if key not in KEYS:
        suggestion = did_you_mean(key, KEYS) or f"the settings are {', '.join(sorted(KEYS))}"
        raise DoctorError(f"there is no setting {quoted(key)}; {suggestion}")
    if type(value) not in KEYS[key].types:
        raise DoctorError(f"{key} must be {KEYS[key].described}")
    value = ",".join(map(str, value)) if isinstance(value, list) else value
    if key in ("nj", "pipe-timeout"):
        ReadSettings(**{key.replace("-", "_"): value})  # so that an error names the file
    if key == "ignore":
        return [",".join(known_codes(value))]
    return value


def _default(context: click.Context, key: str, value: Any) -> dict[str, Any]:
    for option in context.command.params:
        if option.name and f"--{key}" in (*option.opts, *option.secondary_opts):
            try:
                option.type_cast_value(context, value)
            except click.BadParameter as error:
                raise DoctorError(f"{key}: {error.message}") from None
            return {option.name: not value if f"--{key}" in option.secondary_opts else value}
    return {}
