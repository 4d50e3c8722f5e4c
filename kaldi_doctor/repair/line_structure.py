"""Give each table one whole line for each entry again, where the evidence allows only one reading."""

from itertools import groupby, pairwise

import numpy as np

from kaldi_doctor.checks.damage.glued import Seam
from kaldi_doctor.checks.damage.headers import header_rows
from kaldi_doctor.checks.damage.lines import (
    HEADER_ROW,
    LINE_WRAPPED,
    LINES_GLUED,
    damage_of,
    findings_on,
)
from kaldi_doctor.checks.damage.wrapped import Wrap
from kaldi_doctor.checks.tables.coverage import IDS_DIFFER
from kaldi_doctor.checks.tables.respelt import respelling
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.offsets import entry_in_archive
from kaldi_doctor.repair.remedies import Remedy, remedy_for
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.table import Table


def remove_headers(draft: Draft) -> None:
    # A header is recognised by the other tables' first rows too, so all are found before any is removed.
    data = draft.data
    headers = {name: header_rows(data, table) for name in data.names if (table := data.get(name)) and data.spec(name)}
    for name, rows in headers.items():
        if len(rows):
            table = draft.table(name)
            draft.drop_rows(table, rows, HEADER_ROW.code)
            _end_as_before(draft, table)


def _end_as_before(draft: Draft, before: Table) -> None:
    """A missing final newline may be the sign of a cut, so it stays until that has been looked for."""
    if before.last_line_is_open and (table := draft.data.get(before.name)):
        draft.store(table.name, bytes(table.content[:-1]))


def mend_lines(draft: Draft, names: list[str], *, join: bool) -> list[Finding]:
    """Returns the damage that is left. The tables that give the ids come first, since the others are read by them."""
    in_order = sorted(names, key=lambda name: (name != "utt2spk", name != "segments"))
    return [finding for name in in_order if (table := draft.data.get(name)) for finding in _mend(draft, table, join)]


def match_ids(draft: Draft, names: list[str], *, if_unsure: bool) -> list[Finding]:
    """Returns the damage that only the right ids show. segments comes first, since it gives the recordings."""
    found = []
    for name in sorted(names, key=lambda name: name != "segments"):
        table = draft.table(name)
        if respelt := respelling(draft.data, table, if_unsure=if_unsure):
            rests = Column(table.data, table.keys.ends[respelt.rows], table.rows.ends[respelt.rows])
            reason = f"{IDS_DIFFER.code}, such as {quoted(table.keys[respelt.rows[0]])} for {quoted(respelt.ids[0])}"
            draft.rewrite(table, respelt.rows, joined(respelt.ids, rests), reason)
            found += _mend(draft, draft.table(name))
    return found


def _mend(draft: Draft, table: Table, join: bool = False) -> list[Finding]:
    """One kind of damage at a time, since one line may have several, and one can hide another."""
    damage = damage_of(draft.data, table)._replace(header=np.zeros(0, int))
    if not (damage.seams or damage.wraps or damage.cut):
        return []
    if wraps := [wrap for wrap in damage.wraps if wrap.is_sure or (join and wrap.has_place)]:
        _join(draft, table, wraps)
    elif seams := [seam for seam in damage.seams if seam.is_sure]:
        _split(draft, table, seams)
    else:
        left = list(findings_on(draft.measure(), table, damage))
        return left[:-1] if damage.cut and _settle_cut(draft, table, left[-1]) else left
    _end_as_before(draft, table)
    return _mend(draft, draft.table(table.name), join)


def _join(draft: Draft, table: Table, wraps: list[Wrap]) -> None:
    lines = Column.of(b" ".join(map(table.rows.raw, (wrap.first, *wrap.rests))) for wrap in wraps)
    draft.rewrite(table, np.array([wrap.first for wrap in wraps]), lines, LINE_WRAPPED.code)
    draft.drop_rows(draft.table(table.name), np.concatenate([wrap.rests for wrap in wraps]), LINE_WRAPPED.code)


def _split(draft: Draft, table: Table, seams: list[Seam]) -> None:
    rows, heads, tails = [], [], []
    for row, of_row in groupby(seams, lambda seam: seam.row):
        bounds = [table.rows.starts[row], *(seam.offset for seam in of_row), table.rows.ends[row]]
        head, *rest = (table.data[start:end].tobytes().rstrip(b" \t\r\x1a") for start, end in pairwise(bounds))
        rows.append(row)
        heads.append(head)
        tails += rest
    draft.rewrite(table, np.array(rows), Column.of(heads), LINES_GLUED.code)
    draft.append_lines(table.name, Column.of(tails), LINES_GLUED.code)
    # Each tail goes behind its head, so that the order can still show other damage.
    sources = np.append(np.arange(len(table)), [seam.row for seam in seams])
    draft.keep_rows(draft.table(table.name), np.argsort(sources, kind="stable"))


def _settle_cut(draft: Draft, table: Table, finding: Finding) -> bool:
    """Restore the last line or drop it. Returns whether either could be done."""
    last = np.array([len(table) - 1])
    if entry := entry_in_archive(table, len(table) - 1):
        draft.rewrite_values(table, last, Column.of([entry]), finding.code)
    elif len(table) > 1 and remedy_for(finding, draft.profile) is Remedy.DROP:
        draft.drop_rows(table, last, finding.code)
    else:
        return False
    return True
