"""The replay of an egs script such as get_egs.sh: its jobs, its subsets and the archives that it writes."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kaldi_doctor.forecasting.replay.archives import Archives
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Cut, Cutter, length_index
from kaldi_doctor.forecasting.replay.eg_types import EgType, StoredEgs
from kaldi_doctor.forecasting.replay.generators import subset
from kaldi_doctor.forecasting.replay.partition import HoldOut
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints, flags_at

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


@dataclass(frozen=True, eq=False)
class Egs:
    """An egs directory. Its archives are counts, with a column for each type."""

    types: list[EgType]
    jobs: list[EgsJob]
    valid_job: EgsJob
    train_subset_job: EgsJob
    archives: Ints
    multiple: int
    """Into how many final archives each archive that the jobs write is divided."""
    repeatable: bool
    """Whether two real runs would put the same numbers of each type in each archive."""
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
    """Each utterance's length as the program sees it, and its fate if something that the program needs is missing."""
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


def _as_far_as_sorted(corpus: Corpus, utts: Ints, fates: Ints, offered: Ints) -> Ints:
    """Of the lattices that it is `offered`, the program finds only those before the first step backwards."""
    if (order := corpus.supervision_order) is None:
        return fates
    order = order[flags_at(offered, len(corpus))[order]]
    found = np.split(order, np.flatnonzero(np.diff(order) <= 0)[:1] + 1)[0]
    return np.where(flags_at(found, len(corpus))[utts] | (fates == Fate.NO_FEATURES), fates, Fate.NO_LATTICE)


def make_egs(
    corpus: Corpus, options: ChainOptions, behaviour: ScriptBehaviour, held: HoldOut, members: list[Ints]
) -> Egs:
    """`members` are the utterances of each job."""
    frames, fates = _supervised_frames(corpus, options)
    lengths = length_index(frames)
    cutter, subset_cutter = behaviour.cutters(lengths, corpus, options)
    if cutter.too_short is not None:
        fates[cutter.too_short & (fates == Fate.USED)] = Fate.TOO_SHORT

    def run(using: Cutter, utts: Ints, own_fates: Ints, seed: int) -> tuple[EgsJob, Cut]:
        rows = np.flatnonzero(own_fates == Fate.USED)
        cut = using.cut(lengths.places[utts[rows]], seed)
        reached = rows[: len(cut.chunk_frames)]
        if len(reached) < len(rows):
            own_fates[rows[len(reached)] :] = Fate.NOT_REACHED
        own_fates[reached[cut.chunk_frames == 0]] = Fate.TOO_SHORT
        used = np.where(cut.chunk_frames > 0, frames[utts[reached]], 0)
        covered = np.minimum(cut.chunk_frames, used)
        return EgsJob(utts, own_fates, len(cut.egs), int(used.sum()), int(covered.sum())), cut

    archives = Archives(corpus.num_frames, options, behaviour.most_open_archives, len(cutter.types))
    # A job reads only the lattice archive of its own number. If the options ask for other jobs than the lattices
    # have, the lattices are going to be made again, so it does not matter which archive holds them now.
    own_archive_only = behaviour.jobs_from_lattices and corpus.lattice_jobs == (behaviour.jobs, behaviour.per_utt)
    jobs = []
    for number, offered in enumerate(members, 1):
        utts = offered[~held.is_valid[offered]]
        own_fates = fates[utts]
        if own_archive_only and corpus.lattice_job is not None:
            own_fates[(corpus.lattice_job[utts] != number) & (own_fates != Fate.NO_FEATURES)] = Fate.NO_LATTICE
        own_fates = _as_far_as_sorted(corpus, utts, own_fates, offered)
        job, cut = run(cutter, utts, own_fates, number + options.srand)
        archives.add(cut)
        jobs.append(job)

    (valid_job, valid), (train_job, train) = (
        run(subset_cutter, utts, _as_far_as_sorted(corpus, utts, fates[utts], utts), options.srand)
        for utts in (held.valid, held.train_subset)
    )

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


def reused_egs(corpus: Corpus, stored: StoredEgs, held: HoldOut) -> Egs:
    """The jobs that made these egs are not known. One job stands for them all, so that the speech can be shared out."""
    utts, widths = np.flatnonzero(~held.is_valid), np.array([eg_type.width for eg_type in stored.types])
    is_used = corpus.frames[utts] >= widths.min()
    used = int(corpus.frames[utts[is_used]].sum())
    covered = min(int((stored.archives @ widths).sum()), used)
    job = EgsJob(utts, np.where(is_used, Fate.USED, Fate.TOO_SHORT), int(stored.archives.sum()), used, covered)

    def subset_job(rows: Ints, counts: Ints) -> EgsJob:
        return EgsJob(rows, np.full(len(rows), Fate.USED), int(counts.sum()), 0, 0)

    return Egs(
        types=stored.types,
        jobs=[job],
        valid_job=subset_job(held.valid, stored.valid_diagnostic),
        train_subset_job=subset_job(held.train_subset, stored.combine),
        archives=stored.archives,
        multiple=1,
        repeatable=True,
        combine=stored.combine,
        train_diagnostic=stored.train_diagnostic,
        valid_diagnostic=stored.valid_diagnostic,
    )
