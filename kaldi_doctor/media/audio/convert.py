"""Write the pipe that turns an entry of wav.scp into the 16-bit mono WAV that Kaldi reads."""

import shlex
import shutil
from functools import cache

from kaldi_doctor.media.audio.formats import HEADERLESS, PLAIN_WAV, AudioFormat
from kaldi_doctor.media.audio.sox import is_beyond_sox

ALL_CHANNELS = 0
_SOX_TYPES = {"WAV": "wav", "FLAC": "flac", "SPHERE": "sph", "AIFF": "aiff", "AU": "au"}
_WILDCARDS = frozenset("*?[{")


class Converter:
    """Uses only programs that are installed, and opens nothing."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._installed = {program for program in ("sox", "ffmpeg", "sph2pipe") if shutil.which(program)}
        self._around = cache(self._words_around)

    def pipe_for(self, entry: str, stored: AudioFormat, channels: int, kept: int = 1) -> str | None:
        """The new entry with the channel `kept`, counted from 1; None if no installed program can make it."""
        if stored.holder == "pipe":
            before, name = entry.rstrip("| \t") + " | ", "-"
        elif stored.holder == "archive":
            if stored.unlike_plain_wav:
                return None
            before, name = f"wav-copy {shlex.quote(entry)} - | ", "-"
        else:
            # A leading ./ keeps a name from being taken as an option, a protocol or a command.
            is_plain = entry.startswith("/") or (entry[0].isalnum() and ":" not in entry)
            before, name = "", shlex.quote(entry if is_plain else f"./{entry}")
            if is_beyond_sox(stored) and "sph2pipe" in self._installed:
                before, name, stored = f"sph2pipe -f wav -p {name} | ", "-", PLAIN_WAV
        words = self._around(stored, channels, kept, name[0] == "'" and not _WILDCARDS.isdisjoint(name))
        return f"{before}{words[0]} {name} {words[1]} |" if words else None

    def _words_around(self, stored: AudioFormat, channels: int, kept: int, is_pattern: bool) -> tuple[str, str] | None:
        """The command before and after its input."""
        if stored.container in ("", HEADERLESS):
            return None
        picks = channels != 1 and kept != ALL_CHANNELS
        if "sox" in self._installed and _suits_sox(stored):
            start = f"sox -D {'--no-glob ' if is_pattern else ''}-t {_SOX_TYPES[stored.container]}"
            return start, f"-r {self._rate} -b 16 -e signed-integer -t wav -{f' remix {kept}' if picks else ''}"
        if "ffmpeg" in self._installed:
            pan = f"-af 'pan=mono|c0=c{kept - 1}'" if picks else f"-ac {channels}"
            return "ffmpeg -nostdin -v error -i", f"{pan} -ar {self._rate} -acodec pcm_s16le -f wav -"
        return None


def is_by_ffmpeg(pipe: str) -> bool:
    """For a pipe that a `Converter` has made."""
    return pipe.endswith(" -f wav - |")


def _suits_sox(stored: AudioFormat) -> bool:
    """Beside what it cannot decode, sox believes a size of 0 and may stumble over an odd header."""
    is_odd = stored.open_ended or (stored.bits == 16 and stored.quirk and "odd-sized" not in stored.quirk)
    return stored.container in _SOX_TYPES and stored.encoding != "MP3" and not is_beyond_sox(stored) and not is_odd
