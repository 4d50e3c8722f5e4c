"""A whole run as a pure function of a corpus, options and the scripts' behaviour: the egs, then the training."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.replay.behaviour import DIAGNOSTIC_RULE, PriorJobs, ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.egs_dir import Egs, EgsJob, reused_egs
from kaldi_doctor.forecasting.replay.merging import Merged, merge
from kaldi_doctor.forecasting.replay.partition import HoldOut, hold_out, split_jobs
from kaldi_doctor.forecasting.replay.schedule import TrainJob
from kaldi_doctor.forecasting.replay.speech_use import SpeechUse, speech_use
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints, flags_at

PRIOR_RULE = MinibatchRule.parse("128")


class Training:
    """What the trainer does with the egs."""

    def __init__(self, egs: Egs, options: ChainOptions, behaviour: ScriptBehaviour) -> None:
        self.egs = egs
        self.schedule = behaviour.schedule(options, len(egs.archives))
        self.archives = merge(egs.archives, egs.types, options.minibatch_rule)
        self.first_iteration = merge(egs.archives, egs.types, self.schedule.first_iteration_rule)
        """The archives as iteration 0 merges them."""
        self.combine_rule = behaviour.fixed_combine_rule or options.minibatch_rule
        combines = behaviour.combines and self.schedule.reaches_combine
        self.combine = merge(egs.combine, egs.types, self.combine_rule) if combines else None
        priors = behaviour.priors if self.schedule.reaches_priors else None
        self.priors = merge(_prior_egs(egs.archives, priors), egs.types, PRIOR_RULE) if priors else None
        """With a row for each archive that the jobs for the priors read."""
        per_archive = self.first_iteration.minibatches.sum(axis=1), self.archives.minibatches.sum(axis=1)
        self.starved: TrainJob | None = self.schedule.first_starved(*per_archive)
        """The first job that gets no minibatch."""
        self.minibatches = self.schedule.total(*per_archive)

    @property
    def train_diagnostic(self) -> Merged:
        return merge(self.egs.train_diagnostic, self.egs.types, DIAGNOSTIC_RULE)

    @property
    def valid_diagnostic(self) -> Merged:
        return merge(self.egs.valid_diagnostic, self.egs.types, DIAGNOSTIC_RULE)


def _prior_egs(archives: Ints, priors: PriorJobs) -> Ints:
    """A job that takes only a part of its archive is given the same share of each type."""
    read = archives[: priors.jobs if priors.jobs <= len(archives) else 1]
    totals = np.maximum(read.sum(axis=1, keepdims=True), 1)
    return read * np.minimum(totals, priors.egs) // totals


class ReplayedRun:
    """The counts of a run. The replay goes on past a failure wherever it can, so that later failures show too."""

    def __init__(self, corpus: Corpus, options: ChainOptions, behaviour: ScriptBehaviour, held: HoldOut) -> None:
        self.corpus = corpus
        self.options = options
        self.behaviour = behaviour
        self.held = held
        self.training: Training | None = None
        """None if the data cannot be split or held out, so that no egs are made."""

    @property
    def most_jobs(self) -> int:
        """The most jobs into which the egs script could split the data."""
        return len(self.corpus) if self.behaviour.per_utt else self.corpus.num_speakers

    @property
    def can_split(self) -> bool:
        return not self.behaviour.splits_data or self.behaviour.jobs <= self.most_jobs

    @property
    def can_hold_out(self) -> bool:
        if self.behaviour.fewest_utts is not None:
            return len(self.corpus) >= self.behaviour.fewest_utts
        return len(self.held.train_subset) == self.behaviour.subset_utts

    @property
    def trains(self) -> bool:
        """Whether the run carries out an iteration. Without egs that is not known, and taken to be so."""
        return not self.training or bool(self.training.schedule.iterations)

    @property
    def estimates_lda(self) -> bool:
        return self.corpus.estimates_lda and self.options.stage <= self.options.layout.lda_stage

    @property
    def job_without_egs(self) -> EgsJob | None:
        """The first job or subset that makes no eg."""
        egs = self.training.egs if self.training else None
        jobs = [*egs.jobs, egs.valid_job, egs.train_subset_job] if egs else []
        return next((job for job in jobs if not job.egs), None)

    @cached_property
    def speech(self) -> SpeechUse | None:
        """None without egs, and if archives of the reused egs are gone."""
        if (stored := self.corpus.stored_egs) and any(name.endswith(".ark") for name in stored.missing):
            return None
        return speech_use(self.corpus, self.training.egs, self.training.archives) if self.training else None


class Replayer:
    """Replays one corpus under many options, doing each costly step once for all the options that share it."""

    def __init__(
        self,
        corpus: Corpus,
        behaviour_of: Callable[[ChainOptions], ScriptBehaviour],
        make_egs: Callable[[ReplayedRun, list[Ints]], Egs],
    ) -> None:
        self._make_egs = make_egs
        self._corpus = corpus
        self._behaviour_of = behaviour_of
        self._hold_out = cache(partial(hold_out, corpus))
        self._split = cache(partial(split_jobs, corpus))
        self._egs: dict[ChainOptions, Egs] = {}

    def needs_new_egs(self, options: ChainOptions) -> bool:
        return not self._corpus.stored_egs and _egs_key(options) not in self._egs

    def run(self, options: ChainOptions) -> ReplayedRun:
        behaviour = self._behaviour_of(options)
        if stored := self._corpus.stored_egs:
            held = HoldOut(flags_at(stored.valid, len(self._corpus)), stored.valid, stored.valid[:0], 0)
            run = ReplayedRun(self._corpus, options, behaviour, held)
            run.training = Training(reused_egs(self._corpus, stored, held), options, behaviour)
            return run
        widths = options.chunk_widths if behaviour.hold_out == "long-utterances" else ()
        train_size = given_or(behaviour.train_subset_utts, behaviour.subset_utts)
        held = self._hold_out(behaviour.hold_out, behaviour.subset_utts, train_size, widths)
        run = ReplayedRun(self._corpus, options, behaviour, held)
        if run.can_split and run.can_hold_out:
            if (key := _egs_key(options)) not in self._egs:
                members = self._split(behaviour.jobs, behaviour.per_utt) if behaviour.splits_data else []
                self._egs[key] = self._make_egs(run, members)
            run.training = Training(self._egs[key], options, behaviour)
        return run


def same_egs(one: ChainOptions, other: ChainOptions) -> bool:
    return _egs_key(one) == _egs_key(other)


def _egs_key(options: ChainOptions) -> ChainOptions:
    return replace(options, **{name: getattr(type(options), name) for name in options.no_effect_on_egs.split()})
