"""The repairs stored under a directory's .backup, whose folder names tell how far each has come."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple, cast

from kaldi_doctor.core.errors import DoctorError

BACKUP = ".backup"
REPLACED = "replaced"

State = Literal["staging", "applying", "done", "undoing", "undone"]

_FOLDER = re.compile(r"repair-(\d{4,})(?:\.(staging|applying|undoing|undone))?")


class Backup(NamedTuple):
    directory: Path
    number: int
    state: State

    @property
    def path(self) -> Path:
        suffix = "" if self.state == "done" else f".{self.state}"
        return self.directory / BACKUP / f"repair-{self.number:04d}{suffix}"

    @property
    def half_done(self) -> bool:
        """Some tables may be the old ones and some the new."""
        return self.state in ("applying", "undoing")


def backups(directory: Path) -> list[Backup]:
    """Oldest first."""
    folder = directory / BACKUP
    names = os.listdir(folder) if folder.is_dir() and os.access(folder, os.R_OK) else []
    matches = filter(None, map(_FOLDER.fullmatch, names))
    return sorted(Backup(directory, int(match[1]), cast(State, match[2] or "done")) for match in matches)


def replaced_directories(directory: Path) -> list[Path]:
    """What `filter --overwrite` has replaced, oldest first: replaced-0001 and so on, and then the latest, replaced."""
    numbered = sorted((directory / BACKUP).glob(f"{REPLACED}-[0-9][0-9][0-9][0-9]"))
    return [*numbered, *filter(os.path.lexists, [directory / BACKUP / REPLACED])]


def require_whole(directory: Path) -> None:
    """For commands whose answer would be wrong for a mixture of old and new tables."""
    for backup in backups(directory):
        if backup.half_done:
            raise DoctorError(f"{backup.path}: a repair is unfinished; run `kaldi-doctor fix` or `undo` first")
