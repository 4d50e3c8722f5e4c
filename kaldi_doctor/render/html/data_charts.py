"""The charts of the data: lengths, speakers and speaking rates."""

import math
from itertools import pairwise

from kaldi_doctor.core.wording import counted, duration, listed
from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.render.html.plot import Axis, Plot, column_axis, linear_axis, log_axis
from kaldi_doctor.report.amounts import Histogram, Speakers
from kaldi_doctor.report.rates import Outlier, Rates

RATES_HEIGHT = 250
_PINS_OF_EACH_KIND = 5
_USUAL_WIDTH = 150
_MOST_WIDTHS = 60
_SHADES = 5


def lengths_chart(
    histogram: Histogram, forecast: Forecast | None, beside: list[Histogram], *, usual_width: bool
) -> Plot:
    """The axis covers all the histograms that stand `beside` each other."""
    edges, shift = histogram.edges, histogram.frame_shift
    plot = Plot(
        "Histogram of utterance lengths",
        _covering("length in seconds", [[edge * each.frame_shift for edge in each.edges] for each in beside]),
        linear_axis("utterances", max(histogram.counts)),
    )
    widths = sorted(set(forecast.chunk_widths)) if forecast else []
    if usual_width and edges[0] < _USUAL_WIDTH < edges[-1]:
        widths = [_USUAL_WIDTH]
    fewest = forecast.run.behaviour.fewest_frames if forecast else 1
    if any(histogram.too_short):
        plot.legend = {"kept": "long enough", "too_short": "too short: no eg"}
        if fewest > 1:
            plot.box((plot.x.low, fewest * shift), (0, plot.y.high), "zone")
    for (start, end), count, lost in zip(pairwise(edges), histogram.counts, histogram.too_short):
        title = f"{start:,} to {end - 1:,} frames: {counted(count, 'utterance')}"
        plot.box((start * shift, end * shift), (lost, count), "bin kept", title)
        plot.box((start * shift, end * shift), (0, lost), "bin too_short", f"{title}, {lost:,} too short")
    if widths:
        kind = forecast.context.trainer.widths_name if forecast else "a usual chunk width"
        plot.legend["rule"] = f"{kind}: {listed(list(map(str, widths)), most=6)} frames"
        plot.uprights = [plot.x.at(width * shift) for width in widths[:: math.ceil(len(widths) / _MOST_WIDTHS)]]
    return plot


def speakers_chart(speakers: Speakers) -> Plot:
    most = speakers.largest[0].seconds
    unit, size = ("hours", 3600) if most >= 7200 else ("minutes", 60) if most >= 120 else ("seconds", 1)
    plot = Plot(
        "Speech per speaker, from the largest to the smallest",
        column_axis("speakers by rank", list(speakers.seconds_by_rank)),
        linear_axis(unit, most / size, least_step=0.1),
    )
    for place, (rank, seconds) in enumerate(speakers.seconds_by_rank.items()):
        plot.column(place, (0, seconds / size), "kept", f"rank {rank:,}: {duration(seconds)}")
    return plot


def _covering(title: str, edges: list[list[float]]) -> Axis:
    return log_axis(title, min(each[0] for each in edges), max(each[-1] for each in edges))


def pinned_and_other_outliers(rates: Rates) -> tuple[list[Outlier], list[Outlier]]:
    most = _PINS_OF_EACH_KIND
    return rates.fastest[:most] + rates.slowest[:most], rates.fastest[most:] + rates.slowest[most:]


def rates_chart(rates: Rates, beside: list[Rates]) -> Plot:
    plot = Plot(
        "Speaking rate against utterance length",
        _covering("length in seconds", [each.second_edges for each in beside]),
        _covering("characters a second", [each.rate_edges for each in beside]),
        {"kept": "utterances; a stronger colour for more", "rule": f"median, {rates.median:.1f}"},
    )
    fullest = max(map(max, rates.cells))
    for across, column in zip(pairwise(rates.second_edges), rates.cells):
        for up, count in zip(pairwise(rates.rate_edges), column):
            if count:
                plot.box(across, up, f"cell shade{1 + int(_SHADES * math.log(count) / math.log(fullest + 1))}")
    plot.levels.append(plot.y.at(rates.median))
    pinned, others = pinned_and_other_outliers(rates)
    for outlier in pinned + others:
        plot.dot(outlier.seconds, outlier.rate, "outlier", outlier.utt)
        plot.legend["outlier"] = "outlier"
    plot.pin_dots(len(pinned), RATES_HEIGHT)
    return plot
