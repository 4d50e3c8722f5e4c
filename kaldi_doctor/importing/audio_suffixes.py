"""The suffixes of audio files. At level tables they are all that is known of a file's format."""

import re

import numpy as np

from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.tables.column import Column

_CONTAINERS = {
    "FLAC": "flac",
    "MP3": "mp3",
    "Ogg": "ogg oga opus",
    "MP4": "m4a mp4 mov 3gp",
    "AAC": "aac",
    "WebM": "webm mkv mka",
    "WMA": "wma",
    "AMR": "amr",
    "AIFF": "aif aiff",
    "AU": "au",
    "CAF": "caf",
    "Wave64": "w64",
    "shorten SPHERE": "sph wv1 wv2",
}
SOUNDS = {".wav": Sound("WAV", "PCM", 16), ".wave": Sound("WAV", "PCM", 16)} | {
    f".{suffix}": Sound(container) for container, suffixes in _CONTAINERS.items() for suffix in suffixes.split()
}
AUDIO_NAME = re.compile(rf"\w({'|'.join(map(re.escape, SOUNDS))})\b", re.IGNORECASE)


def suffixes_of(paths: Column) -> Column:
    """The audio suffix of each path, as it is spelled there; empty if it has none."""
    starts = paths.ends.copy()
    for length in sorted({len(suffix) for suffix in SOUNDS}, reverse=True):
        is_dot = paths.data.take(paths.ends - length, mode="clip") == ord(".")
        starts = np.where(is_dot & (paths.lengths > length), paths.ends - length, starts)
    spellings, places = Column(paths.data, starts, paths.ends).distinct()
    is_known = np.array([spelling.lower() in SOUNDS for spelling in spellings], bool)
    return Column(paths.data, np.where(is_known[places], starts, paths.ends), paths.ends)
