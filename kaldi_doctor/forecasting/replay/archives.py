"""How many archives there are, and which egs each receives."""

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.replay.behaviour import has_seeded_shuffles
from kaldi_doctor.forecasting.replay.cutting import Cut
from kaldi_doctor.forecasting.replay.generators import seeded_shuffle
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints

MOST_ARCHIVES = 100_000
_MOST_CELLS = 20_000_000


def count_archives(frames: int, options: ChainOptions, most_open: int) -> tuple[int, int]:
    """How many archives the jobs write, and into how many final archives each of these is then divided.

    The second number is above 1 when a job could not keep all the final archives open at once.
    """
    wanted = frames // options.frames_per_iter + 1
    if wanted > MOST_ARCHIVES:
        raise DoctorError(
            f"--trainer.frames-per-iter {options.frames_per_iter} would cut {frames:,} frames into "
            f"{wanted:,} archives; the limit is {MOST_ARCHIVES:,}"
        )
    multiple = wanted // (most_open + 1) + 1
    return wanted // multiple, multiple


class Archives:
    """Collects the egs of each job in turn."""

    def __init__(self, frames: int, options: ChainOptions, most_open: int, types: int) -> None:
        self.written, self.multiple = count_archives(frames, options, most_open)
        if self.written * self.multiple * types > _MOST_CELLS:
            raise DoctorError(f"{types:,} eg types in {self.written * self.multiple:,} archives are past the limit")
        self._counts = np.zeros((self.written, types), np.int64)
        self._srand = options.srand
        self._seeded = has_seeded_shuffles(options)
        self._arrivals: list[Ints] = []

    def add(self, cut: Cut) -> None:
        """nnet3-chain-copy-egs picks the archives. It has the seed of the program that cut the egs, so draws alike."""
        cells = cut.draws[: len(cut.egs)] % self.written * self._counts.shape[1] + cut.egs
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)
        if self.multiple > 1 and self._seeded:
            self._arrivals.append(cells)

    @property
    def repeatable(self) -> bool:
        """Whether two real runs would put the same numbers of each type in each archive."""
        return self.multiple == 1 or self._seeded or int(self._counts.any(axis=0).sum()) <= 1

    def final(self) -> Ints:
        """The egs of each type in each final archive."""
        if self.multiple == 1:
            return self._counts
        return self._dealt_as_seeded() if self._seeded else self._dealt_at_random()

    def _dealt_as_seeded(self) -> Ints:
        types = self._counts.shape[1]
        archive, egs = np.divmod(np.concatenate(self._arrivals), types)
        in_order = egs[np.argsort(archive.astype(np.int16), kind="stable")]
        rows = []
        for number, content in enumerate(np.split(in_order, np.cumsum(self._counts.sum(axis=1))[:-1]), 1):
            shuffled = seeded_shuffle(content, number + self._srand)
            rows += [np.bincount(shuffled[turn :: self.multiple], minlength=types) for turn in range(self.multiple)]
        return np.array(rows)

    def _dealt_at_random(self) -> Ints:
        """Kaldi's shuffle is unseeded here. This gives one of its possible outcomes, and always the same one."""
        generator, rows = np.random.default_rng(0), []
        for left in self._counts.copy():
            total = int(left.sum())
            for turn in range(self.multiple):
                rows.append(generator.multivariate_hypergeometric(left, len(range(turn, total, self.multiple))))
                left -= rows[-1]
        return np.array(rows)
