"""The header of any audio file, recognised by its first bytes and not by its name."""

import re

from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.wav import Reader, read_wav, with_samples_present
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile

_HEAD = 512
_SIGNATURES = {
    "WAV": rb"RIF[FX]",
    "FLAC": rb"fLaC",
    "SPHERE": rb"NIST_1A",
    "RF64": rb"RF64",
    "Wave64": rb"riff\x2e\x91",
    "AIFF": rb"FORM....AIF",
    "AU": rb"\.snd",
    "CAF": rb"caff",
    "Ogg": rb"OggS",
    "MP3": rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef]",
    "MP4": rb"....ftyp",
    "AAC": rb"\xff[\xf1\xf9]",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "WMA": rb"\x30\x26\xb2\x75",
    "AMR": rb"#!AMR",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), how) for name, how in _SIGNATURES.items()), re.DOTALL)
_KNOWN_TO_LIBSNDFILE = ("RF64", "Wave64", "AIFF", "AU", "CAF", "Ogg")
_SUBTYPES = {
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
    with MediaFile(path) as file:
        base = max(offset, 0)
        head, size = file.read(base, _HEAD), file.size - base
        container = container_of(head)
        if offset >= 0 and head.startswith(b"AUDIO"):
            raise Unusable(Fault.PACKED)
        if offset >= 0 and container != "WAV":
            raise Unusable(Fault.BAD_OFFSET, f"no WAV starts at byte {offset:,} of its {file.size:,}")
        if not head:
            raise Unusable(Fault.EMPTY, "the file has 0 bytes")
        if container == "FLAC":
            return _flac(head, path, size)

        def read(place: int, count: int) -> bytes:
            return head[place : place + count] if place + count <= _HEAD else file.read(base + place, count)

        if container == "WAV":
            sound = read_wav(read, size, in_archive=offset >= 0)
        elif container == "SPHERE":
            sound = _sphere(read, size)
        else:
            sound = _by_libsndfile(container, file) if container in _KNOWN_TO_LIBSNDFILE else Sound(container)
        return sound._replace(source=path, size=size)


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


def _by_libsndfile(container: str, file: MediaFile) -> Sound:
    import soundfile

    try:
        with open(file.path, "rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as opened:
            encoding, bits = _SUBTYPES.get(opened.subtype, ("compressed", 0))
            # Decoders of lossy formats differ in how many samples they give.
            return Sound(container, encoding, bits, opened.samplerate, opened.channels, opened.frames if bits else -1)
    except soundfile.SoundFileError:
        return Sound(container)
