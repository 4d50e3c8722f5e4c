"""How the speech is spread over lengths and speakers."""

from dataclasses import dataclass

import numpy as np

from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.lengths.utterances import Lengths
from kaldi_doctor.tables.arrays import Ints

_BINS = 48
_NARROWEST_RANGE = 10
_MOST_NAMED = 10
_MOST_RANKS = 100


@dataclass(frozen=True)
class Histogram:
    edges: list[int]
    """In frames. Bin i holds the lengths that are at least edge i and below edge i + 1."""
    counts: list[int]
    too_short: list[int]
    """The part of each count that gives no eg; all 0 without a forecast."""
    frame_shift: float
    follows_recipe: bool = False
    """Whether the utterances are those that a recipe makes of the directory, as by speed perturbation."""


@dataclass(frozen=True)
class Speaker:
    name: str
    utterances: int
    seconds: float


@dataclass(frozen=True)
class Speakers:
    largest: list[Speaker]
    seconds_by_rank: dict[int, float]
    """For evenly spaced ranks, from 1 for the largest speaker to the last."""
    median_seconds: float
    holding_half: int
    """The fewest speakers that have half of the speech between them."""


def length_histogram(lengths: Lengths, forecast: Forecast | None) -> Histogram | None:
    follows_recipe = bool(forecast and forecast.recipe and forecast.num_utts != len(lengths.utts))
    frames = forecast.run.corpus.frames if forecast and follows_recipe else lengths.frames
    frames = frames[frames >= 0]
    if not len(frames):
        return None
    lost, widths = frames[:0], []
    if forecast:
        run = forecast.run
        widths = sorted(forecast.chunk_widths)
        lost = frames[frames < run.behaviour.fewest_frames]
        if run.training:
            lost = run.corpus.frames[run.training.egs.too_short]
    edges = _edges(min([int(frames.min()), *widths]), max([int(frames.max()), *widths]), widths[0] if widths else 1)
    counts, too_short = (np.histogram(np.maximum(values, 1), edges)[0].tolist() for values in (frames, lost))
    return Histogram(edges.tolist(), counts, too_short, lengths.frame_shift, follows_recipe)


def _edges(shortest: int, longest: int, anchor: int) -> Ints:
    """Bins on a log scale. One edge is at `anchor`, so that no bin mixes lost and usable lengths."""
    low, high = np.log([max(shortest, 1), longest + 2.0])
    margin = max(np.log(_NARROWEST_RANGE) - (high - low), 0) / 2
    step = (high - low + 2 * margin) / _BINS
    first, last = (np.array([low - margin, high + margin]) - np.log(anchor)) / step
    edges = anchor * np.exp(step * np.arange(np.floor(first), np.ceil(last) + 1))
    return np.unique(np.maximum(np.round(edges), 1).astype(np.int64))


def count_originals(lengths: Lengths) -> int:
    """The utterances without their perturbed copies, which utt2uniq or else Kaldi's prefixes give away."""
    if lengths.uniq is not None:
        return int(np.count_nonzero(lengths.uniq.first_rows() == np.arange(len(lengths.uniq))))
    is_copy = lengths.utts.starts_with(b"sp0.9-") | lengths.utts.starts_with(b"sp1.1-")
    return len(is_copy) - int(np.count_nonzero(is_copy))


def speaker_amounts(lengths: Lengths) -> Speakers | None:
    count = len(lengths.speakers)
    seconds = np.bincount(lengths.speaker_of, np.where(lengths.durations > 0, lengths.durations, 0), count)
    if not 0 < seconds.sum() < np.inf:
        return None
    utterances = np.bincount(lengths.speaker_of, minlength=count)
    order = np.argsort(-seconds, kind="stable")
    ranks = np.linspace(0, count - 1, min(count, _MOST_RANKS)).round().astype(int)
    return Speakers(
        [Speaker(lengths.speakers[row], int(utterances[row]), float(seconds[row])) for row in order[:_MOST_NAMED]],
        dict(zip((ranks + 1).tolist(), seconds[order[ranks]].tolist())),
        float(np.median(seconds)),
        int(np.searchsorted(np.cumsum(seconds[order]), seconds.sum() / 2)) + 1,
    )
