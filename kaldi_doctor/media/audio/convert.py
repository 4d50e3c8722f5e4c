"""Write the pipe that turns an entry of wav.scp into the 16-bit mono WAV that Kaldi reads."""

import shlex
import shutil
from functools import lru_cache

from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.audio.formats import HEADERLESS, AudioFormat
from kaldi_doctor.media.audio.pipes import PipeReader
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.sox import is_beyond_sox
from kaldi_doctor.media.entries import split_offset
from kaldi_doctor.media.faults import Unusable

ALL_CHANNELS = 0
_SOX_TYPES = {"WAV": "wav", "FLAC": "flac", "SPHERE": "sph", "AIFF": "aiff", "AU": "au"}


class Converter:
    """Uses only programs that are installed."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._pipes = PipeReader()
        self._installed = {program for program in ("sox", "ffmpeg", "sph2pipe") if shutil.which(program)}

    @staticmethod
    @lru_cache(maxsize=64)
    def known_sound(stored: AudioFormat, channels: int) -> Sound | None:
        """What an earlier reading tells, if that is enough. A WAV is opened again, for the oddities of its header."""
        if stored.holder != "file" or stored.container in ("WAV", ""):
            return None
        return Sound(stored.container, stored.encoding, stored.bits, channels=channels)

    def pipe_for(self, entry: str, channel: int = 1, known: Sound | None = None) -> str | None:
        """The new entry with that channel, counted from 1; None if no installed program can make it."""
        if known:
            return self.pipe_for_file(entry, known, channel)
        if entry.endswith("|"):
            return self._converting(entry.rstrip("| \t") + " | ", "-", self._output_of(entry), channel)
        path, offset = split_offset(entry)
        try:
            sound = describe_file(path, offset)
        except Unusable:
            return None
        if offset >= 0:
            copy = f"wav-copy {shlex.quote(entry)} - | "
            return None if sound.format.unlike_plain_wav else self._converting(copy, "-", sound, channel)
        return self.pipe_for_file(path, sound, channel)

    def pipe_for_file(self, path: str, sound: Sound, channel: int = 1) -> str | None:
        """The same for a file that is taken to hold this sound, and is not opened."""
        # A leading ./ keeps a name from being taken as an option, a protocol or a command.
        name = shlex.quote(path if path.startswith("/") or (path[0].isalnum() and ":" not in path) else f"./{path}")
        if is_beyond_sox(sound) and "sph2pipe" in self._installed:
            return self._converting(f"sph2pipe -f wav -p {name} | ", "-", sound.decoded(), channel)
        return self._converting("", name, sound, channel) if sound.container else None

    def _output_of(self, entry: str) -> Sound:
        try:
            return self._pipes.describe(entry[:-1])
        except Unusable:
            return Sound("WAV")

    def _converting(self, before: str, name: str, sound: Sound, channel: int) -> str | None:
        if sound.container == HEADERLESS:
            return None
        picks = sound.channels != 1 and channel != ALL_CHANNELS
        if "sox" in self._installed and _suits_sox(sound):
            source = f"{'--no-glob ' if set(name) & set('*?[{') else ''}-t {_SOX_TYPES[sound.container]} {name}"
            remix = f" remix {channel}" if picks else ""
            return f"{before}sox -D {source} -r {self._rate} -b 16 -e signed-integer -t wav -{remix} |"
        if "ffmpeg" in self._installed:
            pan = f"-af 'pan=mono|c0=c{channel - 1}'" if picks else f"-ac {sound.channels}"
            return f"{before}ffmpeg -nostdin -v error -i {name} {pan} -ar {self._rate} -acodec pcm_s16le -f wav - |"
        return None


def is_by_ffmpeg(pipe: str) -> bool:
    """For a pipe that a `Converter` has made."""
    return pipe.endswith(" -f wav - |")


def _suits_sox(sound: Sound) -> bool:
    """Beside what it cannot decode, sox believes a size of 0 and may stumble over an odd header."""
    is_odd = sound.open_ended or (sound.bits == 16 and sound.quirk and "odd-sized" not in sound.quirk)
    return sound.container in _SOX_TYPES and sound.encoding != "MP3" and not is_beyond_sox(sound) and not is_odd
