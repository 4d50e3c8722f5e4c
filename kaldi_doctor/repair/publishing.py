"""Write a new directory, so that it appears whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from kaldi_doctor.checks.tables.splits import holds_only_copies
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Content, in_threads
from kaldi_doctor.tables.backups import BACKUP, REPLACED, replaced_directories
from kaldi_doctor.tables.schema import WITHOUT_IDS
from kaldi_doctor.tables.writing import while_writing, write_synced

_MEDIA = (".ark", ".wav", ".flac", ".sph")
_REMADE_FOLDERS = re.compile(r"\..*|conf|log")


def require_free(source: Path, destination: Path, overwrite: bool) -> None:
    target = Path(os.path.realpath(destination))
    if source.resolve().is_relative_to(target):
        raise DoctorError(f"{destination}: is the source or holds it; name a new directory")
    if any(target.is_relative_to(os.path.realpath(source / name)) for name in (*WITHOUT_IDS, BACKUP)):
        raise DoctorError(f"{destination}: lies in a folder that belongs to the source; name a place outside it")
    if os.path.lexists(destination) and (not destination.is_dir() or any(destination.iterdir())):
        if not overwrite:
            raise DoctorError(f"{destination}: exists; pass --overwrite to replace it")
        if not (destination / "utt2spk").exists():
            raise DoctorError(f"{destination}: has no utt2spk, and --overwrite replaces only data directories")
        for path in destination.iterdir():
            is_remade = _REMADE_FOLDERS.fullmatch(path.name) or (
                path.name.startswith("split") and holds_only_copies(path)
            )
            if path.suffix in _MEDIA or (path.is_dir() and not is_remade):
                raise DoctorError(f"{path}: other tables may point into this, so {destination} is not replaced")


def publish(
    source: Path,
    destination: Path,
    files: Mapping[str, Content],
    copies: list[str],
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    """Build the directory beside its place and rename it there. What it replaces moves into its .backup.

    `meanwhile` runs while the disk is busy, before the directory appears.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    workshop = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    staged = workshop / "new"
    replaced = staged / BACKUP / REPLACED

    def write(name: str) -> None:
        write_synced(staged / name, files[name], source / name, writable=True)

    try:
        for folder in {(staged / name).parent for name in files} | {replaced.parent}:
            folder.mkdir(parents=True, exist_ok=True)
        while_writing(lambda: in_threads(write, list(files)), meanwhile)
        for name in copies:
            _copy(source / name, staged / name)
        if destination.is_symlink() or (destination.is_dir() and any(destination.iterdir())):
            destination.rename(replaced)
        staged.rename(destination)
    finally:
        if os.path.lexists(replaced):
            replaced.rename(destination)
        shutil.rmtree(workshop)
    _unnest(destination)


def _copy(source: Path, target: Path) -> None:
    """A link whose target is absent stays a link, to the same place."""
    if source.is_dir():
        shutil.copytree(source, target, copy_function=lambda old, new: _copy(Path(old), Path(new)))
    elif source.is_file():
        shutil.copyfile(source, target)
    elif source.is_symlink():
        target.symlink_to(os.path.realpath(source))


def _unnest(directory: Path) -> None:
    """The directories that the replaced one had replaced in its turn move up beside it."""
    latest = directory / BACKUP / REPLACED
    older: list[Path] = []
    while latest.is_dir() and not latest.is_symlink() and (inner := replaced_directories(latest)):
        older, latest = [*inner, *older], inner[-1]
    for number, path in enumerate(older, 1):
        path.rename(directory / BACKUP / f"{REPLACED}-{number:04d}")
