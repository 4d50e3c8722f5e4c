"""How one trainer's scripts behave under one set of options. This is all that the replay knows of the trainer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.replay.archives import rounded_down_groups
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Cutter, LengthIndex, chunkers
from kaldi_doctor.forecasting.replay.partition import HoldOutMethod
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.train_options import ChainOptions

DIAGNOSTIC_RULE = MinibatchRule.parse("1:64")


class PriorJobs(NamedTuple):
    """The jobs that average the network's output after combine."""

    jobs: int
    egs: int
    """The most that one of them takes from its archive."""


class ScriptBehaviour(NamedTuple):
    hold_out: HoldOutMethod
    subset_utts: int
    """The size of the validation set, and of the training subset that diagnostics and combine use."""
    jobs: int
    fewest_frames: int
    """An utterance with fewer frames yields no eg."""
    schedule: Callable[[ChainOptions, int], Schedule]
    """Makes the schedule for a number of archives."""
    combines: bool
    """Whether a combine job runs after the last iteration."""
    fixed_combine_rule: MinibatchRule | None = None
    """The minibatch rule of the combine job, if it does not use that of the training jobs."""
    priors: PriorJobs | None = None
    train_subset_utts: int | None = None
    """The size of the training subset, if it is set apart from `subset_utts`."""
    fewest_utts: int | None = None
    """What the script asks of the data's size. None if it asks that the training subset is filled."""
    valid_combine_egs: int = 0
    train_combine_egs: int = 0
    diagnostic_egs: int = 0
    cutters: Callable[[LengthIndex, Corpus, ChainOptions], tuple[Cutter, Cutter]] = chunkers
    """Makes the cutter of the training jobs, and that of the two subsets."""
    cutting_seed: int | None = None
    """The seed of every run of the egs program, if it takes no --srand."""
    length_tolerance: int = 1
    """The most output frames by which the supervision may differ from the features."""
    trims_to_supervision: bool = True
    """Whether an utterance is cut down to its supervision, if that is the shorter."""
    archive_groups: Callable[[int], tuple[int, int]] = partial(rounded_down_groups, 508)
    """For the archives that are wanted: how many the jobs write, and into how many each of these is divided."""
    splits_data: bool = True
    """Whether the jobs work on the parts that utils/split_data.sh makes."""
    jobs_from_lattices: bool = False
    """Whether the egs script takes its jobs from the lattices, instead of having a --nj of its own."""
    per_utt: bool = False


def given_or(value: int | None, default: int) -> int:
    """For an option whose default depends on the script, and for which 0 is a value like any other."""
    return default if value is None else value
