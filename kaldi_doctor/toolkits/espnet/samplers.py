"""The five samplers of ESPnet2."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.toolkits.batching.batches import Batches, ExampleLengths, by_length
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions

MOST_CHANNELS = 8
"""A speech shape with more columns than this is taken for features, so its lengths are frames."""


class InputShape(NamedTuple):
    """One input of the model, such as speech or text."""

    lengths: ExampleLengths
    width: float
    """The product of the dimensions after the length."""
    fold_length: int


class FoldedSamplerError(Exception):
    """The folded sampler finds no batch for these rows. `batches` is the number of batches in their category."""

    def __init__(self, rows: Ints, batches: int) -> None:
        self.rows = rows
        self.batches = batches


def smallest_batch(options: EspnetOptions) -> int:
    return options.world_size if options.world_size > 1 else options.min_batch_size


def sample_batches(
    order: Ints, shapes: Sequence[InputShape], options: EspnetOptions, categories: Sequence[Ints] = ()
) -> Batches:
    """The batches before they are divided among ranks. `order` and each category list examples in file order."""
    descending = options.sort_in_batch == "descending"
    if options.batch_type == "unsorted":
        return _evenly(order, options)
    speech = shapes[0].lengths
    if options.batch_type == "sorted":
        return _evenly(by_length(order, speech.max() - speech if descending else speech), options)
    if options.batch_type == "folded":
        groups = [by_length(own, speech) for own in categories or [order]]
        groups.sort(key=lambda own: (speech[own[0]], own[0]))
        # ESPnet ignores drop_last for the first category, so without categories the option does nothing.
        drops = [options.drop_last_iter and place > 0 for place in range(len(groups))]
        batches = Batches.joined([_folded(own, shapes, options, drop) for own, drop in zip(groups, drops)])
    else:
        order = by_length(order, speech)
        batches = _with_last_batch_spread(order, _binned_sizes(order, shapes, options), options, skipped=0)
    return batches.reversed_within() if descending else batches


def _evenly(order: Ints, options: EspnetOptions) -> Batches:
    count = max(len(order) // options.batch_size, 1)
    if options.drop_last_iter:
        return Batches.of_size(order[: count * options.batch_size], options.batch_size)
    return Batches(order, np.diff(np.arange(count + 1) * len(order) // count))


def _with_last_batch_spread(order: Ints, sizes: list[int], options: EspnetOptions, skipped: int) -> Batches:
    """If the last batch is too small, add its examples one at a time to the earlier batches, going backwards.

    The nearest `skipped` batches get none.
    """
    if len(sizes) > 1 and sizes[-1] < smallest_batch(options):
        leftover = sizes.pop()
        if skipped and leftover >= len(sizes):
            raise FoldedSamplerError(order[-leftover:], len(sizes))
        for turn in range(leftover):
            sizes[-1 - skipped - turn % len(sizes)] += 1
    return Batches.cut(order, sizes)


def _folded(order: Ints, shapes: Sequence[InputShape], options: EspnetOptions, drop_last: bool) -> Batches:
    """The length of a batch's first example decides the size of the batch."""
    folds = np.max([shape.lengths[order] // shape.fold_length for shape in shapes], axis=0).astype(np.int64)
    wanted = np.maximum(options.batch_size // (1 + folds), smallest_batch(options)).tolist()
    sizes, start = [], 0
    while start < len(order) and not (drop_last and start + wanted[start] > len(order)):
        sizes.append(min(wanted[start], len(order) - start))
        start += sizes[-1]
    if not sizes:
        raise FoldedSamplerError(order, 0)
    return _with_last_batch_spread(order, sizes, options, skipped=1)


def _binned_sizes(order: Ints, shapes: Sequence[InputShape], options: EspnetOptions) -> list[int]:
    """A batch ends with the example that takes it over `batch_bins`, so it is larger than that limit."""
    widths = [shape.width if options.batch_type == "numel" else 1.0 for shape in shapes]
    costs = np.sum([shape.lengths[order] * width for shape, width in zip(shapes, widths)], axis=0)
    sizes, count, bins, least = [], 0, options.batch_bins, smallest_batch(options)
    for cost in costs.tolist():
        count += 1
        if count * cost > bins and count >= least:
            sizes.append(count)
            count = 0
    return [*sizes, count] if count and not (options.drop_last_iter and sizes) else sizes
