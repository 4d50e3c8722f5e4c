"""About how long the AAC in an MP4 file is. Versions of ffmpeg differ in what they cut from its ends."""

import re
import struct
from collections.abc import Iterator

from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.files import MediaFile

_Span = tuple[int, int]

_MOST_BOXES = 64
_PLAIN_AAC = 2
_RATES = {3: 48000, 4: 44100, 5: 32000, 8: 16000, 11: 8000}
"""By their index. 22.05 and 24 kHz are left out, since HE-AAC often states those and decodes to twice as much."""
_LENGTH = rb"\x80{0,3}[\0-\x7f]"
_DECODER_CONFIG = re.compile(rb"esds.{4}\x03%b.{3}\x04%b\x40.{12}\x05%b(..)" % ((_LENGTH,) * 3), re.DOTALL)
_PRIMING = 1024


def with_estimate(sound: Sound) -> Sound:
    """Nothing changes unless the file has exactly one track of sound, and that is plain AAC."""
    with MediaFile(sound.source) as file:
        tracks = _boxes(file, (0, file.size), b"moov", b"trak", b"mdia")
        tracks_of_sound = [track for track in tracks if _content(file, track, b"hdlr")[8:12] == b"soun"]
        if len(tracks_of_sound) != 1:
            return sound
        times = _content(file, tracks_of_sound[0], b"mdhd").ljust(32, b"\0")
        config = _DECODER_CONFIG.search(_content(file, tracks_of_sound[0], b"minf", b"stbl", b"stsd"))
    bits = int.from_bytes(config[1], "big") if config else 0
    kind, rate, channels = bits >> 11, _RATES.get(bits >> 7 & 15), bits >> 3 & 15
    ticks_per_second, ticks = struct.unpack_from(">20xIQ" if times[0] else ">12xII", times)
    if kind != _PLAIN_AAC or not rate or channels not in (1, 2) or not 0 < ticks < ticks_per_second * 1e6:
        return sound
    samples = max(ticks * rate // ticks_per_second - _PRIMING, 1)
    return sound._replace(rate=rate, channels=channels, samples=samples, doubt="the exact length of AAC")


def _boxes(file: MediaFile, within: _Span, name: bytes, *deeper: bytes) -> Iterator[_Span]:
    """Where the contents of the boxes with this path lie."""
    place, end = within
    for _ in range(_MOST_BOXES):
        if place + 8 > end:
            return
        size, found, long_size = struct.unpack(">I4sQ", file.read(place, 16).ljust(16, b"\0"))
        header, size = (16, long_size) if size == 1 else (8, size or end - place)
        if not header <= size <= end - place:
            return
        if found == name:
            content = place + header, place + size
            yield from _boxes(file, content, *deeper) if deeper else [content]
        place += size


def _content(file: MediaFile, within: _Span, *path: bytes) -> bytes:
    """The start of the first such box."""
    start, end = next(_boxes(file, within, *path), (0, 0))
    return file.read(start, min(end - start, 512))
