"""Tab-separated values that awk, pandas and a spreadsheet all read alike: one line for each row, and no formulas."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.core.findings import Finding, unfolded
from kaldi_doctor.report.affected import IdFinder
from kaldi_doctor.tables.arrays import in_threads, pieces
from kaldi_doctor.tables.characters import is_utf8
from kaldi_doctor.tables.column import Column, joined

Cells = Sequence[str] | NDArray[Any] | str
"""A column of text, or of numbers with the unknown ones masked, or one text for every row."""

FINDING_COLUMNS = ("code", "severity", "file", "line", "id", "message")

_DECIMALS = 7
"""Enough for one sample at 16 kHz, 0.0000625 s."""
_ROWS_PER_WRITE = 1 << 15
_BYTES_PER_WRITE = 16 << 20
_WRITES_AT_ONCE = 4
_BEFORE_FORMULA = re.compile("(?:^|(?<=[,;]))(?=['\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
"""LibreOffice also starts a cell after a comma or a semicolon, unless told not to. A formula that has an apostrophe
already gets another, so that removing one always gives the text back."""
_SUSPECT_STARTS = np.isin(np.arange(256), list(b"-=+@'\"\xef"))
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_SEPARATORS = re.compile(r"[\t\n\r]")


class TsvWriter:
    def __init__(self, stream: IO[bytes], *, raw: bool = False) -> None:
        """With `raw`, text keeps its bytes, except for the tabs and line ends that would break the row."""
        self._stream = stream
        self._raw = raw
        self.formulas = 0
        """How many cells got an apostrophe."""

    def table(self, columns: Mapping[str, Cells]) -> None:
        self._header(columns)
        self._rows(*columns.values())

    def findings(self, findings: Sequence[Finding]) -> None:
        """A finding without ids has one row. Knock-ons follow their cause."""
        self._header(FINDING_COLUMNS)
        finder = IdFinder()
        for finding in unfolded(findings):
            ids = finding.ids if len(finding.ids) else [""]
            lines = np.ma.masked_less(finder.lines(finding), 1)
            self._rows(finding.code, finding.severity, finding.file or "", lines, ids, finding.message)

    def _header(self, names: Iterable[str]) -> None:
        self._stream.write("\t".join(names).encode() + b"\n")

    def _rows(self, *columns: Cells) -> None:
        count = max(len(cells) for cells in columns if not isinstance(cells, str))
        repeated = sum(len(cells) for cells in columns if isinstance(cells, str))
        size = min(_ROWS_PER_WRITE, _BYTES_PER_WRITE // (repeated + 1) + 1)
        parts = pieces(count, size)
        for batch in pieces(len(parts), _WRITES_AT_ONCE):
            for lines in in_threads(lambda piece: _Lines(columns, piece, self._raw), parts[batch]):
                self._stream.write(lines.content)
                self.formulas += lines.formulas


class _Lines:
    """Some rows of a table, as they are written."""

    def __init__(self, columns: Sequence[Cells], piece: slice, raw: bool) -> None:
        self._raw = raw
        self.formulas = 0
        parts = [part for cells in columns for part in (self._piece(cells, piece), b"\t")]
        self.content = joined(*parts[:-1], b"\n").packed_bytes()

    def _piece(self, cells: Cells, piece: slice) -> Column | bytes:
        count = piece.stop - piece.start
        if isinstance(cells, str):
            before, cell = self.formulas, Column.of([self._cell(cells)])
            self.formulas += (self.formulas - before) * (count - 1)
            return cell.repeated(count)
        if isinstance(cells, np.ndarray):
            return _decimals(cells[piece]) if np.ma.count(cells[piece]) else Column.of([""]).repeated(count)
        texts = cells[piece]
        return self._texts(texts) if isinstance(texts, Column) else Column.of(map(self._cell, texts))

    def _texts(self, texts: Column) -> Column:
        """Only the few cells that may need a change are looked at one by one."""
        packed = joined(texts, b" ")
        content = packed.data[: packed.ends[-1]]
        suspect = _SUSPECT_STARTS[packed.data[packed.starts]]
        is_odd = (content < 0x20) | (content == 0x7F)
        commas = np.flatnonzero((content == ord(",")) | (content == ord(";")))
        is_odd[commas] = _SUSPECT_STARTS[content[commas + 1]]
        if not self._raw and content.max() > 0x7F and not is_utf8(content.data):
            is_odd |= content > 0x7F
        suspect[np.searchsorted(packed.ends, np.flatnonzero(is_odd), side="right")] = True
        if not suspect.any():
            return Column(packed.data, packed.starts, packed.ends - 1)
        changed = Column.of(map(self._cell, texts.take(suspect)))
        starts, ends = packed.starts.copy(), packed.ends - 1
        starts[suspect], ends[suspect] = changed.starts + len(content), changed.ends + len(content)
        return Column(np.concatenate([content, changed.data]), starts, ends)

    def _cell(self, text: str) -> str:
        if self._raw:
            return _SEPARATORS.sub(_escape, text)
        text = _CONTROLS.sub(_escape, text.encode(errors="surrogateescape").decode(errors="backslashreplace"))
        text, formulas = _BEFORE_FORMULA.subn("'", text)
        self.formulas += formulas > 0
        # A quotation mark is special only at the start of a cell, where it would swallow the tabs and rows after it.
        return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def _escape(control: re.Match[str]) -> str:
    return control[0].encode("unicode_escape").decode()


def _decimals(numbers: NDArray[Any]) -> Column:
    """Without an exponent or trailing zeros; empty where masked."""
    values, known = np.ma.filled(numbers, 0), ~np.ma.getmaskarray(numbers)
    if values.dtype.kind == "f":
        sizes = np.round(np.abs(values), _DECIMALS)
        wholes = sizes.astype(np.int64)
        fractions = np.round((sizes - wholes) * 10**_DECIMALS).astype(np.int64)
        texts = joined(Column.of_integers(wholes), _fractions(fractions))
    else:
        texts = Column.of_integers(np.abs(values))
    if (values < 0).any():
        texts = joined(Column.of(["", "-"]).take((values < 0).astype(np.intp)), texts)
    return Column(texts.data, texts.starts, np.where(known, texts.ends, texts.starts))


def _fractions(digits: NDArray[np.int64]) -> Column:
    """For example ".25" for 2500000. A leading 1 keeps the leading zeros, and then becomes the point."""
    texts = Column.of_integers(digits + 10**_DECIMALS)
    texts.data[texts.starts] = ord(".")
    is_written = texts.data[: texts.ends[-1]].reshape(len(texts), -1)[:, :0:-1] != ord("0")
    return Column(texts.data, texts.starts, np.where(digits > 0, texts.ends - is_written.argmax(axis=1), texts.starts))
