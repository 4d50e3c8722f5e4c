"""A forecast on the terminal."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_doctor.core.wording import counted, duration, listed, visible
from kaldi_doctor.forecasting.advice import LOSSES
from kaldi_doctor.forecasting.result import Forecast, MergeCounts
from kaldi_doctor.render.text import finding_lines, table_lines, verdict_line

_MOST_LISTED = 4
_BAR = 40
_BINS = 8


def forecast_lines(forecast: Forecast) -> Iterator[str]:
    """All that `egs` prints."""
    yield from summary_lines(forecast, histogram=True)
    if forecast.findings:
        yield ""
        yield from finding_lines(forecast.findings)


def summary_lines(forecast: Forecast, *, histogram: bool = False) -> Iterator[str]:
    """The verdict, counts and advice, without the findings."""
    yield verdict_line(forecast.verdict, forecast.outcome == "ok")
    for section in (_counts, _speech, *[_histogram] * histogram, _basis, _advice):
        if lines := list(section(forecast)):
            yield ""
            yield from lines


def _span(values: Sequence[int]) -> str:
    return f"{min(values):,}" if min(values) == max(values) else f"{min(values):,}-{max(values):,}"


def _precision(exact: bool) -> str:
    return "exact" if exact else "estimate"


def _merge_row(label: str, group: Sequence[MergeCounts]) -> list[str]:
    columns = zip(*((counts.egs, counts.minibatches, counts.discarded) for counts in group))
    egs, minibatches, discarded = map(_span, columns)
    return [label, egs, "", minibatches, discarded, _precision(group[0].exact)]


def _counts(forecast: Forecast) -> Iterator[str]:
    jobs, archives = forecast.jobs, forecast.archives
    if not jobs:
        return
    rows = [["", "egs", "too short", "minibatches", "discarded", ""]]
    for label, group in _grouped("get_egs job", [job.egs for job in jobs]):
        egs, short = _span([job.egs for job in jobs[group]]), _span([job.too_short for job in jobs[group]])
        rows.append([label, egs, short, "", "", _precision(jobs[0].exact)])
    for label, group in _grouped("archive", [archive.egs - archive.discarded for archive in archives]):
        rows.append(_merge_row(label, archives[group]))
    for name in ("train_diagnostic", "valid_diagnostic", "combine"):
        if counts := getattr(forecast, name):
            rows.append(_merge_row(name.replace("_", " "), [counts]))
    yield from table_lines(rows)


def _grouped(noun: str, merits: list[int]) -> Iterator[tuple[str, slice]]:
    """A row each for a few; for many, one row of ranges and one for the worst."""
    if len(merits) <= _MOST_LISTED:
        yield from ((f"{noun} {place + 1}", slice(place, place + 1)) for place in range(len(merits)))
    else:
        worst = merits.index(min(merits))
        yield f"{noun}s 1-{len(merits)}", slice(None)
        ties = merits.count(merits[worst]) - 1
        if ties < len(merits) - 1:
            yield f"  worst: {worst + 1}{f' and {ties} more' * bool(ties)}", slice(worst, worst + 1)


def _speech(forecast: Forecast) -> Iterator[str]:
    if speech := forecast.speech:
        parts = {"trained on": speech.trained} | {label: getattr(speech, name) for name, label in LOSSES.items()}
        rows = [
            [label, duration(hours * 3600), f"{speech.share(hours):.1%}"] for label, hours in parts.items() if hours
        ]
        yield from table_lines([["speech", duration(speech.total * 3600), ""], *rows])


def _histogram(forecast: Forecast) -> Iterator[str]:
    """Bins grow in proportion, and one edge is the narrowest chunk, so no bin mixes lost and usable lengths."""
    frames, fewest = forecast.run.corpus.frames, forecast.run.options.fewest_frames
    frames = frames[frames >= 0]
    low, high = int(frames.min()), int(frames.max()) + 1
    edges = np.geomspace(max(np.percentile(frames[:: len(frames) // 10_000 + 1], 1), 1), high, _BINS + 1)[1:-1]
    inner = [int(float(f"{edge:.2g}")) for edge in edges if not 0.85 < edge / fewest < 1.15]
    bounds = sorted({low, high, *(edge for edge in (*inner, fewest) if low < edge < high)})
    counts = np.diff([np.count_nonzero(frames < bound) for bound in bounds]).tolist()
    rows = [[f"{start:,}-{end - 1:,}", f"{count:,}"] for start, end, count in zip(bounds, bounds[1:], counts)]
    heading, *lines = table_lines([["frames", "utterances"], *rows])
    yield heading
    for line, end, count in zip(lines, bounds[1:], counts):
        length = -(-count * _BAR // max(counts))
        yield f"{line}  {'x' * length + ' too short' if end <= fewest else '#' * length}".rstrip()


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def _basis(forecast: Forecast) -> Iterator[str]:
    kind = "allowed lengths" if forecast.run.options.script == "e2e" else "chunk widths"
    widths = listed(list(map(str, forecast.chunk_widths)), most=6)
    if widths:
        yield f"  {kind} {widths}; minibatch sizes {forecast.minibatch_rule}"
    source = f"lengths from {visible(forecast.length_source)}"
    yield f"  {counted(forecast.num_utts, 'utterance')}, {len(forecast.valid_utts):,} held out; {source}"
    if cost := forecast.cost:
        yield (
            f"  estimated disk {_size(cost.disk_final)}, {_size(cost.disk_peak)} at the peak; "
            f"estimated memory of a shuffle job {_size(cost.shuffle_memory)}"
        )
    for assumption in forecast.assumed:
        yield f"  assumed: {visible(assumption)}"


def _advice(forecast: Forecast) -> Iterator[str]:
    if forecast.advice:
        yield "Advice, each one replayed. Add to the command line:"
    for number, advice in enumerate(forecast.advice, 1):
        yield f"  {number}. {visible(shlex.join(advice.args))}"
        yield f"     {advice.message}"
