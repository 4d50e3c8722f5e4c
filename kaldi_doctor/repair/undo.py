"""Take back the latest repair."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed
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
            hint = Hint(
                "undo all the same, which keeps the edited files under .backup",
                ["kaldi-doctor", "undo", directory, "--force"],
            )
            message = f"{listed(edited, 8)} changed after the repair"
            return Undo(
                [EDITED_SINCE.finding(message, file=directory / edited[0], hint=hint)], [], backup.path, refused=True
            )
        backup, restored = roll_back(backup)
        return Undo([], restored, backup.path)
