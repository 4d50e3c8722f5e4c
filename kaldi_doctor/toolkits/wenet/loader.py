"""Deal WeNet's lines to its loader workers, and make the batches of each."""

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.toolkits.batching.batches import Batches, by_length, packed, run_sizes
from kaldi_doctor.toolkits.batching.python_random import through_shuffle_buffer
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

_LOADER_SEED = 777
"""train.py gives it to the DataLoader, which derives the seeds of the shuffles from it."""


def _torch_draws(seed: int, count: int) -> list[int]:
    """What `random_` gives for int64 from a torch generator: 63 bits out of two words of MT19937."""
    words = np.random.RandomState(seed % 2**32).randint(0, 2**32, (count, 2), np.uint32).tolist()
    return [(high << 32 | low) % 2**63 for high, low in words]


def _shuffle_seeds(options: WenetOptions) -> tuple[int, int]:
    """Of the workers' shuffle and of the list's. The shuffles that are on get their seeds in this order."""
    first, second = _torch_draws(_torch_draws(_LOADER_SEED, 1)[0], 2)
    return first, second if options.shuffle else first


def deal_lines(not_json: Flags, options: WenetOptions) -> list[Ints]:
    """The lines that each worker reads. Worker w of rank r is at place w x ranks + r."""
    order, count = np.arange(len(not_json)), options.world_size * options.workers
    if options.list_shuffle:
        order = through_shuffle_buffer(order, options.list_shuffle_size or len(order), _shuffle_seeds(options)[1])
    shares = (order[worker::count] for worker in range(count))
    return [own[: np.argmax(np.append(not_json[own], True))] for own in shares]


def batch_ranks(shares: list[Ints], kept: Flags, frames: Ints, options: WenetOptions) -> list[Batches]:
    """The batches of each rank, whose workers take turns. The sizes that WeNet requires must be set."""
    seed = _shuffle_seeds(options)[0]
    workers = [_worker_batches(own[kept[own]], frames, options, seed) for own in shares]
    return [_in_turn(workers[rank :: options.world_size]) for rank in range(options.world_size)]


def _in_turn(workers: list[Batches]) -> Batches:
    turns = np.concatenate([np.arange(len(own)) for own in workers])
    return Batches.joined(workers).take(np.argsort(turns, kind="stable"))


def _worker_batches(order: Ints, frames: Ints, options: WenetOptions, seed: int) -> Batches:
    if not len(order):
        return Batches.joined([])
    if options.shuffle and options.shuffle_size:
        order = through_shuffle_buffer(order, options.shuffle_size, seed)
    if options.sort and options.sort_size:
        runs = np.arange(len(order)) // options.sort_size
        order = order[np.argsort(runs * (frames[order].max() + 1.0) + frames[order], kind="stable")]
    if options.batch_type == "dynamic":
        batches = packed(order, frames, options.max_frames_in_batch)
        return batches.take(batches.sizes > 0)
    if options.batch_type == "bucket":
        return _bucketed(order, frames[order], options)
    return Batches.of_size(order, options.batch_size or 1)


def _bucketed(order: Ints, frames: Ints, options: WenetOptions) -> Batches:
    """A batch leaves as soon as it is full. At the end the others follow, in the order in which they were begun."""
    buckets = np.searchsorted(np.maximum.accumulate([0, *options.bucket_boundaries])[1:], frames, side="right")
    wanted = np.array(options.bucket_batch_sizes)[buckets]
    places = by_length(np.arange(len(order)), buckets)
    whole = Batches(places, run_sizes(buckets[places]))
    batches = whole.in_pieces(wanted[places[whole.starts]])
    first, last = places[batches.starts], places[batches.starts + batches.sizes - 1]
    batches = batches.take(np.argsort(np.where(batches.sizes == wanted[first], last, len(order) + first)))
    return Batches(order[batches.rows], batches.sizes)
