"""How some audio is stored."""

from functools import lru_cache
from typing import Literal, NamedTuple, cast

Holder = Literal[
    "file",
    "pipe",
    "archive",  # a WAV at an offset, as Kaldi writes it
    "packed",  # a whole audio file at an offset, as kaldiio writes it
    "columns",  # several files, one for each channel
]
_HELD_OTHERWISE = {"packed": "an entry of kaldiio's audio archive", "columns": "one file for each channel"}
_BEYOND_LIBSNDFILE = frozenset(
    {"MP4", "AAC", "WebM", "WMA", "AMR", "AC3", "AVI", "FLV", "WavPack", "APE", "TTA", "shorten", "shorten SPHERE"}
)
HEADERLESS = "headerless"
REFUSED_BY_LIBSNDFILE = "a header that libsndfile refuses"
CUT_BY_LIBSNDFILE = "no header that gives its true length"


class AudioFormat(NamedTuple):
    """A part that is not known is empty or 0."""

    container: str = ""
    encoding: str = ""
    bits: int = 0
    quirk: str = ""
    """A slip in the header of a WAV, which most programs overlook; or what libsndfile cannot cope with."""
    holder: Holder = "file"
    lacks_length: bool = False
    """Whether the header of a WAV has 0 or a placeholder for its size."""

    @property
    def suits_libsndfile(self) -> bool:
        """Whether the soundfile package decodes all of it."""
        is_known = self.container not in _BEYOND_LIBSNDFILE and self.container != HEADERLESS
        return is_known and self.quirk not in (REFUSED_BY_LIBSNDFILE, CUT_BY_LIBSNDFILE)

    @property
    def held_otherwise(self) -> str:
        """How it is held, if only ESPnet reads it so."""
        return _HELD_OTHERWISE.get(self.holder, "")

    @property
    def is_convertible(self) -> bool:
        """Whether a pipe can be put behind it. Only Kaldi's programs read from an archive, and only plain WAV."""
        if self.held_otherwise or self.container in ("", HEADERLESS):
            return False
        return self.holder != "archive" or not self.unlike_plain_wav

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
    container, encoding, bits, quirk, holder, lacks_length = text.split("\t")
    return AudioFormat(container, encoding, int(bits), quirk, cast(Holder, holder), lacks_length == "True")
