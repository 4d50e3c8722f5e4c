"""Read a manifest whose cells are separated by tabs, commas, semicolons or bars."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from operator import add, itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.importing.audio_suffixes import AUDIO_NAME
from kaldi_doctor.importing.columns import choose_columns, known_names, require_columns
from kaldi_doctor.importing.import_options import ImportOptions
from kaldi_doctor.importing.manifest import Manifest, ManifestBuilder
from kaldi_doctor.importing.text_file import line_blocks
from kaldi_doctor.tables.arrays import Ints

_DELIMITERS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
_OFTEN_UNQUOTED = "\t|"
_LINES_SEARCHED = 20
_MOST_COLUMNS = 1000
_ROWS_PER_BLOCK = 512


class _Layout(NamedTuple):
    delimiter: str
    names: list[str]
    """Numbers, if there is no header."""
    header_line: int
    """0 if there is no header."""
    title_lines: Sequence[int] = ()


class _DoubtfulQuotes(DoctorError):
    pass


def read_delimited(path: Path, head: list[str], options: ImportOptions) -> Manifest:
    """`head` has the first lines of the file."""
    layout = _with_header(head, options) or _by_numbers(path, head, options)
    if options.quotes is not None or layout.delimiter not in _OFTEN_UNQUOTED:
        return _Reader(path, layout, options, options.quotes is not False).read()
    # Common Voice and LJSpeech quote nothing, while spreadsheets and pandas do. Only the whole file can tell.
    reader = _Reader(path, layout, options, True)
    try:
        with_quotes = reader.read()
    except _DoubtfulQuotes:
        with_quotes = None
    if with_quotes and (reader.shows_quoting or not reader.has_marks):
        return with_quotes
    without = _Reader(path, layout, options, False).read()
    return with_quotes if with_quotes and len(with_quotes.malformed) < len(without.malformed) else without


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells[:_MOST_COLUMNS]]


def _with_header(head: list[str], options: ImportOptions) -> _Layout | None:
    """The line and delimiter that give the most known names."""
    # In a file without a header, one known name may be a transcript, such as "file".
    best, most = None, int(_is_by_number(options))
    for number, line in enumerate(head[:_LINES_SEARCHED], 1):
        if AUDIO_NAME.search(line):  # a row, or a title
            if best:
                break
            most = 1
            continue
        for delimiter in options.delimiter or _DELIMITERS:
            names = _cells(line, delimiter)
            is_unsplit = len(names) == 1 and any(other in line for other in _DELIMITERS)
            if not is_unsplit and (count := known_names(names, options)) > most:
                titles = [above for above in range(1, number) if head[above - 1].strip(f"{delimiter} ")]
                best, most = _Layout(delimiter, names, number, titles), count
    return best


def _is_by_number(options: ImportOptions) -> bool:
    return (options.column("audio") or "").isdecimal()


def _by_numbers(path: Path, head: list[str], options: ImportOptions) -> _Layout:
    """The layout of a file with no known names. Its first line is a header if it alone names no audio file."""
    rows = [line for line in head if line.strip()][:_LINES_SEARCHED]
    delimiters, first = list(options.delimiter or _DELIMITERS), head.index(rows[0]) + 1
    delimiter = next((each for each in delimiters if 2 * sum(each in row for row in rows) > len(rows)), delimiters[0])
    names = _cells(rows[0], delimiter)
    if not _is_by_number(options):
        cells = ", ".join(f"{number}: {quoted(cell, 40)}" for number, cell in enumerate(names[:12], 1))
        raise DoctorError(
            f"{path}:{first}: no header names a column of audio; give the columns by name or by number, as in "
            f"--audio-column 1 --text-column 2. The cells of this line are {cells}"
        )
    if rows[1:] and not AUDIO_NAME.search(rows[0]) and all(map(AUDIO_NAME.search, rows[1:])):
        return _Layout(delimiter, names, first)
    widths = [len(_cells(row, delimiter)) for row in rows]
    return _Layout(delimiter, [str(number + 1) for number in range(max(widths, key=widths.count))], 0)


class _Reader:
    def __init__(self, path: Path, layout: _Layout, options: ImportOptions, quotes: bool) -> None:
        self._path, self._layout, self._options, self._quotes = path, layout, options, quotes
        self.has_marks = False
        self.shows_quoting = False
        """Whether the file has what only a program that quotes cells would write."""

    def read(self) -> Manifest:
        delimiter, names, header_line, title_lines = self._layout
        where = f"{self._path}:{header_line}" if header_line else str(self._path)
        chosen = choose_columns(names, self._options, where)
        require_columns(names, chosen, self._options, where)
        builder, audio = ManifestBuilder(self._path), chosen["audio"]
        for lines, rows in self._quoted_rows() if self._quotes else self._plain_rows():
            malformed: dict[int, str] = {}
            if set(map(len, rows)) != {len(names)} or not self._all_name_audio(rows, audio):
                lines, rows, malformed = self._evened(lines, rows)
            builder.add(lines, {role: list(map(itemgetter(place), rows)) for role, place in chosen.items()}, malformed)
        described = f"cells separated by {_DELIMITERS.get(delimiter, quoted(delimiter))}"
        described += "" if self._quotes else ", with quotation marks as text"
        return replace(builder.finish(described, names, chosen), delimiter=delimiter, title_lines=title_lines)

    def _all_name_audio(self, rows: list[list[str]], place: int) -> bool:
        return {"", self._layout.names[place]}.isdisjoint(map(itemgetter(place), rows))

    def _plain_rows(self) -> Iterator[tuple[Ints, list[list[str]]]]:
        """Rows, with the line on which each starts."""
        done, skipped = 0, self._layout.header_line
        for block in line_blocks(self._path, self._options.encoding):
            lines = np.arange(done + 1, done + len(block) + 1)
            yield lines[skipped:], list(map(str.split, block[skipped:], repeat(self._layout.delimiter)))
            done, skipped = done + len(block), 0

    def _watched_lines(self) -> Iterator[Iterator[str]]:
        for block in line_blocks(self._path, self._options.encoding):
            if not self.shows_quoting and '"' in (text := "\n".join(block)):
                self.has_marks = True
                self.shows_quoting = '""' in text or all(line.startswith('"') for line in block if line.strip())
            yield map(add, block, repeat("\n"))

    def _quoted_rows(self) -> Iterator[tuple[Ints, list[list[str]]]]:
        delimiter, header_line = self._layout.delimiter, self._layout.header_line
        texts = islice(chain.from_iterable(self._watched_lines()), header_line, None)
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=delimiter in ",;", strict=True)
        while True:
            first = header_line + reader.line_num + 1
            rows: list[list[str]] = []
            try:
                rows.extend(islice(reader, _ROWS_PER_BLOCK))
            except csv.Error as error:
                line = first + sum(map(_height, rows))
                if "NUL" in str(error):  # Python 3.10
                    raise DoctorError(f"{self._path}:{line}: holds a NUL, so it is not text") from None
                raise self._doubt(line, "has a quoted cell that does not end at its closing quotation mark") from None
            if not rows:
                return
            lines = np.arange(first, first + len(rows))
            if header_line + reader.line_num > lines[-1]:
                lines = first + np.cumsum([0, *map(_height, rows[:-1])])
                self._require_no_rows_in_cells(lines, rows)
                self.shows_quoting = True
            yield lines, rows

    def _require_no_rows_in_cells(self, lines: Ints, rows: list[list[str]]) -> None:
        """Two stray quotation marks turn all the rows between them into one cell."""
        delimiter = self._layout.delimiter
        for line, row in zip(lines, rows):
            for cell in (cell for cell in row if "\n" in cell and delimiter in cell):
                # Sentences have commas too. Where rows name audio files, a cell that names none is a sentence.
                if delimiter in _OFTEN_UNQUOTED or AUDIO_NAME.search(cell) or not any(map(AUDIO_NAME.search, row)):
                    raise self._doubt(line, "has a quotation mark that seems to enclose the following rows")

    def _doubt(self, line: int, cause: str) -> _DoubtfulQuotes:
        advice = "mend it, or pass --no-quotes if quotation marks are part of the text"
        return _DoubtfulQuotes(f"{self._path}:{line}: {cause}; {advice}")

    def _evened(self, lines: Ints, rows: list[list[str]]) -> tuple[Ints, list[list[str]], dict[int, str]]:
        """Without empty rows and repeats of the header, and with a cell for each column."""
        names = self._layout.names
        width, named = len(names), len("\n".join(names).rstrip("\n").split("\n"))
        kept = [place for place, row in enumerate(rows) if "".join(row).strip() and not self._is_header(row)]
        evened: list[list[str]] = []
        malformed = {}
        for row in map(rows.__getitem__, kept):
            if len(row) < named or "".join(row[width:]).strip():
                malformed[len(evened)] = f"{counted(len(row), 'cell')} in place of {named}"
                row = []
            evened.append(row + [""] * (width - len(row)))
        return lines[kept], evened, malformed

    def _is_header(self, row: list[str]) -> bool:
        return bool(self._layout.header_line) and [cell.strip('\ufeff" ') for cell in row] == self._layout.names


def _height(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")
