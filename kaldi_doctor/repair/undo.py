"""Take back the latest repair."""

import os
from dataclasses import dataclass
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, listed
from kaldi_doctor.repair.transaction import discard_unfinished, edited_since, locked, roll_back
from kaldi_doctor.tables.backups import backups

EDITED_SINCE = Rule(
    "undo-edited-since",
    "error",
    "Files that undo would replace have been edited since the repair.",
    effect="nothing was undone, since the edits would leave the directory",
    advice="kaldi-doctor undo DIR --force",
)


@dataclass
class Undo(Result):
    restored: list[str]
    backup: Path
    """The repair's folder. Once undone, its `after/` holds the files that were replaced."""

    @property
    def verdict(self) -> str:
        if not self.ok:
            return "nothing was undone"
        if not self.restored:
            return "the interrupted repair had changed nothing"
        return f"restored {listed(self.restored, 8)}; what was replaced is in {self.backup / 'after'}"


def undo(directory: str | os.PathLike[str], *, force: bool = False) -> Undo:
    """Restore the bytes from before the latest repair. Each further call goes one repair further back."""
    directory = Path(directory)
    if not directory.is_dir():
        raise DoctorError(f"{directory}: no such directory")
    with locked(directory):
        candidates = [backup for backup in backups(directory) if backup.state != "undone"]
        if not candidates:
            raise DoctorError(f"{directory}: there is no repair to undo")
        backup = candidates[-1]
        if backup.state == "staging":
            discard_unfinished(directory)
            return Undo([], [], backup.path)
        if not force and (edited := edited_since(backup)):
            hint = f"{command('kaldi-doctor', 'undo', directory, '--force')}  # keeps the edited files under .backup"
            message = f"{listed(edited, 8)} changed after the repair"
            return Undo([EDITED_SINCE.finding(message, file=directory / edited[0], hint=hint)], [], backup.path)
        backup, restored = roll_back(backup)
        return Undo([], restored, backup.path)
