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
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column, joined

_USUAL_FOLDERS = ("clips", "wavs")  # of Common Voice and LJSpeech
_USUAL_SUFFIXES = ("", ".wav", ".flac", ".mp3")
_SAMPLE = 40
_CONTROLS = bytes(range(1, 32))


class AudioPaths(NamedTuple):
    """One item for each different path of the manifest."""

    written: Column
    stems: Column
    """As written, without the audio suffix, and without --audio-dir at the start."""
    files: Column
    """Absolute, so that the directory serves from anywhere."""
    of_row: Ints
    """For each row of the manifest, the place of its path, or -1 if the row is left out."""
    seen: bool
    """Whether any of the files that were looked for is there."""


def leave_out_non_paths(manifest: Manifest, omissions: Omissions) -> None:
    cells = manifest.cells["audio"]
    omissions.leave_out(ROW_NO_AUDIO, cells.lengths == 0, f"{quoted(manifest.names['audio'])} is empty")
    for rows, what in (
        (holds_any(cells, byte_set(_CONTROLS)), "has a line break or control character in it"),
        (cells.ends_with(b"|"), "is a command, and import takes only files"),
    ):
        omissions.leave_out(ROW_NO_AUDIO, rows, f"{quoted(cells[np.argmax(rows & omissions.kept)])} {what}")


def locate(manifest: Manifest, rows: Ints, audio_dir: str | os.PathLike[str] | None) -> AudioPaths:
    """The audio of these rows."""
    paths, of_row = _different_paths(manifest.cells["audio"], rows)
    suffixes, is_relative = suffixes_of(paths), ~paths.starts_with(b"/")
    folders = _folders(manifest.path, audio_dir)
    sample = np.flatnonzero(is_relative) if is_relative.any() else np.arange(len(paths))
    sample = sample[:: len(sample) // _SAMPLE + 1]
    found = _search(manifest.path, folders, list(zip(paths.take(sample), suffixes.lengths[sample] == 0)))
    folder, suffix = found or (folders[0], "")
    start = os.fsencode(os.path.join(folder, ""))
    if is_relative.any() and set(start) & set(_CONTROLS):
        raise DoctorError(f"{folder}: has a control character in its name, which wav.scp cannot hold")
    files = paths
    if is_relative.any() or suffix:
        files = joined(only_where(is_relative, start), paths, only_where(suffixes.lengths == 0, suffix.encode()))
    starts = paths.starts + np.where(paths.starts_with(start) & (audio_dir is not None), len(start), ~is_relative)
    stems = Column(paths.data, starts, suffixes.starts)
    is_bare = stems.lengths <= 0  # nothing but the suffix would remain
    stems = Column(paths.data, np.where(is_bare, paths.starts, starts), np.where(is_bare, paths.ends, stems.ends))
    return AudioPaths(paths, stems, files, of_row, bool(found))


def _different_paths(cells: Column, rows: Ints) -> tuple[Column, Ints]:
    paths = cells.take(rows)
    paths = Column(paths.data, paths.starts + 2 * (paths.starts_with(b"./") & (paths.lengths > 2)), paths.ends)
    firsts = paths.first_rows()
    is_first = firsts == np.arange(len(rows))
    places = np.full(len(cells), -1)
    places[rows] = (np.cumsum(is_first) - 1)[firsts]
    return paths.take(is_first), places


def _folders(manifest: Path, audio_dir: str | os.PathLike[str] | None) -> list[Path]:
    """Where relative paths may start. Links keep their names, unless `..` would then lead elsewhere."""
    if audio_dir is None:
        folders = [manifest.parent, Path(), *(manifest.parent / name for name in _USUAL_FOLDERS)]
    elif os.path.isdir(audio_dir):
        folders = [Path(audio_dir)]
    else:
        raise DoctorError(f"{audio_dir}: --audio-dir is not a directory")
    return [Path(os.path.realpath(folder)) if ".." in folder.parts else folder.absolute() for folder in folders]


def _search(manifest: Path, folders: list[Path], sample: list[tuple[str, bool]]) -> tuple[Path, str] | None:
    """The folder, and the suffix for names without one, with which most of the sample is found."""
    hits: dict[tuple[Path, str], set[str]] = {}
    for folder in folders:
        for suffix in _USUAL_SUFFIXES:
            paths = (os.path.join(folder, name + suffix if lacks_suffix else name) for name, lacks_suffix in sample)
            hits[folder, suffix] = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
    best = max(hits, key=lambda place: len(hits[place]))
    for (folder, suffix), files in hits.items():
        if suffix == best[1] and not files <= hits[best]:
            raise DoctorError(
                f"{manifest}: its paths lead to files both from {best[0]} and from {folder}; choose with --audio-dir"
            )
    return best if hits[best] else None
