"""The values with which Kaldi's feature programs stop. A failed assertion counts, as it does in the default build."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

Values = Mapping[str, Any]
Objection = tuple[tuple[str, ...], str]
"""The options that clash, the likeliest culprit first, and the reason."""

_WINDOWS = ("hamming", "hanning", "povey", "rectangular", "sine", "blackman")
_FINITE = ("sample-frequency", "frame-length", "frame-shift", "low-freq", "high-freq")
_LONGEST_WINDOW = 1 << 22
_SHORTEST_TRANSFORM = 4


def objections(values: Values) -> Iterator[Objection]:
    """`values` holds every option of one program."""
    if "sample-frequency" not in values:
        return
    if odd := [name for name in _FINITE if not math.isfinite(values.get(name, 0))]:
        yield (odd[0],), f"--{odd[0]} needs a finite number"
    elif values["sample-frequency"] < 1:
        yield ("sample-frequency",), "--sample-frequency needs a rate in Hz"
    elif "min-f0" in values:
        yield from _of_pitch(values)
    else:
        yield from _of_choices(values)
        yield from _of_cepstra(values)
        if on_frames := list(_of_frames(values)):
            yield from on_frames
        elif "num-mel-bins" in values:
            yield from _of_mel_banks(values)


def _samples(values: Values, option: str) -> int:
    return int(float(np.float32(values["sample-frequency"])) * 0.001 * float(np.float32(values[option])))


def transform_size(values: Values) -> int:
    window = _samples(values, "frame-length")
    return 1 << max(window - 1, 0).bit_length() if values["round-to-power-of-two"] else window


def _of_choices(values: Values) -> Iterator[Objection]:
    if values["window-type"] not in _WINDOWS:
        advice = ", without quotes" if values["window-type"].startswith(("'", '"')) else ""
        yield ("window-type",), f"--window-type is one of {', '.join(_WINDOWS)}{advice}"
    if values["output-format"] not in ("kaldi", "htk"):
        yield ("output-format",), "--output-format is kaldi or htk"
    if not 0 <= values["preemphasis-coefficient"] <= 1:
        yield ("preemphasis-coefficient",), "--preemphasis-coefficient is from 0 to 1"
    if values["channel"] < -1:
        yield ("channel",), "--channel counts from 0, or is -1 for mono"
    if values.get("utt2spk") and not values["vtln-map"]:
        yield ("utt2spk",), "--utt2spk needs --vtln-map"


def _of_frames(values: Values) -> Iterator[Objection]:
    for option, least in (("frame-shift", 1), ("frame-length", _SHORTEST_TRANSFORM - 1)):
        if (samples := _samples(values, option)) < least or samples > _LONGEST_WINDOW:
            what = f"--{option} is in milliseconds, and {values[option]:g} ms at {values['sample-frequency']:g} Hz"
            yield (option, "sample-frequency"), f"{what} are {samples:,} samples"
            return
    if (size := transform_size(values)) % 2:
        reason = f"with --round-to-power-of-two=false, a frame needs an even number of samples, not {size}"
        yield ("round-to-power-of-two", "frame-length"), reason


def _of_cepstra(values: Values) -> Iterator[Objection]:
    if "num-ceps" not in values:
        return
    most, limit = values["num-mel-bins"], "num-mel-bins"
    if "lpc-order" in values:
        most, limit = values["lpc-order"] + 1, "lpc-order"
        if values["lpc-order"] < 1:
            yield ("lpc-order",), "--lpc-order is at least 1"
            return
    if not 1 <= values["num-ceps"] <= most:
        allowed = f"from 1 to {most}" if most > 0 else "no value"
        yield ("num-ceps", limit), f"--num-ceps is {values['num-ceps']}, and --{limit}={values[limit]} allows {allowed}"


def _of_mel_banks(values: Values) -> Iterator[Objection]:
    rate, low, bins = values["sample-frequency"], values["low-freq"], values["num-mel-bins"]
    high = values["high-freq"] if values["high-freq"] > 0 else rate / 2 + values["high-freq"]
    if bins < 3:
        yield ("num-mel-bins",), "--num-mel-bins is at least 3"
    elif high > rate / 2:
        yield (
            ("high-freq", "sample-frequency"),
            f"--high-freq is {high:g} Hz, above half the sample rate of {rate:g} Hz",
        )
    elif not 0 <= low < high:
        yield ("low-freq", "high-freq"), f"--low-freq and --high-freq give a band from {low:g} to {high:g} Hz"
    elif _has_empty_bin(values, low, high):
        reason = (
            f"--num-mel-bins={bins} is too many for frames of {values['frame-length']:g} ms at {rate:g} Hz: the "
            "narrowest bin holds no frequency, which fails an assertion"
        )
        yield ("num-mel-bins", "frame-length", "low-freq", "high-freq", "sample-frequency"), reason
    elif (warp := values["vtln-warp"]) != 1 and not values["vtln-map"]:
        start, end = values["vtln-low"], values["vtln-high"] + (rate / 2 if values["vtln-high"] < 0 else 0)
        if not low < start < end < high or not low < start * max(warp, 1) or warp <= 0:
            band = f"inside the band from {low:g} to {high:g} Hz"
            yield ("vtln-warp",), f"--vtln-warp needs a factor above 0, and --vtln-low and --vtln-high {band}"


def _has_empty_bin(values: Values, low: float, high: float) -> bool:
    """Each triangle of the filter bank spans two of the equal steps on the mel scale."""
    size, bins = transform_size(values), values["num-mel-bins"]
    if bins > size:
        return True
    mels = np.log1p(np.arange(size // 2) * values["sample-frequency"] / size / 700)
    edges = np.linspace(np.log1p(low / 700), np.log1p(high / 700), bins + 2)
    return bool((np.searchsorted(mels, edges[2:], "left") <= np.searchsorted(mels, edges[:-2], "right")).any())


def _of_pitch(values: Values) -> Iterator[Objection]:
    if not 0 < values["min-f0"] < values["max-f0"]:
        yield ("min-f0", "max-f0"), "--min-f0 is above 0 and below --max-f0"
    for option in ("sample-frequency", "resample-frequency"):
        if not 0 < 2 * values["lowpass-cutoff"] <= values[option]:
            yield ("lowpass-cutoff", option), f"--lowpass-cutoff is above 0 and at most half of --{option}"
    for option in ("frame-length", "frame-shift", "delta-pitch", "lowpass-filter-width", "upsample-filter-width"):
        if values[option] <= 0:
            yield (option,), f"--{option} is above 0"
