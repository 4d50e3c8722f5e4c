"""The replay of an egs script such as get_egs.sh: its jobs, its subsets and the archives that it writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kaldi_doctor.forecasting.replay.archives import Archives, count_archives
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Cut, Cutter, length_index
from kaldi_doctor.forecasting.replay.eg_types import EgType, StoredEgs
from kaldi_doctor.forecasting.replay.generators import rand, subset
from kaldi_doctor.forecasting.replay.partition import HoldOut
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints, flags_at

SHUFFLE_GUESS = "one outcome of Kaldi's shuffle; each real archive gets as many egs, but another mix of widths"


class Fate(IntEnum):
    """What a job does with an utterance."""

    USED = 0
    HELD_OUT = 1
    TOO_SHORT = 2
    NO_FEATURES = 3
    NO_LATTICE = 4
    NO_IVECTOR = 5
    OTHER_LENGTH = 6
    """Its lattice does not fit its features."""
    NOT_REACHED = 7
    """The program stopped at this utterance or an earlier one."""


class EgsJob(NamedTuple):
    """One run of the program that makes egs."""

    utts: Ints
    fates: Ints
    egs: int
    used_frames: int
    """The frames of the utterances that yield egs."""
    covered_frames: int
    """Those of the used frames that lie in an eg, and not in a gap between egs."""

    def having(self, fate: Fate) -> Ints:
        return self.utts[self.fates == fate]


@dataclass(frozen=True, eq=False, kw_only=True)
class Egs:
    """An egs directory. Its archives are counts, with a column for each type."""

    types: list[EgType]
    jobs: list[EgsJob]
    valid_job: EgsJob
    train_subset_job: EgsJob
    archives: Ints
    combine: Ints
    train_diagnostic: Ints
    valid_diagnostic: Ints
    fates: Ints
    """For each utterance of the corpus."""
    covered: float
    """The share of the used utterances' frames that lie in an eg."""
    planned_frames: int
    """The frames from which the script works out the number of archives."""
    multiple: int = 1
    """Into how many final archives each archive that the jobs write is divided."""
    guess: str = ""
    """What had to be assumed to fill the archives, if their counts are not exact."""
    guesses_all: bool = False
    """Whether that holds for the jobs and the subsets too."""
    is_sample: bool = False
    """Whether the egs are drawn at random, and so are not meant to cover the speech."""

    @cached_property
    def too_short(self) -> Ints:
        """The utterances that a job or the validation set finds too short."""
        is_short = self.fates == Fate.TOO_SHORT
        is_short[self.valid_job.having(Fate.TOO_SHORT)] = True
        return np.flatnonzero(is_short)


def fates_in(jobs: list[EgsJob], utts: int) -> Ints:
    """An utterance that none of the jobs has is held out."""
    fates = np.full(utts, Fate.HELD_OUT, np.int8)
    for job in jobs:
        fates[job.utts] = job.fates
    return fates


def covered_by(jobs: list[EgsJob]) -> float:
    return sum(job.covered_frames for job in jobs) / max(sum(job.used_frames for job in jobs), 1)


def drawn_job(utts: Ints, egs: int) -> EgsJob:
    """For a job or subset of which only the utterances and the number of egs matter."""
    return EgsJob(utts, np.full(len(utts), Fate.USED, np.int8), egs, 0, 0)


def _supervised_frames(corpus: Corpus, options: ChainOptions, behaviour: ScriptBehaviour) -> tuple[Ints, Ints]:
    """Each utterance's length as the program sees it, and its fate if something that the program needs is missing."""
    frames = corpus.frames
    fates = np.zeros(len(corpus), np.int8)
    if corpus.lattice_frames is not None:
        supervised = -(-corpus.lattice_frames // options.alignment_subsampling)
        fates[np.abs(supervised + (-frames // options.subsampling)) > behaviour.length_tolerance] = Fate.OTHER_LENGTH
        if behaviour.trims_to_supervision:
            frames = np.minimum(frames, supervised * options.subsampling)
    if corpus.ivector_misfit is not None:
        fates[corpus.ivector_misfit > options.ivector_tolerance] = Fate.NO_IVECTOR
    if corpus.lattice_job is not None:
        fates[corpus.lattice_job == 0] = Fate.NO_LATTICE
    fates[corpus.frames < 0] = Fate.NO_FEATURES
    return np.maximum(frames, 0), fates


def _as_far_as_sorted(corpus: Corpus, utts: Ints, fates: Ints, offered: Ints) -> Ints:
    """Of the lattices that it is `offered`, the program finds only those before the first step backwards."""
    if (order := corpus.supervision_order) is None:
        return fates
    order = order[flags_at(offered, len(corpus))[order]]
    found = np.split(order, np.flatnonzero(np.diff(order) <= 0)[:1] + 1)[0]
    return np.where(flags_at(found, len(corpus))[utts] | (fates == Fate.NO_FEATURES), fates, Fate.NO_LATTICE)


class EgsProgram:
    """The runs of the program that cuts utterances into egs."""

    def __init__(self, corpus: Corpus, options: ChainOptions, behaviour: ScriptBehaviour) -> None:
        self._corpus, self._behaviour, self._srand = corpus, behaviour, options.srand
        self._frames, self._fates = _supervised_frames(corpus, options, behaviour)
        self._lengths = length_index(self._frames)
        self._cutter, self._subset_cutter = behaviour.cutters(self._lengths, corpus, options)
        self.types = self._cutter.types
        if self._cutter.too_short is not None:
            self._fates[self._cutter.too_short & (self._fates == Fate.USED)] = Fate.TOO_SHORT

    def _run(self, cutter: Cutter, utts: Ints, fates: Ints, seed: int) -> tuple[EgsJob, Cut]:
        rows = np.flatnonzero(fates == Fate.USED)
        cut = cutter.cut(self._lengths.places[utts[rows]], given_or(self._behaviour.cutting_seed, seed))
        reached = rows[: len(cut.chunk_frames)]
        if len(reached) < len(rows):
            fates[rows[len(reached)] :] = Fate.NOT_REACHED
        fates[reached[cut.chunk_frames == 0]] = Fate.TOO_SHORT
        used = np.where(cut.chunk_frames > 0, self._frames[utts[reached]], 0)
        covered = np.minimum(cut.chunk_frames, used)
        return EgsJob(utts, fates, len(cut.egs), int(used.sum()), int(covered.sum())), cut

    def training_jobs(self, held: HoldOut, members: list[Ints]) -> Iterator[tuple[EgsJob, Cut]]:
        """`members` are the utterances of each job."""
        corpus, behaviour = self._corpus, self._behaviour
        # A job reads only the lattice archive of its own number. If the options ask for other jobs than the lattices
        # have, the lattices are going to be made again, so it does not matter which archive holds them now.
        own_archive_only = behaviour.jobs_from_lattices and corpus.lattice_jobs == (behaviour.jobs, behaviour.per_utt)
        for number, offered in enumerate(members, 1):
            utts = offered[~held.is_valid[offered]]
            fates = self._fates[utts]
            if own_archive_only and corpus.lattice_job is not None:
                fates[(corpus.lattice_job[utts] != number) & (fates != Fate.NO_FEATURES)] = Fate.NO_LATTICE
            yield self._run(self._cutter, utts, _as_far_as_sorted(corpus, utts, fates, offered), number + self._srand)

    def subset_job(self, utts: Ints) -> tuple[EgsJob, Cut]:
        fates = _as_far_as_sorted(self._corpus, utts, self._fates[utts], utts)
        return self._run(self._subset_cutter, utts, fates, self._srand)


def dealt_egs(
    corpus: Corpus, options: ChainOptions, behaviour: ScriptBehaviour, held: HoldOut, members: list[Ints]
) -> Egs:
    """As get_egs.sh makes them: the jobs deal their egs to the archives at random, and the subsets are cut apart."""
    program, jobs = EgsProgram(corpus, options, behaviour), []
    groups = behaviour.archive_groups(count_archives(corpus.num_frames, options.archive_frames))
    archives = Archives(*groups, options, len(program.types))
    for number, (job, cut) in enumerate(program.training_jobs(held, members), 1):
        # Where the copy program has the seed of the program that cut the egs, it draws alike.
        archives.add(cut.egs, cut.draws if behaviour.cutting_seed is None else rand(number + options.srand, job.egs))
        jobs.append(job)
    (valid_job, valid), (train_job, train) = map(program.subset_job, (held.valid, held.train_subset))

    def kept(cut: Cut, most: int) -> Ints:
        return np.bincount(subset(cut.egs, most), minlength=len(program.types))[None]

    return Egs(
        types=program.types,
        jobs=jobs,
        valid_job=valid_job,
        train_subset_job=train_job,
        archives=archives.final(),
        combine=kept(valid, behaviour.valid_combine_egs) + kept(train, behaviour.train_combine_egs),
        train_diagnostic=kept(train, behaviour.diagnostic_egs),
        valid_diagnostic=kept(valid, behaviour.diagnostic_egs),
        fates=fates_in(jobs, len(corpus)),
        covered=covered_by(jobs),
        planned_frames=corpus.num_frames,
        multiple=archives.multiple,
        guess="" if archives.is_exact else SHUFFLE_GUESS,
    )


def reused_egs(corpus: Corpus, stored: StoredEgs, held: HoldOut) -> Egs:
    """The jobs that made these egs are not known. One job stands for them all, so that the speech can be shared out."""
    utts, widths = np.flatnonzero(~held.is_valid), np.array([eg_type.width for eg_type in stored.types])
    is_used = corpus.frames[utts] >= widths.min()
    used = int(corpus.frames[utts[is_used]].sum())
    covered = min(int((stored.archives @ widths).sum()), used)
    job = EgsJob(utts, np.where(is_used, Fate.USED, Fate.TOO_SHORT), int(stored.archives.sum()), used, covered)
    return Egs(
        types=stored.types,
        jobs=[job],
        valid_job=drawn_job(held.valid, int(stored.valid_diagnostic.sum())),
        train_subset_job=drawn_job(held.train_subset, int(stored.combine.sum())),
        archives=stored.archives,
        combine=stored.combine,
        train_diagnostic=stored.train_diagnostic,
        valid_diagnostic=stored.valid_diagnostic,
        fates=fates_in([job], len(corpus)),
        covered=covered_by([job]),
        planned_frames=corpus.num_frames,
    )
