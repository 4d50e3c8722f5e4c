"""Speaking rates, in characters a second, which also suits scripts that are written without spaces."""

from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.core.wording import shortened
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.table import Table

_COLUMNS, _ROWS = 56, 28
_NARROWEST_RANGE = 10
_MOST_NAMED = 5
_LEAST_FACTOR, _DEVIATIONS = 2.5, 4
_MAD_TO_DEVIATION = 1.4826
_PLAUSIBLE_SECONDS = (1e-6, 1e9)


@dataclass(frozen=True)
class Outlier:
    utt: str
    line: int
    seconds: float
    rate: float
    transcript: str


@dataclass(frozen=True)
class Rates:
    median: float
    num_fast: int
    num_slow: int
    fastest: list[Outlier]
    slowest: list[Outlier]
    second_edges: list[float] = field(repr=False)
    rate_edges: list[float] = field(repr=False)
    cells: list[list[int]] = field(repr=False)
    """The utterances in each bin of duration and, within that, of rate."""


def speaking_rates(text: Table, rows: Ints, row_lengths: Ints, seconds: Floats) -> Rates | None:
    """`rows` and `seconds` give each utterance's row of text and its duration."""
    usable = (rows >= 0) & (row_lengths[rows] > 0) & (seconds == np.clip(seconds, *_PLAUSIBLE_SECONDS))
    if not usable.any():
        return None
    rows, seconds = rows[usable], seconds[usable]
    rates = row_lengths[rows] / seconds
    median = float(np.median(rates))
    # Adding some ordinary speech to each keeps single words from standing out. Silence makes many of those slow.
    added = np.where(rates > median, 0.3, 1.0)
    oddness = np.log((seconds * rates / median + added) / (seconds + added))
    limit = max(np.log(_LEAST_FACTOR), _DEVIATIONS * _MAD_TO_DEVIATION * np.median(np.abs(oddness)))
    fast, slow = np.flatnonzero(oddness > limit), np.flatnonzero(oddness < -limit)

    def named(places: Ints) -> list[Outlier]:
        oddest = places[np.argsort(-np.abs(oddness[places]), kind="stable")[:_MOST_NAMED]]
        return [
            Outlier(text.keys[row], text.line(row), float(seconds[at]), float(rates[at]), shortened(text.values[row]))
            for at, row in zip(oddest, rows[oddest])
        ]

    (second_edges, across), (rate_edges, up) = _binned(seconds, _COLUMNS), _binned(rates, _ROWS)
    cells = np.bincount(across * _ROWS + up, minlength=_COLUMNS * _ROWS).reshape(_COLUMNS, _ROWS)
    return Rates(median, len(fast), len(slow), named(fast), named(slow), second_edges, rate_edges, cells.tolist())


def _binned(values: Floats, bins: int) -> tuple[list[float], Ints]:
    """Edges that grow in proportion, with a margin around the values, and the bin of each value."""
    logs = np.log(values)
    span = max(float(np.ptp(logs)), np.log(_NARROWEST_RANGE)) * 1.1
    low = (logs.min() + logs.max() - span) / 2
    return np.exp(np.linspace(low, low + span, bins + 1)).tolist(), ((logs - low) * (bins / span)).astype(int)
