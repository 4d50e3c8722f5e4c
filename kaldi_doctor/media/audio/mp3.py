"""The length of an MP3 file: from its Xing header, from its size if the bit rate is constant, or by counting frames."""

import struct
from functools import lru_cache
from typing import NamedTuple

from kaldi_doctor.media.audio.sound import Coding, Sound
from kaldi_doctor.media.audio.wav import Reader
from kaldi_doctor.media.faults import Fault

_RATES = (44100, 48000, 32000)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
"""By the version bits, for MPEG 1, 2 and 2.5."""
_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_LOW_RATE_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_DECODER_DELAY = 529
_ENCODERS_THAT_STATE_GAPS = (b"LAME", b"Lavf", b"Lavc")
_MOST_TAGS = 8
_ID3V1_SIZE = 128
_APE_FOOTER_SIZE = 32
_MOST_BYTES_COUNTED = 1 << 26
_PROBES = 4
_FEWEST_FRAMES = 4
"""Decoders disagree on shorter files."""


class _Frame(NamedTuple):
    rate: int
    channels: int
    samples: int
    kilobits: int
    size: int
    tag_start: int
    """Where a Xing header would begin."""


class _Xing(NamedTuple):
    frames: int
    """Without the frame that holds this header; 0 if it does not say."""
    size: int
    delay: int
    padding: int


def read_mp3(read: Reader, path: str, size: int) -> Sound | None:
    """None if no frame of layer III follows the tags. The length is the one that ffmpeg and libsndfile decode."""
    start = _after_tags(read)
    head = read(start, 192)
    if not (first := _frame(head[:4])):
        return None
    xing = _xing(head, first)
    end = size if xing and xing.size == size - start else _before_tags(read, size)
    damage, detail, is_constant = Fault.NONE, "", False
    if xing and xing.frames and xing.size == end - start:
        frames, is_exact = xing.frames, True
    else:
        audio_start = start + first.size if xing else start
        frames = _frames_at_constant_rate(read, audio_start, end)
        is_constant = is_exact = frames > 0
        if not is_constant:
            frames, is_exact = _counted_frames(read, audio_start, end)
        if xing and frames < xing.frames - 1 and end - start < xing.size - first.size:
            damage, detail = Fault.CUT_SHORT, f"the header declares {xing.size:,} bytes, but {end - start:,} follow"
        is_exact &= not xing or xing.frames == frames
    is_declared = bool(xing and xing.frames == frames)
    delay, padding = (xing.delay, xing.padding if is_declared else 0) if xing else (0, 0)
    coding = Coding(
        first.rate, frames * first.samples, delay, padding, first.samples, is_declared, is_constant, size - end
    )
    doubt = "" if is_exact else "the exact length of MP3 that no header gives"
    numbers = first.rate, first.channels, coding.trimmed if frames >= _FEWEST_FRAMES and coding.trimmed else -1
    return Sound("MP3", "MP3", 0, *numbers, path, size, start, damage=damage, detail=detail, doubt=doubt, coding=coding)


@lru_cache(maxsize=1024)
def _frame(header: bytes) -> _Frame | None:
    if len(header) < 4 or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return None
    divisor, rate_index = _RATE_DIVISORS.get(header[1] >> 3 & 3), header[2] >> 2 & 3
    kilobits = (_KILOBITS if divisor == 1 else _LOW_RATE_KILOBITS)[header[2] >> 4]
    if not divisor or not kilobits or rate_index == len(_RATES):
        return None
    rate, channels = _RATES[rate_index] // divisor, 1 if header[3] >> 6 == 3 else 2
    samples, side_info = (1152, (17, 32)) if divisor == 1 else (576, (9, 17))
    size = samples * kilobits * 125 // rate + (header[2] >> 1 & 1)
    return _Frame(rate, channels, samples, kilobits, size, 4 + side_info[channels - 1])


def _after_tags(read: Reader) -> int:
    place = 0
    for _ in range(_MOST_TAGS):
        tag = read(place, 10)
        if len(tag) < 10 or not tag.startswith(b"ID3"):
            break
        header_and_footer = 20 if tag[5] & 0x10 else 10
        place += header_and_footer + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
    return place


def _before_tags(read: Reader, end: int) -> int:
    """Where the frames end, if ID3v1 or APE tags follow them."""
    tail = read(max(end - _ID3V1_SIZE - _APE_FOOTER_SIZE, 0), _ID3V1_SIZE + _APE_FOOTER_SIZE)
    if tail[-_ID3V1_SIZE:].startswith(b"TAG"):
        tail, end = tail[:-_ID3V1_SIZE], end - _ID3V1_SIZE
    if len(footer := tail[-_APE_FOOTER_SIZE:]) == _APE_FOOTER_SIZE and footer.startswith(b"APETAGEX"):
        size, _, flags = struct.unpack_from("<3I", footer, 12)
        end -= size + (_APE_FOOTER_SIZE if flags >> 31 else 0)
    return max(end, 0)


def _xing(head: bytes, frame: _Frame) -> _Xing | None:
    """The header that an encoder writes in place of the first frame's audio."""
    if len(head) < 192:
        return None
    if head[36:42] == b"VBRI\0\1":
        size, frames = struct.unpack_from(">2I", head, 46)
        return _Xing(frames, size, 0, 0)
    name, flags, *numbers = struct.unpack_from(">4s3I", head, frame.tag_start)
    if name not in (b"Xing", b"Info"):
        return None
    frames, size = (numbers.pop(0) if flags & flag else 0 for flag in (1, 2))
    place = frame.tag_start + 8 + 4 * (flags & 0b1011).bit_count() + (100 if flags & 4 else 0)
    if not head.startswith(_ENCODERS_THAT_STATE_GAPS, place):
        return _Xing(frames, size, 0, 0)
    delay, padding = divmod(int.from_bytes(head[place + 21 : place + 24], "big"), 1 << 12)
    return _Xing(frames, size, delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0))


def _counted_frames(read: Reader, start: int, end: int) -> tuple[int, bool]:
    """The frames between two places, and whether all were counted. Otherwise the first stand for the rest."""
    body, place, frames = read(start, min(max(end - start, 0), _MOST_BYTES_COUNTED)), 0, 0
    first = _frame(body[:4])
    while first and (frame := _frame(body[place : place + 4])) and frame.rate == first.rate:
        place, frames = place + frame.size, frames + 1
    return (round(frames * (end - start) / place), start + place == end) if frames else (0, False)


def _frames_at_constant_rate(read: Reader, start: int, end: int) -> int:
    """The frames, if the last and a few others lie where a constant bit rate puts them; else 0."""
    if not (first := _frame(read(start, 4))):
        return 0
    mean_size = first.samples * first.kilobits * 125 / first.rate
    frames = round((end - start) / mean_size)
    if frames < _PROBES or abs(start + frames * mean_size - end) > 2:
        return 0
    for probe in range(1, _PROBES + 1):
        # Frames are padded by a byte now and then, so each may start a little way from its mean place.
        near = read(start + int((frames - 1) * probe // _PROBES * mean_size) - 2, 9)
        found = (_frame(near[shift : shift + 4]) for shift in (2, 3, 1, 4, 0))
        if not any(frame and (frame.rate, frame.kilobits) == (first.rate, first.kilobits) for frame in found):
            return 0
    return frames
