"""The header of any audio file, recognised by its first bytes and not by its name."""

import io
import os
import re
from typing import BinaryIO

from kaldi_doctor.media.audio.formats import HEADERLESS
from kaldi_doctor.media.audio.mp3 import read_mp3
from kaldi_doctor.media.audio.ogg import read_ogg
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.wav import Reader, read_wav, usual_wav, with_samples_present
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile

_HEAD = 512
_SIGNATURES = {
    "AVI": rb"RIFF....AVI ",
    "WAV": rb"RIF[FX]",
    "FLAC": rb"fLaC",
    "SPHERE": rb"NIST_1A",
    "RF64": rb"RF64|BW64",
    "Wave64": rb"riff\x2e\x91",
    "AIFF": rb"FORM....AIF",
    "AU": rb"\.snd",
    "CAF": rb"caff",
    "Ogg": rb"OggS",
    "MP3": rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd][\x10-\xef]",
    "MP4": rb"....ftyp",
    "AAC": rb"\xff[\xf1\xf9]",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "WMA": rb"\x30\x26\xb2\x75",
    "AMR": rb"#!AMR",
    "AC3": rb"\x0b\x77",
    "FLV": rb"FLV\1",
    "WavPack": rb"wvpk",
    "APE": rb"MAC ",
    "TTA": rb"TTA1",
    "shorten": rb"ajkg",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), how) for name, how in _SIGNATURES.items()), re.DOTALL)
_LOSSY_READERS = {"MP3": read_mp3, "Ogg": read_ogg}
_KNOWN_TO_LIBSNDFILE = ("RF64", "Wave64", "AIFF", "AU", "CAF", "Ogg")
_WITHOUT_HEADER = (".pcm", ".raw", ".gsm", ".g722", ".sln", ".ul", ".al", ".ulaw", ".alaw", ".vox", ".s16")
_PACKED = b"AUDIO"
_SUBTYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8"), ("PCM", 8)),
    "DOUBLE": ("float", 64),
    **{f"PCM_{bits}": ("PCM", bits) for bits in (16, 24, 32)},
    "FLOAT": ("float", 32),
    "ULAW": ("mu-law", 8),
    "ALAW": ("a-law", 8),
}
_SPHERE_FIELD = re.compile(rb"^(\w+) -\w+ +(\S+)", re.MULTILINE)
_SPHERE_CODINGS = {b"pcm": "PCM", b"ulaw": "mu-law", b"mu-law": "mu-law", b"alaw": "a-law"}
_LONGEST_SPHERE_HEADER = 1 << 16


def container_of(head: bytes) -> str:
    match = _SIGNATURE.match(head)
    return (match.lastgroup or "") if match else ""


def describe_file(path: str, offset: int = -1) -> Sound:
    """With an offset, the WAV that stands there in one of Kaldi's archives."""
    with MediaFile(path) as file:
        if offset < 0:
            return _describe(file, 0, file.size)
        head = file.read(offset, 12)
        if head.startswith(_PACKED):
            raise Unusable(Fault.PACKED)
        if container_of(head) != "WAV":
            raise Unusable(Fault.BAD_OFFSET, f"no WAV starts at byte {offset:,} of its {file.size:,}")
        return _describe(file, offset, file.size - offset, in_archive=True)


def describe_packed(path: str, offset: int) -> tuple[Sound, int]:
    """The audio file at an offset in one of kaldiio's archives, and the byte at which it starts."""
    with MediaFile(path) as file:
        head = file.read(offset + len(_PACKED), 256)
        width = head[0] if head else 0
        start, size = offset + len(_PACKED) + 1 + width, int.from_bytes(head[1 : 1 + width], "little")
        if start + size > file.size:
            raise Unusable(Fault.CUT_SHORT, f"the archive ends at byte {file.size:,}, inside this entry")
        return _describe(file, start, size), start


def _describe(file: MediaFile, base: int, size: int, *, in_archive: bool = False) -> Sound:
    head = file.read(base, min(_HEAD, size))
    if not head:
        raise Unusable(Fault.EMPTY, "the file has 0 bytes")
    if usual := usual_wav(head, file.path, size):
        return usual
    container = container_of(head)
    if container == "FLAC":
        return _flac(head, file.path, size)

    def read(place: int, count: int) -> bytes:
        if place + count <= _HEAD:
            return head[place : place + count]
        return file.read(base + place, max(min(count, size - place), 0))

    if container in _LOSSY_READERS and (lossy := _LOSSY_READERS[container](read, file.path, size)):
        return lossy
    if container == "WAV":
        sound = read_wav(read, size, in_archive=in_archive)
    elif container == "SPHERE":
        sound = _sphere(read, size)
    elif file.path.lower().endswith(_WITHOUT_HEADER):
        sound = Sound(HEADERLESS)
    elif container in _KNOWN_TO_LIBSNDFILE or not container:
        with opened_part(file.path, base, size) as stream:
            sound = _by_libsndfile(container or _padded_mp3(read), stream)
    else:
        sound = Sound(container)
    return sound._replace(source=file.path, size=size)


def opened_part(path: str, start: int, size: int) -> BinaryIO:
    """A whole file, or one that is packed into an archive."""
    if not start:
        return open(path, "rb")
    with MediaFile(path) as file:
        return io.BytesIO(file.read(start, size))


def _padded_mp3(read: Reader) -> str:
    """Removing a tag can leave zeros before the first frame, which decoders skip."""
    return "MP3" if container_of(read(0, _LONGEST_SPHERE_HEADER).lstrip(b"\0")) == "MP3" else ""


def _flac(head: bytes, path: str, size: int) -> Sound:
    """STREAMINFO packs the rate, channels, depth and length into 64 bits; libsndfile takes many times as long."""
    packed = int.from_bytes(head[18:26], "big")
    if len(head) < 42 or head[4] & 0x7F or not packed >> 44:
        raise Unusable(Fault.DAMAGED, "its FLAC header is damaged")
    rate, channels, bits, samples = packed >> 44, (packed >> 41 & 7) + 1, (packed >> 36 & 31) + 1, packed % (1 << 36)
    return Sound("FLAC", "PCM", bits, rate, channels, samples or -1, path, size)


def _sphere(read: Reader, size: int) -> Sound:
    """libsndfile refuses the shorten-compressed files that LDC ships, though their headers are plain text."""
    try:
        start = int(read(8, 8))
        fields = dict(_SPHERE_FIELD.findall(read(0, min(max(start, 0), _LONGEST_SPHERE_HEADER)).split(b"end_head")[0]))
        rate, samples = int(float(fields[b"sample_rate"])), int(fields.get(b"sample_count", -1))
        channels, width = int(fields.get(b"channel_count", 1)), int(fields.get(b"sample_n_bytes", 2))
    except (KeyError, ValueError, OverflowError):
        raise Unusable(Fault.DAMAGED, "its SPHERE header is damaged") from None
    if not (0 < rate < 1 << 24 and 0 < channels < 1 << 10 and 0 < width <= 8 and -1 <= samples < 1 << 40):
        raise Unusable(Fault.DAMAGED, "its SPHERE header gives impossible numbers")
    coding, _, compression = fields.get(b"sample_coding", b"pcm").partition(b",")
    container = "shorten SPHERE" if compression else "SPHERE"
    sound = Sound(container, _SPHERE_CODINGS.get(coding, "unknown"), 8 * width, rate, channels, samples)
    present = max(size - start, 0) // (channels * width)
    if compression or present == samples:
        return sound
    if present < samples:
        return with_samples_present(sound, present)
    # Programs disagree on whether to believe the header or the file.
    return sound._replace(samples=-1)


def _by_libsndfile(container: str, stream: BinaryIO) -> Sound:
    """It also knows a dozen rare formats, for which `container` is empty."""
    import soundfile

    try:
        with soundfile.SoundFile(for_libsndfile(stream)) as opened:
            encoding, bits = _SUBTYPES.get(opened.subtype, ("compressed", 0))
            # Decoders of lossy formats differ in how many samples they give.
            samples = opened.frames if bits else -1
            return Sound(container or opened.format, encoding, bits, opened.samplerate, opened.channels, samples)
    except soundfile.SoundFileError:
        return Sound(container)


def for_libsndfile(stream: BinaryIO) -> BinaryIO | int:
    """It reads a descriptor much faster than a Python object. It gets a copy, which some versions close on failure
    even if told not to."""
    return stream if isinstance(stream, io.BytesIO) else os.dup(stream.fileno())
