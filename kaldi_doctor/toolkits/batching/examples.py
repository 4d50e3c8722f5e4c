"""The examples of one split, and the file and line of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column

_LINES_SHOWN = 8


@dataclass(frozen=True)
class Examples:
    file: Path
    lines: Ints
    """The line of each example, or 0 where the file has none for it."""
    ids: Sequence[str] | None = None
    """Without ids, the line numbers name the examples."""
    parts: Sequence[tuple[int, Path]] = ()
    """For a split made of several files: the first example of each, and its path."""

    @classmethod
    def numbered(cls, file: Path, count: int, ids: Sequence[str] | None = None) -> "Examples":
        return cls(file, np.arange(1, count + 1), ids)

    def __len__(self) -> int:
        return len(self.lines)

    def finding(self, rule: Rule, rows: Ints | Flags, message: str, **details: Any) -> Finding:
        """Report some examples, at the line of the first."""
        chosen = np.flatnonzero(rows) if rows.dtype == bool else np.sort(rows.astype(np.int64))
        if self.ids is not None and len(chosen) > 1 and self.lines[chosen].all():
            details.setdefault("evidence", [self._listed_lines(chosen)])
        line = self.lines[chosen[0]] or None
        return rule.finding(message, file=self._file_of(chosen[0]), line=line, ids=self._names(chosen), **details)

    def _names(self, rows: Ints) -> Sequence[str]:
        if self.ids is None:
            return Column.of_integers(self.lines[rows])
        return self.ids.take(rows) if isinstance(self.ids, Column) else [self.ids[row] for row in rows.tolist()]

    def _file_of(self, row: int) -> Path:
        return next((path for start, path in reversed(self.parts) if start <= row), self.file)

    def _listed_lines(self, rows: Ints) -> str:
        shown = rows[:_LINES_SHOWN]
        places = [str(self.lines[row]) for row in shown]
        if len(self.parts) > 1:
            places = [f"{self._file_of(row).name}:{line}" for row, line in zip(shown, places)]
        more = f" and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
        return f"lines {', '.join(places)}{more}"
