"""Keep two repairs of one directory apart, also where the file system has no working locks."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.backups import Backup

OWNER = "owner"
_QUIET_SECONDS = 600
"""After this long without a sign of life, a repair on another machine is taken for dead."""


@contextmanager
def locked(directory: Path) -> Iterator[bool]:
    """Gives whether the lock works. It is on the directory itself, so a killed holder leaves nothing behind."""
    if not directory.is_dir():
        raise DoctorError(f"{directory}: no such directory")
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield _lock(descriptor, directory)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, directory: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise DoctorError(f"{directory}: another repair is running here; try again when it has ended") from error
    except OSError:
        return False
    return True


def claim(backup: Backup) -> None:
    """Say in the backup's folder which process is working on it."""
    (backup.path / OWNER).write_text(f"{os.uname().nodename} {os.getpid()}\n")


def require_abandoned(backup: Backup, is_locked: bool) -> None:
    """An unfinished backup may belong to a repair that is still running, if no lock has kept that one out."""
    if backup.state in ("done", "undone"):
        return
    path = backup.path / OWNER
    host, _, process = (path.read_text(errors="replace") if path.is_file() else "").strip().partition(" ")
    # A lock on NFS holds only within one machine.
    if is_locked and host in ("", os.uname().nodename):
        return
    if host == os.uname().nodename:
        is_running = os.path.exists(f"/proc/{process}")
    else:
        last_write = max(each.lstat().st_mtime for each in (backup.path, *backup.path.glob("after/*")))
        is_running = time.time() - last_write < _QUIET_SECONDS
    if is_running:
        raise DoctorError(
            f"{backup.path}: another repair may still be running{f' on {host}' if host else ''}; wait for it, "
            "or if it is dead run `kaldi-doctor undo --force` on the directory"
        )
