"""A batch forecast as text."""

import shlex
from collections.abc import Iterator

from kaldi_doctor.core.wording import visible
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, table_lines, verdict_line
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, RankForecast, SplitForecast

_MOST_RANKS_SHOWN = 8
_HEADINGS = ("", "examples", "filtered", "batches", "dropped", "repeated", "batch size", "padding", "at worst")


def batch_lines(forecast: BatchForecast) -> Iterator[str]:
    yield from finding_lines(forecast.findings)
    if forecast.splits:
        if forecast.findings:
            yield ""
        rows = [row for name, split in forecast.splits.items() for row in _rows(name, split)]
        yield from table_lines([_HEADINGS, *rows])
        yield ""
    drawn: dict[str, list[str]] = {}
    for name, split in forecast.splits.items():
        if split.random:
            drawn.setdefault(split.random, []).append(name)
    for what, names in drawn.items():
        yield Prose(f"random ({', '.join(names)}): {what}")
    for assumption in forecast.assumed:
        yield Prose(f"assumed: {visible(assumption)}")
    if forecast.advice:
        yield "Advice, best first and each one replayed:"
    for number, advice in enumerate(forecast.advice, 1):
        yield f"  {number}. {shlex.join(advice.args)}"
        yield Prose(f"     {advice.message}", hang=5)
    yield verdict_line(forecast.verdict, forecast.ok)


def _rows(name: str, split: SplitForecast) -> Iterator[list[str]]:
    batches = _span(min(split.batches), max(split.batches)) + _bracketed(split.batches_range)
    dropped = f"{split.dropped:,}{_bracketed(split.dropped_range)}"
    counts = [f"{split.examples:,}", f"{split.filtered:,}", batches, dropped, f"{split.repeated:,}"]
    yield [name, *counts, *_size_and_padding(split.ranks, split.padding)]
    for number, rank in enumerate(split.ranks if 1 < len(split.ranks) <= _MOST_RANKS_SHOWN else []):
        yield [
            f"  rank {number}",
            f"{rank.examples:,}",
            "",
            f"{rank.batches:,}",
            "",
            "",
            *_size_and_padding([rank], rank.padding),
        ]


def _size_and_padding(ranks: list[RankForecast], padding: float | None) -> list[str]:
    sizes = [rank.batch_sizes for rank in ranks if rank.batches]
    worst = max((rank.batch_padding.max() for rank in ranks if rank.batch_padding is not None), default=None)
    span = _span(min(own.min() for own in sizes), max(own.max() for own in sizes)) if sizes else "-"
    return [span, *("-" if share is None else f"{share:.1%}" for share in (padding, worst))]


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}-{high:,}"


def _bracketed(limits: tuple[int, int] | None) -> str:
    return f" ({_span(*limits)})" if limits else ""
