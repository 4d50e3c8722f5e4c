"""The replay of get_egs.sh and get_egs_e2e.sh."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.archives import Archives
from kaldi_doctor.forecasting.behaviour import behaviour_of
from kaldi_doctor.forecasting.corpus import Corpus
from kaldi_doctor.forecasting.cutting import Chunker, Cut, EgType, WholeUtterances
from kaldi_doctor.forecasting.generators import subset
from kaldi_doctor.forecasting.options import ChainOptions
from kaldi_doctor.forecasting.partition import HoldOut
from kaldi_doctor.tables.arrays import Ints

MOST_EGS = 2_000_000_000
_SUPERVISION_TOLERANCE = 1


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


class Job(NamedTuple):
    """One run of the program that makes egs."""

    utts: Ints
    fates: Ints
    egs: int
    covered_frames: int

    def having(self, fate: Fate) -> Ints:
        return self.utts[self.fates == fate]


@dataclass(frozen=True, eq=False)
class Egs:
    """An egs directory. Its archives are counts, with a column for each type."""

    types: list[EgType]
    jobs: list[Job]
    valid_job: Job
    train_subset_job: Job
    archives: Ints
    multiple: int
    repeatable: bool
    combine: Ints
    train_diagnostic: Ints
    valid_diagnostic: Ints

    @cached_property
    def fates(self) -> Ints:
        """For each utterance of the corpus."""
        fates = np.full(sum(len(job.utts) for job in self.jobs) + len(self.valid_job.utts), Fate.HELD_OUT, np.int8)
        for job in self.jobs:
            fates[job.utts] = job.fates
        return fates

    @cached_property
    def too_short(self) -> Ints:
        """The utterances that a job or the validation set finds too short."""
        return np.sort(np.concatenate([job.having(Fate.TOO_SHORT) for job in (*self.jobs, self.valid_job)]))


def _supervised_frames(corpus: Corpus, options: ChainOptions) -> tuple[Ints, Ints]:
    """Each utterance's length as the program sees it, and whether it has all that the program needs."""
    frames = corpus.frames
    fates = np.zeros(len(corpus), np.int8)
    if corpus.lattice_frames is not None:
        supervised = -(-corpus.lattice_frames // options.alignment_subsampling)
        fates[np.abs(supervised + (-frames // options.subsampling)) > _SUPERVISION_TOLERANCE] = Fate.OTHER_LENGTH
        frames = np.minimum(frames, supervised * options.subsampling)
    if corpus.ivector_fits is not None:
        fates[~corpus.ivector_fits] = Fate.NO_IVECTOR
    if corpus.lattice_job is not None:
        fates[corpus.lattice_job == 0] = Fate.NO_LATTICE
    fates[corpus.frames < 0] = Fate.NO_FEATURES
    return np.maximum(frames, 0), fates


def make_egs(corpus: Corpus, options: ChainOptions, held: HoldOut, members: list[Ints]) -> Egs:
    behaviour = behaviour_of(options)
    frames, fates = _supervised_frames(corpus, options)
    if (
        options.script == "chain"
        and (about := int(frames.sum()) // (options.rounded_widths[0] - options.overlap)) > MOST_EGS
    ):
        raise DoctorError(f"these lengths and chunk widths give about {about:,} egs; the limit is {MOST_EGS:,}")
    lengths, length_of = _distinct(frames)
    cutter, subset_cutter = _cutters(lengths, options, corpus)
    if isinstance(cutter, WholeUtterances) and corpus.fewest_outputs is not None:
        crowded = cutter.widths[length_of] // options.subsampling < corpus.fewest_outputs
        fates[crowded & ~cutter.stops[length_of] & (fates == Fate.USED)] = Fate.TOO_SHORT

    def run(using: Chunker | WholeUtterances, utts: Ints, own_fates: Ints, seed: int) -> tuple[Job, Cut]:
        rows = np.flatnonzero(own_fates == Fate.USED)
        cut = using.cut(length_of[utts[rows]], seed)
        reached = rows[: len(cut.chunk_frames)]
        if len(reached) < len(rows):
            own_fates[rows[len(reached)] :] = Fate.NOT_REACHED
        own_fates[reached[cut.chunk_frames == 0]] = Fate.TOO_SHORT
        covered = np.minimum(cut.chunk_frames, frames[utts[reached]])
        return Job(utts, own_fates, len(cut.egs), int(covered.sum())), cut

    archives = Archives(corpus.num_frames, options, len(cutter.types))
    # A job reads only the lattice archive of its own number. Another split means that they will be made anew.
    own_archive_only = behaviour.jobs_from_lattices and corpus.lattice_jobs == (behaviour.jobs, behaviour.per_utt)
    jobs = []
    for number, utts in enumerate(members, 1):
        utts = utts[~held.is_valid[utts]]
        own_fates = fates[utts]
        if own_archive_only and corpus.lattice_job is not None:
            own_fates[(corpus.lattice_job[utts] != number) & (own_fates != Fate.NO_FEATURES)] = Fate.NO_LATTICE
        job, cut = run(cutter, utts, own_fates, number + options.srand)
        archives.add(cut)
        jobs.append(job)

    valid_job, valid = run(subset_cutter, held.valid, fates[held.valid], options.srand)
    train_job, train = run(subset_cutter, held.train_subset, fates[held.train_subset], options.srand)

    def kept(cut: Cut, most: int) -> Ints:
        return np.bincount(subset(cut.egs, most), minlength=len(cutter.types))[None]

    return Egs(
        types=cutter.types,
        jobs=jobs,
        valid_job=valid_job,
        train_subset_job=train_job,
        archives=archives.final(),
        multiple=archives.multiple,
        repeatable=archives.repeatable,
        combine=kept(valid, options.num_valid_egs_combine) + kept(train, behaviour.train_combine_egs),
        train_diagnostic=kept(train, behaviour.diagnostic_egs),
        valid_diagnostic=kept(valid, behaviour.diagnostic_egs),
    )


def _distinct(frames: Ints) -> tuple[Ints, Ints]:
    """As np.unique with its inverse, without the sort."""
    if frames.max() > 16 * len(frames):
        return np.unique(frames, return_inverse=True)
    occurs = np.bincount(frames) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[frames]


def _cutters(lengths: Ints, options: ChainOptions, corpus: Corpus) -> list[Chunker] | list[WholeUtterances]:
    """For the jobs, and for the two subsets, which get no overlap."""
    if options.script == "e2e":
        return [WholeUtterances(lengths, options, corpus.allowed_lengths)] * 2
    plain = Chunker(lengths, options, 0)
    return [Chunker(lengths, options, options.overlap) if options.overlap else plain, plain]
