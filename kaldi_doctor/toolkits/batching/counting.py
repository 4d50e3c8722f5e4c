"""Count the examples, batches and padding of a split, given the batches of each rank."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, flags_at
from kaldi_doctor.toolkits.batching.batch_forecast import RankForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches, ExampleLengths
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import MUCH_PADDING

_MUCH_PADDING = 0.4


def in_some_batch(ranks: Sequence[Batches], examples: int) -> Flags:
    """Whether each example is in some batch."""
    return flags_at(Batches.joined(ranks).rows, examples)


def split_without_batches(kept: Flags, world_size: int) -> SplitForecast:
    """The counts of a split when the toolkit stops before it makes any batch."""
    return SplitForecast(len(kept), int(np.count_nonzero(~kept)), [0] * world_size)


def count_split(
    kept: Flags, ranks: Sequence[Batches], lengths: ExampleLengths | None, widths: ExampleLengths | None = None
) -> SplitForecast:
    """Each input is padded to the longest in its batch, or to its entry in `widths` if that is given."""
    split = split_without_batches(kept, len(ranks))
    distinct = int(np.count_nonzero(in_some_batch(ranks, len(kept))))
    split.batches = [len(rank) for rank in ranks]
    split.dropped = split.examples - split.filtered - distinct
    split.repeated = sum(len(rank.rows) for rank in ranks) - distinct
    all_padded = all_filled = 0.0
    for batches in ranks:
        rank = RankForecast(len(batches.rows), len(batches), None, batches.sizes, None)
        split.ranks.append(rank)
        if lengths is not None and len(batches):
            padded, filled = (
                batches.sizes * batches.longest(lengths if widths is None else widths),
                batches.total(lengths),
            )
            all_padded, all_filled = all_padded + padded.sum(), all_filled + filled.sum()
            rank.batch_padding = _padding(padded, filled)
            rank.padding = float(_padding(padded.sum(), filled.sum()))
            split.padding = float(_padding(all_padded, all_filled))
    return split


def _padding(padded: ExampleLengths | float, filled: ExampleLengths | float) -> Floats:
    return np.round(np.subtract(padded, filled) / np.maximum(padded, 1), 4)


def note_padding(split: SplitForecast, file: Path, hint: str, builder: ForecastBuilder) -> None:
    if split.padding is not None and split.padding >= _MUCH_PADDING:
        builder.add(MUCH_PADDING.finding(f"{split.padding:.0%} of the batches is padding", file=file, hint=hint))
