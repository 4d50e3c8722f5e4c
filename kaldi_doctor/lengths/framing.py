"""The options of feature extraction that decide how many frames some audio gives."""

import math
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import read_table

KALDI_RATE = 16000
_STORED_CONFIGS = ("conf/mfcc.conf", "conf/fbank.conf", "conf/plp.conf")
_LARGEST_CONFIG = 1 << 20
_NUMBERS = {
    "sample-frequency": ("rate", 1, 1e7),
    "frame-shift": ("shift_ms", 0.01, 1e5),
    "frame-length": ("window_ms", 0.01, 1e5),
    "min-duration": ("min_duration", 0, 1e9),
    "channel": ("channel", -1, 1e5),
}
_SWITCHES = ("snip-edges", "allow-downsample", "allow-upsample")
_OTHER_OPTIONS = ("resample-frequency", "frames-per-chunk", "use-energy", "dither", "num-mel-bins", "num-ceps")
"""Those that resemble the above without being misspelt, and the commonest, which need no second look."""
_SIMILAR = 0.65
_TRUTH = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Framing(NamedTuple):
    """Kaldi's defaults, except that without a config audio is taken at its own rate."""

    path: Path | None = None
    rate: float | None = None
    shift_ms: float = 10
    window_ms: float = 25
    snip_edges: bool = True
    allow_downsample: bool = False
    allow_upsample: bool = False
    min_duration: float = 0
    channel: float = -1

    @property
    def shift(self) -> float:
        """In seconds."""
        return round(self.shift_ms / 1000, 9)

    def accepts(self, rates: Ints) -> Flags:
        if self.rate is None:
            return np.ones(len(rates), bool)
        return (rates == self.rate) | np.where(rates > self.rate, self.allow_downsample, self.allow_upsample)

    def frames(self, samples: Ints, rates: Ints | int) -> Ints:
        """The frames of so many samples at rates that are known and accepted."""
        if self.rate is not None:
            samples, rates = -(-samples * int(self.rate) // rates), int(self.rate)
        shift, window = (np.maximum(self._in_samples(ms, rates), 1) for ms in (self.shift_ms, self.window_ms))
        if self.snip_edges:
            return np.maximum((samples - window) // shift + 1, 0)
        return (samples + shift // 2) // shift

    def _in_samples(self, milliseconds: float, rates: Ints | int) -> Ints:
        # Kaldi holds both numbers in single precision and multiplies in double: 10.2 ms at 10 kHz is 101 samples.
        exact_rates = np.asarray(rates if self.rate is None else self.rate, np.float32).astype(np.float64)
        return (exact_rates * 0.001 * float(np.float32(milliseconds))).astype(np.int64)

    def frames_in(self, ends: Floats, starts: Floats | float = 0) -> Ints:
        """The frames between two times, where no audio tells the rate; -1 where the times make no stretch."""
        rate = int(self.rate or KALDI_RATE)
        samples = np.floor(ends * rate + 0.5) - np.floor(starts * np.float64(rate) + 0.5)
        known = (samples > 0) & (samples < 1 << 38)
        return np.where(known, self.frames(np.where(known, samples, 0).astype(np.int64), rate), -1)


def read_framing(path: str | PathLike[str]) -> Framing:
    """Read a Kaldi config file. Options that change no count are passed over."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > _LARGEST_CONFIG:
        raise DoctorError(f"{path}: is larger than {_LARGEST_CONFIG >> 20} MiB, so it is not a feature config")
    table, framing = read_table(path), Framing(path, KALDI_RATE)
    for row, line in enumerate(table.rows):
        if text := line.partition("#")[0].strip():
            try:
                framing = _with_option(framing, text)
            except ValueError as error:
                raise DoctorError(f"{path}:{table.line(row)}: {quoted(text)} {error}") from None
    return framing


def _with_option(framing: Framing, text: str) -> Framing:
    name, _, value = text.partition("=")
    if not name.startswith("--") or len(name.split()) > 1:
        raise ValueError("is not of the form --name=value, which Kaldi needs on each line of a config")
    name, value = name[2:].strip().lower().replace("_", "-"), value.strip()
    if name in _SWITCHES:
        if value.lower() not in _TRUTH:
            raise ValueError("needs the value true or false")
        return framing._replace(**{name.replace("-", "_"): _TRUTH[value.lower()]})  # type: ignore[arg-type]
    if name in _NUMBERS:
        field, lowest, highest = _NUMBERS[name]
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not lowest <= number <= highest:
            raise ValueError(f"needs a number from {lowest:g} to {highest:,.0f}")
        return framing._replace(**{field: number})  # type: ignore[arg-type]
    if name not in _OTHER_OPTIONS:
        import difflib

        if meant := difflib.get_close_matches(name, [*_NUMBERS, *_SWITCHES], 1, _SIMILAR):
            raise ValueError(f"is an option that Kaldi refuses; did you mean --{meant[0]}?")
    return framing


def stated_shift(data: DataDir) -> float | None:
    """The seconds in the directory's frame_shift file, if it holds a sound value."""
    try:
        numbers = read_table(data.home / "frame_shift").words.numbers()
    except DoctorError:
        return None
    return float(numbers[0]) if len(numbers) == 1 and 1e-5 <= numbers[0] < 1 else None


def framing_of(data: DataDir, config: str | PathLike[str] | None) -> Framing:
    """The given config; else the copy that feature extraction left in the directory; else Kaldi's defaults."""
    if config is not None:
        return read_framing(config)
    for name in _STORED_CONFIGS if "conf" in data.files else ():
        try:
            stored = read_framing(data.home / name)
        except DoctorError:
            continue
        # The next extraction may use another rate, so this one binds only if it says what to do with others.
        return stored if stored.allow_downsample or stored.allow_upsample else stored._replace(rate=None)
    return Framing(shift_ms=round(1000 * (stated_shift(data) or 0.01), 6))
