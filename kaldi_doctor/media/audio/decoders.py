"""What the other programs of wav.scp make of their input: cat, flac, ffmpeg and sph2pipe."""

import functools
import getopt
import math
import re
from collections.abc import Callable

from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault, Unusable, not_understood

Load = Callable[[str], Sound]
"""Describes a file, or the stage's standard input if given "-"."""

_LAST_WORD = "\0"
_FLAC_LONG = ("decode", "stdout", "silent", "totally-silent", "force", "decode-through-errors")
_FFMPEG_FLAGS = ("-nostdin", "-y", "-n", "-hide_banner", "-nostats", "-vn", "-sn", "-dn", "-bitexact")
_FFMPEG_IDLE = ("-v", "-loglevel", "-threads", "-map_metadata", "-fflags", "-flags", "-flags:a", "-ab", "-b:a")
_FFMPEG_TAPS = 32
_FFMPEG_CUTOFF = 0.97
_FFMPEG_CUTS = ("-ss", "-t", "-to")
_FFMPEG_CODECS = {
    "pcm_s16le": ("PCM", 16),
    "pcm_u8": ("PCM", 8),
    "pcm_s24le": ("PCM", 24),
    "pcm_s32le": ("PCM", 32),
    "pcm_f32le": ("float", 32),
    "pcm_mulaw": ("mu-law", 8),
    "pcm_alaw": ("a-law", 8),
}
_STANDARD_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")


def cat(arguments: list[str], load: Load) -> Sound:
    if len(arguments) > 1 or any(word.startswith("-") and word != "-" for word in arguments):
        raise not_understood("cat with options or several files")
    return load(arguments[0] if arguments else "-")


def _options(program: str, arguments: list[str], short: str, long: tuple[str, ...] = ()) -> tuple[dict[str, str], str]:
    """The options and the one input file."""
    # The file usually comes last, and the words before it are the same on every line.
    if arguments and not arguments[-1].startswith("-"):
        options, name = _parsed(program, (*arguments[:-1], _LAST_WORD), short, long)
        if name == _LAST_WORD:
            return options, arguments[-1]
    return _parsed(program, tuple(arguments), short, long)


@functools.lru_cache(maxsize=64)
def _parsed(program: str, arguments: tuple[str, ...], short: str, long: tuple[str, ...]) -> tuple[dict[str, str], str]:
    try:
        options, files = getopt.gnu_getopt(list(arguments), short, list(long))
    except getopt.GetoptError as error:
        raise not_understood(f"{program} with the option {error.opt}") from None
    if len(files) > 1:
        raise not_understood(f"{program} with several files")
    return dict(options), files[0] if files else "-"


def _wrong_input(program: str, sound: Sound) -> Unusable:
    found = f"{sound.container} data" if sound.container else "no known audio"
    return Unusable(Fault.PIPE_FAILED, f"the input of {program} is {found}", sound.source)


def flac(arguments: list[str], load: Load) -> Sound:
    options, name = _options("flac", arguments, "cdsfF", _FLAC_LONG)
    if options.keys().isdisjoint(("-d", "--decode")) or (name != "-" and options.keys().isdisjoint(("-c", "--stdout"))):
        raise not_understood("flac without -c -d")
    sound = load(name)
    if sound.container in ("MP3", "Ogg"):
        raise not_understood("FLAC behind an ID3 tag or inside Ogg")
    if sound.container != "FLAC":
        raise _wrong_input("flac", sound)
    return sound.decoded(sound.bits)


def sph2pipe(arguments: list[str], load: Load) -> Sound:
    options, name = _options("sph2pipe", arguments, "pf:c:t:s:")
    sound = load(name)
    if not sound.container.endswith("SPHERE"):
        raise _wrong_input("sph2pipe", sound)
    container = {"wav": "WAV", "rif": "WAV", "sph": "SPHERE"}.get(options.get("-f", "sph"))
    if not container or options.get("-c", "1") not in ("1", "2"):
        raise not_understood("sph2pipe with an unusual format or channel")
    output = sound.decoded()._replace(container=container, channels=1 if "-c" in options else sound.channels)
    if ("-t" in options or "-s" in options) and output.samples > 0:
        output = output._replace(samples=_sph2pipe_range(options, sound))
    return output if "-p" in options else output._replace(encoding=sound.encoding, bits=sound.bits)


def _sph2pipe_range(options: dict[str, str], sound: Sound) -> int:
    """-t gives seconds and -s samples; an end that is left out or 0 is the end of the file."""
    unit, text = (sound.rate, options["-t"]) if "-t" in options else (1, options["-s"])
    number = r"([0-9]{0,9}(?:\.[0-9]+)?)" if "-t" in options else "([0-9]{0,9})"
    if not (match := re.fullmatch(f"{number}:{number}", text)) or {"-t", "-s"} <= options.keys():
        raise not_understood("sph2pipe with an unusual range")
    first, last = (int(float(end or 0) * unit) for end in match.groups())
    return max(min(last or sound.samples, sound.samples) - first, 0)


def ffmpeg(arguments: list[str], load: Load) -> Sound:
    before, name, after = _ffmpeg_options(arguments)
    source = load("-" if name in _STANDARD_STREAMS else name)
    if source.container == "shorten SPHERE" and source.encoding != "PCM":
        raise not_understood("ffmpeg reading shorten-compressed mu-law")
    sound = source.decoded()
    codec = after.pop("-acodec", "pcm_s16le")
    if after.get("-af") == "pan=mono|c0=c0":
        del after["-af"]
        after["-ac"] = "1"
    rate, channels = after.pop("-ar", str(sound.rate)), after.pop("-ac", str(sound.channels))
    numbers = re.fullmatch("([0-9]{1,7}|[0-9]{1,3}k) [0-9]{1,2}", f"{rate} {channels}")
    if after.pop("-f", "") != "wav" or codec not in _FFMPEG_CODECS or not numbers:
        raise not_understood("ffmpeg with an unusual output")
    if unknown := [option for option in (*before, *after) if option not in _FFMPEG_CUTS]:
        raise not_understood(f"ffmpeg {unknown[0]}")
    encoding, bits = _FFMPEG_CODECS[codec]
    output = sound._replace(encoding=encoding, bits=bits, rate=int(rate.replace("k", "000")), channels=int(channels))
    if before or after or not output.rate:
        return output._replace(samples=-1, detail=sound.detail or "ffmpeg cutting a piece")
    if output.rate == sound.rate or sound.samples <= 0:
        return output
    samples = _resampled_by_ffmpeg(sound.samples, sound.rate, output.rate)
    return output._replace(samples=samples, detail=sound.detail or ("ffmpeg resampling" if samples < 0 else ""))


def _resampled_by_ffmpeg(samples: int, old: int, new: int) -> int:
    """Its filter gives a sample wherever it fits, on input that is mirrored a little way past both ends."""
    taps = math.ceil(_FFMPEG_TAPS / min(new * _FFMPEG_CUTOFF / old, 1))
    taps += taps % 2
    if samples < 2 * taps:
        return -1

    def outputs(inputs: int) -> int:
        return -(-(inputs - taps + 1) * new // old)

    padded = samples + (taps - 1) // 2
    left_over = padded - outputs(padded) * old // new
    return outputs(padded + (min(left_over, taps) + 1) // 2)


def _ffmpeg_options(arguments: list[str]) -> tuple[dict[str, str], str, dict[str, str]]:
    """The options before the input, its name, and those after it."""
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    inputs, outputs = [], []
    words = iter(arguments)
    for word in words:
        if word == "-i":
            inputs.append(next(words, ""))
        elif word == "-" or not word.startswith("-"):
            outputs.append(word)
        elif word not in _FFMPEG_FLAGS:
            value = next(words, "")
            if word not in _FFMPEG_IDLE:
                (after if inputs else before)["-acodec" if word in ("-c:a", "-codec:a", "-c") else word] = value
    if len(inputs) != 1 or len(outputs) != 1 or outputs[0] not in _STANDARD_STREAMS:
        raise not_understood("ffmpeg with several inputs or an unusual output")
    if inputs[0] not in _STANDARD_STREAMS and (re.match(r"\w+:", inputs[0]) or before.get("-f") == "lavfi"):
        raise not_understood("ffmpeg reading from something other than a file")
    return before, inputs[0], after
