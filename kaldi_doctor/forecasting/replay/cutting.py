"""Cutting utterances into egs: what every cutter offers, and the chunks of nnet3-chain-get-egs and nnet3-get-egs."""

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.replay.chunk_splits import ChunkSplit, best_splits
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.generators import rand
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Flags, Ints

MOST_EGS_IN_JOB = 100_000_000
_MOST_EGS = 2_000_000_000


class Cut(NamedTuple):
    egs: Ints
    """The type of each eg, in the order written."""
    chunk_frames: Ints
    """For each utterance that the program got to, the frames in its egs; 0 if it is too short."""
    chunks: Ints
    """For each utterance that yields egs, how many."""
    draws: Ints
    """The first random numbers of the job's seed."""


class LengthIndex(NamedTuple):
    """Many utterances share a length, so a cutter does its work once for each distinct length."""

    frames: Ints
    """Of each utterance."""
    distinct: Ints
    places: Ints
    """For each utterance, the index of its length in `distinct`."""


def length_index(frames: Ints) -> LengthIndex:
    if frames.max() > 16 * len(frames):
        return LengthIndex(frames, *np.unique(frames, return_inverse=True))
    # Counting gives the same as np.unique, and saves its sort.
    occurs = np.bincount(frames) > 0
    return LengthIndex(frames, np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[frames])


class Cutter(ABC):
    """Stands for the program that turns utterances into egs."""

    types: list[EgType]
    too_short: Flags | None = None
    """The utterances that are too short for their supervision, if more than the length decides that."""

    @abstractmethod
    def cut(self, places: Ints, seed: int) -> Cut:
        """One run of the program, on utterances that are given by their `places` in the LengthIndex."""


class Chunker(Cutter):
    """Cuts utterances of the given distinct lengths into chunks.

    Several splits may fit a length equally well, and Kaldi draws one. A "choice" is one length with one such split.
    """

    def __init__(
        self, lengths: Ints, options: ChainOptions, overlap: int, *, gaps_draw: bool, checks_draw: bool = True
    ) -> None:
        """The flags say whether placing gaps, and checking a chunk's supervision, use up seeded random numbers."""
        self._widths = list(dict.fromkeys(options.rounded_widths))
        self._lefts, self._rights = options.eg_contexts()
        self.types = [EgType(w, left, right) for w in self._widths for left in self._lefts for right in self._rights]
        ties = best_splits(lengths, options.rounded_widths, overlap)
        self._ties = ties.counts
        self._first_choice = np.cumsum(ties.counts) - ties.counts
        length_of = np.repeat(np.arange(len(lengths)), ties.counts)
        repeats = ties.repeats[length_of]
        self._chunks = np.array([len(split) for split in ties.splits])[ties.members] + repeats
        self._frames = np.array([sum(split) for split in ties.splits])[ties.members] + repeats * self._widths[0]
        self._odd = np.array([self._odd_chunks(split) for split in ties.splits])[ties.members].T.copy()

        # An utterance uses one random number to pick its split, if several tie, and one for the order of its chunks.
        # Each chunk then uses one to decide on a self-check, one to pick an ivector, and one to place a gap.
        has_gaps = self._frames < lengths[length_of] + options.subsampling
        per_chunk = checks_draw + bool(options.ivectors) + (has_gaps & gaps_draw)
        self._draws = self._chunks * per_chunk + np.minimum(ties.counts[length_of], 2)
        self._fewest_draws: Ints = np.zeros(len(lengths), np.int64)
        self._most_draws: Ints = np.zeros(len(lengths), np.int64)
        if len(starts := self._first_choice[fits := ties.counts > 0]):
            self._fewest_draws[fits] = np.minimum.reduceat(self._draws, starts)
            self._most_draws[fits] = np.maximum.reduceat(self._draws, starts)
        self._spare_draws = (self._draws - self._fewest_draws[length_of]).tolist()

    def _odd_chunks(self, split: ChunkSplit) -> list[int]:
        """The type and place of each of the two chunks that may not have the first width; type 0 if there is none.

        A place is an index among the chunks sorted by width. That of a wider chunk counts from the end, so that it
        stays right however many chunks of the first width are added.
        """
        step, first = len(self._lefts) * len(self._rights), self._widths[0]
        odd = []
        for place, width in enumerate(sorted(split)):
            if width != first:
                odd += [self._widths.index(width) * step, place - len(split) * (width > first)]
        return odd + [0] * (4 - len(odd))

    def cut(self, places: Ints, seed: int) -> Cut:
        fits = self._ties[places] > 0
        chunk_frames = np.zeros(len(places), np.int64)
        lengths = places[fits]
        if (most := int(self._chunks[self._first_choice[lengths]].sum())) > MOST_EGS_IN_JOB:
            raise DoctorError(f"one job would write about {most:,} egs; the limit is {MOST_EGS_IN_JOB:,}")
        draws = rand(seed, int(self._most_draws[lengths].sum()))
        ties, first_draws = self._ties[lengths], self._first_draws(lengths, draws)
        choices = self._first_choice[lengths] + draws[first_draws] % ties
        ascending = draws[first_draws + (ties > 1)] & 1 == 1
        chunk_frames[fits] = self._frames[choices]
        return Cut(self._laid_out(choices, ascending), chunk_frames, self._chunks[choices], draws)

    def _first_draws(self, lengths: Ints, draws: Ints) -> Ints:
        """The index of each utterance's first random number.

        Most utterances use a fixed number of them. If an utterance's tied splits use different numbers, its draw
        moves the draws of all later utterances, so only these utterances are gone through one by one.
        """
        used = self._fewest_draws[lengths]
        open_rows = np.flatnonzero(used < self._most_draws[lengths])
        open_lengths = lengths[open_rows]
        earliest = (np.cumsum(used) - used)[open_rows]
        values, spare, shift, extras = draws.data, self._spare_draws, 0, []
        for place, first, ties in zip(
            earliest.tolist(), self._first_choice[open_lengths].tolist(), self._ties[open_lengths].tolist()
        ):
            extra = spare[first + values[place + shift] % ties]
            shift += extra
            extras.append(extra)
        used[open_rows] += np.array(extras, np.int64)
        return np.cumsum(used) - used

    def _laid_out(self, choices: Ints, ascending: Flags) -> Ints:
        chunks = self._chunks[choices]
        ends = np.cumsum(chunks)
        starts = ends - chunks
        egs = np.zeros(int(chunks.sum()), np.int8)
        for kinds, places in (self._odd[:2], self._odd[2:]):
            rows = np.flatnonzero(kinds[choices])
            place = places[choices[rows]]
            place = np.where(ascending[rows], place, -1 - place)
            egs[np.where(place < 0, ends[rows], starts[rows]) + place] = kinds[choices[rows]]
        if len(self._lefts) > 1:
            egs[starts] += len(self._rights)
        if len(self._rights) > 1:
            egs[ends - 1] += 1
        return egs


def chunkers(
    lengths: LengthIndex, corpus: Corpus, options: ChainOptions, *, checks_draw: bool = True
) -> tuple[Cutter, Cutter]:
    """The egs scripts let chunks overlap in the training jobs, but not in the two subsets."""
    if (about := int(lengths.frames.sum()) // (options.rounded_widths[0] - options.overlap)) > _MOST_EGS:
        raise DoctorError(f"these lengths and chunk widths give about {about:,} egs; the limit is {_MOST_EGS:,}")
    chunker = partial(
        Chunker, lengths.distinct, options, gaps_draw=options.has_seeded_shuffles, checks_draw=checks_draw
    )
    plain = chunker(0)
    return chunker(options.overlap) if options.overlap else plain, plain
