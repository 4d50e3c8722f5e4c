"""The text files of a dictionary or lang directory, and the faults in how they were saved."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.layout import BYTE_ORDER_MARK, check_layout
from kaldi_doctor.checks.tables.presence import without_lines
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.characters import offsets_of
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.odd_spaces import odd_spaces
from kaldi_doctor.tables.reader import parse_table
from kaldi_doctor.tables.table import Table


class TextFiles:
    """`effect` says what stops at a badly saved file. A name may lead into a folder, as in phones/sets.txt."""

    def __init__(self, data: DataDir, effect: str) -> None:
        self.data = data
        data.uses_all_fields = True
        self.path = data.path
        self.effect = effect
        self._subject = Subject(Measurements(data), CheckOptions())
        self._plain: dict[str, Table | None] = {}
        self._spaces: dict[str, list[str]] = {}

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path / name) if "/" in name else name in self.data.files

    def as_saved(self, name: str) -> Table | None:
        """None if the file is missing or unreadable. The table may have no rows."""
        table = self.data.load(name) if self.has(name) else None
        return table if isinstance(table, Table) else None

    def odd_spaces(self, name: str) -> list[str]:
        if name not in self._spaces:
            table = self.as_saved(name)
            self._spaces[name] = odd_spaces(table) if table and not is_plain_ascii(table) else []
        return self._spaces[name]

    def get(self, name: str) -> Table | None:
        """As `as_saved`, with odd spaces read as plain ones, so that each is one finding and spoils no symbol."""
        if name not in self._plain:
            table = self.as_saved(name)
            if table and (spaces := self.odd_spaces(name)):
                table = parse_table(table.path, with_plain_spaces(table.content.tobytes(), spaces))
            self._plain[name] = table
        return self._plain[name]

    def saving_faults(self, name: str) -> Iterator[Finding]:
        """Unreadable files, byte order marks, line ends, blank lines and odd spaces."""
        if not self.has(name):
            return
        if (table := self.as_saved(name)) is None:
            yield replace(without_lines(self._subject, name), effect=f"{self.effect}; nothing in it was checked")
        elif len(table):
            for finding in check_layout(self._subject, table):
                is_mark = finding.code == BYTE_ORDER_MARK.code
                effect = "Kaldi takes the mark for a part of the first symbol, which then matches nothing"
                yield replace(finding, effect=effect if is_mark else self.effect, ids=())
            if spaces := self.odd_spaces(name):
                rows = table.rows_holding(offsets_of(table, spaces))
                names = listed([f"U+{ord(space):04X}" for space in spaces])
                message = f"an odd space ({names}) on {counted(len(rows), 'line')}: {quoted(table.rows[rows[0]])}"
                hint = Hint("write plain spaces between fields, and none inside a word")
                yield table.finding(ODD_SPACE, rows, message, effect=self.effect, hint=hint)


def is_plain_ascii(table: Table) -> bool:
    return not len(table.layout.controls) and bool(table.content.max(initial=0) < 0x80)


def with_plain_spaces(content: bytes, spaces: Iterable[str]) -> bytes:
    for space in spaces:
        content = content.replace(space.encode(), b" ")
    return content
