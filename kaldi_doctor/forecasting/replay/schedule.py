"""A trainer's iterations, and the archive that each of their jobs reads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Floats, Ints

MOST_ITERATIONS = 5_000_000


class TrainJob(NamedTuple):
    iteration: int
    job: int
    archive: int
    """Counted from 0."""


class Schedule:
    """Training jobs take the archives in rotation. A job's "turn" is its number among all the jobs of the run."""

    def __init__(self, options: ChainOptions, archives: int, *, halves_first: bool = True) -> None:
        initial, final, step = options.num_jobs_initial, options.num_jobs_final, options.num_jobs_step
        self.archives = archives
        self.first_iteration_rule = options.minibatch_rule.halved() if halves_first else options.minibatch_rule
        self._turns = int(options.num_epochs * (archives * options.passes))
        self.num_iters = self._turns * 2 // (initial + final)
        if self.num_iters > MOST_ITERATIONS:
            raise DoctorError(f"these options give {self.num_iters:,} iterations; the limit is {MOST_ITERATIONS:,}")
        ideal = initial + (final - initial) * np.arange(self.num_iters, dtype=float) / max(self.num_iters, 1)
        jobs = np.where(ideal < step, np.floor(0.5 + ideal), np.floor(0.5 + ideal / step) * step)
        self._first_turn = np.append(0, np.cumsum(jobs.astype(np.int64)))
        exits = options.exit_stage is not None and 0 <= options.exit_stage < self.num_iters
        self._end = (options.exit_stage or 0) if exits else self.num_iters
        self._start = min(max(options.stage, 0), self._end)
        self.reaches_combine = not exits and options.stage <= self.num_iters
        self.reaches_priors = not exits and options.stage <= self.num_iters + 1

    @property
    def iterations(self) -> range:
        """Those that this run carries out."""
        return range(self._start, self._end)

    def learning_rates(self, initial: float, final: float) -> Floats:
        """For each of `iterations`. The effective rate falls geometrically, and is multiplied by the job count."""
        effective = initial * (final / initial) ** (self._first_turn[:-1] / max(self._turns, 1))
        effective[-1:] = final
        return (effective * np.diff(self._first_turn))[self._start : self._end]

    def _stretches(self, first: Ints, later: Ints) -> Iterator[tuple[range, Ints]]:
        """The turns of iteration 0 and those of the later iterations, each with the minibatches of every archive."""
        second = min(max(self._start, 1), self._end)
        yield range(self._first_turn[self._start], self._first_turn[second]), first
        yield range(self._first_turn[second], self._first_turn[self._end]), later

    def _job(self, turn: int) -> TrainJob:
        iteration = int(np.searchsorted(self._first_turn, turn, side="right")) - 1
        return TrainJob(iteration, turn - int(self._first_turn[iteration]) + 1, turn % self.archives)

    @property
    def turns(self) -> range:
        """Those that this run carries out."""
        return range(self._first_turn[self._start], self._first_turn[self._end])

    def jobs(self) -> Iterator[TrainJob]:
        return map(self._job, self.turns)

    def first_starved(self, first: Ints, later: Ints) -> TrainJob | None:
        """The first job without a minibatch, given each archive's minibatches in iteration 0 and after it."""
        for turns, minibatches in self._stretches(first, later):
            starved = np.flatnonzero(np.roll(minibatches, -turns.start)[: len(turns)] == 0)
            if len(starved):
                return self._job(turns[starved[0]])
        return None

    def total(self, first: Ints, later: Ints) -> int:
        """The minibatches of all training jobs."""
        total = 0
        for turns, minibatches in self._stretches(first, later):
            rounds, rest = divmod(len(turns), self.archives)
            total += rounds * int(minibatches.sum()) + int(np.roll(minibatches, -turns.start)[:rest].sum())
        return total
