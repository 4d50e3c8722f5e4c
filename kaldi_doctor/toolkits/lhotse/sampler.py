"""The first epoch of lhotse's DynamicBucketingSampler."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Floats
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.python_random import shuffled_range
from kaldi_doctor.toolkits.lhotse.lhotse_options import LhotseOptions

_BUCKET_SEED = 1234
MOST_SHUFFLE_STEPS = 15_000_000

_Bucket = list[int]


class BucketedEpoch(NamedTuple):
    """Its rows are places in the list of durations."""

    ranks: list[Batches]
    unread: int
    """How many cuts at the end of the list never entered the buffer."""
    buckets: int
    last_round: int
    """How many cuts drop_last discards because their batches are fewer than the ranks."""


def bucket_edges(durations: Floats, options: LhotseOptions) -> list[float]:
    """Each bucket gets about the same total duration of the first cuts."""
    if options.duration_bins:
        return list(options.duration_bins)
    sample = np.sort(durations[: options.num_cuts_for_bins_estimate])
    edges, total, share = [], 0.0, float(sample.sum() / options.num_buckets)
    for seconds in sample.tolist():
        if total > share:
            edges.append(seconds)
            total = 0.0
        total += seconds
    return edges


def shuffle_steps(durations: Floats, options: LhotseOptions) -> float:
    """About how many random numbers lhotse draws, since it shuffles a whole bucket for every batch."""
    if not options.shuffle:
        return 0
    by_duration = _costs(durations, options).sum() / (options.max_duration or math.inf)
    batches = min(max(by_duration, len(durations) / (options.max_cuts or math.inf)), len(durations))
    buckets = len(options.duration_bins) + 1 if options.duration_bins else options.num_buckets
    return batches * min(options.buffer_size, len(durations) / 2) / buckets


def is_exact(durations: Floats, options: LhotseOptions) -> bool:
    return options.exact_shuffle or shuffle_steps(durations, options) <= MOST_SHUFFLE_STEPS


def _costs(durations: Floats, options: LhotseOptions) -> Floats:
    return durations + durations**2 / options.quadratic_duration if options.quadratic_duration else durations


class BucketedBatches(NamedTuple):
    """The batches of all ranks without drop_last, in the order in which they are dealt."""

    batches: Batches
    buckets: int
    before_stall: int
    """How many are made before no bucket is ready. drop_last ends the epoch there."""


def bucket_batches(durations: Floats, options: LhotseOptions) -> BucketedBatches:
    return _Bucketer(durations, options).batches()


def deal_epoch(made: BucketedBatches, cuts: int, options: LhotseOptions) -> BucketedEpoch:
    batches, world_size = (
        made.batches.take(slice(made.before_stall)) if options.drop_last else made.batches,
        options.world_size,
    )
    whole = len(batches) - len(batches) % world_size
    ranks = [batches.take(slice(rank, whole, world_size)) for rank in range(world_size)]
    rest = batches.take(slice(whole, None)).rows
    if len(rest) and not options.drop_last:
        shares = np.array_split(np.resize(rest, max(len(rest), world_size)), world_size)
        ranks = [Batches.joined([own, Batches.cut(share, [len(share)])]) for own, share in zip(ranks, shares)]
    last_round = len(rest) if options.drop_last else 0
    return BucketedEpoch(ranks, max(cuts - len(batches.rows) - options.buffer_size, 0), made.buckets, last_round)


class _Bucketer:
    def __init__(self, durations: Floats, options: LhotseOptions) -> None:
        edges = bucket_edges(durations, options)
        self._buckets: list[_Bucket] = [[] for _ in range(len(edges) + 1)]
        self._has_stalled = False
        self._options = options
        self._incoming = enumerate(np.searchsorted(edges, durations).tolist())
        self._costs: list[float] = _costs(durations, options).tolist()
        self._most_seconds, self._most_cuts = options.max_duration or math.inf, options.max_cuts or math.inf
        self._random = random.Random(options.seed)
        self._dearest: list[float] = [*_costs(np.array(edges), options).tolist(), math.inf]
        """No cut of a bucket costs more, which often shows that it is not ready without a look at its cuts."""
        self._take: Callable[[_Bucket], list[int]] = self._take_first
        if options.shuffle:
            self._take = self._take_shuffled if is_exact(durations, options) else self._take_at_random

    def batches(self) -> BucketedBatches:
        rows, sizes, before_stall = [], [], 0
        self._read(self._options.buffer_size)
        for place in self._synchronized_choices() if self._options.sync_buckets else self._free_choices():
            batch = self._take(self._buckets[place])
            rows += batch
            sizes.append(len(batch))
            before_stall += not self._has_stalled
            self._read(len(batch))
        return BucketedBatches(Batches.cut(np.array(rows, np.int64), sizes), len(self._buckets), before_stall)

    def _read(self, count: int) -> None:
        buckets = self._buckets
        for row, place in islice(self._incoming, count):
            buckets[place].append(row)

    def _is_ready(self, place: int) -> bool:
        """Whether the bucket's cuts would close a batch."""
        bucket, costs = self._buckets[place], self._costs
        if not bucket:
            return False
        room = self._most_seconds
        return (
            (len(bucket) + 1) * costs[bucket[0]] > room
            or len(bucket) >= self._most_cuts
            or (
                (len(bucket) + 1) * self._dearest[place] > room
                and (len(bucket) + 1) * max(map(costs.__getitem__, bucket)) > room
            )
        )

    def _synchronized_choices(self) -> Iterator[int]:
        """One bucket is drawn for each round of batches. If it is not ready, the nearest ready one is taken."""
        generator, count = random.Random(_BUCKET_SEED), len(self._buckets)
        distances = abs(np.arange(count) - np.arange(count)[:, None])
        nearest_first: list[list[int]] = np.argsort(distances, kind="stable").tolist()
        while True:
            candidates = nearest_first[generator.randrange(count)]
            for _ in range(self._options.world_size):
                place = next(filter(self._is_ready, candidates), None)
                if place is None:
                    self._has_stalled = True
                    place = next(filter(self._buckets.__getitem__, candidates), None)
                if place is None:
                    return
                yield place

    def _free_choices(self) -> Iterator[int]:
        """With no bucket ready, lhotse draws among all of them, and the epoch ends if that one is empty."""
        places = range(len(self._buckets))
        while True:
            if not (ready := list(filter(self._is_ready, places))):
                self._has_stalled = True
            if not self._buckets[place := self._random.choice(ready or places)]:
                return
            yield place

    def _until_closed(self, rows: Iterable[int]) -> list[int]:
        """A batch closes when one more cut as long as its longest would not fit, so it can exceed the limit."""
        batch, longest, costs, most_seconds, most_cuts = [], 0.0, self._costs, self._most_seconds, self._most_cuts
        for count, row in enumerate(rows, 1):
            batch.append(row)
            if costs[row] > longest:
                longest = costs[row]
            if (count + 1) * longest > most_seconds or count >= most_cuts:
                break
        return batch

    def _take_first(self, bucket: _Bucket) -> list[int]:
        batch = self._until_closed(bucket)
        del bucket[: len(batch)]
        return batch

    def _take_shuffled(self, bucket: _Bucket) -> list[int]:
        order = shuffled_range(self._random, len(bucket))
        batch = self._until_closed(map(bucket.__getitem__, order))
        for place in sorted(order[: len(batch)], reverse=True):
            del bucket[place]
        return batch

    def _take_at_random(self, bucket: _Bucket) -> list[int]:
        """Each batch is as likely as under lhotse's shuffle, but only its own cuts are drawn."""

        def drawn(fraction: Callable[[], float]) -> Iterator[int]:
            for size in range(len(bucket), 0, -1):
                place = int(fraction() * size)
                bucket[place], bucket[-1] = bucket[-1], bucket[place]
                yield bucket.pop()

        return self._until_closed(drawn(self._random.random))
