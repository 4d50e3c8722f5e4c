"""The options of feature extraction that decide how many frames some audio gives."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.lengths.feature_config import ConfigFault, FeatureConfig, read_config
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import read_table

KALDI_RATE = 16000
_STORED_CONFIGS = ("conf/mfcc.conf", "conf/fbank.conf", "conf/plp.conf")
_FIELDS = {
    "sample-frequency": "rate",
    "frame-shift": "shift_ms",
    "frame-length": "window_ms",
    **{
        name: name.replace("-", "_")
        for name in ("snip-edges", "allow-downsample", "allow-upsample", "min-duration", "channel")
    },
}
"""The options that bear on the counts, with the fields of `Framing` that hold them."""
_HIGHEST = {"sample-frequency": 1e7, "frame-shift": 1e5, "frame-length": 1e5, "min-duration": 1e9}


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
    channel: int = -1
    config: FeatureConfig | None = None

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
    """Read a Kaldi config file. It may have faults that change no count."""
    config = read_config(path)
    if refusal := obstacle_to_counting(config):
        raise DoctorError(f"{path}:{refusal.line or 1}: {refusal.reason}")
    for option, highest in _HIGHEST.items():
        if not abs(config.values.get(option, 0)) <= highest:
            raise DoctorError(f"{path}:{config.lines[option]}: --{option} is past the limit of {highest:,.0f}")
    given = {field: config.values[option] for option, field in _FIELDS.items() if option in config.lines}
    return Framing(config.path, KALDI_RATE, config=config)._replace(**given)


def obstacle_to_counting(config: FeatureConfig) -> ConfigFault | None:
    """The first refusal that leaves it open which frames the config is meant to give."""
    return next((refusal for refusal in config.refusals if refusal.option in ("", *_FIELDS)), None)


def stated_shift(data: DataDir) -> float | None:
    """The seconds in the directory's frame_shift file, if it holds a sound value."""
    try:
        numbers = read_table(data.home / "frame_shift").words.numbers()
    except DoctorError:
        return None
    return float(numbers[0]) if len(numbers) == 1 and 1e-5 <= numbers[0] < 1 else None


def framing_of(data: DataDir, config: str | PathLike[str] | None) -> Framing:
    """The given config; else the last copy that feature extraction left in the directory; else Kaldi's defaults."""
    if config is not None:
        return read_framing(config)
    if stored := _stored_framing(data):
        # The next extraction may use another rate, so this one binds only if it says what to do with others.
        return stored if stored.allow_downsample or stored.allow_upsample else stored._replace(rate=None)
    return Framing(shift_ms=round(1000 * (stated_shift(data) or 0.01), 6))


def _stored_framing(data: DataDir) -> Framing | None:
    """Each extraction leaves its config beside the earlier ones. A copy of the directory loses their times, so one
    that agrees with frame_shift comes before a newer one."""
    found = []
    for name in _STORED_CONFIGS if "conf" in data.files else ():
        with suppress(DoctorError, OSError):
            found.append((read_framing(data.home / name), (data.home / name).stat().st_mtime_ns))
    shift = stated_shift(data) if len(found) > 1 else None
    return max(found, key=lambda each: (each[0].shift == shift, each[1]))[0] if found else None
