"""How some audio is stored."""

from functools import lru_cache
from typing import NamedTuple


class AudioFormat(NamedTuple):
    """A part that is not known is empty or 0."""

    container: str = ""
    encoding: str = ""
    bits: int = 0
    quirk: str = ""
    """A slip in the header of a WAV, which most programs overlook."""

    @property
    def unlike_plain_wav(self) -> str:
        """What sets this apart from 16-bit PCM WAV with a regular header; empty if nothing is known to."""
        if self.container not in ("WAV", ""):
            return f"{self.container} data"
        if self.encoding not in ("PCM", ""):
            return f"{self.encoding} samples"
        return f"{self.bits}-bit samples" if self.bits not in (16, 0) else self.quirk


PLAIN_WAV = AudioFormat("WAV", "PCM", 16)


@lru_cache(maxsize=64)
def format_text(audio_format: AudioFormat) -> bytes:
    """The form in which readings hold it, one string for each entry."""
    return "\t".join(map(str, audio_format)).encode()


def parse_format(text: str) -> AudioFormat:
    container, encoding, bits, quirk = text.split("\t")
    return AudioFormat(container, encoding, int(bits), quirk)
