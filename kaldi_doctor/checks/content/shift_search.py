"""Find the runs in which transcript lengths follow the durations of neighbouring utterances, and not their own.

Each transcript has a cost at each lag: how badly its length predicts the duration that many places on. The cheapest
path through the lags, with a price for each change, proposes runs. A run counts only if the lengths in it also
correlate far better at its lag than at none, which no assumption about the rest of the corpus can bring about.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.checks.content.speaking_rate import (
    FEWEST_UTTERANCES,
    MAD_TO_DEVIATION,
    is_far_from,
    spread_over,
    suspects_at,
)
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, in_threads, pieces, upper_median

LAGS = (0, 1, -1, 2, -2, 3, -3)

_Values = NDArray[np.float32]
_REACH = max(LAGS)
_NEIGHBOURS = 21
"""The utterances whose mean is taken off each value, and with it the pace and habits of the speaker."""
_WINDOW, _WINDOWS = 32, 200
_STEP = 8
"""The path is found over groups of this many utterances. Its turns are then placed exactly."""
_LEAST_NOISE = 0.03
_TAILS = 5
"""The degrees of freedom of Student's distribution, which lets single misfits pass."""
_PRICE_OF_CHANGE = 12.0
_LEAST_CORRELATION, _LEAST_EVIDENCE = 0.4, 18.0
_CLEAR_CORRELATION, _CLEAR_VARIETY = 0.8, 0.2
_SAMPLE = 1000
_GROSS = 4
"""A milder misfit may be a sign of the shift itself."""
_FEWEST_UNRELATED, _BYTES_OF_SENTENCE, _WIDE_VARIETY, _NO_CORRELATION = 100, 25, 0.3, 0.2


class ShiftedRun(NamedTuple):
    start: int
    stop: int
    lag: int
    """The transcript in place i belongs to the audio in place i + lag."""
    evidence: float = 0
    """The logarithm of how much likelier that is than no shift."""


class _Series(NamedTuple):
    """Logarithms, less their local mean, and 0 where unknown. `heard` has `_REACH` more zeros at either end."""

    written: _Values
    heard: _Values

    def pairs(self, places: slice, lag: int) -> tuple[_Values, _Values]:
        return self.written[places], self.heard[places.start + _REACH + lag : places.stop + _REACH + lag]


class _Fit(NamedTuple):
    series: _Series
    slope: float
    noise: float

    def costs(self, places: slice, lag: int) -> _Values:
        """The negative log likelihood of each transcript."""
        written, heard = self.series.pairs(places, lag)
        errors = np.square(heard - self.slope * written)
        errors += _TAILS * self.noise**2
        return np.log(errors, out=errors) * np.float32((_TAILS + 1) / 2)


def find_shifted_runs(sizes: Ints, seconds: Floats) -> list[ShiftedRun]:
    """`sizes` are those of the transcripts, and 0 where the transcript or the duration is unknown."""
    if np.count_nonzero(is_known := sizes > 0) < FEWEST_UTTERANCES:
        return []
    is_written, is_heard = _without_misfits(sizes, seconds, is_known)
    if min(np.count_nonzero(is_written), np.count_nonzero(is_heard)) < FEWEST_UTTERANCES // 2:
        return []
    series = _Series(_centred(sizes, is_written), np.pad(_centred(seconds, is_heard), _REACH))
    if not (fit := _fitted(series)):
        return []
    costs = _costs_by_step(fit)
    runs = (run for steps in _suspect_stretches(costs) for run in _runs_in(fit, costs, steps))
    weighed = (run._replace(evidence=_evidence(series, sizes, run)) for run in runs)
    return [run for run in weighed if run.evidence > _LEAST_EVIDENCE]


def are_unrelated(sizes: Ints, seconds: Floats) -> bool:
    """Whether sentences and durations both vary widely, and yet the longer sentences last no longer."""
    known = np.flatnonzero(sizes)
    if len(sample := known[spread_over(len(known), _SAMPLE)]) < _FEWEST_UNRELATED:
        return False
    written, heard = (np.log(values[sample].astype(np.float32)) for values in (sizes, seconds))
    variety = min(MAD_TO_DEVIATION * upper_median(np.abs(logs - upper_median(logs))) for logs in (written, heard))
    is_telling = upper_median(written) >= np.log(_BYTES_OF_SENTENCE) and variety >= _WIDE_VARIETY
    return bool(is_telling) and _correlation(_ranks(written), _ranks(heard)) < _NO_CORRELATION


def _without_misfits(sizes: Ints, seconds: Floats, is_known: Flags) -> tuple[Flags, Flags]:
    """The known transcripts and durations, less those that fit nothing at any lag. A few such would hide a run."""
    known = np.flatnonzero(is_known)
    sample = known[spread_over(len(known), _SAMPLE)]
    rate = upper_median(sizes[sample] / seconds[sample])
    suspects = suspects_at(rate, sizes, seconds)
    transcripts = durations = suspects[is_far_from(rate, sizes[suspects], seconds[suspects], _GROSS)]
    for lag in LAGS[1:]:
        near = (transcripts + lag).clip(0, len(sizes) - 1)
        transcripts = transcripts[is_far_from(rate, sizes[transcripts], seconds[near]) | ~is_known[near]]
        near = (durations + lag).clip(0, len(sizes) - 1)
        durations = durations[is_far_from(rate, sizes[near], seconds[durations]) | ~is_known[near]]
    return is_known & ~flags_at(transcripts, len(sizes)), is_known & ~flags_at(durations, len(sizes))


def _centred(values: Ints | Floats, is_known: Flags) -> _Values:
    logs, unknown = values.astype(np.float32), np.flatnonzero(~is_known)
    known = logs[is_known] if len(unknown) else logs
    logs[unknown] = usual = upper_median(known[spread_over(len(known), _SAMPLE)])
    logs += usual / 5  # silence and rounding would rule the shortest utterances
    np.log(logs, out=logs)
    padded = np.pad(logs, _NEIGHBOURS // 2, "reflect")
    for piece in pieces(len(logs)):
        count = piece.stop - piece.start
        # Sums of 3, then of 21.
        near = padded[piece.start : piece.stop + _NEIGHBOURS - 1]
        threes = near[:-2] + near[1:-1] + near[2:]
        logs[piece] -= sum(threes[at : at + count] for at in range(0, _NEIGHBOURS, 3)) / np.float32(_NEIGHBOURS)
    logs[unknown] = 0
    return logs


def _fitted(series: _Series) -> _Fit | None:
    """How durations follow lengths, from windows that are each taken at their best lag. None if they do not."""
    width = min(_WINDOW, len(series.written))
    places = width * spread_over(len(series.written) // width, _WINDOWS)[:, None] + np.arange(width)
    written = series.written[places]
    at_lags = np.stack([series.heard[places + _REACH + lag] for lag in LAGS])
    heard = at_lags[np.argmax((at_lags * written).sum(axis=2), axis=0), np.arange(len(places))]
    written, heard = written[is_telling := np.abs(written) > 1e-4], heard[is_telling]
    if _correlation(written, heard) < _LEAST_CORRELATION:
        return None
    slope = float(written @ heard / (written @ written))
    return _Fit(series, slope, max(MAD_TO_DEVIATION * upper_median(np.abs(heard - slope * written)), _LEAST_NOISE))


def _costs_by_step(fit: _Fit) -> _Values:
    """For each lag and each group of utterances, how much more it costs than no lag."""
    count, ones = len(fit.series.written), np.ones(_STEP, np.float32)
    costs = np.zeros((len(LAGS), -(-count // _STEP)), np.float32)

    def fill(piece: slice) -> None:
        for by_step, lag in zip(costs, LAGS):
            each = fit.costs(piece, lag)
            each = np.pad(each, (0, -len(each) % _STEP)) if len(each) % _STEP else each
            by_step[piece.start // _STEP :][: len(each) // _STEP] = each.reshape(-1, _STEP) @ ones

    in_threads(fill, pieces(count))
    return costs - costs[0]


def _suspect_stretches(costs: _Values) -> list[slice]:
    """The groups that lie in a stretch where some lag saves the price of a change. Healthy corpora have few or none."""
    is_suspect = np.zeros(costs.shape[1] + 2, bool)
    for by_step in costs[1:]:
        if by_step[by_step < 0].sum() < -_PRICE_OF_CHANGE:
            total = np.append(0, np.cumsum(by_step, dtype=np.float64))
            savings = np.maximum.accumulate(total)[:-1] - np.minimum.accumulate(total[::-1])[::-1][1:]
            is_suspect[1:-1] |= savings > _PRICE_OF_CHANGE
    return [slice(start, stop) for start, stop in np.flatnonzero(np.diff(is_suspect)).reshape(-1, 2).tolist()]


def _runs_in(fit: _Fit, costs: _Values, steps: slice) -> Iterator[ShiftedRun]:
    path = _cheapest_path(costs[:, steps].T.tolist(), steps.start == 0, steps.stop == costs.shape[1])
    count, lags, turns = len(fit.series.written), [0], [steps.start * _STEP]
    for lag, members in groupby(path):
        lags.append(lag)
        turns.append(min(turns[-1] + len(list(members)) * _STEP, count))
    for at, (before, after) in enumerate(pairwise([*lags, 0])):
        if before != after:
            start = max(turns[at] - 2 * _STEP, turns[at - 1] if at else 0)
            stop = min(turns[at] + 2 * _STEP, turns[at + 1] if at + 1 < len(turns) else count)
            turns[at] = _best_turn(fit, slice(start, stop), before, after)
    return (ShiftedRun(start, stop, lag) for (start, stop), lag in zip(pairwise(turns), lags[1:]) if lag)


def _cheapest_path(costs: list[list[float]], is_first: bool, is_last: bool) -> list[int]:
    """Viterbi's algorithm. The path comes from no lag and returns to it, except at the ends of the corpus."""
    away = [0.0] + [_PRICE_OF_CHANGE] * (len(LAGS) - 1)
    totals, history = [0.0] * len(LAGS) if is_first else away, []
    for step in costs:
        history.append(totals)
        changed = min(totals) + _PRICE_OF_CHANGE
        totals = [cost + (total if total < changed else changed) for total, cost in zip(totals, step)]
    state, path = int(np.argmin(totals if is_last else np.add(totals, away))), []
    for totals in reversed(history):
        path.append(LAGS[state])
        if totals[state] > (least := min(totals)) + _PRICE_OF_CHANGE:
            state = totals.index(least)
    return path[::-1]


def _best_turn(fit: _Fit, places: slice, before: int, after: int) -> int:
    extra = np.append(np.zeros(1), np.cumsum(fit.costs(places, before) - fit.costs(places, after)))
    # A run that nearly reaches an end of the corpus is taken to reach it: the partners of its last lines are lacking.
    turn, count = places.start + int(np.argmin(extra)), len(fit.series.written)
    return 0 if not before and turn <= 2 - after else count if not after and turn >= count - before - 2 else turn


def _evidence(series: _Series, sizes: Ints, run: ShiftedRun) -> float:
    places, count = slice(run.start, run.stop), run.stop - run.start
    if count < 2 * _STEP:
        return 0
    own, shifted = (_correlation(*map(_ranks, series.pairs(places, lag))) for lag in (0, run.lag))
    if shifted < _LEAST_CORRELATION:
        return 0
    if shifted < _CLEAR_CORRELATION or series.written[places].std() < _CLEAR_VARIETY:
        # A short list of prompts may fit at some lag by chance, and reading it again and again adds no proof.
        near = sizes[places][:10_000].tolist()
        count = len(set(zip(near, near[1:], near[2:], near[3:])))
    return count / 2 * float(np.log((1.01 - max(own, 0) ** 2) / (1.01 - shifted**2)))


def _ranks(values: _Values) -> _Values:
    """So that a few extreme values prove nothing. Equal values share a rank."""
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return (ranks - len(values)).astype(np.float32)


def _correlation(first: _Values, second: _Values) -> float:
    """Of values whose mean is 0."""
    return float(first @ second) / max(float(first @ first) * float(second @ second), 1e-12) ** 0.5
