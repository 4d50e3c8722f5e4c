"""What is known of some audio without decoding it."""

from typing import NamedTuple

from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.media.faults import Fault


class Sound(NamedTuple):
    """Unknown numbers are 0, and an unknown length is -1."""

    container: str = ""
    """WAV, FLAC, SPHERE, MP3 and so on; empty if the bytes are no known audio."""
    encoding: str = ""
    """PCM, float, mu-law, a-law, or another name for what has no fixed size."""
    bits: int = 0
    rate: int = 0
    channels: int = 0
    samples: int = -1
    source: str = ""
    """The file that it all comes from."""
    size: int = 0
    """Its bytes, while they are still those of the file."""
    start: int = 0
    """Where the samples of a WAV begin."""
    big_endian: bool = False
    open_ended: bool = False
    """The header of this WAV gives no size, so the samples are counted to the end of the file. Some programs stop
    earlier."""
    quirk: str = ""
    """As in `AudioFormat`."""
    damage: Fault = Fault.NONE
    detail: str = ""
    """About the damage, or else why something is unknown."""

    @property
    def format(self) -> AudioFormat:
        return AudioFormat(self.container, self.encoding, self.bits, self.quirk)

    def decoded(self, bits: int = 16) -> "Sound":
        """The same audio as the PCM WAV that a decoder makes of it."""
        samples = -1 if self.open_ended else self.samples
        detail = self.detail or (f"the length of {self.container or 'such'} audio" if samples < 0 else "")
        return Sound(
            "WAV", "PCM", bits, self.rate, self.channels, samples, self.source, damage=self.damage, detail=detail
        )
