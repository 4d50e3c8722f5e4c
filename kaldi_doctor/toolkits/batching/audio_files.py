"""The length of audio as other toolkits load it: unlike Kaldi, they take FLAC and any sample format."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile, overlapped
from kaldi_doctor.tables.arrays import Flags, Floats
from kaldi_doctor.toolkits.batching.missing_paths import why_not_found

_PCM_BYTES_PER_SECOND = 32_000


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
            first, reason = next(iter(self.damage.items()))
            message = f"{counted(len(self.damage), 'audio file')} unreadable: {quoted(self.paths[first])}: {reason}"
            yield np.isin(np.arange(len(self.paths)), list(self.damage)), message, "restore them, or delete the lines"


def read_audio_files(paths: Sequence[str], *, whole_samples: bool = False) -> AudioFiles:
    """Files named pcm have no header; with `whole_samples`, one that ends in half a sample is unusable."""
    results = overlapped(partial(_probe, whole_samples=whole_samples), paths)
    seconds = np.array([result if isinstance(result, float) else math.nan for result in results])
    damage = {row: result for row, result in enumerate(results) if isinstance(result, str)}
    return AudioFiles(paths, seconds, np.array([result is None for result in results], bool), damage)


def _probe(path: str, whole_samples: bool) -> float | str | None:
    """The seconds, or what is wrong, or None for a missing file."""
    try:
        return _pcm_seconds(path, whole_samples) if path.endswith("pcm") else _seconds(path)
    except Unusable as stop:
        return None if stop.fault == Fault.MISSING else stop.detail
    except ValueError:  # a NUL or a lone surrogate, which no file name holds
        return None


def _pcm_seconds(path: str, whole_samples: bool) -> float | str:
    with MediaFile(path) as file:
        if not file.read(0, 1):
            return "the file has 0 bytes"
        if whole_samples and file.size % 2:
            return f"{file.size:,} bytes is an odd number, so it cannot be mapped as 16-bit samples"
        return file.size / _PCM_BYTES_PER_SECOND


def _seconds(path: str) -> float | str:
    sound = describe_file(path)
    if not sound.container:
        return "it is no known kind of audio"
    if sound.samples == 0:
        return "it has a header and no samples"
    return sound.samples / sound.rate if sound.samples > 0 and sound.rate else math.nan
