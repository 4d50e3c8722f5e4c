"""`fix --relocate`: point the scp tables at the place to which their files have moved."""

import os
import re

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.relocation import relocated_entry
from kaldi_doctor.tables.table import Table


def relocate(draft: Draft, tables: list[Table], old: str, new: str) -> None:
    has_either = False
    for table in tables:
        # The entries of one archive differ only in their offsets, so each file or command is looked at once.
        targets = parse_entries(table.values).targets
        firsts, places = np.unique(targets.first_rows(), return_inverse=True)
        before = list(targets.take(firsts))
        after = [relocated_entry(target, old, new) for target in before]
        has_either |= before != after or any(new in target for target in before)
        for row, was, becomes in zip(firsts, before, after):
            if was != becomes and (lost := _lost_file(was, old, new)):
                raise DoctorError(f"{table.path}:{table.line(row)}: {quoted(lost)} exists, but is not in {quoted(new)}")
        starts, ends = table.lines.starts, table.lines.ends
        lines = joined(
            Column(table.data, starts, targets.starts),
            Column.of(after).take(places),
            Column(table.data, targets.ends, ends),
        )
        draft.rewrite(table, np.arange(len(table)), lines, "relocated")
    if not has_either:
        raise DoctorError(f"--relocate: no path in the scp tables of {draft.data.path} starts with {quoted(old)}")


def _lost_file(target: str, old: str, new: str) -> str | None:
    """A file of the entry that can be read now, and could not after the move."""
    for path in re.findall(r"""[^\s'"=:,<>|()]+""", target) if target.endswith("|") else [target]:
        if (moved := relocated_entry(path, old, new)) != path and not os.path.exists(moved) and os.path.exists(path):
            return path
    return None
