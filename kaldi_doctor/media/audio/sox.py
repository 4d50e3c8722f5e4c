"""What a sox command makes of its input: format, rate, channels and length."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.media.audio.installed import sox_can_call
from kaldi_doctor.media.audio.sound import Load, Sound, WritesFile, is_ordinary_file, sure_to_fail
from kaldi_doctor.media.audio.sox_effects import EFFECTS, Signal, frequency, is_number
from kaldi_doctor.media.faults import not_understood

IGNORE_LENGTH = "--ignore-length"

_GLOBAL_FLAG = re.compile(r"-[DRqGS]+|-V\d?|--(no-dither|norm(=-?\d+)?|guard|no-show-progress|(single|multi)-threaded)")
_BYTE_ORDERS = {"-L": "little", "-B": "big", "-x": "swap"}
_OPTIONS = {
    **{f"-{name[0]}": name for name in ("type", "rate", "channels", "bits", "encoding", "volume")},
    **{f"--{name}": name for name in ("type", "rate", "channels", "bits", "encoding", "volume", "endian")},
    "--vol": "volume",
}
_ENCODINGS = {
    "signed-integer": "PCM",
    "floating-point": "float",
    "mu-law": "mu-law",
    "u-law": "mu-law",
    "a-law": "a-law",
}
_DEPTHS = {"PCM": (8, 16, 24, 32), "float": (32, 64), "mu-law": (8,), "a-law": (8,)}
_WRITTEN = {"wav": "WAV", "wavpcm": "WAV", "flac": "FLAC", "sph": "SPHERE", "nist": "SPHERE"}
_STRICTLY_READ = _WRITTEN | {"aiff": "AIFF", "aif": "AIFF", "ogg": "Ogg", "vorbis": "Ogg"}
"""sox stops if the input of such a type is something else."""
_READ = _STRICTLY_READ | {"au": "AU", "mp3": "MP3", "opus": "Ogg"}
_MAY_PASS_AS = {"WAV": ("RF64",), "FLAC": ("MP3", "Ogg")}  # a FLAC file may start with an ID3 tag
_RECOGNISED = ("WAV", "FLAC", "SPHERE", "AIFF", "AU", "Ogg", "Wave64", "CAF")
_RAW_TYPES = {"raw": ("", 0), "s16": ("PCM", 16), "sw": ("PCM", 16), "ul": ("mu-law", 8), "al": ("a-law", 8)}
_DECODERS = {"MP3": "mad_stream_init", "Opus": "op_open_callbacks", "Vorbis": "ov_open_callbacks"}
_MOST_CHANNELS = 64
_HAS_DEFAULT_OPTIONS = bool(os.environ.get("SOX_OPTS"))


class _Format(NamedTuple):
    """The options before a file; empty or 0 where none is given."""

    type: str = ""
    rate: int = 0
    channels: int = 0
    bits: int = 0
    encoding: str = ""
    has_volume: bool = False
    byte_order: str = ""
    ignores_length: bool = False


def sox(words: list[str], load: Load) -> Sound:
    files, effects = _command_line(words)
    if len(files) != 2 or not (files[1][0] == "-" or is_ordinary_file(files[1][0])) or _HAS_DEFAULT_OPTIONS:
        raise not_understood("sox with several inputs or an unusual output")
    (name, given), (output, wanted) = files
    if name.startswith("|"):
        raise not_understood("sox reading from a command")
    sound = load(name)
    if output != "-":
        raise WritesFile("sox", output)
    if wanted.has_volume:
        raise sure_to_fail("sox takes -v only before its input; for the output there is the effect vol")
    if not wanted.type:
        raise sure_to_fail("sox cannot tell which format to write into the pipe; put -t wav before the -")
    if wanted.type not in _WRITTEN or wanted.byte_order not in ("", "little") or wanted.ignores_length:
        raise not_understood("sox with an unusual output")
    sound = _as_read(sound, name, given, words[0])
    if effects and not sound.rate:
        raise not_understood(sound.doubt or "sox effects on audio of unknown rate")
    signal = Signal(sound)
    signal.run(effects, wanted.rate, wanted.channels)
    container, (encoding, bits) = _WRITTEN[wanted.type], _written_as(sound.encoding, sound.bits, wanted)
    samples, doubt = signal.samples, signal.doubt
    # sox cannot go back in a pipe to correct the length in its header, and readers stop where the header says.
    if is_streamed := sound.is_streamed or signal.changes_length:
        doubt = doubt or ("" if container == "WAV" else f"the length of {container} that is written into a pipe")
    elif samples > 0:
        declared = int(sound.samples * signal.channels * signal.rate / sound.rate + 0.5) // signal.channels
        if declared != samples and container != "WAV":
            doubt = doubt or f"the length of {container} that is written into a pipe"
        samples = min(samples, declared)
    rate, channels = round(signal.rate), signal.channels
    return sound.turned_into(container, encoding, bits, rate, channels, samples, doubt, is_streamed)


def is_beyond_sox(audio: Sound | AudioFormat) -> bool:
    return audio.container == "shorten SPHERE" or (audio.container == "SPHERE" and audio.encoding == "a-law")


def _command_line(words: list[str]) -> tuple[list[tuple[str, _Format]], list[str]]:
    """Each file with the options before it, and the words of the effects."""
    files, place, first, count = [], 1, 1, len(words)
    while place < count:
        word = words[place]
        if word in _OPTIONS:
            # Each line may have a volume of its own, and any number does as well as another.
            if _OPTIONS[word] == "volume" and place + 1 < count and is_number(words[place + 1]):
                words[place + 1] = "1"
            place += 2
        elif word in EFFECTS:
            break
        else:
            if word == "-" or word[:1] != "-":
                files.append((word, _format(*words[first:place])))
                first = place + 1
            place += 1
    if first < place and _format(*words[first:place]) != _Format() and len(files) == 2:
        raise sure_to_fail(
            f"sox takes options only before the file that they describe, not {quoted(words[first])} after"
        )
    return files, words[place:]


@lru_cache(maxsize=1024)
def _format(*words: str) -> _Format:
    options, rest = {}, iter(words)
    for word in rest:
        if word in _OPTIONS:
            options[_OPTIONS[word]] = next(rest, "")
        elif word in _BYTE_ORDERS:
            options["endian"] = _BYTE_ORDERS[word]
        elif word not in ("--no-glob", IGNORE_LENGTH) and not _GLOBAL_FLAG.fullmatch(word):
            name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
            if name not in _OPTIONS:
                raise not_understood(f"sox {name}")
            options[_OPTIONS[name]] = value
    for name, value in options.items():
        if not _IS_USUAL[name](value):
            raise not_understood(f"sox with an unusual {name}")
    return _Format(
        options.get("type", "").lower(),
        int(frequency(options["rate"])) if "rate" in options else 0,
        int(options.get("channels", 0)),
        int(options.get("bits", 0)),
        _encoding(options["encoding"]) if "encoding" in options else "",
        "volume" in options,
        options.get("endian", ""),
        IGNORE_LENGTH in words,
    )


def _encoding(text: str) -> str:
    return next((name for spelled, name in _ENCODINGS.items() if len(text) > 1 and spelled.startswith(text)), "")


_IS_USUAL: dict[str, Callable[[str], object]] = {
    "type": str.isalnum,
    "rate": lambda text: frequency(text) >= 1 and frequency(text).is_integer(),
    "channels": lambda text: text in map(str, range(1, _MOST_CHANNELS + 1)),
    "bits": lambda text: text in ("8", "16", "24", "32", "64"),
    "encoding": _encoding,
    "volume": is_number,
    "endian": lambda text: text in _BYTE_ORDERS.values(),
}


def _as_read(sound: Sound, name: str, given: _Format, program: str) -> Sound:
    """The input as sox takes it, which the options before it can override."""
    container = sound.container
    kind = given.type or ("" if container in _RECOGNISED else name.rpartition(".")[2].lower())
    if given.ignores_length:
        if container != "WAV" or kind in _RAW_TYPES or not (sound.is_streamed or sound.open_ended):
            raise not_understood(f"sox {IGNORE_LENGTH} on audio whose header gives a length")
        sound = sound._replace(open_ended=False, is_streamed=True)
    if kind in _RAW_TYPES:
        return _raw(sound, given, *_RAW_TYPES[kind])
    if is_beyond_sox(sound):
        raise sure_to_fail("sox cannot decode shorten or a-law SPHERE; sph2pipe can")
    if _READ.get(kind) != container and (kind or container not in _RECOGNISED):
        expected = _STRICTLY_READ.get(kind)
        if expected and container not in _MAY_PASS_AS.get(expected, ()) and (given.type or not container):
            raise sure_to_fail(f"sox is to read {kind}, but its input is {sound.kind}")
        raise not_understood(f"sox reading {sound.kind}" + (f" as {kind}" if given.type else ""))
    if sound.is_streamed and not sound.size and not given.type:
        raise not_understood("sox guessing the format in a pipe, which fails if the header comes in pieces")
    if not sound.bits and (given.bits or given.encoding):
        raise not_understood("sox overriding the format of its input")
    if not sound.bits or sound.open_ended or (name == "-" and container != "WAV"):
        sound = _decoded(sound, name, kind, program)
    if given.byte_order or given.channels not in (0, sound.channels) or given.bits not in (0, sound.bits):
        raise not_understood("sox overriding the format of its input")
    if given.encoding not in ("", sound.encoding):
        raise not_understood("sox overriding the format of its input")
    if given.rate in (0, sound.rate) or container == "FLAC":
        return sound
    if container != "WAV":
        raise not_understood(f"sox overriding the rate of {container}")
    return sound._replace(rate=given.rate)


def _decoded(sound: Sound, name: str, kind: str, program: str) -> Sound:
    """Input whose length sox does not simply take from its header."""
    if not (coding := sound.coding):
        if not sound.bits or (name == "-" and sound.container not in ("WAV", "FLAC", "SPHERE")):
            raise not_understood(f"sox reading such {sound.kind}")
        return sound._replace(samples=-1) if sound.open_ended else sound
    if name == "-" or (kind and (kind == "opus") != (sound.encoding == "Opus")):
        raise not_understood(f"sox reading {sound.encoding} in this way")
    samples, doubt = coding.trimmed if sound.samples >= 0 else -1, ""
    if sound.encoding == "MP3" and samples > 0:
        # libmad cuts no delay, gives silence for the Xing header, and drops the last frame unless something follows.
        samples = coding.samples + coding.frame * (coding.is_declared + bool(coding.tail) - 1)
        # sox also guesses the length in whole milliseconds, and passes on no more than that.
        if samples * 1000 % coding.rate or not (coding.is_constant or (coding.is_declared and not coding.tail)):
            doubt = "the exact length that sox gives such MP3"
    elif sound.encoding == "Opus":
        doubt = "the exact length that sox gives Opus"
    if not sox_can_call(program, _DECODERS[sound.encoding]):
        doubt = f"whether this sox can decode {sound.encoding}, which many builds cannot"
    return sound.turned_into(sound.container, "PCM", 16, coding.rate, sound.channels, samples, doubt)


def _raw(sound: Sound, given: _Format, encoding: str, bits: int) -> Sound:
    if encoding and (given.encoding not in ("", encoding) or given.bits not in (0, bits)):
        raise not_understood("sox reading raw samples")
    encoding, channels = encoding or given.encoding, given.channels or 1
    bits = bits or given.bits or (8 if encoding.endswith("law") else 0)
    if bits not in _DEPTHS.get(encoding, ()) or not given.rate or not sound.size or sound.size % (channels * bits // 8):
        raise not_understood("sox reading raw samples")
    return Sound("raw", encoding, bits, given.rate, channels, sound.size // (channels * bits // 8), sound.source)


@lru_cache(maxsize=256)
def _written_as(encoding: str, bits: int, wanted: _Format) -> tuple[str, int]:
    """sox keeps the encoding and depth of its input unless it is told otherwise, or the format cannot hold them."""
    if wanted.bits == 16 and wanted.encoding in ("", "PCM"):
        return "PCM", 16
    is_wav = _WRITTEN[wanted.type] == "WAV"
    if not wanted.bits and wanted.encoding == "PCM" and encoding != "float":
        written = "PCM", max(bits, 16)
    elif wanted.encoding:
        written = wanted.encoding, wanted.bits or _DEPTHS[wanted.encoding][0]
    else:
        written = encoding, wanted.bits or bits
    is_held = written[1] in _DEPTHS.get(written[0], ()) if is_wav else written == ("PCM", 16) and bits >= 16
    if not is_held or (wanted.encoding == "PCM" and (written[1] == 8 or (not wanted.bits and encoding == "float"))):
        raise not_understood("the encoding that sox would choose")
    return written
