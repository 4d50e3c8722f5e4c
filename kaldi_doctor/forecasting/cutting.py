"""Utterances into egs: chunks as nnet3-chain-get-egs cuts them, or whole as nnet3-chain-e2e-get-egs takes them."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.behaviour import behaviour_of
from kaldi_doctor.forecasting.generators import rand
from kaldi_doctor.forecasting.options import ChainOptions
from kaldi_doctor.forecasting.splits import Split, best_splits
from kaldi_doctor.tables.arrays import Flags, Ints

MOST_EGS_IN_JOB = 100_000_000
E2E_TOLERANCE = 4


class EgType(NamedTuple):
    """Only egs of one type merge into a minibatch."""

    width: int
    left_context: int
    right_context: int

    @property
    def size(self) -> int:
        return sum(self)


class Cut(NamedTuple):
    egs: Ints
    """The type of each eg, in the order written."""
    chunk_frames: Ints
    """For each utterance that the program got to, the frames in its egs; 0 if it is too short."""
    draws: Ints
    """The start of the seed's random numbers, at least one for each eg."""


def _contexts(options: ChainOptions) -> tuple[list[int], list[int]]:
    """An eg's left and right contexts, followed by those at an utterance's edge where they differ."""

    def side(model: int | None, inner: int, edge: int) -> list[int]:
        extras = [inner] if edge == inner or edge < 0 else [inner, edge]
        return [(model or 0) + extra + options.subsampling // 2 for extra in extras]

    return (
        side(options.model_left_context, options.chunk_left_context, options.chunk_left_context_initial),
        side(options.model_right_context, options.chunk_right_context, options.chunk_right_context_final),
    )


class Chunker:
    """Cuts utterances whose lengths are among those given. A "choice" is one length with one of its tied splits."""

    def __init__(self, lengths: Ints, options: ChainOptions, overlap: int) -> None:
        self._widths = list(dict.fromkeys(options.rounded_widths))
        self._lefts, self._rights = _contexts(options)
        self.types = [EgType(w, left, right) for w in self._widths for left in self._lefts for right in self._rights]
        ties = best_splits(lengths, options.rounded_widths, overlap)
        self._ties = ties.counts
        self._first_choice = np.cumsum(ties.counts) - ties.counts
        length_of = np.repeat(np.arange(len(lengths)), ties.counts)
        repeats = ties.repeats[length_of]
        self._chunks = np.array([len(split) for split in ties.splits])[ties.members] + repeats
        self._frames = np.array([sum(split) for split in ties.splits])[ties.members] + repeats * self._widths[0]
        self._odd = np.array([self._odd_chunks(split) for split in ties.splits])[ties.members].T.copy()

        # Draws: the split if there is a choice, the order, then each chunk's spot check, ivector and gap.
        has_gaps = self._frames < lengths[length_of] + options.subsampling
        per_chunk = 1 + bool(options.ivectors) + (has_gaps & behaviour_of(options).seeded_shuffles)
        self._draws = self._chunks * per_chunk + np.minimum(ties.counts[length_of], 2)
        self._fewest_draws: Ints = np.zeros(len(lengths), np.int64)
        self._most_draws: Ints = np.zeros(len(lengths), np.int64)
        if len(starts := self._first_choice[fits := ties.counts > 0]):
            self._fewest_draws[fits] = np.minimum.reduceat(self._draws, starts)
            self._most_draws[fits] = np.maximum.reduceat(self._draws, starts)
        self._spare_draws = (self._draws - self._fewest_draws[length_of]).tolist()

    def _odd_chunks(self, split: Split) -> list[int]:
        """The type and place of each of the two chunks that may not have the first width; type 0 if there is none.

        Places are in ascending order, and count from the end for wider chunks, so repeats do not move them.
        """
        step, first = len(self._lefts) * len(self._rights), self._widths[0]
        odd = []
        for place, width in enumerate(sorted(split)):
            if width != first:
                odd += [self._widths.index(width) * step, place - len(split) * (width > first)]
        return odd + [0] * (4 - len(odd))

    def cut(self, lengths: Ints, seed: int) -> Cut:
        """`lengths` are places among the lengths that the chunker was made for."""
        fits = self._ties[lengths] > 0
        chunk_frames = np.zeros(len(lengths), np.int64)
        lengths = lengths[fits]
        if (most := int(self._chunks[self._first_choice[lengths]].sum())) > MOST_EGS_IN_JOB:
            raise DoctorError(f"one job would write about {most:,} egs; the limit is {MOST_EGS_IN_JOB:,}")
        draws = rand(seed, int(self._most_draws[lengths].sum()))
        ties, places = self._ties[lengths], self._first_draws(lengths, draws)
        choices = self._first_choice[lengths] + draws[places] % ties
        ascending = draws[places + (ties > 1)] & 1 == 1
        chunk_frames[fits] = self._frames[choices]
        return Cut(self._laid_out(choices, ascending), chunk_frames, draws)

    def _first_draws(self, lengths: Ints, draws: Ints) -> Ints:
        """Where each utterance starts drawing. Only a tie between splits of unequal counts needs a step of its own."""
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


class WholeUtterances:
    """Flat-start egs: each utterance is padded or trimmed to the nearest allowed length, or stops the program."""

    def __init__(self, lengths: Ints, options: ChainOptions, allowed: tuple[int, ...] | None) -> None:
        listed = lengths.tolist() if allowed is None else allowed
        widths, rank = np.unique([options.rounded(length) for length in listed], return_index=True)
        lefts, rights = _contexts(options)
        self.types = [EgType(width, lefts[-1], rights[-1]) for width in widths.tolist()]
        above = np.minimum(np.searchsorted(widths, lengths), len(widths) - 1)
        below = np.maximum(above - 1, 0)
        closer = np.abs(widths[below] - lengths) - np.abs(widths[above] - lengths)
        self._nearest = np.where((closer < 0) | ((closer == 0) & (rank[below] < rank[above])), below, above)
        self.widths = widths[self._nearest]
        self.stops = np.abs(self.widths - lengths) > E2E_TOLERANCE

    def cut(self, lengths: Ints, seed: int) -> Cut:
        if (stops := self.stops[lengths]).any():
            lengths = lengths[: np.argmax(stops)]
        return Cut(self._nearest[lengths], self.widths[lengths], rand(seed, len(lengths)))
