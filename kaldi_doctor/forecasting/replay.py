"""A whole chain run as a pure function of a corpus and options: the egs, the training, and where it stops."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal

import numpy as np

from kaldi_doctor.forecasting.behaviour import DIAGNOSTIC_RULE, behaviour_of
from kaldi_doctor.forecasting.corpus import Corpus
from kaldi_doctor.forecasting.egs import Egs, Fate, Job, make_egs
from kaldi_doctor.forecasting.merging import Merged, merge
from kaldi_doctor.forecasting.options import ChainOptions
from kaldi_doctor.forecasting.partition import HoldOut, hold_out, split_jobs
from kaldi_doctor.forecasting.schedule import Schedule, TrainJob

Stage = Literal["get_egs", "setup", "train", "combine"]
Failure = Literal[
    "first-split",
    "no-allowed-lengths",
    "split",
    "too-few-utts",
    "length-not-allowed",
    "empty-job",
    "empty-subset",
    "empty-archive",
    "too-many-jobs",
    "lda-input",
    "network-input",
    "starved-job",
    "starved-combine",
    "no-iterations",
]
_STAGES: dict[Failure, Stage] = {
    "first-split": "setup",
    "too-many-jobs": "setup",
    "lda-input": "setup",
    "network-input": "train",
    "starved-job": "train",
    "starved-combine": "combine",
    "no-iterations": "train",
}
_AFTER_THE_EGS = ("minibatch_rule", "num_epochs", "num_jobs_initial", "num_jobs_final", "first_split_jobs")


@dataclass(frozen=True)
class Speech:
    """Where the frames go in one pass over the archives, in hours. The parts add up to the total."""

    total: float
    held_out: float
    skipped: float
    """Without a usable lattice or ivector, or after the point at which a job stopped."""
    too_short: float
    gaps: float
    discarded: float
    trained: float

    @property
    def kept(self) -> float:
        return self.share(self.trained)

    def share(self, hours: float) -> float:
        return hours / self.total if self.total else 0.0

    @property
    def wasteful(self) -> bool:
        """Leftovers of merging weigh less than the other losses, as each epoch shuffles others into their place."""
        available, never_seen = self.total - self.held_out, self.skipped + self.too_short + self.gaps
        return never_seen > 0.1 * available or self.trained < 0.75 * available or self.kept < 0.5


class Training:
    """What train.py does with the egs."""

    def __init__(self, egs: Egs, options: ChainOptions) -> None:
        self.egs = egs
        self.schedule = Schedule(options, len(egs.archives))
        self.archives = merge(egs.archives, egs.types, options.minibatch_rule)
        self.halved = merge(egs.archives, egs.types, options.minibatch_rule.halved())
        rule = behaviour_of(options).combine_rule
        self.combine = merge(egs.combine, egs.types, rule) if rule and self.schedule.reaches_combine else None
        per_archive = self.halved.minibatches.sum(axis=1), self.archives.minibatches.sum(axis=1)
        self.starved: TrainJob | None = self.schedule.first_starved(*per_archive)
        self.minibatches = self.schedule.total(*per_archive)

    @property
    def train_diagnostic(self) -> Merged:
        return merge(self.egs.train_diagnostic, self.egs.types, DIAGNOSTIC_RULE)

    @property
    def valid_diagnostic(self) -> Merged:
        return merge(self.egs.valid_diagnostic, self.egs.types, DIAGNOSTIC_RULE)


class Run:
    """The replay goes on past a failure wherever it can, so that later failures show too."""

    def __init__(self, corpus: Corpus, options: ChainOptions, held: HoldOut, egs: Egs | None) -> None:
        self.corpus = corpus
        self.options = options
        self.behaviour = behaviour_of(options)
        self.held = held
        self.training = Training(egs, options) if egs else None
        self.failures = list(self._failures())
        """In the order in which Kaldi would meet them."""

    @property
    def fails_at(self) -> Stage | None:
        return stage_of(self.failures[0]) if self.failures else None

    @property
    def first_split_jobs(self) -> int:
        """train.py splits the data by speaker once before get_egs.sh does."""
        return max(self.options.first_split_jobs, 0) or self.corpus.tree_jobs or 0

    @property
    def barren(self) -> Job | None:
        """The first job or subset that makes no eg."""
        egs = self.training.egs if self.training else None
        everyone = [*egs.jobs, egs.valid_job, egs.train_subset_job] if egs else []
        return next((job for job in everyone if not job.egs), None)

    def _failures(self) -> Iterator[Failure]:
        if self.first_split_jobs > self.corpus.num_speakers:
            yield "first-split"
        if self.options.script == "e2e" and self.corpus.allowed_lengths is None:
            yield "no-allowed-lengths"
        if not _can_split(self.corpus, self.options):
            yield "split"
        if not _can_hold_out(self.held, self.options):
            yield "too-few-utts"
        if self.training:
            yield from _egs_failures(self.training.egs)
            yield from _training_failures(self.training, self.options, self.corpus)

    @cached_property
    def speech(self) -> Speech | None:
        if not self.training:
            return None
        egs, merged = self.training.egs, self.training.archives
        frames = np.bincount(egs.fates, np.maximum(self.corpus.frames, 0), len(Fate))
        covered = sum(job.covered_frames for job in egs.jobs)
        widths = np.array([eg_type.width for eg_type in egs.types])
        discarded = covered * float((merged.discarded @ widths).sum()) / max(float((merged.egs @ widths).sum()), 1)
        parts = {
            "total": frames.sum(),
            "held_out": frames[Fate.HELD_OUT],
            "skipped": frames[Fate.NO_FEATURES :].sum(),
            "too_short": frames[Fate.TOO_SHORT],
            "gaps": frames[Fate.USED] - covered,
            "discarded": discarded,
            "trained": max(covered - discarded, 0),
        }
        return Speech(**{name: float(part) * self.corpus.frame_shift / 3600 for name, part in parts.items()})


def stage_of(failure: Failure) -> Stage:
    return _STAGES.get(failure, "get_egs")


def _can_split(corpus: Corpus, options: ChainOptions) -> bool:
    behaviour = behaviour_of(options)
    return behaviour.jobs <= (len(corpus) if behaviour.per_utt else corpus.num_speakers)


def _can_hold_out(held: HoldOut, options: ChainOptions) -> bool:
    return len(held.train_subset) == behaviour_of(options).subset_utts


def _egs_failures(egs: Egs) -> Iterator[Failure]:
    # In a training job the same error is lost in the middle of a pipe.
    if any(len(job.having(Fate.NOT_REACHED)) for job in (egs.valid_job, egs.train_subset_job)):
        yield "length-not-allowed"
    if not all(job.egs for job in egs.jobs):
        yield "empty-job"
    if not all(counts.any() for counts in (egs.combine, egs.train_diagnostic, egs.valid_diagnostic)):
        yield "empty-subset"
    if not egs.archives[:: egs.multiple].any(axis=1).all():
        yield "empty-archive"


def _training_failures(training: Training, options: ChainOptions, corpus: Corpus) -> Iterator[Failure]:
    if options.num_jobs_final > len(training.egs.archives) * options.subsampling:
        yield "too-many-jobs"
    if corpus.misfit:
        yield corpus.misfit
    if training.starved:
        yield "starved-job"
    if training.combine and not training.combine.minibatches.any():
        yield "starved-combine"
    if not training.schedule.num_iters:
        yield "no-iterations"


class Replayer:
    """Replays one corpus under many options, doing each costly step once for all the options that share it."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._hold_out = cache(partial(hold_out, corpus))
        self._split = cache(partial(split_jobs, corpus))
        self._egs: dict[ChainOptions, Egs] = {}

    def needs_new_egs(self, options: ChainOptions) -> bool:
        return _egs_key(options) not in self._egs

    def run(self, options: ChainOptions) -> Run:
        behaviour = behaviour_of(options)
        widths = options.chunk_widths if behaviour.hold_out == "long-utterances" else ()
        held = self._hold_out(behaviour.hold_out, behaviour.subset_utts, widths)
        if not (_can_split(self.corpus, options) and _can_hold_out(held, options)):
            return Run(self.corpus, options, held, None)
        if (key := _egs_key(options)) not in self._egs:
            self._egs[key] = make_egs(self.corpus, options, held, self._split(behaviour.jobs, behaviour.per_utt))
        return Run(self.corpus, options, held, self._egs[key])


def _egs_key(options: ChainOptions) -> ChainOptions:
    return replace(options, **{name: getattr(ChainOptions, name) for name in _AFTER_THE_EGS})
