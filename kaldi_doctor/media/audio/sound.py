"""What is known of some audio without decoding it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.media.faults import Fault, Unusable

_DEVICE = re.compile(r"(^|/)(dev|proc)/+(std|fd|self|null|[0-9])")


class Coding(NamedTuple):
    """The frames of a lossy file, whose decoders differ in what they cut from the ends."""

    rate: int
    samples: int
    """In all the frames."""
    delay: int = 0
    padding: int = 0
    frame: int = 0
    """The samples in a frame of MP3."""
    is_declared: bool = False
    """Whether a Xing header gives the number of frames."""
    is_constant: bool = False
    """Whether the bit rate was found to be constant."""
    tail: int = 0
    """The bytes of the tags after the frames."""
    is_one_page: bool = False
    """Whether all the audio of an Ogg file lies on one page."""

    @property
    def trimmed(self) -> int:
        return max(self.samples - self.delay - self.padding, 0)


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
    """Where the samples of a WAV or the frames of an MP3 begin."""
    big_endian: bool = False
    open_ended: bool = False
    """The header of this WAV gives no size, so the samples are counted to the end of the file. Some programs stop
    earlier."""
    quirk: str = ""
    """As in `AudioFormat`."""
    damage: Fault = Fault.NONE
    detail: str = ""
    """About the damage, or else why something is unknown."""
    doubt: str = ""
    """What could not be worked out. If there is a length all the same, it is an estimate."""
    coding: Coding | None = None
    is_streamed: bool = False
    """A program wrote its header before it knew the length."""

    @property
    def format(self) -> AudioFormat:
        return AudioFormat(self.container, self.encoding, self.bits, self.quirk)

    @property
    def kind(self) -> str:
        """For messages."""
        return f"{self.container} data" if self.container else "no known audio"

    def decoded(self, bits: int = 16) -> "Sound":
        """The same audio as the PCM WAV that a decoder makes of it."""
        samples = -1 if self.open_ended else self.samples
        return self.turned_into("WAV", "PCM", bits, self.rate, self.channels, samples)

    def turned_into(
        self,
        container: str,
        encoding: str,
        bits: int,
        rate: int,
        channels: int,
        samples: int,
        doubt: str = "",
        is_streamed: bool = False,
    ) -> "Sound":
        """What a program writes when it reads this. The source, the damage and the first doubt carry over."""
        doubt = self.doubt or doubt or (f"the length of {self.container or 'such'} audio" if samples < 0 else "")
        if doubt and not samples:
            samples = -1  # an estimate cannot show that nothing is left
        file = self.source, 0, 0, False, False, "", self.damage, self.detail
        return Sound._make((container, encoding, bits, rate, channels, samples, *file, doubt, None, is_streamed))


Load = Callable[[str], Sound]
"""Describes a file, or the standard input of a pipe's stage if given "-"."""


def is_ordinary_file(output: str) -> bool:
    """Whether what a program writes under this name is sure to miss the pipe."""
    return not output.startswith(("-", "|")) and ":" not in output and not _DEVICE.search(output)


def sure_to_fail(reason: str) -> Unusable:
    return Unusable(Fault.PIPE_FAILED, reason)


class WritesFile(Unusable):
    """A program whose output is a file. Unless a later program reads that file, the pipe gives nothing."""

    def __init__(self, program: str, path: str) -> None:
        reason = f"{program} writes the file {quoted(path, 120)}, and nothing into the pipe"
        super().__init__(Fault.PIPE_FAILED, f"{reason}; its output must be -, in the format wav")
        self.path = path
