"""The command line of ffmpeg, where each option belongs to the file that follows it."""

import re
from functools import lru_cache
from typing import NamedTuple

from kaldi_doctor.media.audio.formats import HEADERLESS
from kaldi_doctor.media.audio.sound import is_ordinary_file
from kaldi_doctor.media.faults import not_understood

STANDARD_INPUT = ("-", "pipe:", "pipe:0", "/dev/stdin")

_STANDARD_OUTPUT = ("-", "pipe:", "pipe:1", "/dev/stdout")
_PROTOCOL = re.compile(r"[\w+.-]+:")
_FLAGS = frozenset(("-nostdin", "-y", "-hide_banner", "-nostats", "-vn", "-sn", "-dn", "-bitexact"))
_SYNONYMS = {
    **dict.fromkeys(("-c", "-c:a", "-codec", "-codec:a"), "-acodec"),
    "-loglevel": "-v",
    "-filter:a": "-af",
    "-b:a": "-ab",
    "-flags:a": "-flags",
}
_CODECS = {
    "pcm_s16le": ("PCM", 16),
    "pcm_u8": ("PCM", 8),
    "pcm_s24le": ("PCM", 24),
    "pcm_s32le": ("PCM", 32),
    "pcm_f32le": ("float", 32),
    "pcm_mulaw": ("mu-law", 8),
    "pcm_alaw": ("a-law", 8),
}
_MUXERS = {"wav": "WAV", "s16le": HEADERLESS}
_TIME = r"(?:[0-9]{1,4}:)?[0-5]?[0-9]:[0-5]?[0-9](?:\.[0-9]*)?|[0-9]{1,7}(?:\.[0-9]*)?"
_ANYWHERE = {
    "-v": r"quiet|panic|fatal|error|warning|info|verbose|debug|-?[0-9]{1,2}",
    "-threads": "[0-9]{1,2}",
    "-f": r"\w+",
    "-ar": "[1-9][0-9]{3,5}|[1-9][0-9]{0,2}k",
    "-ac": "[1-9][0-9]?",
    **dict.fromkeys(("-ss", "-t", "-to"), _TIME),
    **dict.fromkeys(("-fflags", "-flags"), r"\+?bitexact"),
}
_AFTER_THE_INPUT = {
    "-acodec": "|".join(_CODECS),
    "-ab": "[0-9]{1,6}k?",
    "-af": r"pan=(?:mono|1c)\|c0=c[0-9]{1,2}|volume=(?:[0-9]{1,3}(?:\.[0-9]+)?|-?[0-9]{1,2}(?:\.[0-9]+)?dB)",
    "-map": "0:a|0:a:0",
    "-map_channel": r"0\.0\.[0-9]{1,2}",
    "-map_metadata": "-1|0",
}
_VALUES = {option: re.compile(values) for option, values in (_ANYWHERE | _AFTER_THE_INPUT).items()}
"""The values that each option is known to take."""
_SHORTEST_CUT = 1000


class Excerpt(NamedTuple):
    """In microseconds."""

    start: int
    duration: int
    """0 for all that is left."""


class Job(NamedTuple):
    """What the options ask for; empty, 0 or None where they say nothing."""

    refusal: str
    """Why ffmpeg writes nothing into the pipe, whatever the input."""
    output_file: str
    demuxer: str
    input_rate: int
    input_channels: int
    input_cut: Excerpt | None
    container: str
    encoding: str
    bits: int
    rate: int
    channels: int
    picked: int | None
    """The one channel that is kept, counted from 0."""
    maps_channel: bool
    output_cut: Excerpt | None


def read_job(words: list[str]) -> tuple[str, Job]:
    """The input, and what is to be made of it."""
    if words.count("-i") != 1 or (place := words.index("-i")) + 1 == len(words):
        raise not_understood("ffmpeg with no input or several")
    name = words[place + 1]
    if ":" in name and name not in STANDARD_INPUT and _PROTOCOL.match(name):
        raise not_understood("ffmpeg reading from something other than a file")
    return name, _job(tuple(words[1:place]), tuple(words[place + 2 :]))


@lru_cache(maxsize=256)
def _job(first_words: tuple[str, ...], last_words: tuple[str, ...]) -> Job:
    before, early_output, _ = _options(first_words)
    after, output, rest = _options(last_words)
    _, second_output, _ = _options(rest)  # ffmpeg only warns that it ignores options after the output
    if early_output is not None or second_output is not None or not _is_usual(output):
        raise not_understood("ffmpeg with several outputs or an unusual one")
    if misplaced := before.keys() & _AFTER_THE_INPUT.keys():
        raise not_understood(f"ffmpeg with {min(misplaced)} before -i")
    container = _MUXERS.get(after.get("-f", "wav"))
    if not container or before.get("-f") == "lavfi" or {"-af", "-map_channel"} <= after.keys():
        raise not_understood("ffmpeg with an unusual format or filter")
    input_cut, output_cut = _cut(before), _cut(after)
    refusal = _why_nothing_is_piped(output, "-f" in after, "-y" in (*first_words, *last_words))
    if any(cut and cut.duration < 0 for cut in (input_cut, output_cut)):
        refusal = "ffmpeg stops, since -to is not later than -ss"
    picks = after.get("-map_channel") or after.get("-af", "").partition("c0=c")[2]
    return Job(
        refusal,
        output if output and output not in _STANDARD_OUTPUT else "",
        before.get("-f", ""),
        *_rate_and_channels(before),
        input_cut,
        container,
        *_CODECS[after.get("-acodec", "pcm_s16le")],
        *_rate_and_channels(after),
        int(picks.rpartition(".")[2]) if picks else None,
        "-map_channel" in after,
        output_cut,
    )


def _is_usual(output: str | None) -> bool:
    return output is None or output in _STANDARD_OUTPUT or is_ordinary_file(output)


def _why_nothing_is_piped(output: str | None, has_format: bool, overwrites: bool) -> str:
    if output is None:
        return "ffmpeg is given no output; end the command with -f wav -"
    if not has_format:
        return "ffmpeg cannot tell which format to write into the pipe; put -f wav before the -"
    if output == "/dev/stdout" and not overwrites:
        return "ffmpeg asks whether to overwrite /dev/stdout, and stops or waits; put - in its place"
    return ""


def _options(words: tuple[str, ...]) -> tuple[dict[str, str], str | None, tuple[str, ...]]:
    """The options up to the first file, that file, and the words after it."""
    options: dict[str, str] = {}
    rest = iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            return options, word, tuple(rest)
        if word not in _FLAGS:
            option, value = _SYNONYMS.get(word, word), next(rest, "")
            if option not in _VALUES:
                raise not_understood(f"ffmpeg {word}")
            if not _VALUES[option].fullmatch(value) or (option in options and option.startswith("-map")):
                raise not_understood(f"ffmpeg with such a value of {word}")
            options[option] = value
    return options, None, ()


def _rate_and_channels(options: dict[str, str]) -> tuple[int, int]:
    return int(options.get("-ar", "0").replace("k", "000")), int(options.get("-ac", 0))


def _cut(options: dict[str, str]) -> Excerpt | None:
    """The duration is negative if the end is not after the start."""
    start = _microseconds(options["-ss"]) if "-ss" in options else 0
    if "-t" in options:
        duration = _microseconds(options["-t"])
    elif "-to" in options:
        if (duration := _microseconds(options["-to"]) - start) <= 0:
            return Excerpt(start, -1)
    else:
        return Excerpt(start, 0) if start else None
    if duration < _SHORTEST_CUT:
        raise not_understood("ffmpeg cutting a very short piece")
    return Excerpt(start, duration)


def _microseconds(time: str) -> int:
    whole, _, fraction = time.partition(".")
    seconds = 0
    for part in whole.split(":"):
        seconds = 60 * seconds + int(part)
    return int(f"{seconds}{fraction[:6]:0<6}")
