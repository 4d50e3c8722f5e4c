"""Write files so that a crash or a full disk leaves the old content or the new, never a part."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from kaldi_doctor.tables.arrays import Content, R
from kaldi_doctor.tables.column import Column, joined


def table_bytes(keys: Column, values: Column) -> memoryview:
    """The content of a two-column table."""
    return joined(keys, b" ", values, b"\n").packed_bytes()


def write_synced(path: Path, content: Content, mode_of: Path | None = None, *, writable: bool = False) -> None:
    """Write a new file through to the disk, with the mode of another if that exists."""
    with path.open("xb") as file:
        if mode_of and mode_of.is_file():
            path.chmod(stat.S_IMODE(mode_of.stat().st_mode) | stat.S_IWUSR * writable)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def while_writing(write: Callable[[], R], meanwhile: Callable[[], object]) -> R:
    """Do other work while the disk is busy. Whatever fails, the writing has ended when this does."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        meanwhile()
    return writing.result()


def give_owner_of(model: Path, *paths: Path) -> None:
    """Only root may give a file away, but its owner may choose among the groups to which they belong."""
    status = model.stat()
    for path in paths:
        for owner in (status.st_uid, -1):
            with contextlib.suppress(OSError):
                os.chown(path, owner, status.st_gid)
                break


def replace_file(path: Path, content: Content) -> None:
    """Replace the file in one step, keeping its mode. A symlink is replaced, not written through."""
    staged = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        write_synced(staged, content, mode_of=path)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
