"""The rows that do not get into the directory, each with its line and reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column, joined

_LINES_SHOWN = 10


@dataclass(frozen=True)
class LeftOut:
    code: str
    rows: int
    lines: Sequence[int]
    """The line of the manifest on which each of the rows starts."""


class Omissions:
    """A row is left out for the first reason that is found."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.kept = np.ones(len(manifest), bool)
        self.findings: list[Finding] = []
        self.left_out: list[LeftOut] = []

    @property
    def rows(self) -> Ints:
        """Those that are kept so far."""
        return np.flatnonzero(self.kept)

    def leave_out(self, rule: Rule, faulty: Ints | Flags, cause: str | Callable[[int], str]) -> None:
        """`cause` follows "2 rows left out", and may describe the first of them."""
        rows: Ints = np.flatnonzero(faulty) if faulty.dtype == bool else np.sort(faulty).astype(int)
        if not len(rows := rows[self.kept[rows]]):
            return
        self.kept[rows] = False
        self.report(rule, rows, f"left out: {cause if isinstance(cause, str) else cause(int(rows[0]))}")
        self.left_out.append(LeftOut(rule.code, len(rows), self._manifest.lines[rows].tolist()))

    def report(self, rule: Rule, rows: Ints, what: str) -> None:
        lines = self._manifest.lines[rows]
        shown = ", ".join(map(str, lines[:_LINES_SHOWN]))
        more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
        message = f"{counted(len(rows), 'row')} ({'line' if len(rows) == 1 else 'lines'} {shown}{more}) {what}"
        self.findings.append(rule.finding(message, file=self._manifest.path, line=lines[0], count=len(rows)))

    def as_tsv(self) -> bytes:
        """The line and the rule's code for each row that is left out, in the order of the manifest."""
        lines = np.concatenate([each.lines for each in self.left_out])
        reasons = np.repeat(np.arange(len(self.left_out)), [each.rows for each in self.left_out])
        rows = joined(Column.of_integers(lines), b"\t", Column.of(each.code for each in self.left_out).take(reasons))
        return b"line\tcode\n" + rows.take(np.argsort(lines)).as_lines()
