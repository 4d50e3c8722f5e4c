"""Speaking rates, in characters a second, which also suits scripts that are written without spaces."""

from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.checks.content.speaking_rate import bytes_by_utterance, find_misfits
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.table import Table

_COLUMNS, _ROWS = 56, 28
_NARROWEST_RANGE = 10
_MOST_NAMED = 5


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


def speaking_rates(
    text: Table, rows: Ints, row_lengths: Ints, seconds: Floats, most_named: int = _MOST_NAMED
) -> Rates | None:
    """`rows` and `seconds` give each utterance's row of text and its duration. The outliers are those of `check`."""
    usable = (bytes_by_utterance(text, rows, seconds) > 0) & (row_lengths[rows] > 0)
    if not usable.any():
        return None
    fast, slow = find_misfits(text, rows, seconds)

    def named(places: Ints) -> list[Outlier]:
        return [
            Outlier(text.keys[row], text.line(row), length, int(row_lengths[row]) / length, text.values[row])
            for row, length in zip(rows[places[:most_named]], seconds[places[:most_named]].tolist())
        ]

    rates = row_lengths[rows[usable]] / seconds[usable]
    median = float(np.median(rates))
    (second_edges, across), (rate_edges, up) = _binned(seconds[usable], _COLUMNS), _binned(rates, _ROWS)
    cells = np.bincount(across * _ROWS + up, minlength=_COLUMNS * _ROWS).reshape(_COLUMNS, _ROWS)
    return Rates(median, len(fast), len(slow), named(fast), named(slow), second_edges, rate_edges, cells.tolist())


def _binned(values: Floats, bins: int) -> tuple[list[float], Ints]:
    """Edges that grow in proportion, with a margin around the values, and the bin of each value."""
    logs = np.log(values)
    span = max(float(np.ptp(logs)), np.log(_NARROWEST_RANGE)) * 1.1
    low = (logs.min() + logs.max() - span) / 2
    return np.exp(np.linspace(low, low + span, bins + 1)).tolist(), ((logs - low) * (bins / span)).astype(int)
