"""The draws of sid/nnet3/xvector/allocate_egs.py: each archive's chunk length, and the chunks of each speaker."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.replay.corpus import Corpus, by_first_appearance
from kaldi_doctor.forecasting.replay.cutting import length_index
from kaldi_doctor.forecasting.replay.python_random import WORD_BITS, PythonRandom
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
        self._random = PythonRandom(_SEED)
        speakers = by_first_appearance(corpus.speaker_of[utts])
        self._utts = utts[np.argsort(speakers, kind="stable")]
        counts = np.bincount(speakers)
        self._first, self._shifts = np.cumsum(counts) - counts, _shift_for(counts)
        frames = np.maximum(corpus.frames[self._utts], 0)
        if frames.max() >= 2**WORD_BITS:
            raise DoctorError(f"an utterance has {frames.max():,} frames; the limit is {2**WORD_BITS - 1:,}")
        self.speakers: Ints = corpus.speaker_of[self._utts[self._first]]
        self.longest: Ints = np.maximum.reduceat(frames, self._first)
        # A word's top bits can name more utterances than a speaker has, and Python then draws again. Here the surplus
        # are utterances without frames, so one test serves for them and for those that are too short.
        index = length_index(np.append(frames, 0))
        self._lengths, self._length_of = index.distinct, index.places[:-1]
        sizes = 1 << WORD_BITS - self._shifts
        self._first_slot = np.cumsum(sizes) - sizes
        slots = np.zeros(sizes.sum(), np.min_scalar_type(len(self._lengths)))
        slots[np.repeat(self._first_slot - self._first, counts) + np.arange(len(frames))] = self._length_of
        self._slots = _for_looping(slots)

    def random_width(self, least: int, most: int) -> int:
        return self._random.randint(least, most)

    def draw(self, width: int, repeats: int, frames: int) -> DrawnArchive:
        """The next archive. It gets a chunk for each repeat of each speaker, until it holds more than `frames`."""
        deck = self._random.shuffled(len(self.speakers) * repeats)
        turns = deck[::-1][: int(float(frames) / width + 1)] % len(self.speakers)
        is_stuck = self.longest[turns] < width
        fitting, starts = turns[~is_stuck], np.maximum(self._lengths - width + 1, 0)
        offset_shifts = _shift_for(starts)
        speakers = zip(_for_looping(self._first_slot[fitting]), _for_looping(self._shifts[fitting]))
        words = _accepted(speakers, self._slots, (starts << offset_shifts).tolist(), self._random.words(4 * len(turns)))
        picks, offsets = np.fromiter(words, np.int64, len(words)).reshape(-1, 2).T
        places = self._first[fitting] + (picks >> self._shifts[fitting])
        offsets = offsets >> offset_shifts[self._length_of[places]]
        return DrawnArchive(width, self._utts[places], offsets, self.speakers[turns[is_stuck]])


def _for_looping(values: Ints) -> "array[int]":
    """A Python loop reads this faster than a numpy array, or a list whose numbers lie scattered in memory."""
    return array(values.dtype.char, values.tobytes())


def _shift_for(choices: Ints) -> Ints:
    """How many low bits of a word go unused in a draw among so many choices."""
    return WORD_BITS - np.frexp(choices)[1].astype(np.int64)


def _accepted(
    speakers: Iterable[tuple[int, int]], slots: "array[int]", limits: list[int], words: Iterator[int]
) -> list[int]:
    """For each speaker in turn, the word that picks an utterance and the word that picks an offset in it.

    For each length, a word under its limit gives an offset; the limit is 0 if the length is too short. How many words
    a draw uses depends on the draws before it, so this cannot be done with arrays.
    """
    accepted = []
    for first_slot, shift in speakers:
        for word in words:
            if limit := limits[slots[first_slot + (word >> shift)]]:
                accepted.append(word)
                break
        for word in words:
            if word < limit:
                accepted.append(word)
                break
    return accepted


def diagnostic_widths(archives: int, least: int, most: int) -> list[int]:
    """Geometric steps."""
    if archives == 1 or least == most:
        return [most] * archives
    return [int((most / least) ** (step / (archives - 1)) * least + 0.5) for step in range(archives)]
