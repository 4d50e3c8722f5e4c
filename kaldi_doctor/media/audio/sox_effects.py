"""What the effects of sox do to the rate, the channels and the length."""

import re
from collections.abc import Callable
from functools import lru_cache

from kaldi_doctor.media.audio.sound import Sound, sure_to_fail
from kaldi_doctor.media.faults import not_understood

_Apply = Callable[["Signal", str, re.Match[str]], None]
_Step = tuple[str, _Apply, re.Match[str]]

_UNSIGNED = r"(?:[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_NUMBER = r"(?:[-+]?[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_POSITIVE = rf"(?=[0-9.]*[1-9]){_UNSIGNED}"
_HERTZ = rf"{_POSITIVE}k?"
_WIDTH = rf"{_POSITIVE}[hkqo]?"
_TIME = r"(?:[0-9]{1,12}s|(?:[0-9]{1,3}:){0,2}[0-9]{1,7}(?:\.[0-9]+)?|\.[0-9]+)"
_CHANNELS = r"[1-9][0-9]?(?:-[1-9][0-9]?)?"
_IS_NUMBER = re.compile(_NUMBER)
_IS_HERTZ = re.compile(_HERTZ)

_HIDE_LENGTH = frozenset("compand echo echos fade repeat silence stretch vad".split())  # noqa: SIM905
_NOT_FOLLOWED = (
    "bend biquad chorus deemph delay divide earwax fir firfit flanger hilbert ladspa loudness mcompand noiseprof "
    "noisered oops phaser reverb riaa spectrogram splice stat stats swap synth tremolo upsample newfile restart :"
)


def is_number(text: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(text))


def frequency(text: str) -> float:
    """In Hz, from a number such as 8000 or 44.1k."""
    if not _IS_HERTZ.fullmatch(text) or (hertz := float(text.replace("k", "e3"))) > 1e6:
        raise not_understood("sox with an unusual frequency")
    return hertz


@lru_cache(maxsize=256)
def _steps(*words: str) -> tuple[list[_Step], float]:
    """The effects, and the last rate that one of them names, or 0."""
    steps: list[_Step] = []
    start, last_rate = 0, 0.0
    for end in range(1, len(words) + 1):
        if end < len(words) and words[end] not in EFFECTS:
            continue
        name, arguments = words[start], " ".join((*words[start + 1 : end], ""))
        if name not in _ARGUMENTS or (name == "dither" and end < len(words)):
            raise not_understood(f"sox ... {name}")
        pattern, apply = _ARGUMENTS[name]
        if not (match := re.fullmatch(pattern, arguments)) or arguments.count(" ") != end - start - 1:
            raise not_understood(f"sox ... {name} with such arguments")
        if name == "rate" and match[1]:
            last_rate = frequency(match[1])
        steps.append((name, apply, match))
        start = end
    return steps, last_rate


class Signal:
    """The audio between two effects."""

    __slots__ = ("_goal", "changes_length", "channels", "doubt", "rate", "samples")

    def __init__(self, sound: Sound) -> None:
        self.samples, self.channels = sound.samples, sound.channels
        self.rate: float = sound.rate
        self.doubt = ""
        self.changes_length = False
        """Whether an effect keeps sox from knowing the length beforehand."""

    def run(self, words: list[str], rate: float, channels: int) -> None:
        """Apply the effects, then convert to the rate and channels of the output, where those are not 0."""
        steps, last_rate = _steps(*words)
        self._goal = rate or last_rate or self.rate
        for name, apply, match in steps:
            apply(self, name, match)
        self._resample(self._goal)
        self.channels = channels or self.channels

    def _resample(self, rate: float) -> None:
        if self.samples >= 0 and rate != self.rate:
            self.samples = int(self.samples / (self.rate / rate) + 0.5)
        self.rate = rate

    def _keep(self, name: str, match: re.Match[str]) -> None:
        pass

    def _lose_length(self, name: str, match: re.Match[str]) -> None:
        self.samples, self.doubt, self.changes_length = -1, self.doubt or f"sox ... {name}", True

    def _rate(self, name: str, match: re.Match[str]) -> None:
        self._resample(frequency(match[1]) if match[1] else self._goal)

    def _speed(self, name: str, match: re.Match[str]) -> None:
        factor = float(match[1]) if match[1] else 2 ** (float(match[2]) / 1200)
        if not 0.01 <= factor <= 100 or not 1 <= self.rate * factor <= 1e7:
            raise not_understood("sox with an unusual speed")
        self.rate, self.changes_length = self.rate * factor, True

    def _tempo(self, name: str, match: re.Match[str]) -> None:
        factor = float(match[1]) if name == "tempo" else float(f"{2 ** (-float(match[1]) / 1200):g}")
        if not 0.1 <= factor <= 100:
            raise sure_to_fail(f"sox takes a tempo from 0.1 to 100, and {name} {match[1]} needs {factor:g}")
        if not 0.5 <= factor <= 2 or self.rate < 4000:
            self._lose_length(name, match)
        elif self.samples >= 0:
            self.samples = int(self.samples / factor + 0.5)
        if name == "tempo":
            self.changes_length = True
        else:
            self.rate /= factor

    def _downsample(self, name: str, match: re.Match[str]) -> None:
        factor = int(match[1] or 2)
        self.rate /= factor
        if self.samples >= 0:
            self.samples = -(-self.samples // factor)

    def _channels(self, name: str, match: re.Match[str]) -> None:
        self.channels = int(match[1])

    def _remix(self, name: str, match: re.Match[str]) -> None:
        highest = max(map(int, re.findall("[0-9]+", match[1])), default=0)
        if highest > self.channels > 0:
            raise sure_to_fail(f"sox is to take channel {highest}, but its input has {self.channels}")
        self.channels = match[1].count(" ")

    def _filter(self, name: str, match: re.Match[str]) -> None:
        default = {"bass": 100, "treble": 3000}.get(name, 0)
        highest = max(map(frequency, filter(None, match.groups())), default=default)
        if 2 * highest > self.rate or (name == "sinc" and 2 * highest == self.rate):
            limit = f"the sample rate is {self.rate:g} Hz there, and a filter must stay below half of it"
            raise sure_to_fail(f"sox refuses {name} at {highest:g} Hz: {limit}")

    def _trim(self, name: str, match: re.Match[str]) -> None:
        self.changes_length, places = True, [0]
        for text in match[0].split():
            place = self._samples_in(text[1:]) if text[0] == "=" else places[-1] + self._samples_in(text)
            if place < places[-1]:
                raise sure_to_fail(f"sox refuses trim {match[0].strip()}, which ends before it starts")
            places.append(place)
        if self.samples >= 0:
            end = min(places[2], self.samples) if len(places) > 2 else self.samples
            self.samples = max(end - places[1], 0)

    def _pad(self, name: str, match: re.Match[str]) -> None:
        self.changes_length = True
        if self.samples >= 0:
            self.samples += sum(map(self._samples_in, match[0].split()))

    def _samples_in(self, time: str) -> int:
        """Of 100s, 1.5 or 1:02.5, rounded as sox does."""
        if time[-1] == "s":
            return int(time[:-1])
        whole, _, fraction = time.partition(".")
        samples = 0
        for part in whole.split(":") if whole else ():
            samples = int(60 * samples + self.rate * int(part))
        return int(samples + (self.rate * float("." + fraction) + 0.5)) if fraction else samples


_ARGUMENTS: dict[str, tuple[str, _Apply]] = {
    "rate": (rf"(?:-[qlmhv] )?(?:({_HERTZ}) )?", Signal._rate),
    "speed": (rf"(?:({_UNSIGNED})|(-?[0-9]{{1,4}})c) ", Signal._speed),
    "tempo": (rf"(?:-[qms] )?({_UNSIGNED}) ", Signal._tempo),
    "pitch": (r"(?:-q )?([-+]?[0-9]{1,4}(?:\.[0-9]+)?) ", Signal._tempo),
    "downsample": (r"(?:([1-9][0-9]?) )?", Signal._downsample),
    "channels": (r"([1-9][0-9]?) ", Signal._channels),
    "remix": (rf"(?:-[amp] )?((?:(?:-|0|{_CHANNELS}(?:,{_CHANNELS})*) )+)", Signal._remix),
    "trim": (rf"(?:=?{_TIME} ){{1,2}}", Signal._trim),
    "pad": (rf"(?:{_TIME} ){{1,2}}", Signal._pad),
    "sinc": (rf"(?:({_HERTZ})(?:-({_HERTZ}))?|-({_HERTZ})) ", Signal._filter),
    **dict.fromkeys(("highpass", "lowpass"), (rf"-1 ({_HERTZ}) |(?:-2 )?({_HERTZ}) (?:{_WIDTH} )?", Signal._filter)),
    **dict.fromkeys(("bandpass", "bandreject", "allpass"), (rf"({_HERTZ}) {_WIDTH} ", Signal._filter)),
    **dict.fromkeys(("bass", "treble"), (rf"{_NUMBER} (?:({_HERTZ}) )?", Signal._filter)),
    "band": (rf"(?:-n )?({_HERTZ}) (?:{_WIDTH} )?", Signal._filter),
    "equalizer": (rf"({_HERTZ}) {_WIDTH} {_NUMBER} ", Signal._filter),
    "vol": (rf"{_NUMBER}(?: ?(?:d[bB]|amplitude|power))? ", Signal._keep),
    "gain": (rf"(?:-[nlh] )?(?:{_NUMBER} )?", Signal._keep),
    "norm": (rf"(?:{_NUMBER} )?", Signal._keep),
    "dcshift": (r"-?0(?:\.[0-9]+)? ", Signal._keep),
    "contrast": (r"(?:[0-9]{1,2} )?", Signal._keep),
    "overdrive": (r"(?:[0-9]{1,2} ){0,2}", Signal._keep),
    "dither": (r"(?:-[sS] )?", Signal._keep),
    "reverse": ("", Signal._keep),
    **dict.fromkeys(_HIDE_LENGTH, (".*", Signal._lose_length)),
}
"""The arguments that each effect is known to take, each followed by a space. A filter's groups are frequencies."""

EFFECTS = frozenset((*_ARGUMENTS, *_NOT_FOLLOWED.split()))
