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
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at
from kaldi_doctor.tables.column import Column
from kaldi_doctor.toolkits.batching.missing_paths import why_not_found

NO_AUDIO_OPENED = "every audio file can be loaded; none was opened"

_PCM_BYTES_PER_SECOND = 32_000
_IMPOSSIBLE_IN_A_NAME = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_LOADABLE = (Fault.NONE, Fault.UNCHECKED, Fault.CUT_SHORT, Fault.UNDERSTATED)


class AudioFiles(NamedTuple):
    paths: Sequence[str]
    seconds: Floats
    """NaN if the file is unusable, or its header does not tell."""
    rate: Ints
    """This and `channels` are 0 where unknown."""
    channels: Ints
    missing: Flags
    damage: dict[int, str]
    """For each file that exists but cannot be loaded, the reason."""

    @classmethod
    def unopened(cls, paths: Sequence[str]) -> "AudioFiles":
        rate, channels = np.zeros((2, len(paths)), np.int64)
        return cls(paths, np.full(len(paths), np.nan), rate, channels, np.zeros(len(paths), bool), {})

    @property
    def damaged(self) -> Flags:
        return flags_at(np.array(list(self.damage), np.int64), len(self.paths))

    @property
    def unusable(self) -> Flags:
        return self.missing | self.damaged

    def faults(self, wanted: Flags | bool = True) -> Iterator[tuple[Flags, str, str]]:
        """For each kind of unusable file among the wanted ones: which files they are, a message and a hint."""
        if (missing := self.missing & wanted).any():
            cause, hint = why_not_found(self.paths[int(np.argmax(missing))])
            yield missing, f"{counted(int(missing.sum()), 'audio file')} missing: {cause}", hint
        if (damaged := self.damaged & wanted).any():
            first = int(np.argmax(damaged))
            cause = f"{quoted(self.paths[first])}: {self.damage[first]}"
            message = f"{counted(int(damaged.sum()), 'audio file')} unreadable: {cause}"
            yield damaged, message, "restore them, or delete the lines"

    def fill(self, rows: Ints, audio: AudioReadings, profile: Profile | None = None) -> None:
        """Take the readings of these files. The profile knows the formats that its toolkit refuses."""
        self.seconds[rows], self.rate[rows], self.channels[rows] = audio.seconds, audio.rate, audio.channels
        self.missing[rows] = is_missing = audio.fault == Fault.MISSING
        formats, kinds = audio.formats()
        for place in np.flatnonzero(~is_loadable(audio, profile) & ~is_missing).tolist():
            objection = profile.objection_to(formats[kinds[place]]) if profile else ""
            reason = f"it has {objection}" if objection else audio.detail[place]
            self.damage[int(rows[place])] = reason or "it cannot be decoded"


def is_loadable(audio: AudioReadings, profile: Profile | None) -> Flags:
    """The toolkits load whatever samples a truncated file has."""
    formats, kinds = audio.formats()
    is_refused = np.array([bool(profile and profile.objection_to(each)) for each in formats])[kinds]
    return audio.having(*_LOADABLE) & ~is_refused & ~((audio.fault == Fault.CUT_SHORT) & (audio.samples < 0))


def read_audio_files(paths: Sequence[str], *, whole_samples: bool = False) -> AudioFiles:
    """A .pcm file has no header. With `whole_samples`, one that ends in half a sample is unusable."""
    files = _named(paths)
    is_pcm = np.array([path.endswith("pcm") for path in paths], bool)
    _read_pcm_sizes(files, np.flatnonzero(is_pcm & ~files.missing).tolist(), whole_samples)
    _read_headers(files, ~is_pcm & ~files.missing, None)
    return files


def read_each_once(paths: Sequence[str], profile: Profile) -> tuple[AudioFiles, Ints]:
    """The distinct files, and the place of each path among them, since many segments can share a recording."""
    place_of: dict[str, int] = {}
    places = np.array([place_of.setdefault(path, len(place_of)) for path in paths], np.int64)
    files = _named(list(place_of))
    _read_headers(files, ~files.missing, profile)
    return files, places


def _named(paths: Sequence[str]) -> AudioFiles:
    files = AudioFiles.unopened(paths)
    files.missing[:] = [bool(_IMPOSSIBLE_IN_A_NAME.search(path)) for path in paths]
    return files


def _read_headers(files: AudioFiles, chosen: Flags, profile: Profile | None) -> None:
    if len(rows := np.flatnonzero(chosen)):
        names = Column.of(files.paths[row] for row in rows.tolist())
        files.fill(rows, MediaReader(ReadSettings()).read_files(names), profile)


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
