"""Swap new tables in, and back out, so that a kill at any instant loses nothing.

New files are written to `after/` in a backup folder. From then on there are only renames: the old files move to
`before/` and the new ones into place. Undo makes the same moves backwards, and can start from any point of either.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.version import __version__
from kaldi_doctor.repair.locking import claim, require_abandoned
from kaldi_doctor.tables.arrays import Content, in_threads
from kaldi_doctor.tables.backups import BACKUP, Backup, State, backups
from kaldi_doctor.tables.writing import give_owner_of, while_writing, write_synced

RECORD_FORMAT = 1
RECORD = "record.json"
LINES = "lines.tsv"
LINES_HEADING = b"# format %d: table, line number, action, reason, line\n" % RECORD_FORMAT


class Move(NamedTuple):
    name: str
    existed: bool
    sha256: str | None
    """Of the file that the repair wrote; None if it only set the old one aside."""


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
    if os.path.lexists(directory / BACKUP) and not (directory / BACKUP).is_dir():
        raise DoctorError(f"{directory / BACKUP}: is a file or a broken link, so no backup can be made; move it away")
    (directory / BACKUP).mkdir(exist_ok=True)
    is_ours = False
    try:
        backup.path.mkdir()
        is_ours = True
        claim(backup)
        if any(other != backup and other.state not in ("done", "undone") for other in backups(directory)):
            raise DoctorError(f"{directory}: another repair is running here; try again when it has ended")
        moves = while_writing(lambda: _stage(backup, files, lines, summary), meanwhile)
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
        for own in backups(directory) if is_ours else ():
            if own.number == backup.number:
                discard(own)
        if not had_backups:
            with suppress(OSError):
                (directory / BACKUP).rmdir()
        if isinstance(error, OSError):
            raise DoctorError(f"{directory}: could not write the repair ({error.strerror}); nothing changed") from error
        raise


def replace_files(
    directory: Path, contents: Mapping[str, Content], reason: str, as_read: Mapping[str, tuple[int, ...] | None]
) -> None:
    """Commit those of some whole files that differ from what is there."""
    is_same = {
        name: (directory / name).is_file() and (directory / name).read_bytes() == contents[name] for name in contents
    }
    if files := {name: content for name, content in contents.items() if not is_same[name]}:
        lines = LINES_HEADING + "".join(f"{name}\t0\trebuilt\t{reason}\t\n" for name in files).encode()
        changes = [{"table": name, "action": "rebuilt", "reason": reason, "lines": 0} for name in files]
        commit(directory, files, lines, {**stamp(), "changes": changes}, as_read, lambda: None)


def stamp() -> dict[str, str]:
    return {"written_by": f"kaldi-doctor {__version__}", "time": time.strftime("%Y-%m-%dT%H:%M:%S%z")}


def _stage(
    backup: Backup, files: Mapping[str, Content | None], lines: Content, summary: Mapping[str, Any]
) -> list[Move]:
    for part in ("before", "after"):
        (backup.path / part).mkdir()

    def write(name: str) -> Move:
        current, content = backup.directory / name, files[name]
        if content is not None:
            write_synced(backup.path / "after" / name, content, mode_of=current)
            give_owner_of(current if current.is_file() else backup.directory, backup.path / "after" / name)
        return Move(name, os.path.lexists(current), None if content is None else hashlib.sha256(content).hexdigest())

    moves = in_threads(write, list(files))
    # The record quotes lines of every table, so it is no more readable than the least readable of them.
    quoted = [path for path in (backup.directory / name for name in files) if path.is_file()]
    write_synced(
        backup.path / LINES, lines, mode_of=min(quoted, key=lambda path: path.stat().st_mode & 0o044, default=None)
    )
    others = {name: state[1] for name, state in snapshot(backup.directory).items() if name not in files}
    record = {"format": RECORD_FORMAT, **summary, "files": [move._asdict() for move in moves], "other_sizes": others}
    write_synced(backup.path / RECORD, json.dumps(record, indent=1).encode() + b"\n")
    give_owner_of(backup.directory, backup.path.parent, backup.path, *backup.path.iterdir())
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
    claim(backup)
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


def discard_unfinished(directory: Path, is_locked: bool) -> None:
    """Return to the state before a repair that did not finish, leaving no trace of it; finish an unfinished undo."""
    for backup in backups(directory):
        require_abandoned(backup, is_locked)
        if backup.half_done and (edited := edited_since(backup)):
            raise DoctorError(
                f"{directory / edited[0]}: was edited after a repair was interrupted; "
                "run `kaldi-doctor undo --force` on the directory first, which keeps the edited copy"
            )
        discard(backup)


def discard(backup: Backup) -> None:
    """A backup that is done or undone stays."""
    if backup.state == "undoing":
        roll_back(backup)
    elif backup.state == "applying":
        _move_back(backup, _outstanding(backup))
        delete(backup)
    elif backup.state == "staging":
        delete(backup)


def delete(backup: Backup) -> None:
    """It is renamed first, so that nobody can try to undo a folder that is half deleted."""
    shutil.rmtree(backup.path if backup.state == "staging" else _advance(backup, "staging").path)


def made_since(backup: Backup) -> list[str]:
    """The files that the repair did not touch, and that have appeared or changed their size since."""
    touched, now = {move.name for move in read_moves(backup)}, snapshot(backup.directory)
    path = backup.path / RECORD
    if (sizes := json.loads(path.read_bytes()).get("other_sizes")) is None:
        # The first release recorded no sizes. The margin allows for a copy of the whole directory.
        return [name for name in now if name not in touched and now[name][2] > path.stat().st_mtime_ns + 2 * 10**9]
    return [name for name in now if name not in touched and now[name][1] != sizes.get(name)]
