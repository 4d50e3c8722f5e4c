"""A forecast on the terminal."""

import shlex
from collections.abc import Iterator, Sequence

import click
import numpy as np

from kaldi_doctor.core.wording import counted, listed, visible
from kaldi_doctor.forecasting.recipes.findings import edits_phrase
from kaldi_doctor.forecasting.result import Forecast, MergeCounts
from kaldi_doctor.forecasting.speech_wording import LOSS_LABELS, speech_amounts
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.recipe import recipe_lines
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
    if forecast.conditions and not forecast.failed:
        yield Prose(click.style(visible(forecast.verdict), fg="yellow", bold=True))
    else:
        yield verdict_line(forecast.verdict, not forecast.failed)
    sections = [_counts, _speech, *([_histogram] if histogram else []), _basis, recipe_lines, _conditions, _advice]
    for section in sections:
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
    if not archives:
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


def _grouped(noun: str, usable_egs: list[int]) -> Iterator[tuple[str, slice]]:
    """A few jobs or archives get a row each. Many get one row of ranges, and one for that with the fewest egs."""
    if len(usable_egs) <= _MOST_LISTED:
        yield from ((f"{noun} {place + 1}", slice(place, place + 1)) for place in range(len(usable_egs)))
    else:
        worst = usable_egs.index(min(usable_egs))
        yield f"{noun}s 1-{len(usable_egs)}", slice(None)
        ties = usable_egs.count(usable_egs[worst]) - 1
        if ties < len(usable_egs) - 1:
            yield f"  worst: {worst + 1}{f' and {ties} more' if ties else ''}", slice(worst, worst + 1)


def _speech(forecast: Forecast) -> Iterator[str]:
    if speech := forecast.speech:
        amounts = speech_amounts(speech)
        rows = [
            [label, amounts[name], f"{speech.share(hours):.1%}"]
            for name, label in {"trained": "trained on", **LOSS_LABELS}.items()
            if (hours := getattr(speech, name))
        ]
        yield from table_lines([["speech", amounts["total"], ""], *rows])


def _histogram(forecast: Forecast) -> Iterator[str]:
    """The bins are on a log scale. One starts at the narrowest chunk, so no bin mixes lost and usable lengths."""
    frames, fewest = forecast.run.corpus.frames, forecast.run.behaviour.fewest_frames
    frames = frames[frames >= 0]
    low, high = int(frames.min()), int(frames.max()) + 1
    sample = np.sort(frames[:: len(frames) // 10_000 + 1])
    first_percentile = np.interp((len(sample) - 1) / 100, np.arange(len(sample)), sample)  # np.percentile loads slowly
    edges = np.geomspace(max(first_percentile, 1), high, _BINS + 1)[1:-1]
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


def _widths(forecast: Forecast) -> str:
    trainer, _, run = forecast.context
    text = f"{trainer.widths_name} {listed(list(map(str, forecast.chunk_widths)), most=6)}"
    stated = trainer.stated_widths(run)
    if not run.corpus.stored_egs and set(stated) != set(forecast.chunk_widths):
        text += (
            f": Kaldi rounds {listed(list(map(str, stated)), most=6)} up to multiples of the frame subsampling "
            f"factor, {run.options.subsampling}"
        )
    return text


def _basis(forecast: Forecast) -> Iterator[str]:
    if forecast.chunk_widths:
        yield Prose(f"  {_widths(forecast)}")
        yield Prose(f"  minibatch sizes {forecast.minibatch_rule}")
    source = f"lengths from {visible(forecast.length_source)}"
    valid = f"{len(forecast.valid_utts):,} {'held out' if forecast.run.held.is_valid.any() else 'for validation'}"
    yield Prose(f"  {counted(forecast.num_utts, 'utterance')}, {valid}; {source}")
    if stored := forecast.run.corpus.stored_egs:
        yield Prose(f"  the egs are those in {visible(str(stored.folder))}")
    elif cost := forecast.cost:
        yield Prose(
            f"  estimated disk {_size(cost.disk_final)}, {_size(cost.disk_peak)} at the peak; "
            f"estimated memory of a shuffle job {_size(cost.shuffle_memory)}"
        )
    for assumption in forecast.assumed:
        yield Prose(f"  assumed: {visible(assumption)}", hang=len("  assumed: "))


def _conditions(forecast: Forecast) -> Iterator[str]:
    if len(forecast.conditions) > 1 or (forecast.conditions and forecast.failed):
        yield Prose("Further conditions:" if forecast.failed else "Conditions:")
        for condition in forecast.conditions:
            yield Prose(f"  - {visible(condition)}", hang=4)


def _advice(forecast: Forecast) -> Iterator[str]:
    if forecast.advice:
        action = "Edit the recipe" if forecast.recipe else "Add to the command line"
        yield Prose(f"Advice, best first and each one replayed. {action}:")
    for number, advice in enumerate(forecast.advice, 1):
        yield f"  {number}. {visible(shlex.join(advice.args))}"
        yield Prose(f"     {advice.message}", hang=5)
        if advice.edits:
            yield Prose(f"     {visible(edits_phrase(advice))}", hang=5)
