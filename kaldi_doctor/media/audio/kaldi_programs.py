"""What wav-copy and wav-reverberate make of their input. A failed assertion counts as a failure, as it is in Kaldi's
default build."""

import re
from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.media.audio.sound import Sound, sure_to_fail
from kaldi_doctor.media.faults import Fault, Unusable, not_understood
from kaldi_doctor.media.kaldi_options import STANDARD_OPTIONS, parse_option

_REVERBERATE_OPTIONS = STANDARD_OPTIONS | {
    "additive-signals": "",
    "duration": 0.0,
    "impulse-response": "",
    "input-wave-channel": 0,
    "multi-channel-output": False,
    "noise-channel": 0,
    "normalize-output": True,
    "rir-channel": 0,
    "shift-output": True,
    "snrs": "",
    "start-times": "",
    "volume": 0.0,
}
_NUMBERS = re.compile(r"[-0-9.,e+ ]*")
_LONGEST = 1 << 30
_NOISE_DURATION = re.compile(
    r"(?<=wav-reverberate --duration=)[1-9][0-9]{0,3}(?:\.[0-9]+)?(?= (?:\"[^\"]*\"|\S+) - \|$)"
)
"""Kaldi's augmentation stretches each noise to its utterance. Any such duration works as well as another, so
the noise is looked at only once."""


class Inputs(NamedTuple):
    """Each describes the WAV that Kaldi reads under a name."""

    main: Callable[[str], Sound]
    extra: Callable[[str], Sound]
    """For noises and impulse responses, which many entries share."""


def wav_copy(words: list[str], inputs: Inputs) -> Sound:
    _, name = _command_line("wav-copy", words, STANDARD_OPTIONS)
    sound = inputs.main(name)
    return sound.turned_into("WAV", "PCM", 16, sound.rate, sound.channels, sound.samples)


def wav_reverberate(words: list[str], inputs: Inputs) -> Sound:
    options, name = _command_line("wav-reverberate", words, _REVERBERATE_OPTIONS)
    sound = inputs.main(name)
    _require_channel(sound, "input-wave-channel", options)
    response = inputs.extra(options["impulse-response"]) if options["impulse-response"] else None
    noises = [inputs.extra(_NOISE_DURATION.sub("1", name)) for name in options["additive-signals"].split(",") if name]
    if options["multi-channel-output"]:
        channels = _shared_channels(response, noises)
    else:
        channels = 1
        if response:
            _require_channel(response, "rir-channel", options)
    if options["additive-signals"]:
        _check_noises(sound, noises, options)
    doubt = ""
    for extra in (response, *noises) if response else noises:
        if extra.damage == Fault.NO_PROGRAM:
            sound = sound._replace(damage=extra.damage, detail=extra.detail)
        doubt = doubt or extra.doubt
    return sound.turned_into("WAV", "PCM", 16, sound.rate, channels, _length(sound, response, options), doubt)


def _command_line(program: str, words: list[str], defaults: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The options and the input. Kaldi takes every word after the first file for another file."""
    options, place = dict(defaults), 1
    while place < len(words) and words[place].startswith("--"):
        if words[place] == "--":
            raise not_understood(f"{program} --")
        try:
            name, value = parse_option(words[place], defaults)
        except ValueError as error:
            raise sure_to_fail(f"{program} stops, since {error}") from None
        options[name], place = value, place + 1
    if options["config"] or options["help"] or "--" in words:
        raise not_understood(f"{program} with a config")
    if len(words) - place != 2:
        given = counted(len(words) - place, "word")
        raise sure_to_fail(f"{program} needs an input and an output after its --name=value options, but gets {given}")
    if words[-1] != "-":
        raise not_understood(f"{program} with an unusual output")
    return options, words[place]


def _assertion(reason: str, source: str = "") -> Unusable:
    return Unusable(Fault.PIPE_FAILED, f"wav-reverberate fails an assertion, since {reason}", source)


def _require_channel(sound: Sound, option: str, options: dict[str, Any]) -> None:
    if options[option] and sound.channels and not 0 <= options[option] < sound.channels:
        has = f"{quoted(sound.source, 120)} gives {counted(sound.channels, 'channel')}"
        raise _assertion(f"--{option}={options[option]} counts from 0, and {has}")


def _shared_channels(response: Sound | None, noises: list[Sound]) -> int:
    if not response:
        raise _assertion("--multi-channel-output needs an --impulse-response")
    for noise in noises:
        if noise.channels != response.channels and noise.channels and response.channels:
            raise _assertion(f"{quoted(noise.source, 120)} and the impulse response differ in their channels")
    return response.channels


def _check_noises(sound: Sound, noises: list[Sound], options: dict[str, Any]) -> None:
    if not (options["snrs"] and options["start-times"]):
        raise sure_to_fail("wav-reverberate needs --snrs and --start-times with --additive-signals")
    for noise in noises:
        if noise.rate != sound.rate and noise.rate and sound.rate:
            raise _assertion(f"the noise {quoted(noise.source, 120)} has {noise.rate} Hz and the speech {sound.rate}")
        if options["noise-channel"] and not options["multi-channel-output"]:
            _require_channel(noise, "noise-channel", options)
    for option in ("snrs", "start-times") if noises else ():
        count, lowest = _count_and_lowest(options[option])
        if count != len(noises):
            raise _assertion(f"--{option} has {counted(count, 'value')} for {counted(len(noises), 'noise')}")
        if option == "start-times" and lowest * sound.rate <= -1:
            raise _assertion("one of the --start-times is negative")


@lru_cache(maxsize=4096)
def _count_and_lowest(text: str) -> tuple[int, float]:
    with suppress(ValueError):
        numbers = [float(part) for part in text.split(",") if part]
        if _NUMBERS.fullmatch(text) and all(abs(number) < 1e5 for number in numbers):
            return len(numbers), min(numbers, default=0)
    raise not_understood("wav-reverberate with an unusual list of numbers")


def _length(sound: Sound, response: Sound | None, options: dict[str, Any]) -> int:
    """Kaldi works it out in single precision, even if no duration is given."""
    if options["duration"] > 0:
        samples = sound.rate * _single(options["duration"]) if sound.rate else -1
    elif options["shift-output"] or sound.samples < 0:
        samples = sound.samples
    else:
        tail = response.samples if response else 0
        samples = sound.samples + tail - 1 if tail >= 0 else -1
    if samples > _LONGEST:
        raise not_understood("wav-reverberate with a very long output")
    return int(_single(samples))


def _single(number: float) -> float:
    return array("f", (number,))[0]
