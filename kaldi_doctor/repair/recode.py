"""Tables in another encoding, or with line ends that make them unreadable."""

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.characters import undecodable_rows
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import KNOWN, holds_paths
from kaldi_doctor.tables.table import Table


def recode(draft: Draft, options: RepairOptions) -> None:
    encoding = options.text_encoding
    is_wide = encoding is not None and b"\0" in "a".encode(encoding)
    for name in list(draft.data.names):
        table = draft.data.load(name)
        if not isinstance(table, UnreadableTable):
            if encoding and not is_wide and len(undecodable := undecodable_rows(table)):
                _recode_rows(draft, table, _rows_to_recode(table, undecodable, options), encoding)
        elif table.cause == "bare-cr" and name in KNOWN:
            _reread(draft, name, table.path.read_bytes().replace(b"\r", b"\n"), "crlf")
        elif encoding and is_wide and (table.cause == "utf-16" or (table.cause == "binary" and name in KNOWN)):
            try:
                _reread(draft, name, table.path.read_bytes().decode(encoding).encode(), "table-utf16")
            except UnicodeError as error:
                raise DoctorError(f"{table.path}: is not in {encoding}: {error}") from error


def _reread(draft: Draft, name: str, content: bytes, reason: str) -> None:
    draft.store(name, content)
    if table := draft.original(name):
        draft.note(name, "changed", reason, np.arange(len(table)))


def _recodable(table: Table) -> Column:
    """Of an scp table only the keys, since a path must keep the bytes of its file's name."""
    return table.keys if holds_paths(table.name) else table.lines


def _rows_to_recode(table: Table, undecodable: Ints, options: RepairOptions) -> Ints:
    """A line that is valid UTF-8 may be from another source, or be so by chance. Only its owner can tell."""
    beyond_ascii = np.flatnonzero([not text.isascii() for text in _recodable(table).raws()])
    valid = np.setdiff1d(beyond_ascii, undecodable)
    if len(valid) and not options.utf8_lines:
        raise DoctorError(
            f"{table.path}:{table.line(valid[0])}: {quoted(table.rows[valid[0]], 50)} is valid UTF-8 already "
            f"({counted(len(valid), 'such line')}). If that reads right, the table was joined from two sources: add "
            f"--utf8-lines keep. If all of it is {options.text_encoding}, add --utf8-lines recode"
        )
    return beyond_ascii if options.utf8_lines == "recode" else np.setdiff1d(beyond_ascii, valid)


def _recode_rows(draft: Draft, table: Table, rows: Ints, encoding: str) -> None:
    old = _recodable(table).take(rows)
    content = bytes(old.as_lines())
    try:
        new = Column.of(content.decode(encoding).split("\n")[:-1])
    except UnicodeDecodeError as error:
        line = table.line(rows[content.count(b"\n", 0, error.start)])
        raise DoctorError(f"{table.path}:{line}: is not in {encoding}: {error.reason}") from error
    draft.rewrite(table, rows, joined(new, Column(table.data, old.ends, table.lines.ends[rows])), "not-utf8")
