"""The random numbers of Python 3's `random` module, in bulk.

To draw a number below n, the module takes the top n.bit_length() bits of a 32-bit word, and tries again with the next
word if they make n or more.
"""

import random
from array import array
from collections.abc import Iterator
from itertools import chain

import numpy as np

from kaldi_doctor.tables.arrays import Ints

WORD_BITS = 30
"""The low bits are left out, as Python computes fastest with numbers of this size."""

_BLOCK = 1 << 14


class PythonRandom:
    def __init__(self, seed: int) -> None:
        *key, place = random.Random(seed).getstate()[1]
        self._twister = np.random.MT19937()
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(key, np.uint32), "pos": place}}
        self._words: Ints = np.zeros(0, np.intc)
        self._lent: Iterator[int] = iter(())
        self._lent_size = 0

    def _ahead(self, count: int) -> Ints:
        """The next words, without using them up."""
        self._words = self._words[self._lent_size - len(list(self._lent)) :]
        self._lent, self._lent_size = iter(()), 0
        if len(self._words) < count:
            fresh = self._twister.random_raw(max(count, _BLOCK)) >> np.uint64(32 - WORD_BITS)
            self._words = np.append(self._words, fresh.astype(np.intc))
        return self._words[:count]

    def words(self, expected: int) -> Iterator[int]:
        """One by one, for draws that depend on each other. The iterator is good until another method is called."""

        def blocks() -> Iterator[Iterator[int]]:
            while True:
                block = array("i", self._ahead(min(expected, _BLOCK)).tobytes())
                self._lent, self._lent_size = iter(block), len(block)
                yield self._lent

        return chain.from_iterable(blocks())

    def randint(self, least: int, most: int) -> int:
        shift = WORD_BITS - (most - least + 1).bit_length()
        return next(value for word in self.words(4) if (value := least + (word >> shift)) <= most)

    def shuffled(self, count: int) -> Ints:
        """What `shuffle` makes of list(range(count))."""
        return _after_swaps(np.concatenate([*self._swap_partners(count), np.zeros(1, np.intc)])[::-1])

    def _swap_partners(self, count: int) -> Iterator[Ints]:
        """For each place from the last down to place 1, the place at or before it with which it is swapped."""
        while count > 1:
            depth = count.bit_length()
            values = self._ahead(max(count // 16, min(2 * count, 512))) >> (WORD_BITS - depth)
            # The limit falls by one with each value that is taken, which matters only to the values close to it.
            is_taken = values < count - len(values)
            close = np.flatnonzero(~is_taken & (values < count))
            room = count - np.cumsum(is_taken)[close] - values[close]
            more: list[int] = []
            for place, spare in zip(close.tolist(), room.tolist()):
                if len(more) < spare:
                    more.append(place)
            is_taken[more] = True
            with_this_depth = count - max(2 ** (depth - 1) - 1, 1)
            taken = np.flatnonzero(is_taken)[:with_this_depth]
            self._words = self._words[taken[-1] + 1 if len(taken) == with_this_depth else len(values) :]
            count -= len(taken)
            yield values[taken]


def _after_swaps(partners: Ints) -> Ints:
    """The order after each place, from the last to the first, has been swapped with its partner.

    A place ends up with what its partner held. That is the partner's own item, unless a later place has the same
    partner: then it is what the nearest such place held at its turn, which is found in the same way.
    """
    places = np.arange(len(partners))
    keys = np.sort(partners.astype(np.int64) << 32 | places)
    partner, place = keys >> 32, keys & 0xFFFFFFFF
    is_first = np.append(True, partner[1:] != partner[:-1])
    held = places.copy()
    held[partner[is_first]] = place[is_first]
    while not np.array_equal(further := held[held], held):
        held = further
    places[place] = np.where(np.roll(is_first, -1), partner, held[np.roll(place, -1)])
    return places
