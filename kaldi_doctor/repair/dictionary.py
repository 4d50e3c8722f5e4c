"""Mend the mechanical faults of a dictionary. No word gets other phones."""

import os
import re
from dataclasses import dataclass

import numpy as np

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.lang.dictionary.agreement import LEXICONS_DIFFER, stale_lexicon
from kaldi_doctor.checks.lang.dictionary.contents import (
    NONSILENCE,
    OPTIONAL_SILENCE,
    QUESTIONS,
    SILENCE,
    SILENCE_PROBABILITIES,
    Dictionary,
    dictionary_files,
)
from kaldi_doctor.checks.lang.dictionary.entries import ENTRY_REPEATED, WORD_RESERVED, disputed_entries, reserved_rows
from kaldi_doctor.checks.lang.dictionary.phone_lists import (
    BAD_OPTIONAL_SILENCE,
    PHONE_REPEATED,
    is_indented,
    repeated_lines,
)
from kaldi_doctor.checks.lang.inspection import inspect
from kaldi_doctor.checks.lang.kinds import LEXICONS, ONLY_KALDI, WITH_SILENCE, Kind
from kaldi_doctor.checks.tables.layout import BLANK_LINE, CRLF
from kaldi_doctor.core.findings import ranked
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.fix import Repair, refused_as_unfinished
from kaldi_doctor.repair.locking import locked
from kaldi_doctor.repair.recode import recode
from kaldi_doctor.repair.record import changes, line_record
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.tidy import tidy_layout
from kaldi_doctor.repair.transaction import commit, discard_unfinished, snapshot, stamp
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.backups import backups
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.table import Table

_CR_AS_LINE_END = re.compile(rb"(?<=\S)\r+(?=\S)")
"""A CR beside a space or tab is a leftover of joining columns, and ends no line."""


@dataclass
class DictionaryRepair(Repair):
    """Also the result for a lang directory, in which nothing is mended."""

    kind: Kind = "dictionary"

    @property
    def verdict(self) -> str:
        done = {"unchanged": "nothing that can be repaired safely", "planned": "dry run"}.get(
            self.outcome, self.outcome
        )
        if self.outcome == "unchanged" and self.ok:
            done = "nothing to repair"
        elif self.kind == "lang":
            done = "a lang directory is made again, not repaired"
        return f"{done}; {self.tally}{'' if self.ok else ' left'}"


def fix_dictionary(
    directory: str | os.PathLike[str], kinds: list[Kind], repair: RepairOptions, settings: ReadSettings, dry_run: bool
) -> Repair:
    path = dictionary_files(directory).path
    with locked(path) as is_locked:
        if not dry_run:
            discard_unfinished(path, is_locked)
        elif any(backup.half_done for backup in backups(path)):
            return refused_as_unfinished(path, CheckOptions(), KALDI)
        files_as_read = snapshot(path)
        draft = Draft(dictionary_files(path), settings, KALDI)
        as_read = {name: files_as_read.get(name) for name in draft.data.names}
        if "dictionary" in kinds:
            _mend(draft, repair)
        findings = ranked(inspect(draft.data, kinds, settings.level)[0])
        result = DictionaryRepair(findings, "unchanged", changes=changes(draft.line_groups), kind=kinds[0])
        result.toolkit_reason = ONLY_KALDI
        if draft.files:
            result.outcome = "planned" if dry_run else "repaired"
        if result.outcome == "repaired":
            times = {name: (path / name).stat() for name in LEXICONS if draft.files.get(name) is not None}
            summary = {**stamp(), "changes": [vars(change) for change in result.changes]}
            result.record = commit(
                path, draft.files, line_record(draft.line_groups), summary, as_read, lambda: None
            ).path
            if any(finding.code == LEXICONS_DIFFER.code for finding in findings):
                for name, status in times.items():  # their ages still have to show which one was edited
                    os.utime(path / name, ns=(status.st_atime_ns, status.st_mtime_ns))
        return result


def _mend(draft: Draft, repair: RepairOptions) -> None:
    data = draft.data
    if WITH_SILENCE not in data.names:
        data.names = [name for name in data.names if name != SILENCE_PROBABILITIES]
    for name in list(data.names):
        _end_lines_at_returns(draft, name)
    recode(draft, repair)
    for name in list(data.names):
        _tidy_layout(draft, name)
    for name in list(data.names):
        _write_plain_spaces(draft, name)
    if table := data.get(OPTIONAL_SILENCE):
        _drop(draft, table, repeated_lines(table), BAD_OPTIONAL_SILENCE.code)
    if (table := data.get(OPTIONAL_SILENCE)) and is_indented(table):
        draft.rewrite(table, np.arange(len(table)), table.rows, BAD_OPTIONAL_SILENCE.code)
    for table in filter(None, map(data.get, (SILENCE, NONSILENCE))):
        _drop(draft, table, repeated_lines(table), PHONE_REPEATED.code)
    for lexicon in Dictionary(data).lexicons:
        _drop(draft, draft.table(lexicon.table.name), reserved_rows(lexicon), WORD_RESERVED.code)
    if stale := stale_lexicon(Dictionary(data)):
        draft.put_aside(stale, LEXICONS_DIFFER.code)
    dictionary = Dictionary(data)
    disputed = disputed_entries(dictionary)
    for lexicon in dictionary.lexicons:
        rows = np.array(list(lexicon.repeats), int)
        rows = rows[np.array([entry not in disputed for entry in lexicon.entries(rows)], bool)]
        _drop(draft, draft.table(lexicon.table.name), rows, ENTRY_REPEATED.code)


def _drop(draft: Draft, table: Table, rows: Ints, reason: str) -> None:
    if 0 < len(rows) < len(table):
        draft.drop_rows(table, rows, reason)


def _end_lines_at_returns(draft: Draft, name: str) -> None:
    table = draft.data.load(name)
    if isinstance(table, UnreadableTable):
        if table.cause != "bare-cr":
            return
        content, count = table.path.read_bytes().replace(b"\r", b"\n"), 1
    else:
        content, count = _CR_AS_LINE_END.subn(b"\n", table.content.tobytes() if len(table.layout.returns) else b"")
    if count:
        draft.store(name, content)
        draft.note(name, "changed", CRLF.code)


def _tidy_layout(draft: Draft, name: str) -> None:
    table = draft.data.load(name)
    if isinstance(table, UnreadableTable):
        return
    if len(table):
        tidy_layout(draft, table)
    elif name == QUESTIONS and len(table.content):
        draft.store(name, b"")
        draft.note(name, "changed", BLANK_LINE.code)


def _write_plain_spaces(draft: Draft, name: str) -> None:
    rows, lines = Dictionary(draft.data).respaced(name)
    is_blank = np.array([not line for line in lines], bool)
    if not is_blank.all():
        draft.rewrite(draft.table(name), rows[~is_blank], Column.of(filter(None, lines)), ODD_SPACE.code)
    if is_blank.any():
        _drop(draft, draft.table(name), rows[is_blank], ODD_SPACE.code)
