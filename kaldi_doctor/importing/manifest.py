"""The rows of a manifest as columns, whatever its format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.importing.column_edits import byte_set
from kaldi_doctor.importing.import_options import Role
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
    """Takes the rows a block at a time, and keeps each block's cells as one string."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._count = 0
        self._lines: list[Ints] = []
        self._texts: dict[Role, bytearray] = {}
        self._malformed: dict[int, str] = {}

    def add(self, lines: Ints, cells: Mapping[Role, Sequence[str]], malformed: Mapping[int, str]) -> None:
        """A role that earlier blocks lacked is empty in their rows."""
        if not len(lines):
            return
        self._malformed |= {self._count + row: cause for row, cause in malformed.items()}
        for role, values in cells.items():
            if role not in self._texts:
                self._texts[role] = bytearray(b"\n" * self._count)
            self._texts[role] += self._encoded(role, values)
        self._lines.append(lines)
        self._count += len(lines)

    def _encoded(self, role: Role, values: Sequence[str]) -> bytes:
        text = "\n".join(values) + "\n"
        if text.count("\n") > len(values):
            text = "".join(value.strip().replace("\n", "\r") + "\n" for value in values)
        if role != "audio":
            text = _with_single_spaces(text)
        try:
            if "\0" not in text:
                return text.encode()
        except UnicodeEncodeError:
            pass
        rows = [row for row, value in enumerate(values) if _NOT_TEXT.search(value)]
        self._malformed |= {self._count + row: f"the {role} holds a NUL or half a surrogate pair" for row in rows}
        return _NOT_TEXT.sub("", text).encode()

    def finish(self, described: str, names: Sequence[str], chosen: Mapping[Role, int]) -> Manifest:
        if not self._count:
            raise DoctorError(f"{self._path}: has no rows")
        return Manifest(
            self._path,
            described,
            {role: names[place] for role, place in chosen.items()},
            [name for place, name in enumerate(names) if name and place not in chosen.values()],
            {role: _trimmed_lines(self._texts.pop(role)) for role in chosen},
            np.concatenate(self._lines),
            self._malformed,
        )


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
