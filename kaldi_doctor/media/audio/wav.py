"""WAV headers, read far enough to tell both what the file holds and whether Kaldi accepts it."""

import math
import re
import struct
from collections.abc import Callable

from kaldi_doctor.media.audio.plain_wavs import HIGHEST_RATE
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault, Unusable

Reader = Callable[[int, int], bytes]
"""Given an offset and a count, the bytes there, or fewer at the end."""

_ENCODINGS = {1: "PCM", 2: "ADPCM", 3: "float", 6: "a-law", 7: "mu-law", 17: "ADPCM", 49: "GSM", 85: "MP3"}
_FIXED_SIZE = ("PCM", "float", "a-law", "mu-law")
_EXTENSIBLE = 0xFFFE
_GUID_REST = (0x00100000, 0xAA000080, 0x719B3800)
_UNKNOWN_SIZES = (0, 0xFFFFFFFF)
_SOX_UNKNOWN_SIZE = 0x7FFFF000
_PLACEHOLDER_SIZES = 0x7FFF0000
"""Programs that cannot seek back write sizes from here up. Kaldi warns, reads what there is, and loses nothing."""
_BASE_RATES = (8000, 11025)
"""Every usual rate is a multiple of one of these."""
_HIGHEST_USUAL_BYTE_RATE = 4_000_000
_MOST_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAG_STARTS = (b"ID3", b"TAG", b"APETAGEX", b"LIST", b"id3 ")
_USUAL = struct.Struct("<4sI14sHIIH6sI")
TRAILER = 4096


def usual_wav(head: bytes, path: str, size: int) -> Sound | None:
    """A quick way for a file of 44 bytes of header and then 16-bit samples up to its very end; None for any other."""
    if len(head) < _USUAL.size:
        return None
    riff, total, form, channels, rate, byte_rate, block, data, declared = _USUAL.unpack_from(head)
    is_usual = riff == b"RIFF" and form == b"WAVEfmt \x10\0\0\0\1\0" and data == b"\x10\0data"
    is_whole = total + 8 == size == declared + _USUAL.size
    if is_usual and is_whole and 0 < rate <= HIGHEST_RATE and 0 < 2 * channels == block and byte_rate == rate * block:
        return Sound("WAV", "PCM", 16, rate, channels, declared // block, path, size, _USUAL.size)
    return None


def read_wav(read: Reader, size: int | None, *, in_archive: bool = False) -> Sound:
    """Describe RIFF or RIFX bytes. Without a size, as in a stream, `samples` is what the header declares."""
    head = read(0, 12)
    order = ">" if head.startswith(b"RIFX") else "<"
    if len(head) < 12:
        raise Unusable(Fault.DAMAGED, "the file ends inside its WAV header")
    if head[8:] != b"WAVE":
        raise Unusable(Fault.DAMAGED, "a RIFF file that is not WAVE audio")
    form, start, declared, quirk, lacks_pad = _chunks(read, order)
    encoding, channels, rate, bits, form_quirk = _format(form, order)
    sound = Sound(
        "WAV", encoding, bits, rate, channels, start=start, big_endian=order == ">", quirk=quirk or form_quirk
    )
    if lacks_pad:
        sound = sound._replace(doubt="a WAV with an odd-sized chunk and no pad byte, which sox and ffmpeg misread")
    if encoding not in _FIXED_SIZE:
        return sound
    block = channels * -(-bits // 8)
    unsized = declared == 0 or struct.unpack_from(order + "I", head, 4)[0] in _UNKNOWN_SIZES
    to_the_end = unsized or declared in (0xFFFFFFFF, _SOX_UNKNOWN_SIZE)
    is_placeholder = declared >= _PLACEHOLDER_SIZES
    if size is None:
        is_streamed = to_the_end or is_placeholder
        return sound._replace(samples=-1 if is_streamed else declared // block, is_streamed=is_streamed)
    present = max(size - start, 0)
    if to_the_end or declared >= max(_PLACEHOLDER_SIZES, present):
        open_ended, is_streamed = unsized and declared < present, is_placeholder and declared > present
        return sound._replace(samples=present // block, open_ended=open_ended, is_streamed=is_streamed)
    sound = sound._replace(samples=declared // block)
    surplus = present - declared
    if surplus == 0 or (surplus > 0 and (in_archive or is_metadata(sound, read(start + declared, TRAILER), surplus))):
        return sound
    return with_samples_present(sound, present // block)


def is_rescaled_placeholder(sound: Sound) -> bool:
    """sox takes a placeholder for a true size, and converts it along with the samples.

    The duration that it then declares is that of 2 or 4 GiB of audio at some usual rate.
    """
    if sound.samples <= 0 or (byte_rate := 2**32 * sound.rate / sound.samples) > _HIGHEST_USUAL_BYTE_RATE:
        return False
    return any(abs(math.remainder(byte_rate, base)) < 4e-6 * byte_rate for base in _BASE_RATES)


def with_samples_present(sound: Sound, present: int) -> Sound:
    """Hold the length that a header declares against the samples that are really there."""
    declared = sound.samples
    if declared < 0 or declared <= present < declared + max(sound.rate // 100, 1):
        return sound._replace(samples=present if declared < 0 else declared)
    detail = f"the header declares {declared:,} samples, but {present:,} follow"
    damage = Fault.CUT_SHORT if present < declared else Fault.UNDERSTATED
    return sound._replace(samples=min(declared, present), damage=damage, detail=detail)


def _chunks(read: Reader, order: str) -> tuple[bytes, int, int, str, bool]:
    """The format chunk, where the samples start, their declared bytes, what Kaldi would stumble over, and whether a
    pad byte is missing."""
    place, form, quirk, lacks_pad = 12, None, "", False
    for _ in range(_MOST_CHUNKS):
        chunk = read(place, 48)
        if len(chunk) < 8:
            raise Unusable(Fault.DAMAGED, "the file ends inside its WAV header")
        name, size = struct.unpack_from(order + "4sI", chunk)
        place += 8
        if name == b"data" and form is not None:
            return form, place, size, quirk, lacks_pad
        if name == b"fmt " and form is None:
            form = chunk[8 : 8 + size]
        place += size
        if size % 2 and not _CHUNK_NAME.fullmatch(read(place, 4)):
            place += 1
            quirk = f"an odd-sized {name.decode('latin-1')!r} chunk before the samples, whose pad byte Kaldi misreads"
        elif size % 2:
            lacks_pad = True
    raise Unusable(Fault.DAMAGED, "its WAV header leads to no samples")


def _format(form: bytes, order: str) -> tuple[str, int, int, int, str]:
    if len(form) < 16:
        raise Unusable(Fault.DAMAGED, "the format chunk of its WAV header is too short")
    code, channels, rate, byte_rate, block, bits = struct.unpack_from(order + "HHIIHH", form)
    if code == _EXTENSIBLE:
        if len(form) < 40 or struct.unpack_from(order + "H", form, 16)[0] < 22:
            raise Unusable(Fault.DAMAGED, "its extensible WAV header is incomplete")
        subtype, *rest = struct.unpack_from(order + "4I", form, 24)
        code = subtype if tuple(rest) == _GUID_REST else code
    encoding = _ENCODINGS.get(code, f"format {code:#x}")
    if not channels or not 0 < rate <= HIGHEST_RATE or (encoding in _FIXED_SIZE and not bits):
        raise Unusable(Fault.DAMAGED, f"its WAV header gives {channels} channels of {bits} bits at {rate} Hz")
    quirk = ""
    if byte_rate != rate * channels * 2:
        quirk = f"a byte rate of {byte_rate} in the header, where {rate * channels * 2} is right"
    elif block != channels * 2:
        quirk = f"a block size of {block} in the header, where {channels * 2} is right"
    return encoding, channels, rate, bits, quirk


def is_metadata(sound: Sound, trailer: bytes, size: int) -> bool:
    """Whether the `size` bytes after the declared samples, which start with `trailer`, are tags or padding."""
    if size <= TRAILER and not trailer.strip(b"\0"):
        return True
    trailer = trailer.removeprefix(b"\0")
    if trailer.startswith(_TAG_STARTS):
        return True
    if len(trailer) < 8 or trailer.startswith((b"RIFF", b"RIFX", b"data")):
        return False
    chunk_size = int.from_bytes(trailer[4:8], "big" if sound.big_endian else "little")
    return bool(_CHUNK_NAME.match(trailer)) and chunk_size <= size
