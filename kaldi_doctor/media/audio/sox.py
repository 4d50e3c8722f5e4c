"""What a sox command makes of its input: format, rate, channels and length."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault, Unusable, not_understood

_FLAG = re.compile(
    r"-[DRqGSLBx]+|-V\d?|--(no-dither|norm(=.*)?|guard|no-show-progress|(single|multi)-threaded|no-glob)"
)
_OPTIONS = {
    **{f"-{name[0]}": name for name in ("type", "rate", "channels", "bits", "encoding", "volume")},
    **{f"--{name}": name for name in ("type", "rate", "channels", "bits", "encoding", "volume", "endian", "buffer")},
    "--vol": "volume",
}
_ENCODINGS = {
    "signed-integer": "PCM",
    "floating-point": "float",
    "mu-law": "mu-law",
    "u-law": "mu-law",
    "a-law": "a-law",
}
_CONTAINERS = {"wav": "WAV", "wavpcm": "WAV", "flac": "FLAC", "sph": "SPHERE", "nist": "SPHERE"}
_ALSO_READ_AS = {"wav": ("RF64",), "wavpcm": ("RF64",), "flac": ("MP3", "Ogg")}  # a FLAC file may start with an ID3 tag
_RAW_TYPES = {"raw": ("", 0), "s16": ("PCM", 16), "sw": ("PCM", 16), "ul": ("mu-law", 8), "al": ("a-law", 8)}
_KEEP_LENGTH = frozenset(
    "allpass band bandpass bandreject bass contrast dcshift dither equalizer gain highpass lowpass norm overdrive "  # noqa: SIM905
    "reverse sinc treble vol".split()
)
_HIDE_LENGTH = frozenset("compand echo echos fade pitch repeat silence stretch tempo vad".split())  # noqa: SIM905
_NUMBER = re.compile(r"(\d{1,9}\.?\d{0,20}|\.\d{1,20})(k?)")


def sox(arguments: list[str], load: Callable[[str], Sound]) -> Sound:
    words = arguments[::-1]
    input_options, name = _file(words)
    output_options, output = _file(words)
    sound = _as_read(load(name), name, input_options)
    if output != "-" or output_options.get("type") not in _CONTAINERS:
        raise not_understood("sox with several inputs or an unusual output")
    wanted_rate = _number(output_options["rate"]) if "rate" in output_options else 0
    decoded = sound.decoded()
    signal = _Signal(decoded.samples, sound.rate, wanted_rate, sound.channels, decoded.detail, sound.source)
    while words:
        effect, values = words.pop(), []
        while words and not (words[-1].isalpha() and words[-1] not in ("dB", "amplitude", "power")):
            values.append(words.pop())
        signal.apply(effect, values)
    signal.resample(wanted_rate or signal.goal or sound.rate)
    channels = int(_number(output_options["channels"])) if "channels" in output_options else signal.channels
    return Sound(
        _CONTAINERS[output_options["type"]],
        *_written_as(sound, output_options),
        round(signal.rate),
        channels,
        signal.samples,
        sound.source,
        damage=sound.damage,
        detail=signal.detail,
    )


def is_beyond_sox(sound: Sound) -> bool:
    return sound.container == "shorten SPHERE" or (sound.container == "SPHERE" and sound.encoding == "a-law")


def _file(words: list[str]) -> tuple[dict[str, str], str]:
    """Take the next file name, with the options before it, from the end of the list."""
    options: dict[str, str] = {}
    while words:
        word = words.pop()
        if word == "-" or not word.startswith("-"):
            return options, word
        if word in _OPTIONS and words:
            options[_OPTIONS[word]] = words.pop()
        elif not _FLAG.fullmatch(word):
            name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
            if name not in _OPTIONS:
                raise not_understood(f"sox {name}")
            options[_OPTIONS[name]] = value
    raise not_understood("sox without an output")


def _number(text: str) -> float:
    match = _NUMBER.fullmatch(text)
    if not match or (number := float(match[1]) * (1000 if match[2] else 1)) > 1e7:
        raise not_understood("sox with an unusual number")
    return number


def _encoding(text: str) -> str:
    return next((name for spelled, name in _ENCODINGS.items() if len(text) > 1 and spelled.startswith(text)), "")


def _as_read(sound: Sound, name: str, options: dict[str, str]) -> Sound:
    """The input as sox takes it, which the options before it can override."""
    if name.startswith("|"):
        raise not_understood("sox reading from a command")
    kind = options.get("type") or ("" if sound.container else name.rpartition(".")[2].lower())
    if kind in _RAW_TYPES:
        return _raw(sound, options, *_RAW_TYPES[kind])
    if is_beyond_sox(sound):
        raise Unusable(Fault.PIPE_FAILED, "sox cannot decode shorten or a-law SPHERE; sph2pipe can", sound.source)
    if kind in _CONTAINERS and sound.container not in (_CONTAINERS[kind], *_ALSO_READ_AS.get(kind, ())):
        found = f"{sound.container} data" if sound.container else "no known audio"
        raise Unusable(Fault.PIPE_FAILED, f"sox is to read {kind}, but its input is {found}", sound.source)
    if "rate" in options:
        sound = sound._replace(rate=round(_number(options["rate"])))
    if "channels" in options and (channels := int(_number(options["channels"]))) != sound.channels:
        sound = sound._replace(channels=channels, samples=-1, detail=sound.detail or "sox overriding the channels")
    if "bits" in options and _number(options["bits"]) != sound.bits:
        raise not_understood("sox overriding the depth of its input")
    return sound


def _raw(sound: Sound, options: dict[str, str], encoding: str, bits: int) -> Sound:
    encoding = _encoding(options.get("encoding", "")) or encoding
    bits = int(_number(options.get("bits", "0"))) or bits or (8 if encoding.endswith("law") else 0)
    channels = int(_number(options.get("channels", "1")))
    if not (encoding and bits >= 8 and channels and sound.size and "rate" in options):
        raise not_understood("sox reading raw samples")
    samples = sound.size // (channels * (bits // 8))
    return Sound("raw", encoding, bits, round(_number(options["rate"])), channels, samples, sound.source)


def _written_as(sound: Sound, options: dict[str, str]) -> tuple[str, int]:
    """sox keeps the encoding and depth of its input unless it is told otherwise."""
    encoding, bits = _encoding(options.get("encoding", "")), int(_number(options.get("bits", "0")))
    if "encoding" in options and not encoding:
        raise not_understood("sox with an unusual encoding")
    if bits == 16 and encoding in ("", "PCM"):
        return "PCM", 16
    if bits or encoding not in ("", "PCM"):
        return encoding, bits
    if encoding or options["type"] == "flac":
        return "PCM", 16 if sound.encoding.endswith("law") else sound.bits if sound.bits >= 16 else 0
    return (sound.encoding, sound.bits) if sound.bits or sound.container == "WAV" else ("", 0)


@dataclass
class _Signal:
    """The audio between two effects."""

    samples: int
    rate: float
    goal: float
    """The rate that the output is to have, once something has named one."""
    channels: int
    detail: str
    source: str

    def apply(self, effect: str, values: list[str]) -> None:
        if effect == "speed" and len(values) == 1 and _number(values[0]) >= 0.01:
            self.rate *= _number(values[0])
        elif effect == "rate" and (self.goal or (values and not values[-1].startswith("-"))):
            self.goal = _number(values[-1]) if values and not values[-1].startswith("-") else self.goal
            self.resample(self.goal)
        elif effect == "downsample" and self.goal and len(values) <= 1:
            factor = max(int(_number(values[0])), 1) if values else 2
            self.rate /= factor
            self.samples = -(-self.samples // factor) if self.samples >= 0 else -1
            if self.rate != self.goal:
                self._lose_length(effect)
        elif effect == "channels" and len(values) == 1:
            self.channels = int(_number(values[0]))
        elif effect == "remix":
            self._remix([value for value in values if value not in ("-a", "-m", "-p")])
        elif effect in ("trim", "pad"):
            self._trim_or_pad(effect, values)
        elif effect in _HIDE_LENGTH:
            self._lose_length(effect)
        elif effect not in _KEEP_LENGTH:
            raise not_understood(f"sox ... {effect}")

    def resample(self, rate: float) -> None:
        if self.samples >= 0 and rate != self.rate:
            self.samples = math.floor(self.samples / (self.rate / rate) + 0.5) if rate and self.rate else -1
        self.rate = rate

    def _lose_length(self, effect: str) -> None:
        self.samples, self.detail = -1, self.detail or f"sox ... {effect}"

    def _remix(self, outputs: list[str]) -> None:
        highest = max((int(output) for output in outputs if re.fullmatch("[0-9]{1,9}", output)), default=0)
        if highest > self.channels > 0:
            reason = f"sox is to take channel {highest}, but its input has {self.channels}"
            raise Unusable(Fault.PIPE_FAILED, reason, self.source)
        self.channels = len(outputs)

    def _trim_or_pad(self, effect: str, values: list[str]) -> None:
        ends_at = effect == "trim" and len(values) == 2 and values[1].startswith("=")
        places = [self._place(value.removeprefix("=") if ends_at else value) for value in values]
        if self.samples < 0 or not 1 <= len(places) <= 2 or min(places) < 0:
            self._lose_length(effect)
        elif effect == "pad":
            self.samples += sum(places)
        else:
            end = self.samples if len(places) == 1 else places[1] if ends_at else sum(places)
            self.samples = max(min(end, self.samples) - places[0], 0)

    def _place(self, text: str) -> int:
        """A position in seconds or samples as a count of samples, or -1 for any other form."""
        if re.fullmatch("[0-9]{1,12}s", text):
            return int(text[:-1])
        if not re.fullmatch(r"[0-9]{1,7}\.?[0-9]*|\.[0-9]+", text) or self.rate % 1:
            return -1
        whole, _, fraction = text.partition(".")
        return int(whole or 0) * int(self.rate) + int(self.rate * float(f"0.{fraction}") + 0.5)
