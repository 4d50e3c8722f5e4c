"""The length of Opus and Vorbis in Ogg, from the first pages and the last."""

import struct
from typing import NamedTuple

from kaldi_doctor.media.audio.sound import Coding, Sound
from kaldi_doctor.media.audio.wav import Reader
from kaldi_doctor.media.faults import Fault

OPUS_RATE = 48000

_CAPTURE = b"OggS\0"
_PAGE = struct.Struct("<5sxqI8xB")
_LONGEST_PAGE_HEADER = _PAGE.size + 255
_TAILS = (1 << 13, 1 << 17)
"""The last page usually starts within the first of these, and the last whole page always within the second."""
_MOST_HEADER_PAGES = 256
_LONGEST = 1 << 40
_LONGEST_VORBIS_PACKET = 4096
_DECODED_RATES = (8000, 12000, 16000, 24000)
_OPUS_FRAMES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4
"""The samples of a frame, by the top five bits of a packet (RFC 6716, section 3.1)."""


class _Page(NamedTuple):
    position: int
    """The samples up to its end; -1 if no packet ends on it."""
    stream: int
    segments: bytes
    body: int
    end: int

    @property
    def packets(self) -> int:
        """Those that end on it."""
        return len(self.segments) - self.segments.count(255)


def read_ogg(read: Reader, path: str, size: int) -> Sound | None:
    """None for any other codec. Opus has the rate at which libsndfile decodes it; its `coding` has 48 kHz."""
    if not (first := _page_at(read, 0)):
        return None
    head = read(first.body, 19).ljust(19, b"\0")
    if head.startswith(b"OpusHead"):
        encoding, (channels, delay, original_rate) = "Opus", struct.unpack_from("<BHI", head, 9)
        coded_rate, rate = OPUS_RATE, next((rate for rate in _DECODED_RATES if rate >= original_rate), OPUS_RATE)
    elif head.startswith(b"\1vorbis"):
        encoding, (channels, rate) = "Vorbis", struct.unpack_from("<BI", head, 11)
        coded_rate, delay = rate, 0
    else:
        return None
    if not channels or not 0 < rate < 1 << 24:
        return None
    last, is_cut = _last_page(read, size)
    if not last or last.stream != first.stream or not 0 < last.position < _LONGEST:
        return Sound("Ogg", encoding, 0, rate, channels, -1, path, size, coding=Coding(coded_rate, -1))
    page = _first_with_audio(read, first) or last
    is_one_page = page.end == last.end
    start = _start_of_opus(read, page, is_one_page) if encoding == "Opus" else 0
    coding = Coding(coded_rate, last.position - start, delay, is_one_page=is_one_page)
    sound = Sound("Ogg", encoding, 0, rate, channels, coding.trimmed * rate // coded_rate, path, size, coding=coding)
    if encoding == "Vorbis" and page.position > page.packets * _LONGEST_VORBIS_PACKET:
        sound = sound._replace(samples=-1)  # a piece of a longer stream, whose start only a decoder can tell
    return sound._replace(damage=Fault.CUT_SHORT, detail="it ends inside an Ogg page") if is_cut else sound


def _page(header: bytes, place: int) -> _Page | None:
    if len(header) < _PAGE.size:
        return None
    capture, position, stream, count = _PAGE.unpack_from(header)
    segments, body = header[_PAGE.size : _PAGE.size + count], place + _PAGE.size + count
    return _Page(position, stream, segments, body, body + sum(segments)) if capture == _CAPTURE else None


def _page_at(read: Reader, place: int) -> _Page | None:
    return _page(read(place, _LONGEST_PAGE_HEADER), place)


def _last_page(read: Reader, size: int) -> tuple[_Page | None, bool]:
    """The last whole page on which a packet ends, and whether a part of another follows it."""
    is_cut = False
    for length in _TAILS:
        base = max(size - length, 0)
        tail = read(base, size - base)
        at = len(tail)
        while (at := tail.rfind(_CAPTURE, 0, at)) >= 0:
            page = _page(tail[at : at + _LONGEST_PAGE_HEADER], base + at)
            if not page or page.end > size:
                is_cut = True
            elif page.position >= 0:
                return page, is_cut
    return None, is_cut


def _first_with_audio(read: Reader, page: _Page | None) -> _Page | None:
    for _ in range(_MOST_HEADER_PAGES):
        if not page or page.position > 0:
            return page
        page = _page_at(read, page.end)
    return None


def _start_of_opus(read: Reader, page: _Page, is_last: bool) -> int:
    """The position of the first sample, which is not 0 in a piece that was copied from a longer stream."""
    if page.position == page.packets * _packet_samples(read(page.body, 2)):
        return 0
    body, samples, packet_start, place = read(page.body, page.end - page.body), 0, 0, 0
    for segment in page.segments:
        place += segment
        if segment < 255:
            samples, packet_start = samples + _packet_samples(body[packet_start:place]), place
    # The last page may end before its packets do.
    return max(page.position - samples, 0) if is_last else page.position - samples


def _packet_samples(packet: bytes) -> int:
    if not packet:
        return 0
    frames = (1, 2, 2, packet[1] & 0x3F if len(packet) > 1 else 0)[packet[0] & 3]
    return frames * _OPUS_FRAMES[packet[0] >> 3]
