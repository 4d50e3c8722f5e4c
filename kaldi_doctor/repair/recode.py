"""Tables in another encoding, or with line ends that make them unreadable."""

import re

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.characters import undecodable_rows
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

# A word or two of GBK or Big5 is now and then valid UTF-8 by chance; this much of it is not.
_SURELY_UTF8 = re.compile("[\u0800-\U0010ffff]{2}|([^\0-\x7f].*){6}|[A-Za-z][\xc0-\u017f]|[\xc0-\u017f][A-Za-z]")


def recode(draft: Draft, encoding: str | None) -> None:
    is_wide = encoding is not None and b"\0" in "a".encode(encoding)
    for name in list(draft.data.names):
        table = draft.data.load(name)
        if not isinstance(table, UnreadableTable):
            if encoding and not is_wide and len(undecodable_rows(table)):
                _recode_rows(draft, table, encoding)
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


def _recode_rows(draft: Draft, table: Table, encoding: str) -> None:
    """Lines that are UTF-8 already stay, as in a table joined from two sources. Paths must keep their bytes."""
    rows = np.arange(len(table))
    is_paths = table.name.endswith(".scp")
    is_mostly_other = 2 * len(undecodable_rows(table)) >= sum(not line.isascii() for line in table.lines)
    may_look_utf8 = is_mostly_other and len("中한あ".encode(encoding, "ignore")) > 0
    recoded = []
    for row, text in enumerate(table.keys if is_paths else table.lines):
        raw = text.encode(errors="surrogateescape")
        is_utf8 = raw.decode(errors="replace") == text
        if is_utf8 and (text.isascii() or not may_look_utf8 or _SURELY_UTF8.search(text)):
            recoded.append(text)
            continue
        try:
            recoded.append(raw.decode(encoding))
        except UnicodeDecodeError as error:
            if not is_utf8:
                raise DoctorError(f"{table.path}:{table.line(row)}: is not in {encoding}: {error}") from error
            recoded.append(text)
    lines = Column.of(recoded)
    if is_paths:
        lines = joined(lines, Column(table.data, table.keys.ends, table.lines.ends))
    draft.rewrite(table, rows, lines, "not-utf8")
