"""The samplers of FunASR. They seed their shuffles with the epoch's number, so the shuffles can be repeated here."""

import math
import random
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.toolkits.batching.batches import Batches, ExampleLengths, by_length, packed
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions

_MOST_REPEATS = 10_000_000


class SampledEpoch(NamedTuple):
    batches: Batches
    """The distinct batches. The schedule may repeat some of them."""
    schedule: list[Ints]
    """For each rank, the batches that it gets."""

    def ranks(self) -> list[Batches]:
        return [self.batches.take(own) for own in self.schedule]


def torch_randperm(count: int, seed: int) -> Ints:
    """The same order as `torch.randperm`: a forward Fisher-Yates shuffle that draws 32 bits of MT19937 per step."""
    places = np.arange(count)
    draws = np.random.RandomState(seed).randint(0, 2**32, count, np.uint32)
    partners = (places + draws % (count - places)).astype(np.int32)
    order = places.astype(np.int32).data  # swaps in a compact buffer miss the cache less than in a list
    for place, partner in enumerate(partners.data):
        order[place], order[partner] = order[partner], order[place]
    return np.asarray(order)


def by_count(options: FunasrOptions) -> bool:
    return not options.espnet_style and options.unit == "example"


def sorts_runs(options: FunasrOptions) -> bool:
    return not options.espnet_style and options.unit != "example" and options.sort_size > 0


def longest_sampled(options: FunasrOptions) -> float:
    """BatchSampler skips a longer source_len. It shares max_token_length with the filter, but not its default."""
    if options.espnet_style or by_count(options):
        return math.inf
    return 2048 if options.max_token_length is None else options.max_token_length


def shuffles(options: FunasrOptions, training: bool) -> bool:
    return options.shuffle and (training or (sorts_runs(options) and not options.current))


def example_costs(source: ExampleLengths, target: ExampleLengths, options: FunasrOptions) -> ExampleLengths:
    if options.unit == "example":
        return np.ones(len(source))
    return source + np.trunc(target * 1.2) if options.espnet_style and options.unit == "token" else source


def sample_epoch(
    rows: Ints, source: ExampleLengths, target: ExampleLengths, options: FunasrOptions, seed: int | None
) -> SampledEpoch:
    """One epoch over the rows that pass the filters; the seed is its number, or None for no shuffling."""
    order = rows if seed is None else rows[torch_randperm(len(rows), seed)]
    world_size = options.world_size
    if by_count(options):
        return _batched_by_count(order, options)
    if options.espnet_style:
        cost = example_costs(source, target, options)
        batches = _after_drop_last(packed(by_length(order, source), cost, options.budget), cost, options)
        schedule = list(range(len(batches)))
        generator = random.Random(seed or 0)
        if seed is not None:
            generator.shuffle(schedule)
        return SampledEpoch(
            batches, list(_repeated_to_fill_ranks(schedule, world_size, generator).reshape(world_size, -1))
        )
    short = source <= longest_sampled(options)
    if sorts_runs(options):
        size = options.sort_size * world_size
        most = options.batch_size_sample_max if options.current else math.inf
        runs = (by_length(run[short[run]], source) for run in np.split(order, range(size, len(order), size)))
        batches = Batches.joined([packed(run, source, options.budget, most, most - 1) for run in runs])
        dealt = _repeated_to_fill_ranks(list(range(len(batches))), world_size, random.Random(seed or 0))
        return SampledEpoch(batches, [dealt[rank::world_size] for rank in range(world_size)])
    shares = (order[rank::world_size] for rank in range(world_size))
    return _epoch_of_ranks(
        [_after_drop_last(packed(own[short[own]], source, options.budget), source, options) for own in shares]
    )


def _batched_by_count(order: Ints, options: FunasrOptions) -> SampledEpoch:
    step = options.budget * options.world_size
    if (repeats := -len(order) % step) > _MOST_REPEATS:
        raise DoctorError(f"batch_size x world_size is {step:,} examples; the limit is {_MOST_REPEATS:,}")
    whole = np.resize(order, len(order) + repeats)
    ranks = range(options.world_size)
    return _epoch_of_ranks([Batches.of_size(whole[rank :: options.world_size], options.budget) for rank in ranks])


def _after_drop_last(batches: Batches, cost: ExampleLengths, options: FunasrOptions) -> Batches:
    """With drop_last, the last batch stays only if it meets the budget exactly."""
    if not options.drop_last or not len(batches):
        return batches
    last = batches.take(slice(-1, None))
    return batches if last.sizes[0] * last.longest(cost)[0] == options.budget else batches.take(slice(-1))


def _repeated_to_fill_ranks(schedule: list[int], world_size: int, generator: random.Random) -> Ints:
    return np.array(schedule + generator.choices(schedule, k=-len(schedule) % world_size), np.int64)


def _epoch_of_ranks(ranks: list[Batches]) -> SampledEpoch:
    batches = Batches.joined(ranks)
    return SampledEpoch(batches, np.split(np.arange(len(batches)), np.cumsum([len(rank) for rank in ranks])[:-1]))
