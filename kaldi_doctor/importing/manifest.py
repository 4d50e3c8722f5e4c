"""The rows of a manifest as columns, whatever its format."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.importing.column_edits import byte_set
from kaldi_doctor.importing.import_options import ROLES, Role
from kaldi_doctor.tables.arrays import Ints, pieces
from kaldi_doctor.tables.column import Column, padded_buffer
from kaldi_doctor.tables.odd_spaces import ODD_SPACES

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_IS_SPACE = byte_set(b" \t")
_SPACES = "\t\r" + ODD_SPACES


@dataclass
class Manifest:
    path: Path
    format: str
    """In words, such as "JSON Lines"."""
    names: dict[Role, str]
    """The name of the column that each role is taken from."""
    unused: list[str]
    """The names of the other columns."""
    cells: dict[Role, Column]
    """Without space at either end. Except in paths, each run of spaces or line breaks is one plain space."""
    lines: Ints
    """The line on which each row starts."""
    malformed: dict[int, str]
    """What is wrong with the rows that could not be read. Their cells are empty."""
    delimiter: str = ""
    title_lines: Sequence[int] = ()
    """The lines above the header that are not blank."""

    def __len__(self) -> int:
        return len(self.lines)

    def give_up(self, role: Role) -> None:
        """Count the role's column among those that are not used."""
        del self.cells[role]
        self.unused.append(self.names.pop(role))

    def place(self, row: int | np.integer) -> str:
        return f"{self.path}:{self.lines[row]}"


class ManifestBuilder:
    """Takes the rows a block at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._count = 0
        self._lines: list[Ints] = []
        self._columns: dict[Role, _GrowingColumn] = {}
        self._malformed: dict[int, str] = {}

    def add(self, lines: Ints, cells: Mapping[Role, Sequence[str]], malformed: Mapping[int, str]) -> None:
        """A role that earlier blocks lacked is empty in their rows."""
        if not len(lines):
            return
        self._malformed |= {self._count + row: cause for row, cause in malformed.items()}
        for role, values in cells.items():
            if role not in self._columns:
                self._columns[role] = _GrowingColumn(role, self._count)
            rows = self._columns[role].extend(values)
            self._malformed |= {self._count + row: f"the {role} holds a NUL or half a surrogate pair" for row in rows}
        self._lines.append(lines)
        self._count += len(lines)

    def finish(self, described: str, names: Sequence[str], chosen: Mapping[Role, int]) -> Manifest:
        if not self._count:
            raise DoctorError(f"{self._path}: has no rows")
        return Manifest(
            self._path,
            described,
            {role: names[chosen[role]] for role in ROLES if role in chosen},
            [name for place, name in enumerate(names) if name and place not in chosen.values()],
            {role: self._columns.pop(role).finish() for role in chosen},
            np.concatenate(self._lines),
            self._malformed,
        )


class _GrowingColumn:
    """The cells as the lines of one buffer. A speaker, which can be long, is stored once in each block."""

    def __init__(self, role: Role, empty_rows: int) -> None:
        self._role = role
        self._text = bytearray(b"\n")
        self._stored = 1
        self._places: list[Ints] = [np.zeros(empty_rows, int)]

    def extend(self, values: Sequence[str]) -> list[int]:
        """Returns the places of the values that a table cannot hold."""
        stored, places = values, np.arange(len(values))
        if self._role == "speaker":
            stored = list(dict.fromkeys(values))
            places = np.fromiter(map(dict(zip(stored, count())).__getitem__, values), int, len(values))
        self._places.append(places + self._stored)
        self._stored += len(stored)
        text = "\n".join(stored) + "\n"
        if text.count("\n") > len(stored):
            text = "".join(value.strip().replace("\n", "\r") + "\n" for value in stored)
        if self._role != "audio":
            text = _with_single_spaces(text)
        if "\0" not in text:
            with contextlib.suppress(UnicodeEncodeError):
                self._text += text.encode()
                return []
        self._text += _NOT_TEXT.sub("", text).encode()
        return [row for row, value in enumerate(values) if _NOT_TEXT.search(value)]

    def finish(self) -> Column:
        return _trimmed_lines(self._text).take(np.concatenate(self._places))


def _with_single_spaces(text: str) -> str:
    for space in _SPACES:
        if space in text:
            text = text.replace(space, " ")
    return re.sub("  +", " ", text) if "  " in text else text


def _trimmed_lines(text: bytearray) -> Column:
    size = len(text)
    text += padded_buffer(0).tobytes()
    data = np.frombuffer(text, np.uint8)
    ends = np.concatenate([np.flatnonzero(data[piece] == ord("\n")) + piece.start for piece in pieces(size, 1 << 18)])
    starts = np.append(0, ends[:-1] + 1)
    for edge, step, look in ((starts, 1, 0), (ends, -1, -1)):
        rows = np.arange(len(ends))
        while len(rows := rows[(starts[rows] < ends[rows]) & _IS_SPACE[data[edge[rows] + look]]]):
            edge[rows] += step
    return Column(data, starts, ends)
