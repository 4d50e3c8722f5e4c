"""Take back the latest repair."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint, Word
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed
from kaldi_doctor.repair.locking import locked, require_abandoned
from kaldi_doctor.repair.transaction import discard, edited_since, made_since, read_moves, roll_back
from kaldi_doctor.tables.backups import Backup, backups
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN

EDITED_SINCE = Rule(
    "undo-edited-since",
    "error",
    "Files that undo would replace have been edited since the repair.",
    effect="nothing was undone, since the edits would leave the directory",
    advice="kaldi-doctor undo DIR --force",
)
TABLES_MADE_SINCE = Rule(
    "undo-tables-made-since",
    "error",
    "Tables that were made after the repair, such as feats.scp, would not match the tables that undo brings back.",
    effect="nothing was undone",
    advice="kaldi-doctor undo DIR --force",
)


@dataclass
class Undo(Result):
    restored: list[str]
    backup: Path
    """The repair's folder. Once undone, its `after/` holds the files that were replaced."""
    refused: bool = field(default=False, repr=False)

    @property
    def failed(self) -> bool:
        return self.refused

    @property
    def verdict(self) -> str:
        if self.refused:
            return "nothing was undone"
        if not self.restored:
            return "the interrupted repair had changed nothing"
        return (
            f"restored the earlier state of {listed(self.restored, 8)}; what was replaced is in {self.backup / 'after'}"
        )


def undo(directory: str | os.PathLike[str], *, force: bool = False) -> Undo:
    """Restore the bytes from before the latest repair. Each further call goes one repair further back."""
    directory = Path(directory)
    with locked(directory) as is_locked:
        candidates = [backup for backup in backups(directory) if backup.state != "undone"]
        if not candidates:
            raise DoctorError(f"{directory}: there is no repair to undo")
        backup = candidates[-1]
        if not force:
            require_abandoned(backup, is_locked)
        if backup.state == "staging":
            discard(backup)
            return Undo([], [], backup.path)
        if not force and (objection := _objection(backup)):
            return Undo([objection], [], backup.path, refused=True)
        backup, restored = roll_back(backup)
        return Undo([], restored, backup.path)


def _objection(backup: Backup) -> Finding | None:
    directory = backup.directory
    by_force: list[Word] = ["kaldi-doctor", "undo", directory, "--force"]
    if edited := edited_since(backup):
        hint = Hint("undo all the same, which keeps the edited files under .backup", by_force)
        return EDITED_SINCE.finding(
            f"{listed(edited, 8)} changed after the repair", file=directory / edited[0], hint=hint
        )
    if backup.state == "done" and (misfits := _would_not_match(backup)):
        message = f"{listed(misfits, 8)} came after the repair, and would not have the ids of the earlier tables"
        hint = Hint("undo all the same, and then make those tables again", by_force)
        return TABLES_MADE_SINCE.finding(message, file=directory / misfits[0], table=misfits[0], hint=hint)
    return None


def _would_not_match(backup: Backup) -> list[str]:
    now = DataDir(backup.directory)
    if not (newer := [name for name in made_since(backup) if name in now.names and now.get(name) and now.spec(name)]):
        return []
    undone = DataDir(backup.directory)
    for move in read_moves(backup):
        earlier = backup.path / "before" / move.name
        if move.name in KNOWN:
            undone.substitute(move.name, earlier.read_bytes() if earlier.is_file() else None)

    def mismatches(data: DataDir, name: str) -> int:
        alignment = data.alignment(name, (now.spec(name) or KNOWN["text"]).space)
        return int((alignment.rows < 0).sum() + (alignment.places < 0).sum())

    return [name for name in newer if mismatches(undone, name) > mismatches(now, name)]
