"""Write back the offsets of matrices that their archives still hold."""

import functools

import numpy as np

from kaldi_doctor.checks.media.matrices import borrowed_rows
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

_REASON = "offset found in the archive"


def restore_offsets(draft: Draft) -> None:
    """For entries that have no offset, and for those of an archive that was written again after its table."""
    measured = draft.measure()
    for name in [name for name, spec in KNOWN.items() if spec.points_at not in (None, "audio")]:
        if not (readings := measured.matrices(name)) or not (table := draft.data.get(name)):
            continue
        is_lost = readings.having(Fault.DAMAGED, Fault.BAD_OFFSET, Fault.CUT_SHORT)
        is_lost |= flags_at(borrowed_rows(table.keys, table.values, readings)[0], len(table))
        if not len(rows := np.flatnonzero(is_lost)):
            continue
        entries = parse_entries(table.values.take(rows))
        archive_of = entries.targets.first_rows()
        # One wrong offset among right ones is a damaged line, whose id and archive may be wrong as well.
        is_rewritten = np.bincount(archive_of)[archive_of] > 1
        chosen = ((entries.offsets < 0) | is_rewritten) & ~entries.ranged & ~entries.piped
        offsets_in, found = functools.cache(_stored_offsets), {}
        for row, key, archive in zip(rows[chosen], table.keys.take(rows[chosen]).raws(), entries.targets.take(chosen)):
            if (offset := offsets_in(archive).get(key)) is not None:
                found[row] = f"{archive}:{offset}"
        draft.rewrite_values(table, np.array(list(found), int), Column.of(found.values()), _REASON)


def entry_in_archive(table: Table, row: int) -> str | None:
    """The whole entry of a line that was cut short, if its own archive or that of the line before holds its id."""
    if table.name not in KNOWN or KNOWN[table.name].points_at in (None, "audio"):
        return None
    entries = parse_entries(table.values[row - 1 : row + 1])
    for archive in dict.fromkeys(reversed(list(entries.targets))) if not entries.ranged[0] else ():
        if (offset := _stored_offsets(archive).get(table.keys.raw(row))) is not None:
            whole = f"{archive}:{offset}"
            return whole if whole.startswith(table.values[row]) else None
    return None


def _stored_offsets(archive: str) -> dict[bytes, int]:
    from kaldi_doctor.media.matrices.archives import stored_offsets

    return stored_offsets(archive)
