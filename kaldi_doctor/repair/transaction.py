"""Swap new tables in, and back out, so that a kill at any instant loses nothing.

New files are written to `after/` in a backup folder. From then on there are only renames: the old files move to
`before/` and the new ones into place. Undo makes the same moves backwards, and can start from any point of either.
"""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Content, in_threads
from kaldi_doctor.tables.backups import BACKUP, Backup, State, backups
from kaldi_doctor.tables.writing import write_synced

RECORD_FORMAT = 1
RECORD = "record.json"
LINES = "lines.tsv"


class Move(NamedTuple):
    name: str
    existed: bool
    sha256: str | None
    """Of the file that the repair wrote; None if it only set the old one aside."""


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """The lock is the directory itself, so taking it writes nothing and a killed holder leaves none behind."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _lock(descriptor, directory)
        yield
    finally:
        os.close(descriptor)


def _lock(descriptor: int, directory: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise DoctorError(f"{directory}: another repair is running here; try again when it has ended") from error
    except OSError:
        pass  # Some cluster file systems have no locks. There only `commit` noticing a changed table guards.


def snapshot(directory: Path) -> dict[str, tuple[int, ...]]:
    """Enough about each file to notice that someone else has changed it."""
    statuses = {entry.name: entry.stat() for entry in os.scandir(directory) if entry.is_file()}
    return {name: (status.st_ino, status.st_size, status.st_mtime_ns) for name, status in statuses.items()}


def commit(
    directory: Path,
    files: Mapping[str, Content | None],
    lines: Content,
    summary: Mapping[str, Any],
    as_read: Mapping[str, tuple[int, ...] | None],
    meanwhile: Callable[[], object],
) -> Backup:
    """Write the files, and set aside those given as None. On any failure the directory is as it was.

    `meanwhile` runs while the disk is busy, before anything is swapped in.
    """
    backup = Backup(directory, max((old.number for old in backups(directory)), default=0) + 1, "staging")
    had_backups = (directory / BACKUP).exists()
    (directory / BACKUP).mkdir(exist_ok=True)
    try:
        backup.path.mkdir()
        with ThreadPoolExecutor(1) as pool:
            staging = pool.submit(_stage, backup, files, lines, summary)
            meanwhile()
        moves = staging.result()
        now = snapshot(directory)
        if changed := [name for name in as_read if now.get(name) != as_read[name]]:
            raise DoctorError(f"{directory / changed[0]}: changed during the repair, so nothing was written")
        backup = _advance(backup, "applying")
        for move in moves:
            if move.existed:
                os.rename(directory / move.name, backup.path / "before" / move.name)
            if move.sha256:
                os.rename(backup.path / "after" / move.name, directory / move.name)
        return _advance(backup, "done")
    except BaseException as error:
        if not isinstance(error, FileExistsError):
            discard_unfinished(directory)
        if not had_backups:
            with suppress(OSError):
                (directory / BACKUP).rmdir()
        if isinstance(error, OSError):
            raise DoctorError(f"{directory}: could not write the repair ({error.strerror}); nothing changed") from error
        raise


def _stage(
    backup: Backup, files: Mapping[str, Content | None], lines: Content, summary: Mapping[str, Any]
) -> list[Move]:
    for part in ("before", "after"):
        (backup.path / part).mkdir()

    def write(name: str) -> Move:
        current, content = backup.directory / name, files[name]
        if content is not None:
            write_synced(backup.path / "after" / name, content, mode_of=current)
        return Move(name, os.path.lexists(current), None if content is None else hashlib.sha256(content).hexdigest())

    moves = in_threads(write, list(files))
    # The record quotes lines of every table, so it is no more readable than the least readable of them.
    quoted = [path for path in (backup.directory / name for name in files) if path.is_file()]
    write_synced(
        backup.path / LINES, lines, mode_of=min(quoted, key=lambda path: path.stat().st_mode & 0o044, default=None)
    )
    record = {"format": RECORD_FORMAT, **summary, "files": [move._asdict() for move in moves]}
    write_synced(backup.path / RECORD, json.dumps(record, indent=1).encode() + b"\n")
    _sync(backup.path / "after")
    _sync(backup.path)
    return moves


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _advance(backup: Backup, state: State) -> Backup:
    advanced = backup._replace(state=state)
    _sync(backup.directory)
    os.rename(backup.path, advanced.path)
    return advanced


def read_moves(backup: Backup) -> list[Move]:
    path = backup.path / RECORD
    try:
        record = json.loads(path.read_bytes())
        if record["format"] != RECORD_FORMAT:
            raise DoctorError(f"{path}: has format {record['format']}, from a later kaldi-doctor; upgrade to use it")
        moves = [Move(file["name"], file["existed"], file["sha256"]) for file in record["files"]]
        if any(move.name != Path(move.name).name or move.name in ("", "..") for move in moves):
            raise ValueError("it names a file outside the directory")
    except (ValueError, KeyError, TypeError) as error:
        raise DoctorError(f"{path}: is damaged ({error}); the earlier tables are in before/ beside it") from error
    return moves


def _outstanding(backup: Backup) -> list[Move]:
    """The moves that have been made and not yet taken back."""
    moves = read_moves(backup)
    gone = [move for move in moves if move.existed and not os.path.lexists(backup.path / "before" / move.name)]
    if gone and backup.state == "done":
        raise DoctorError(f"{backup.path / 'before' / gone[0].name}: was deleted, so this repair cannot be undone")
    return [move for move in moves if move not in gone]


def edited_since(backup: Backup) -> list[str]:
    """The files that undoing would replace and that are no longer as the repair left them."""

    def is_edited(move: Move) -> bool:
        path = backup.directory / move.name
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() != move.sha256

    return [move.name for move in _outstanding(backup) if is_edited(move)]


def roll_back(backup: Backup) -> tuple[Backup, list[str]]:
    """Put the old files back, and keep what they replace in `after/`."""
    moves = _outstanding(backup)
    backup = _advance(backup, "undoing")
    _move_back(backup, moves)
    return _advance(backup, "undone"), [move.name for move in moves]


def _move_back(backup: Backup, moves: list[Move]) -> None:
    for move in moves:
        if os.path.lexists(current := backup.directory / move.name):
            (backup.path / "after").mkdir(exist_ok=True)
            os.rename(current, backup.path / "after" / move.name)
        if move.existed:
            os.rename(backup.path / "before" / move.name, current)


def discard_unfinished(directory: Path) -> None:
    """Return to the state before a repair that did not finish, leaving no trace of it; finish an unfinished undo."""
    for backup in backups(directory):
        if backup.half_done and (edited := edited_since(backup)):
            raise DoctorError(
                f"{directory / edited[0]}: was edited after a repair was interrupted; "
                "run `kaldi-doctor undo --force` on the directory first, which keeps the edited copy"
            )
        if backup.state == "undoing":
            roll_back(backup)
        elif backup.state == "applying":
            _move_back(backup, _outstanding(backup))
            shutil.rmtree(_advance(backup, "staging").path)
        elif backup.state == "staging":
            shutil.rmtree(backup.path)
