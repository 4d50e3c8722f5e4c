"""The replay of chain2's get_raw_egs.sh, process_egs.sh and randomize_egs.sh. Its "archives" are the scp files."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kaldi_doctor.forecasting.replay.archives import count_archives, empty_counts
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.egs_dir import (
    SHUFFLE_GUESS,
    Egs,
    EgsJob,
    EgsProgram,
    Fate,
    covered_by,
    fates_in,
)
from kaldi_doctor.forecasting.replay.generators import buffered_shuffle, shuffled_head, shuffled_list
from kaldi_doctor.forecasting.replay.partition import HoldOut
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column

_LONGEST_OFFSET = 12
_NUMBERS_GUESS = "the numeric ids of the subsets match no frame number or offset in the lines of all.scp"


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedEgs(Egs):
    counted_egs: int
    """Those that get_raw_egs.sh finds in the logs of its jobs."""
    subset_may_be_larger: bool
    """Whether an id of the training subset could also match the numbers in an scp line."""


@dataclass(frozen=True)
class Dealing:
    """The options of process_egs.sh and randomize_egs.sh."""

    jobs: int
    buffer: int
    srand: int
    repeats: int
    blocks: int


def containing_any(ids: Column, wanted: Column) -> Flags:
    """Which ids have one of the wanted ones inside them, as `fgrep -f` finds them.

    Every wanted id ends in one of a few tails of equal length. Only where such a tail is found are whole ids compared.
    """
    found, sizes = np.zeros(len(ids), bool), np.unique(wanted.lengths).tolist()
    tails, rows = Column(wanted.data, wanted.ends - sizes[0], wanted.ends), np.arange(len(ids))
    for back in range(int(ids.lengths.max()) - sizes[0] + 1):
        rows = rows[ids.lengths[rows] >= sizes[0] + back]
        ends = ids.ends[rows] - back
        is_hit = tails.find(Column(ids.data, ends - sizes[0], ends)) >= 0
        hits, ends = rows[is_hit], ends[is_hit]
        for size in sizes:
            fits = ends - size >= ids.starts[hits]
            found[hits[fits][wanted.find(Column(ids.data, ends[fits] - size, ends[fits])) >= 0]] = True
    return found


def _is_counted(frames: int, egs: int) -> bool:
    """The script's pattern for a job's average chunk length needs three characters, so it misses 60 but not 60.5."""
    return egs > 0 and len(f"{np.float32(frames / egs):g}") >= 3


def _files(egs: Ints, types: int, files: int, dealing: Dealing) -> Ints:
    """The egs of each type in each scp file. Their order matters only if there are several types and several files."""
    counts = empty_counts(files, types)
    if files == 1:
        return counts + np.bincount(egs, minlength=types)
    is_mixed = bool((egs != egs[:1]).any())
    if is_mixed:
        runs = enumerate(np.array_split(egs, dealing.jobs), 1 + dealing.srand)
        egs = shuffled_list(np.concatenate([buffered_shuffle(run, dealing.buffer or 1, seed) for seed, run in runs]))

    @cache
    def first_cells(size: int) -> Ints:
        """For each line of a block. Every block is shuffled with the same seed."""
        file_at = np.repeat(np.arange(files), size // files + (np.arange(files) < size % files))
        cells = np.empty(size, np.int64)
        cells[shuffled_head(size, size)] = file_at * types
        return cells

    for block in np.array_split(egs, dealing.blocks):
        if len(block):
            counts += np.bincount(first_cells(len(block)) + block, minlength=counts.size).reshape(counts.shape)
    return counts


def listed_egs(
    corpus: Corpus,
    options: ChainOptions,
    behaviour: ScriptBehaviour,
    held: HoldOut,
    members: list[Ints],
    dealing: Dealing,
) -> ListedEgs:
    assert corpus.ids is not None
    ids, program = corpus.ids, EgsProgram(corpus, options, behaviour)
    widths, jobs, counted = np.array([eg_type.width for eg_type in program.types]), [], 0
    parts, chunks = [], []
    for job, cut in program.training_jobs(held, members):
        jobs.append(job)
        parts.append(cut.egs)
        chunks.append(cut.chunks)
        counted += job.egs if _is_counted(int(cut.chunk_frames.sum()), job.egs) else 0
    egs, fates = np.concatenate(parts), fates_in(jobs, len(corpus))
    used, chunks_of_used = np.concatenate([job.having(Fate.USED) for job in jobs]), np.concatenate(chunks)

    def subset(drawn: Ints) -> tuple[EgsJob, Ints]:
        is_in = containing_any(ids, ids.take(drawn))
        counts = np.bincount(egs[np.repeat(is_in[used], chunks_of_used)], minlength=len(widths))
        return EgsJob(np.flatnonzero(is_in), fates[is_in], int(counts.sum()), 0, 0), counts[None]

    train_job, train = subset(held.train_subset)
    valid_job, valid = (train_job, train) if corpus.group_of is None else subset(held.valid)
    believed = counted or max(len(egs), 1)
    planned = believed * dealing.repeats * (corpus.num_frames // believed)
    archives = _files(egs, len(widths), count_archives(planned, options.frames_per_iter), dealing)
    is_unseeded = not dealing.buffer and len(archives) > 1 and np.count_nonzero(archives.any(axis=0)) > 1
    has_numbers = any(name.isdigit() and len(name) <= _LONGEST_OFFSET for name in ids.take(held.train_subset).raws())
    may_be_larger = has_numbers and train_job.egs < len(egs)
    return ListedEgs(
        types=program.types,
        jobs=jobs,
        valid_job=valid_job,
        train_subset_job=train_job,
        archives=archives,
        combine=train,
        train_diagnostic=train,
        valid_diagnostic=valid,
        fates=fates,
        covered=covered_by(jobs),
        planned_frames=planned,
        guess=_NUMBERS_GUESS if may_be_larger else SHUFFLE_GUESS if is_unseeded else "",
        guesses_all=may_be_larger,
        counted_egs=counted,
        subset_may_be_larger=may_be_larger,
    )
