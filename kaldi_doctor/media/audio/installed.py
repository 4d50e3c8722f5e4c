"""What the installed copy of a program can do, judged from its files. Nothing is run."""

import mmap
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=64)
def has_option(program: str, option: str, known_option: str) -> bool | None:
    """Whether the program's file names an option. None if it does not even name one that every version has, as with
    a script that stands in for it."""
    path = _path_of(program)
    if not path or not _contains(path, f"{known_option}\0".encode()):
        return None
    return _contains(path, f"{option}\0".encode())


@lru_cache(maxsize=64)
def sox_can_call(program: str, function: str) -> bool:
    """Whether sox, its library or one of its plug-ins names a function of a decoder that is optional."""
    path = _path_of(program)
    return bool(path) and any(_contains(part, function.encode()) for part in _parts_of_sox(path or Path()))


def _parts_of_sox(program: Path) -> Iterator[Path]:
    yield program
    for folder in ("lib", "lib64", "lib/*-linux-*"):
        for name in ("libsox*.so*", "libsox*.dylib", "sox*/libsox*"):
            yield from program.parent.parent.glob(f"{folder}/{name}")


def _path_of(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).resolve() if found else None


def _contains(path: Path, text: bytes) -> bool:
    if path.is_file():
        with (
            suppress(OSError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return content.find(text) >= 0
    return False
