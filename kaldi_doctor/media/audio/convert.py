"""Write the pipe that turns an entry of wav.scp into the 16-bit mono WAV that Kaldi reads."""

import re
import shlex
import shutil
from functools import cache

from kaldi_doctor.media.audio.formats import PLAIN_WAV, AudioFormat
from kaldi_doctor.media.audio.sox import IGNORE_LENGTH, is_beyond_sox
from kaldi_doctor.media.faults import Unusable
from kaldi_doctor.media.shell import stages

ALL_CHANNELS = 0
_SOX_TYPES = {"WAV": "wav", "FLAC": "flac", "SPHERE": "sph", "AIFF": "aiff", "AU": "au"}
_WILDCARDS = frozenset("*?[{")
_LIST_OR_COMMENT = re.compile(r"[;&#]|\|\|")


class Converter:
    """Uses only programs that are installed, and opens nothing."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._installed = {program for program in ("sox", "ffmpeg", "sph2pipe") if shutil.which(program)}
        self._around = cache(self._words_around)

    def pipe_for(self, entry: str, stored: AudioFormat, channels: int, kept: int = 1) -> str | None:
        """The new entry with the channel `kept`, counted from 1; None if no installed program can make it."""
        if not stored.is_convertible:
            return None
        if stored.holder == "pipe":
            if not (command := _as_one_command(entry.rstrip("| \t"))):
                return None
            before, name = f"{command} | ", "-"
        elif stored.holder == "archive":
            before, name, stored = f"wav-copy {shlex.quote(entry)} - | ", "-", PLAIN_WAV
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
        picks = channels != 1 and kept != ALL_CHANNELS
        if "sox" in self._installed and _suits_sox(stored):
            # sox would believe a size of 0, and would turn a placeholder into a size that looks true.
            flags = f"{'--no-glob ' * is_pattern}{f'{IGNORE_LENGTH} ' * stored.lacks_length}"
            start = f"sox -D {flags}-t {_SOX_TYPES[stored.container]}"
            return start, f"-r {self._rate} -b 16 -e signed-integer -t wav -{f' remix {kept}' if picks else ''}"
        if "ffmpeg" in self._installed:
            pan = f"-af 'pan=mono|c0=c{kept - 1}'" if picks else f"-ac {channels}"
            return "ffmpeg -nostdin -v error -i", f"{pan} -ar {self._rate} -acodec pcm_s16le -f wav -"
        return None


def declares_no_length(pipe: str) -> bool:
    """For a pipe that a `Converter` has made."""
    return pipe.endswith(" -f wav - |") or f" {IGNORE_LENGTH} " in pipe


def _as_one_command(command: str) -> str | None:
    """A bar after `a; b` would take only what b writes. None if a comment may swallow whatever follows."""
    if not _LIST_OR_COMMENT.search(command):
        return command
    try:
        stages(command)
    except Unusable:
        return None if "#" in command else f"( {command} )"
    return command  # those signs are quoted


def _suits_sox(stored: AudioFormat) -> bool:
    """Beside what it cannot decode, sox may stumble over an odd header."""
    is_odd = stored.bits == 16 and stored.quirk and "odd-sized" not in stored.quirk
    return stored.container in _SOX_TYPES and stored.encoding != "MP3" and not is_beyond_sox(stored) and not is_odd
