"""How deeply to read a directory, and with what. Light to import."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from typing import Literal

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted

Level = Literal["tables", "headers", "full"]
LEVELS: tuple[Level, ...] = ("tables", "headers", "full")
PIPE_TIMEOUT = 600.0
MOST_JOBS = 10_000
_MOST_SPEEDS = 20

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
"""Given a label and a number of entries, a context whose value is told of each batch that is done."""


@dataclass(frozen=True)
class ReadSettings:
    level: Level = "headers"
    feat_config: str | PathLike[str] | None = None
    """A config of compute-mfcc-feats or its like."""
    speed_perturb: Sequence[str | float] = ()
    """Speed factors, spelled as they will stand in the ids."""
    nj: int | None = None
    """The number of workers or cluster jobs; by default the number of cores."""
    cmd: str | None = None
    """A Kaldi job wrapper with its options, such as "slurm.pl --mem 2G"."""
    work_dir: str | PathLike[str] | None = None
    """Where cluster jobs keep their shards and logs; by default DIR/.kaldi-doctor."""
    pipe_timeout: float = PIPE_TIMEOUT
    progress: Progress | None = None
    prefix_original: bool = False
    """With speed perturbation, the ids at factor 1 get a prefix too, as with --always-include-prefix true."""
    cache: bool = True
    """Whether level full uses and keeps the readings in the user's cache folder."""
    on_remembered: Callable[[str, int, int], object] | None = None
    """Is told a table's name, how many of its entries were remembered, and how many it has."""

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise DoctorError(f"the level is {quoted(str(self.level))}, not one of {', '.join(LEVELS)}")
        if self.nj is not None and not 1 <= self.nj <= MOST_JOBS:
            raise DoctorError(f"--nj is {self.nj}; it must be from 1 to {MOST_JOBS:,}")
        if not 0 < self.pipe_timeout < math.inf:
            raise DoctorError(f"--pipe-timeout is {self.pipe_timeout}; it must be a number of seconds above 0")
        speeds = [_speed(str(factor)) for factor in self.speed_perturb]
        if len(set(speeds)) < len(speeds) or len(speeds) > _MOST_SPEEDS:
            raise DoctorError(f"--speed-perturb takes up to {_MOST_SPEEDS} different factors, such as 0.9,1.0,1.1")


def _speed(factor: str) -> float:
    if not (factor.isascii() and factor.replace(".", "", 1).isdigit() and 0.1 <= float(factor) <= 10):
        raise DoctorError(f"--speed-perturb: {quoted(factor)} is not a factor from 0.1 to 10; write 0.9,1.0,1.1")
    return float(factor)
