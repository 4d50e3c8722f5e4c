"""Give each table one whole line for each entry again, where the evidence allows only one reading."""

from itertools import groupby, pairwise

import numpy as np

from kaldi_doctor.checks.damage.glued import Seam
from kaldi_doctor.checks.damage.headers import header_rows
from kaldi_doctor.checks.damage.lines import (
    HEADER_ROW,
    LAST_LINE_CUT,
    LINE_WRAPPED,
    LINES_GLUED,
    damage_of,
    findings_on,
)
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
            if table.last_line_is_open and (rest := data.get(name)):
                draft.store(name, bytes(rest.content[:-1]))  # the missing newline may be the sign of a cut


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
    damage = damage_of(draft.data, table)._replace(header=np.zeros(0, int))
    if not (damage.seams or damage.wraps or damage.cut):
        return []
    if join:
        damage = damage._replace(wraps=[wrap._replace(is_sure=wrap.has_place) for wrap in damage.wraps])
    findings = findings_on(draft.measure(), table, damage)
    left = [finding for finding in findings if remedy_for(finding, draft.profile) is not Remedy.MEND]
    name, spare = table.name, []
    if damage.cut:
        last = np.array([len(table) - 1])
        if entry := entry_in_archive(table, len(table) - 1):
            draft.rewrite_values(table, last, Column.of([entry]), LAST_LINE_CUT.code)
            left.pop()
        elif remedy_for(left[-1], draft.profile) is Remedy.DROP:
            spare.append((last, left.pop().code))
    if wraps := [wrap for wrap in damage.wraps if wrap.is_sure]:
        lines = Column.of(b" ".join(table.rows.take(np.array([wrap.first, *wrap.rests])).raws()) for wrap in wraps)
        draft.rewrite(draft.table(name), np.array([wrap.first for wrap in wraps]), lines, LINE_WRAPPED.code)
        spare.append((np.concatenate([wrap.rests for wrap in wraps]), LINE_WRAPPED.code))
    if seams := [seam for seam in damage.seams if seam.is_sure]:
        _split(draft, table, seams)
    for rows, reason in spare:  # the later rows first, so that the numbers of the others still hold
        draft.drop_rows(draft.table(name), rows, reason)
    if (wraps or seams) and (mended := draft.data.get(name)):
        # One fault can hide another in the same line.
        return [*(finding for finding in left if finding.code == LAST_LINE_CUT.code), *_mend(draft, mended, join)]
    return left


def _split(draft: Draft, table: Table, seams: list[Seam]) -> None:
    rows, heads, tails = [], [], []
    for row, of_row in groupby(seams, lambda seam: seam.row):
        bounds = [table.rows.starts[row], *(seam.offset for seam in of_row), table.rows.ends[row]]
        head, *rest = (table.data[start:end].tobytes().rstrip(b" \t\r\x1a") for start, end in pairwise(bounds))
        rows.append(row)
        heads.append(head)
        tails += rest
    draft.rewrite(draft.table(table.name), np.array(rows), Column.of(heads), LINES_GLUED.code)
    draft.append_lines(table.name, Column.of(tails), LINES_GLUED.code)
