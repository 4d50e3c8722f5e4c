"""How many archives there are, and which egs each receives."""

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.replay.generators import seeded_shuffle
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints, pieces

MOST_ARCHIVES = 100_000
_MOST_CELLS = 20_000_000
_EGS_PER_PIECE = 1 << 17


def count_archives(frames: int, frames_in_each: int) -> int:
    if (wanted := frames // frames_in_each + 1) > MOST_ARCHIVES:
        raise DoctorError(
            f"archives of {frames_in_each:,} frames would cut {frames:,} frames into {wanted:,} archives; "
            f"the limit is {MOST_ARCHIVES:,}"
        )
    return wanted


def rounded_down_groups(most_open: int, wanted: int) -> tuple[int, int]:
    """A job that cannot keep all the archives open at once writes fewer, and each of these is then divided."""
    multiple = wanted // (most_open + 1) + 1
    return wanted // multiple, multiple


def rounded_up_groups(most_open: int, wanted: int) -> tuple[int, int]:
    multiple = wanted // most_open + 1
    return (wanted, 1) if wanted <= most_open else (wanted // multiple + 1, multiple)


def empty_counts(archives: int, types: int) -> Ints:
    if archives * types > _MOST_CELLS:
        raise DoctorError(f"{types:,} eg types in {archives:,} archives are past the limit")
    return np.zeros((archives, types), np.int64)


class Archives:
    """Collects the egs of each job in turn."""

    def __init__(self, written: int, multiple: int, options: ChainOptions, types: int) -> None:
        self.written, self.multiple = written, multiple
        self._counts = empty_counts(written * multiple, types)[:written]
        self._srand = options.srand
        self._seeded = options.has_seeded_shuffles
        self._arrivals: list[Ints] = []

    def add(self, egs: Ints, draws: Ints) -> None:
        """The copy program picks each eg's archive with one random number."""
        types = self._counts.shape[1]
        for piece in pieces(len(egs), _EGS_PER_PIECE):
            own = draws[: len(egs)][piece]
            # numpy divides by one number several times faster than it takes the remainder.
            cells = own - own // self.written * self.written
            cells = cells * types + egs[piece] if types > 1 else cells
            self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)
            if self.multiple > 1 and self._seeded:
                self._arrivals.append(cells)

    @property
    def is_exact(self) -> bool:
        """The shuffle before an archive is divided is not replayed. It decides nothing if all egs are alike."""
        return self.multiple == 1 or self._seeded or int(self._counts.any(axis=0).sum()) <= 1

    def final(self) -> Ints:
        """The egs of each type in each final archive."""
        if self.multiple == 1:
            return self._counts
        return self._dealt_as_seeded() if self._seeded else self._dealt_at_random()

    def _dealt_as_seeded(self) -> Ints:
        types = self._counts.shape[1]
        archive, egs = np.divmod(np.concatenate([np.zeros(0, np.int32), *self._arrivals]), types)
        in_order = egs[np.argsort(archive.astype(np.int16), kind="stable")]
        rows = []
        for number, content in enumerate(np.split(in_order, np.cumsum(self._counts.sum(axis=1))[:-1]), 1):
            shuffled = seeded_shuffle(content, number + self._srand)
            rows += [np.bincount(shuffled[turn :: self.multiple], minlength=types) for turn in range(self.multiple)]
        return np.array(rows)

    def _dealt_at_random(self) -> Ints:
        """One of the shuffle's possible outcomes, and always the same one."""
        generator, rows = np.random.default_rng(0), []
        for left in self._counts.copy():
            total = int(left.sum())
            for turn in range(self.multiple):
                rows.append(generator.multivariate_hypergeometric(left, len(range(turn, total, self.multiple))))
                left -= rows[-1]
        return np.array(rows)
