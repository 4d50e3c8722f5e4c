"""Find the files that a manifest's paths name."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.audio_suffixes import suffixes_of
from kaldi_doctor.importing.column_edits import byte_set, holds_any, only_where
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rules import ROW_NO_AUDIO
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.tables.column import Column, joined

_USUAL_FOLDERS = ("clips", "wavs")  # of Common Voice and LJSpeech
_USUAL_SUFFIXES = ("", ".wav", ".flac", ".mp3")
_SAMPLE = 40
_CONTROLS = bytes(range(1, 32))


class AudioPaths(NamedTuple):
    """One item for each row of the manifest."""

    files: Column
    """Absolute, so that the directory serves from anywhere."""
    stems: Column
    """The path as the manifest writes it, without the audio suffix, and without --audio-dir at its start."""
    folder: Path
    """Where relative paths start."""
    seen: bool
    """Whether any of the files that were looked for is there."""


def leave_out_non_paths(manifest: Manifest, omissions: Omissions) -> None:
    cells = manifest.cells["audio"]
    faults: list[tuple[Flags, str]] = [
        (holds_any(cells, byte_set(_CONTROLS)), "has a line break or control character in it"),
        (cells.ends_with(b"|"), "is a command, and import takes only files"),
    ]
    omissions.leave_out(ROW_NO_AUDIO, cells.lengths == 0, f"{quoted(manifest.names['audio'])} is empty")
    for rows, what in faults:
        omissions.leave_out(ROW_NO_AUDIO, rows, f"{quoted(cells[np.argmax(rows & omissions.kept)])} {what}")


def locate(manifest: Manifest, kept: Flags, audio_dir: str | os.PathLike[str] | None) -> AudioPaths:
    cells = manifest.cells["audio"]
    cells = Column(cells.data, cells.starts + 2 * cells.starts_with(b"./"), cells.ends)
    suffixes, is_relative = suffixes_of(cells), ~cells.starts_with(b"/")
    if audio_dir is None:
        folders = [manifest.path.parent, Path(), *(manifest.path.parent / name for name in _USUAL_FOLDERS)]
    elif os.path.isdir(audio_dir):
        folders = [Path(audio_dir)]
    else:
        raise DoctorError(f"{audio_dir}: --audio-dir is not a directory")
    folders = list(map(_absolute, folders))
    rows = np.flatnonzero(kept & is_relative if (kept & is_relative).any() else kept)
    rows = rows[:: len(rows) // _SAMPLE + 1]
    found = _search(manifest.path, folders, list(zip(cells.take(rows), suffixes.lengths[rows] == 0)))
    folder, suffix = found or (folders[0], "")
    start = os.fsencode(os.path.join(folder, ""))
    if is_relative.any() and set(start) & set(_CONTROLS):
        raise DoctorError(f"{folder}: has a control character in its name, which wav.scp cannot hold")
    files = joined(only_where(is_relative, start), cells, only_where(suffixes.lengths == 0, suffix.encode()))
    skipped = np.where(cells.starts_with(start) & (audio_dir is not None), len(start), ~is_relative)
    stems = Column(cells.data, cells.starts + skipped, np.maximum(suffixes.starts, cells.starts + skipped))
    return AudioPaths(files, stems, folder, bool(found))


def _absolute(folder: Path) -> Path:
    """Links keep their names, unless `..` would then lead elsewhere."""
    return Path(os.path.realpath(folder)) if ".." in folder.parts else folder.absolute()


def _search(manifest: Path, folders: list[Path], sample: list[tuple[str, bool]]) -> tuple[Path, str] | None:
    """The folder, and the suffix for bare names, with which most of the sample is found."""
    hits: dict[tuple[Path, str], list[str]] = {}
    for folder in folders:
        for suffix in _USUAL_SUFFIXES:
            paths = (os.path.join(folder, name + suffix if is_bare else name) for name, is_bare in sample)
            hits[folder, suffix] = [os.path.realpath(path) for path in paths if os.path.isfile(path)]
    best = max(hits, key=lambda place: len(hits[place]))
    for (folder, suffix), files in hits.items():
        if suffix == best[1] and not set(files) <= set(hits[best]):
            raise DoctorError(
                f"{manifest}: its paths lead to files both from {best[0]} and from {folder}; choose with --audio-dir"
            )
    return best if hits[best] else None
