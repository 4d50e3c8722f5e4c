"""A feature config, read as the program that it is meant for reads it."""

import math
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.lengths.feature_limits import objections, transform_size
from kaldi_doctor.lengths.feature_options import KINDS, PROGRAMS
from kaldi_doctor.media.kaldi_options import UnknownOption, parse_option
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.scan import BOM

_LARGEST_CONFIG = 1 << 20
_MOST_REFUSALS = 20
_SIMILAR = 0.65
_SECOND_OPTION = re.compile(r"\s--[a-z]")


class ConfigFault(NamedTuple):
    line: int | None
    option: str
    """The one that is set or seems to be meant there; empty if there is no telling."""
    reason: str


class FeatureConfig(NamedTuple):
    path: Path
    program: str
    values: dict[str, Any]
    """Every option of the program."""
    lines: dict[str, int]
    """Of the options that the file sets."""
    unreadable: list[ConfigFault]
    """The lines at which the program stops before it looks at any value."""

    @property
    def refusals(self) -> list[ConfigFault]:
        faults = self.unreadable + self.refusals_at(self.values.get("sample-frequency", 0))
        return sorted(faults, key=lambda fault: fault.line or math.inf)

    def refusals_at(self, rate: float) -> list[ConfigFault]:
        """Of the values, if --sample-frequency were set to this. A value that could not be read is not judged."""
        unread = {fault.option for fault in self.unreadable}
        values = self.values | {"sample-frequency": float(rate)} if "sample-frequency" in self.values else self.values
        return [
            ConfigFault(next((self.lines[name] for name in options if name in self.lines), None), options[0], reason)
            for options, reason in objections(values)
            if unread.isdisjoint(options)
        ]

    @property
    def dimension(self) -> int | None:
        """None for pitch."""
        values = self.values
        if "num-ceps" in values:
            return int(values["num-ceps"])
        if "num-mel-bins" in values:
            return int(values["num-mel-bins"] + values["use-energy"])
        if "return-raw-fft" in values:
            return transform_size(values) if values["return-raw-fft"] else transform_size(values) // 2 + 1
        return None


def read_config(path: str | PathLike[str]) -> FeatureConfig:
    """For the program that takes it best."""
    return readings_of(path)[0]


def readings_of(path: str | PathLike[str]) -> list[FeatureConfig]:
    """The config as each program reads it that its name allows, those with the fewest refusals first."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > _LARGEST_CONFIG:
        raise DoctorError(f"{path}: is larger than {_LARGEST_CONFIG >> 20} MiB, so it is not a feature config")
    table = read_table(path)
    lines = [(table.line(row), text) for row, line in enumerate(table.rows) if (text := line.partition("#")[0].strip())]
    has_mark = bytes(table.data[:3]) == BOM
    kind = next((kind for kind in KINDS if kind in path.name.lower()), "")
    readings = [_read(path, program, lines, has_mark) for program in PROGRAMS if kind in program]
    return sorted(readings, key=lambda config: (len(config.unreadable), len(config.refusals)))


def _read(path: Path, program: str, lines: list[tuple[int, str]], has_mark: bool) -> FeatureConfig:
    config = FeatureConfig(path, program, dict(PROGRAMS[program]), {}, [])
    if has_mark:
        config.unreadable.append(
            ConfigFault(1, "config", "the file starts with a byte order mark; save it without one")
        )
    for line, text in lines:
        if len(config.unreadable) == _MOST_REFUSALS:
            break
        config.unreadable.extend(_set(config, line, text))
    return config


def _set(config: FeatureConfig, line: int, text: str) -> Iterator[ConfigFault]:
    name = text.partition("=")[0]
    if not name.startswith("--") or name.split() != [name]:
        yield ConfigFault(line, "", f"{quoted(text)} is not of the form --name=value, which Kaldi needs on each line")
        return
    try:
        name, value = parse_option(text, config.values)
    except UnknownOption as error:
        meant, advice = _meant_by(error.name, config.program)
        yield ConfigFault(line, meant, f"{error}{advice}")
    except ValueError as error:
        why = "Kaldi reads one option on each line" if _SECOND_OPTION.search(text) else error
        yield ConfigFault(line, name[2:].lower().replace("_", "-"), f"{quoted(text)} is refused: {why}")
    else:
        config.values[name], config.lines[name] = value, line


def _meant_by(name: str, program: str) -> tuple[str, str]:
    import difflib

    if owner := next((other for other, options in PROGRAMS.items() if name in options), None):
        return name, f"; it belongs to {owner}"
    close = difflib.get_close_matches(name, list(PROGRAMS[program]), 1, _SIMILAR)
    return (close[0], f"; did you mean --{close[0]}?") if close else (name, "")
