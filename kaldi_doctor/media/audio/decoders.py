"""What cat, flac and sph2pipe make of their input."""

import functools
import getopt
import re

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.audio.sound import Load, Sound, sure_to_fail
from kaldi_doctor.media.faults import not_understood

Options = dict[str, str]

_LAST_WORD = "\0"
_FLAC_LONG = ("decode", "stdout", "silent", "totally-silent", "force", "decode-through-errors")
_SPH2PIPE_CONTAINERS = {
    **dict.fromkeys(("wav", "rif"), "WAV"),
    **dict.fromkeys(("aif", "mac"), "AIFF"),
    "sph": "SPHERE",
    "au": "AU",
}
_SPH2PIPE_CODINGS = {"-p": ("PCM", 16), "-u": ("mu-law", 8), "-a": ("a-law", 8)}
_SPH2PIPE_RANGES = {"-t": r"([0-9]{0,9}(?:\.[0-9]+)?)", "-s": "([0-9]{0,9})"}


def cat(words: list[str], load: Load) -> Sound:
    name = words[1] if len(words) > 1 else "-"
    if len(words) > 2 or (name.startswith("-") and name != "-"):
        raise not_understood("cat with options or several files")
    return load(name)


def _options(words: list[str], short: str, long: tuple[str, ...] = ()) -> tuple[Options, tuple[str, ...]]:
    """The options and the files."""
    # The file usually comes last, and the words before it are the same on every line.
    if len(words) > 1 and not words[-1].startswith("-"):
        options, files = _parsed((*words[:-1], _LAST_WORD), short, long)
        if files == (_LAST_WORD,):
            return options, (words[-1],)
    return _parsed(tuple(words), short, long)


@functools.lru_cache(maxsize=64)
def _parsed(words: tuple[str, ...], short: str, long: tuple[str, ...]) -> tuple[Options, tuple[str, ...]]:
    program = words[0].rpartition("/")[2]
    try:
        options, files = getopt.gnu_getopt(list(words[1:]), short, list(long))
    except getopt.GetoptError as error:
        raise not_understood(f"{program} with the option {error.opt}") from None
    # getopt takes any start of a long option, of which the program may have more than one.
    is_shortened = any(name not in words for name, _ in options if name.startswith("--"))
    if len(files) > 1 or is_shortened or len(dict(options)) < len(set(options)):
        raise not_understood(f"{program} with several files, or an option that is repeated or shortened")
    return dict(options), tuple(files)


def flac(words: list[str], load: Load) -> Sound:
    options, files = _options(words, "cdsfF", _FLAC_LONG)
    if not files or ("-d" not in options and "--decode" not in options):
        raise not_understood("flac without -d or without an input")
    name = files[0]
    sound = load(name)
    if name != "-" and "-c" not in options and "--stdout" not in options:
        raise sure_to_fail("without -c, flac writes to a file and not into the pipe")
    if sound.container in ("MP3", "Ogg") or name.lower().endswith((".oga", ".ogg")):
        raise not_understood("FLAC behind an ID3 tag or inside Ogg")
    if sound.container != "FLAC":
        raise sure_to_fail(f"the input of flac is {sound.kind}")
    if sound.is_streamed:
        raise not_understood("flac reading a stream without a length")
    return sound.decoded(sound.bits)


def sph2pipe(words: list[str], load: Load) -> Sound:
    options, files = _options(words, "puaf:c:t:s:")
    if options.get("-c", "1")[:1] not in ("1", "2"):
        raise sure_to_fail(f"sph2pipe takes 1 or 2 as the channel after -c, not {quoted(options['-c'], 120)}")
    kind = options.get("-f", "sph").lower()
    container = _SPH2PIPE_CONTAINERS.get(kind[:3]) or _SPH2PIPE_CONTAINERS.get(kind[:2])
    if not container and not kind.startswith("raw"):
        raise sure_to_fail(f"sph2pipe knows no format {quoted(options['-f'], 120)}")
    if not files or files[0] == "-":
        raise sure_to_fail("sph2pipe needs an input file, and does not read standard input")
    sound = load(files[0])
    if not sound.container.endswith("SPHERE"):
        raise sure_to_fail(f"the input of sph2pipe is {sound.kind}")
    codings = [coding for option, coding in _SPH2PIPE_CODINGS.items() if option in options]
    is_usual = sound.size and sound.channels <= 2 and (sound.encoding, sound.bits) in _SPH2PIPE_CODINGS.values()
    if not container or not is_usual or len(codings) > 1 or files[0] == "/dev/stdin":
        raise not_understood("sph2pipe with an unusual input or format")
    encoding, bits = ("PCM", 16) if container == "AIFF" else codings[0] if codings else (sound.encoding, sound.bits)
    channels = 1 if "-c" in options else sound.channels
    return sound.turned_into(container, encoding, bits, sound.rate, channels, _sph2pipe_length(options, sound))


def _sph2pipe_length(options: Options, sound: Sound) -> int:
    """-t gives seconds and -s samples; an end that is left out or 0 is the end of the file."""
    if "-t" not in options and "-s" not in options:
        return sound.samples
    option, unit = ("-t", sound.rate) if "-t" in options else ("-s", 1)
    text, number = options[option], _SPH2PIPE_RANGES[option]
    if ":" not in text:
        raise sure_to_fail(f"sph2pipe needs START:END after {option}, not {quoted(text, 120)}")
    if not (match := re.fullmatch(f"{number}:{number}", text)) or {"-t", "-s"} <= options.keys():
        raise not_understood("sph2pipe with an unusual range")
    start, end = (float(place or 0) for place in match.groups())
    if 0 < end <= start:
        raise sure_to_fail(f"sph2pipe's range {option} {text} does not end after its start")
    if sound.samples < 0:
        return -1
    length = sound.samples / unit
    if start > length:
        raise sure_to_fail(f"sph2pipe's range {option} {text} starts after the end of the file, at {length:g}")
    return (int(end * unit) if 0 < end < length else sound.samples) - int(start * unit)
