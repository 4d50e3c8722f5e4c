"""Replay the shuffles that toolkits make with Python's generator, several times faster than they run."""

import random
from collections.abc import Iterable

import numpy as np

from kaldi_doctor.tables.arrays import Ints

_BLOCK = 64


def _draws_below(generator: random.Random, bounds: Iterable[int]) -> list[int]:
    """The same numbers as `generator.randrange(bound)` for each bound."""
    draws, next_bits = [], generator.getrandbits
    for bound in bounds:
        bits = bound.bit_length()
        while (draw := next_bits(bits)) >= bound:
            pass
        draws.append(draw)
    return draws


def _many_draws_below(generator: random.Random, bound: int, count: int) -> list[int]:
    """For one bound, the generator's words can be drawn and sifted in bulk."""
    draws: list[int] = []
    while missing := count - len(draws):
        tries = np.frombuffer(generator.randbytes(4 * missing), "<u4") >> (32 - bound.bit_length())
        draws += tries[tries < bound].tolist()
    return draws


def shuffled_range(generator: random.Random, count: int) -> list[int]:
    """The same order as `generator.shuffle` gives to `range(count)`."""
    order, next_bits = list(range(count)), generator.getrandbits
    for bits in range(count.bit_length(), 1, -1):
        for place in range(min(count, (1 << bits) - 1) - 1, (1 << (bits - 1)) - 2, -1):
            while (partner := next_bits(bits)) > place:
                pass
            order[place], order[partner] = order[partner], order[place]
    return order


def through_shuffle_buffer(rows: Ints, size: int, seed: int) -> Ints:
    """The order that torch's ShufflerIterDataPipe gives.

    Once its buffer is full, each new row takes the place of a random one, which leaves. The rest leave at random.
    """
    generator, size = random.Random(seed), min(size, len(rows))
    buffer, left = rows[:size].tolist(), rows[size:].tolist()
    for turn, place in enumerate(_many_draws_below(generator, size, len(left))):
        left[turn], buffer[place] = buffer[place], left[turn]
    popped = _places_before_pops(np.array(_draws_below(generator, range(size, 0, -1)), np.int32))
    return np.append(np.array(left, np.int64), np.array(buffer, np.int64)[popped])


def _places_before_pops(pops: Ints) -> Ints:
    """Where each item stood at first, if they are popped from a list at these places in turn.

    Popping would take quadratic time. Instead, each pop moves up past the earlier ones: first within short blocks, then
    past the block before it, in blocks that double.
    """
    blocks = np.append(pops, np.zeros(-len(pops) % _BLOCK, pops.dtype)).reshape(-1, _BLOCK).T.copy()
    for turn in reversed(range(_BLOCK - 1)):
        blocks[turn + 1 :] += blocks[turn + 1 :] >= blocks[turn]
    places, size = blocks.T.ravel()[: len(pops)], _BLOCK
    while size < len(places):
        before = np.arange(size, dtype=places.dtype)
        for start in range(size, len(places), 2 * size):
            later = places[start : start + size]
            later += np.searchsorted(np.sort(places[start - size : start]) - before, later, side="right")
        size *= 2
    return places
