"""The draws of sid/nnet3/xvector/allocate_egs.py: each archive's chunk length, and the chunks of each speaker.

How many random numbers a draw uses depends on the draws before it, so this cannot be done with arrays. The two inner
loops take their bits as Python 3's `random` module does, without its layers of calls.
"""

import random
from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from kaldi_doctor.forecasting.replay.corpus import Corpus, by_first_appearance
from kaldi_doctor.tables.arrays import Ints

_SEED = 123


class DrawnArchive(NamedTuple):
    width: int
    utts: Ints
    """The utterance of each eg."""
    offsets: Ints
    stuck: Ints
    """The speakers for whom the script would look for ever. The replay passes over them."""


class Allocator:
    """One run of the script, on some of the corpus's utterances."""

    def __init__(self, corpus: Corpus, utts: Ints) -> None:
        self._random = random.Random(_SEED)
        speakers = by_first_appearance(corpus.speaker_of[utts])
        self._utts = utts[np.argsort(speakers, kind="stable")]
        counts = np.bincount(speakers)
        self._first = np.cumsum(counts) - counts
        frames = np.clip(corpus.frames[self._utts], 0, 2**31 - 1).astype(np.intc)
        self.speakers: Ints = corpus.speaker_of[self._utts[self._first]]
        self.longest: Ints = np.maximum.reduceat(frames, self._first)
        # Python draws so many bits that they can name more utterances than a speaker has, and then draws again. Here
        # the surplus are utterances without frames, so one test serves for them and for those that are too short.
        self._slots = [
            (
                array("i", frames[start : start + count].tobytes().ljust(frames.itemsize << count.bit_length(), b"\0")),
                count.bit_length(),
            )
            for start, count in zip(self._first.tolist(), counts.tolist())
        ]

    def random_width(self, least: int, most: int) -> int:
        return self._random.randint(least, most)

    def draw(self, width: int, repeats: int, frames: int) -> DrawnArchive:
        """The next archive. It gets a chunk for each repeat of each speaker, until it holds more than `frames`."""
        deck = _shuffled(list(range(len(self._slots))) * repeats, self._random.getrandbits)
        turns = np.array(deck[::-1][: int(float(frames) / width + 1)])
        is_stuck = self.longest[turns] < width
        fitting = turns[~is_stuck]
        picks, offsets = _chunks(map(self._slots.__getitem__, fitting.tolist()), width, self._random.getrandbits)
        utts = self._utts[self._first[fitting] + np.array(picks, np.int64)]
        return DrawnArchive(width, utts, np.array(offsets, np.int64), self.speakers[turns[is_stuck]])


def _shuffled(deck: list[int], bits: Callable[[int], int]) -> list[int]:
    for depth in range(len(deck).bit_length(), 1, -1):
        for top in range(min(len(deck), 2**depth - 1) - 1, 2 ** (depth - 1) - 2, -1):
            while (other := bits(depth)) > top:
                pass
            deck[top], deck[other] = deck[other], deck[top]
    return deck


def _chunks(
    speakers: "Iterable[tuple[array[int], int]]", width: int, bits: Callable[[int], int]
) -> tuple[list[int], list[int]]:
    """For each speaker in turn, the place of an utterance among its own, and an offset in that."""
    picks, offsets, too_short = [], [], width - 1
    for slots, depth in speakers:
        while (room := slots[(pick := bits(depth))] - too_short) <= 0:
            pass
        depth = room.bit_length()
        while (offset := bits(depth)) >= room:
            pass
        picks.append(pick)
        offsets.append(offset)
    return picks, offsets


def diagnostic_widths(archives: int, least: int, most: int) -> list[int]:
    """Geometric steps."""
    if archives == 1 or least == most:
        return [most] * archives
    return [int((most / least) ** (step / (archives - 1)) * least + 0.5) for step in range(archives)]
