"""How one trainer's scripts behave under one set of options. This is all that the replay knows of the trainer."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Cutter, LengthIndex
from kaldi_doctor.forecasting.replay.partition import HoldOutMethod
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.train_options import ChainOptions

DIAGNOSTIC_RULE = MinibatchRule.parse("1:64")

_UNSEEDED_SHUFFLES = date(2022, 8, 17)


class ScriptBehaviour(NamedTuple):
    hold_out: HoldOutMethod
    subset_utts: int
    """The size of the validation set, and of the training subset that diagnostics and combine use."""
    train_combine_egs: int
    diagnostic_egs: int
    jobs: int
    most_open_archives: int
    cutters: Callable[[LengthIndex, Corpus, ChainOptions], tuple[Cutter, Cutter]]
    """Makes the cutter of the training jobs, and that of the two subsets."""
    fewest_frames: int
    """An utterance with fewer frames yields no eg."""
    schedule: Callable[[ChainOptions, int], Schedule]
    """Makes the schedule for a number of archives."""
    combines: bool
    """Whether a combine job runs after the last iteration."""
    fixed_combine_rule: MinibatchRule | None = None
    """The minibatch rule of the combine job, if it does not use that of the training jobs."""
    jobs_from_lattices: bool = False
    """Whether the egs script takes its jobs from the lattices, instead of having a --nj of its own."""
    per_utt: bool = False


def has_seeded_shuffles(options: ChainOptions) -> bool:
    """Whether this Kaldi's programs place gaps and shuffle archives with the seeded generator."""
    return options.kaldi_date < _UNSEEDED_SHUFFLES


def given_or(value: int | None, default: int) -> int:
    """For an option whose default depends on the script, and for which 0 is a value like any other."""
    return default if value is None else value
