"""The audio files that a manifest names: their lengths, and which of them a toolkit cannot load."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile, overlapped
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.toolkits.batching.missing_paths import why_not_found

_PCM_BYTES_PER_SECOND = 32_000
_IMPOSSIBLE_IN_A_NAME = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_LOADABLE = (Fault.NONE, Fault.UNCHECKED, Fault.CUT_SHORT, Fault.UNDERSTATED)


class AudioFiles(NamedTuple):
    paths: Sequence[str]
    seconds: Floats
    """NaN if the file is unusable, or its header does not tell."""
    missing: Flags
    damage: dict[int, str]
    """For each file that exists but cannot be loaded, the reason."""

    def faults(self) -> Iterator[tuple[Flags, str, str]]:
        """For each kind of unusable file: which files they are, a message and a hint."""
        if self.missing.any():
            cause, hint = why_not_found(self.paths[int(np.argmax(self.missing))])
            yield self.missing, f"{counted(int(self.missing.sum()), 'audio file')} missing: {cause}", hint
        if self.damage:
            first, reason = min(self.damage.items())
            message = f"{counted(len(self.damage), 'audio file')} unreadable: {quoted(self.paths[first])}: {reason}"
            yield np.isin(np.arange(len(self.paths)), list(self.damage)), message, "restore them, or delete the lines"


def is_loadable(audio: AudioReadings) -> Flags:
    """Unlike Kaldi, the toolkits take any format, and load whatever samples a truncated file has."""
    return audio.having(*_LOADABLE)


def read_audio_files(paths: Sequence[str], *, whole_samples: bool = False) -> AudioFiles:
    """A .pcm file has no header. With `whole_samples`, one that ends in half a sample is unusable."""
    files = AudioFiles(paths, np.full(len(paths), np.nan), np.zeros(len(paths), bool), {})
    files.missing[:] = [bool(_IMPOSSIBLE_IN_A_NAME.search(path)) for path in paths]
    is_pcm = np.array([path.endswith("pcm") for path in paths], bool)
    _read_pcm_sizes(files, np.flatnonzero(is_pcm & ~files.missing).tolist(), whole_samples)
    if len(rows := np.flatnonzero(~is_pcm & ~files.missing)):
        _read_headers(files, rows)
    return files


def _read_headers(files: AudioFiles, rows: Ints) -> None:
    audio = MediaReader(ReadSettings()).read_files(Column.of(files.paths[row] for row in rows.tolist()))
    files.seconds[rows] = audio.seconds
    for place in np.flatnonzero(~is_loadable(audio)).tolist():
        row = int(rows[place])
        if audio.fault[place] == Fault.MISSING:
            files.missing[row] = True
        else:
            files.damage[row] = audio.detail[place]


def _read_pcm_sizes(files: AudioFiles, rows: list[int], whole_samples: bool) -> None:
    sizes = overlapped(partial(_pcm_size, whole_samples=whole_samples), [files.paths[row] for row in rows])
    for row, size in zip(rows, sizes):
        if isinstance(size, int):
            files.seconds[row] = size / _PCM_BYTES_PER_SECOND
        elif size is None:
            files.missing[row] = True
        else:
            files.damage[row] = size


def _pcm_size(path: str, whole_samples: bool) -> int | str | None:
    """The number of bytes, or what is wrong, or None for a missing file."""
    try:
        with MediaFile(path) as file:
            if not file.read(0, 1):
                return "the file has 0 bytes"
            if whole_samples and file.size % 2:
                return f"{file.size:,} bytes is an odd number, so it cannot be mapped as 16-bit samples"
            return file.size
    except Unusable as stop:
        return None if stop.fault == Fault.MISSING else stop.detail
