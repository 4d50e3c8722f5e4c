"""The `prune` command: delete a directory's older backups."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import byte_size, counted
from kaldi_doctor.repair.locking import locked
from kaldi_doctor.repair.transaction import delete
from kaldi_doctor.tables.backups import BACKUP, Backup, backups, replaced_directories, require_whole

BACKUPS_LARGE = Rule(
    "backups-large",
    "note",
    "The backups before the latest take more room than the directory's own files.",
    effect="nothing breaks, but each further repair adds to them",
    advice="kaldi-doctor prune DIR",
)


@dataclass
class Pruning(Result):
    deleted: list[Path]
    freed_bytes: int
    dry_run: bool

    @property
    def verdict(self) -> str:
        if not self.deleted:
            return "nothing to delete"
        verb = "dry run: would delete" if self.dry_run else "deleted"
        return f"{verb} {counted(len(self.deleted), 'backup')} ({byte_size(self.freed_bytes)})"


def prune(directory: str | os.PathLike[str], *, keep: int = 1, dry_run: bool = False) -> Pruning:
    """Keep the latest `keep` repairs for `undo`, and as many of the directories that `filter` has replaced."""
    directory = Path(directory)
    if keep < 0:
        raise DoctorError(f"--keep is {keep}; it must be 0 or more")
    with locked(directory):
        require_whole(directory)
        repairs, replaced = _older(directory, keep)
        paths = [*(backup.path for backup in repairs), *replaced]
        result = Pruning([], paths, sum(map(_size, paths)), dry_run)
        if not dry_run:
            for backup in repairs:
                delete(backup)
            for path in replaced:
                (os.unlink if path.is_symlink() else shutil.rmtree)(path)
        return result


def _older(directory: Path, keep: int) -> tuple[list[Backup], list[Path]]:
    """Oldest first, so that what remains after an interruption can be undone in turn."""
    finished = [backup for backup in backups(directory) if backup.state in ("done", "undone")]
    can_be_undone = [backup for backup in finished if backup.state == "done"]
    # What the latest undo took out of the directory is kept too.
    kept = [*can_be_undone[::-1][:keep], *finished[::-1][:keep]]
    replaced = replaced_directories(directory)
    return [backup for backup in finished if backup not in kept], replaced[: max(len(replaced) - keep, 0)]


def _size(folder: Path) -> int:
    if folder.is_symlink():
        return 0
    return sum(os.lstat(os.path.join(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names)


def note_large_backups(directory: Path) -> Iterator[Finding]:
    repairs, replaced = _older(directory, keep=1)
    if paths := [*(backup.path for backup in repairs), *replaced]:
        older, own = (
            sum(map(_size, paths)),
            sum(entry.stat().st_size for entry in os.scandir(directory) if entry.is_file()),
        )
        if older > own:
            message = (
                f"{counted(len(paths), 'older backup')} of {byte_size(older)} in all, beside {byte_size(own)} of tables"
            )
            hint = Hint(
                "delete all but the latest, if you will not go further back", ["kaldi-doctor", "prune", directory]
            )
            yield BACKUPS_LARGE.finding(message, file=directory / BACKUP, hint=hint)
