"""Report damaged lines. A finding with the circumstance "ambiguous" has several readings, so no repair mends it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.damage.cut_short import sign_of_a_cut, starts_with_a_cut_id
from kaldi_doctor.checks.damage.glued import Seam, seams
from kaldi_doctor.checks.damage.headers import header_rows
from kaldi_doctor.checks.damage.wrapped import Wrap, wraps
from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import filter_hint, fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN, holds_paths
from kaldi_doctor.tables.table import Table

HEADER_ROW = Rule(
    "header-row",
    "error",
    "A table starts with a row of column names, as a spreadsheet saves it.",
    effect="Kaldi takes the row for an utterance",
    advice="kaldi-doctor fix DIR",
)
LINES_GLUED = Rule(
    "lines-glued",
    "error",
    "A line hangs on the end of another, because a newline is missing or is only a CR.",
    effect="validate_data_dir.sh stops; fix_data_dir.sh drops that id and leaves its line inside the other",
    advice="kaldi-doctor fix DIR",
)
LINE_WRAPPED = Rule(
    "line-wrapped",
    "error",
    "A line has no id, and seems to be the rest of another line, as after an editor has wrapped it.",
    effect="validate_data_dir.sh stops; fix_data_dir.sh deletes the rest, and keeps the utterance with half its line",
    advice="join it to the line that it belongs to, or delete it if it belongs to none",
)
LAST_LINE_CUT = Rule(
    "last-line-cut",
    "error",
    "The last line has no newline and seems to be cut short, as after a full disk.",
    effect="fix_data_dir.sh adds the newline, and keeps the utterance with a part of its line",
    advice="write the table again from its source; if the line is whole, end it with a newline",
)


class LineDamage(NamedTuple):
    header: Ints
    seams: list[Seam]
    wraps: list[Wrap]
    cut: str | None
    """The sign that the last line is cut short."""


def damage_of(data: DataDir, table: Table, *, thoroughly: bool = True) -> LineDamage:
    """`thoroughly` searches the transcripts even if they have exactly the right ids."""
    header, found = header_rows(data, table), [] if table.name == "spk2utt" else seams(data, table, thoroughly)
    if table.name not in KNOWN:
        found = [seam for seam in found if seam.is_sure]
    cut = sign_of_a_cut(data, table, {seam.key for seam in found})
    cut_rows = [len(table) - 1] if cut and starts_with_a_cut_id(data, table) else []
    explained = np.array([*header, *(seam.row for seam in found), *cut_rows], int)
    return LineDamage(header, found, wraps(data, table, explained), cut)


def check_damage(subject: Subject, table: Table) -> Iterator[Finding]:
    damage = damage_of(subject.data, table, thoroughly=subject.measured.settings.level != "tables")
    return findings_on(subject.measured, table, damage)


def findings_on(measured: Measurements, table: Table, damage: LineDamage) -> Iterator[Finding]:
    if len(damage.header):
        message = f"{quoted(table.rows[damage.header[0]])} is a header row of column names"
        yield table.finding(HEADER_ROW, damage.header, message, hint=fix_hint(measured, "remove it"))
    for is_sure in (True, False):
        if found := [seam for seam in damage.seams if seam.is_sure == is_sure]:
            yield _glued(measured, table, found)
        if wrapped := [wrap for wrap in damage.wraps if wrap.is_sure == is_sure]:
            yield _wrapped(measured, table, wrapped)
    if damage.cut:
        yield _cut(measured, table, damage.cut)


def _glued(measured: Measurements, table: Table, found: list[Seam]) -> Finding:
    rows, keys = np.unique([seam.row for seam in found]), Column.of(seam.key for seam in found)
    where = f"glued to the end of this one: {quoted(table.rows[rows[0]], 120)}"
    if found[0].is_sure:
        hint = fix_hint(measured, "split such lines")
        ids = stacked(keys, table.keys.take(rows).take(measured.data.alignment(table.name).places[rows] < 0))
        return table.finding(LINES_GLUED, rows, f"the line of {quoted(keys[0])} is {where}", ids=ids, hint=hint)
    hint = filter_hint(
        measured,
        "if it is, put a newline there; else add the missing line, or leave both utterances out",
        LINES_GLUED.code,
    )
    message, ids = f"the line of {quoted(keys[0])} may be {where}", stacked(keys, table.keys.take(rows))
    return table.finding(LINES_GLUED, rows, message, ids=ids, hint=hint, circumstance="ambiguous")


def _wrapped(measured: Measurements, table: Table, found: list[Wrap]) -> Finding:
    rests = np.array([row for wrap in found for row in wrap.rests])
    firsts = np.array([wrap.first for wrap in found if wrap.first >= 0], int)
    ids = stacked(table.keys.take(firsts), table.keys.take(rests))
    lead = f"{counted(len(rests), 'line')} without an id: {quoted(table.rows[rests[0]])}"
    if found[0].is_sure:
        message = f"{lead} is the rest of the wrapped line of {quoted(ids[0])}"
        return table.finding(
            LINE_WRAPPED, rests, message, ids=ids, count=len(rests), hint=fix_hint(measured, "join such lines")
        )
    message, hint = f"{lead} may be the rest of a wrapped transcript", None
    if all(wrap.has_place for wrap in found):
        hint = fix_hint(
            measured, "delete it if it is a remark; if all such lines are wrapped, join them", "--join-lines"
        )
    return table.finding(LINE_WRAPPED, rests, message, ids=ids, count=len(rests), hint=hint, circumstance="ambiguous")


def _cut(measured: Measurements, table: Table, sign: str) -> Finding:
    last, role = np.array([len(table) - 1]), KNOWN[table.name].role
    message = f"the last line, {quoted(table.rows[-1], 120)}, seems cut short: it has no newline, and {sign}"
    is_nobodys = measured.data.alignment(table.name).places[-1] < 0
    if role != "essential" or holds_paths(table.name) or is_nobodys:
        hint = fix_hint(measured, "write the table again from its source, or let a repair restore or remove that line")
        return table.finding(LAST_LINE_CUT, last, message, hint=hint)
    hint = filter_hint(measured, f"{LAST_LINE_CUT.advice}; or leave that utterance out", LAST_LINE_CUT.code)
    return table.finding(LAST_LINE_CUT, last, message, hint=hint, circumstance="ambiguous")


DETECTOR = TableDetector((HEADER_ROW, LINES_GLUED, LINE_WRAPPED, LAST_LINE_CUT), "tables", check_damage)
