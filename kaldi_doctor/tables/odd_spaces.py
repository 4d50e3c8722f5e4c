"""Spaces other than the plain one and the tab, such as U+00A0 and U+3000."""

import numpy as np

from kaldi_doctor.tables.characters import offsets_of, undecodable_rows
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

ODD_SPACES = "\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def odd_spaces(table: Table) -> list[str]:
    """Those that a table holds, if it is UTF-8."""
    # Each first byte costs a pass over the table, and most tables hold none of them.
    lowest, highest = 0 if len(table.layout.controls) else 0x80, table.content.max(initial=0)
    possible = [space for space in ODD_SPACES if lowest <= space.encode()[0] <= highest]
    found = [space for space, at in zip(possible, table.search(*map(str.encode, possible))) if len(at)]
    return [] if found and len(undecodable_rows(table)) else found


def spaces_made_plain(data: DataDir, table: Table, spaces: list[str]) -> bytes:
    """The table's content with plain spaces for these, except inside ids that other tables spell the same way."""
    offsets = offsets_of(table, spaces)
    rows = table.rows_at(offsets)
    offsets = offsets[(offsets >= table.keys.ends[rows]) | (data.alignment(table.name).places[rows] < 0)]
    content = table.content.copy()
    leads = content[offsets]
    content[offsets] = ord(" ")
    return np.delete(content, np.append(offsets[leads >= 0xC0] + 1, offsets[leads >= 0xE0] + 2)).tobytes()
