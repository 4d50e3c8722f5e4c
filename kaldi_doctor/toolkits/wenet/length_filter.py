"""WeNet's filter, and the limits that would keep what it removes."""

import math
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.wording import duration
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.toolkits.batching.filters import ExampleFilter
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions


class _Limit(NamedTuple):
    option: str
    cause: str
    values: Floats | Ints
    """NaN where the limit does not apply."""

    def broken(self, options: WenetOptions) -> Flags:
        bound = getattr(options, self.option)
        return self.values > bound if "max" in self.option else self.values < bound

    def keeping(self, rows: Ints | Flags) -> int | float:
        """The tightest round limit that keeps these examples."""
        scale = 10_000 if "ratio" in self.option else 1
        if "max" in self.option:
            steps = math.ceil(self.values[rows].max() * scale)
        else:
            steps = math.floor(self.values[rows].min() * scale)
        return steps / scale if scale > 1 else steps


class LengthFilter:
    def __init__(self, seconds: Floats, labels: Ints | None) -> None:
        self._seconds = seconds
        length = seconds * 100
        self._limits = [_Limit("min_length", "too short", length), _Limit("max_length", "too long", length)]
        self._empty = np.zeros(len(seconds), bool) if labels is None else labels == 0
        if labels is not None:
            ratio = labels / np.where(length > 0, length, np.nan)
            self._limits += [
                _Limit("token_min_length", "too few tokens", labels),
                _Limit("token_max_length", "too many tokens", labels),
                _Limit("min_output_input_ratio", "too few tokens for their length", ratio),
                _Limit("max_output_input_ratio", "too many tokens for their length", ratio),
            ]

    def apply(self, filters: ExampleFilter, options: WenetOptions) -> None:
        if options.token_min_length:
            filters.remove(self._empty, lambda rows: ("the transcript has no tokens", "transcribe or remove them"))
        for limit in self._limits:
            self._apply(limit, filters, options)

    def _apply(self, limit: _Limit, filters: ExampleFilter, options: WenetOptions) -> None:
        def explain(rows: Ints) -> tuple[str, str]:
            bound, amount = getattr(options, limit.option), duration(self._seconds[rows].sum())
            in_seconds = f", which is {bound / 100:g} s" if limit.option in ("min_length", "max_length") else ""
            cause = f"{limit.cause} for {limit.option} {bound:g}{in_seconds} ({amount} in all)"
            return cause, f"set dataset_conf.filter_conf.{limit.option} to {limit.keeping(rows)}, or remove them"

        filters.remove(limit.broken(options), explain)

    def wider_limits(self, trainable: Flags, options: WenetOptions) -> dict[str, int | float]:
        """The limits that must change to keep all of the trainable examples that have a transcript."""
        wanted = trainable & ~self._empty
        return {limit.option: limit.keeping(wanted) for limit in self._limits if (limit.broken(options) & wanted).any()}
