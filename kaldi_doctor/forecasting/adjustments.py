"""The small changes of options that are worth trying against each failure, and against waste."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.replay.egs_dir import Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun, Training
from kaldi_doctor.forecasting.train_options import MOST_WIDTHS, ChainOptions
from kaldi_doctor.tables.arrays import Ints

_NARROWEST_ADVISED = 30
_ROOMY_ARCHIVE = 20
"""In minibatches of the largest size."""


class OptionChange(NamedTuple):
    field: str
    """Of ChainOptions. The change is left out for a trainer that has no option for it."""
    value: str
    phrase: str
    """The change in words, such as "allow minibatches as small as 32"."""
    size: float
    """How far it departs from the recipe: 1 leaves the egs as they are, 2 remakes them, 4 remakes the lattices."""
    last_resort: bool = False
    """Whether it is offered only if nothing else cures the run."""


Adjustment = tuple[OptionChange, ...]
"""Changes that only make sense together."""


def against_first_split(run: ReplayedRun) -> Iterator[Adjustment]:
    speakers = run.corpus.num_speakers
    yield (
        OptionChange(
            "first_split_jobs", str(speakers), f"let train.py split the data into {counted(speakers, 'part')}", 1
        ),
    )


def against_egs_split(run: ReplayedRun) -> Iterator[Adjustment]:
    return _other_split(run, run.most_jobs)


def against_too_few_utts(run: ReplayedRun) -> Iterator[Adjustment]:
    return subsets_of(run, run.held.candidates // 10 or 1)


def against_empty_job(run: ReplayedRun) -> Iterator[Adjustment]:
    yield from _more_usable_utterances(run)
    yield from _other_split(run, run.behaviour.jobs // 2)


def against_empty_subset(run: ReplayedRun) -> Iterator[Adjustment]:
    if run.job_without_egs:
        yield from _more_usable_utterances(run)
        yield from subsets_of(run, 2 * run.behaviour.subset_utts)
    elif not run.behaviour.diagnostic_egs:
        yield egs_change("num_egs_diagnostic", 400, "keep 400 egs for diagnostics")
        yield egs_change("diagnostic_frames", 10_000, "keep 10,000 frames for diagnostics")
    else:
        yield egs_change("num_train_egs_combine", 1000, "keep 1,000 egs for combine")
        yield egs_change("train_combine_frames", 60_000, "keep 60,000 frames for combine")


def against_empty_archive(run: ReplayedRun) -> Iterator[Adjustment]:
    yield from larger_archives(run)
    yield from narrower_width(run)


def against_starved_job(run: ReplayedRun) -> Iterator[Adjustment]:
    yield from smaller_minibatches(run, lambda training: not training.starved)
    yield from against_empty_archive(run)


def more_iterations(run: ReplayedRun, fewest: int = 1) -> Iterator[Adjustment]:
    assert run.training
    options = run.options
    archives = len(run.training.egs.archives) * options.passes
    epochs = math.ceil((fewest * (options.num_jobs_initial + options.num_jobs_final) + 1) / 2 / archives)
    yield (OptionChange("num_epochs", str(epochs), f"train for {counted(epochs, 'epoch')}", 1),)


def against_waste(run: ReplayedRun) -> Iterator[Adjustment]:
    if not (speech := run.speech):
        return
    if speech.share(speech.skipped) > 0.03:
        yield from _fitting_supervision(run)
    if speech.share(speech.discarded) > 0.03:
        yield from smaller_minibatches(run, lambda new: 20 * new.archives.discarded.sum() <= new.archives.egs.sum())
        yield from larger_archives(run)
    if speech.share(speech.too_short + speech.gaps) > 0.03:
        yield from narrower_width(run)
    if speech.share(speech.held_out) > 0.15:
        yield from subsets_of(run, run.behaviour.subset_utts * 0.1 / speech.share(speech.held_out))


def against_too_many_jobs(run: ReplayedRun) -> Iterator[Adjustment]:
    """Fewer jobs alone leave few iterations, and smaller archives alone leave each job few minibatches."""
    assert run.training
    options, archives = run.options, len(run.training.egs.archives)
    yield _final_jobs(run, archives * options.jobs_per_archive, keep_initial=True)
    yield _final_jobs(run, archives, keep_initial=False)
    needed = -(-options.num_jobs_final // options.jobs_per_archive)
    yield from _archives_of(run, run.training.egs.planned_frames / (needed - 0.5))
    for minibatches in (_ROOMY_ARCHIVE, _ROOMY_ARCHIVE // 2):
        more = int(run.training.egs.archives.sum()) // (minibatches * options.minibatch_rule.largest)
        if archives < (more := min(more, options.num_jobs_final - 1)):
            for smaller in _archives_of(run, run.training.egs.planned_frames / (more - 0.5)):
                yield (*_final_jobs(run, more, keep_initial=False), *smaller)


def _final_jobs(run: ReplayedRun, final: int, *, keep_initial: bool) -> Adjustment:
    """Unless it is to be kept, the initial number falls in proportion."""
    initial = run.options.num_jobs_initial
    fewer = min(initial, final) if keep_initial else min(-(-initial * final // run.options.num_jobs_final), final)
    changes = [OptionChange("num_jobs_final", str(final), f"end with {counted(final, 'training job')}", 1)]
    if fewer < initial:
        changes.insert(0, OptionChange("num_jobs_initial", str(fewer), f"start with {fewer}", 0.1))
    return tuple(changes)


def against_starved_combine(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    yield from smaller_minibatches(run, lambda new: bool(new.combine and new.combine.minibatches.any()))
    yield from narrower_width(run)
    most = run.behaviour.train_combine_egs
    if run.training.egs.train_subset_job.egs > most:
        more = max(2 * most, 1000)
        yield egs_change("num_train_egs_combine", more, f"keep up to {more:,} egs for combine")
    else:
        yield from subsets_of(run, 2 * run.behaviour.subset_utts)


def restoring_egs_opts(run: ReplayedRun) -> Iterator[Adjustment]:
    if run.options.dropped_egs_opts:
        yield (OptionChange("egs_opts", "", "give the values of every --egs.opts in one", 0.5),)


def egs_change(field: str, value: object, phrase: str) -> Adjustment:
    return (OptionChange(field, str(value), phrase, 2),)


def _more_usable_utterances(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.job_without_egs
    yield from _fitting_supervision(run)
    yield from narrower_width(run, run.job_without_egs.having(Fate.TOO_SHORT))


def smaller_minibatches(run: ReplayedRun, enough: Callable[[Training], object]) -> Iterator[Adjustment]:
    """Allow smaller and smaller sizes until `enough` holds. Kaldi still fills the larger sizes first."""
    assert run.training
    rule = run.options.minibatch_rule
    while rule != (smaller := rule.with_smaller_size()):
        rule = smaller
        if enough(Training(run.training.egs, replace(run.options, minibatch_rule=rule), run.behaviour)):
            break
    if rule != run.options.minibatch_rule:
        smallest = min(min(sizes)[0] for _, sizes in rule.clauses)
        yield (OptionChange("minibatch_rule", str(rule), f"allow minibatches as small as {smallest}", 1),)


def narrower_width(run: ReplayedRun, short: Ints | None = None) -> Iterator[Adjustment]:
    """Add a width that fits nine tenths of the too-short speech. If gaps lose more, add one that fills them."""
    assert run.training
    options = run.options
    if len(options.chunk_widths) == MOST_WIDTHS or not run.speech:
        return
    width = run.behaviour.fewest_frames * 2 // 3
    if short is None and run.speech.too_short >= run.speech.gaps / 2:
        short = np.flatnonzero(run.training.egs.fates == Fate.TOO_SHORT)
    if short is not None and len(short):
        frames = np.sort(run.corpus.frames[short])
        width = int(frames[np.searchsorted(np.cumsum(frames), frames.sum() / 10)])
    step = options.subsampling * (max(10 // options.subsampling, 1) if width >= 2 * _NARROWEST_ADVISED else 1)
    floor = min(_NARROWEST_ADVISED, max(options.rounded_widths) // 2)
    width = options.rounded(max(width // step * step, floor, 1))
    if width < run.behaviour.fewest_frames:
        widths = ",".join(map(str, (*options.chunk_widths, width) if options.several_widths else (width,)))
        yield (OptionChange("chunk_widths", widths, f"cut chunks as narrow as {width} frames", 2),)


def larger_archives(run: ReplayedRun) -> Iterator[Adjustment]:
    """Make archives at least twice as large, and large enough for four minibatches of the commonest eg type."""
    assert run.training
    archives = run.training.egs.archives
    if len(archives) > 1:
        largest = run.options.minibatch_rule.largest
        factor = max(2.0, 4 * largest * len(archives) / max(int(archives.sum(axis=0).max()), 1))
        yield from _archives_of(
            run, min(run.options.archive_frames * factor, 1.1 * run.training.egs.planned_frames + 1)
        )


def _archives_of(run: ReplayedRun, frames: float) -> Iterator[Adjustment]:
    if run.options.samples_per_iter:
        if (egs := two_digits(frames / run.options.chunk_widths[0])) != run.options.samples_per_iter:
            yield (OptionChange("samples_per_iter", str(egs), f"put {egs:,} egs in an archive", 2.1),)
    elif (rounded := two_digits(frames)) != run.options.frames_per_iter:
        yield (OptionChange("frames_per_iter", str(rounded), f"put {rounded:,} frames in an archive", 2.1),)


def subsets_of(run: ReplayedRun, utts: float) -> Iterator[Adjustment]:
    rounded = two_digits(utts)
    if rounded != run.behaviour.subset_utts and 2 * rounded <= run.held.candidates:
        phrase, holds_out_more = f"draw subsets of {rounded:,} utterances", rounded > run.behaviour.subset_utts
        yield (OptionChange("num_utts_subset", str(rounded), phrase, 2.2, last_resort=holds_out_more),)


def _other_split(run: ReplayedRun, jobs: int) -> Iterator[Adjustment]:
    if not jobs:
        return
    parts = counted(jobs, "job")
    if not run.behaviour.jobs_from_lattices:
        yield egs_change("egs_script_jobs", jobs, f"make the egs in {parts}")
    else:
        phrase = f"make the lattices again in {parts} (--lat-nj stands for that here; the scripts have no such option)"
        yield (OptionChange("nj", str(jobs), phrase, 4, last_resort=True),)


def _fitting_supervision(run: ReplayedRun) -> Iterator[Adjustment]:
    if run.corpus.ivector_misfit is not None and run.options.ivector_tolerance < (
        usual := ChainOptions.ivector_tolerance
    ):
        yield egs_change("ivector_tolerance", usual, f"let the ivectors be {usual} frames off")
    if factor := better_alignment_factor(run):
        yield (OptionChange("alignment_subsampling", str(factor), f"subsample the lattices by {factor}", 1),)


def better_alignment_factor(run: ReplayedRun) -> int | None:
    """The factor that brings the lattices to the network's output rate, if it is not the one given."""
    factor, rest = divmod(run.options.subsampling, run.corpus.lattice_subsampling)
    wrong = run.corpus.lattice_frames is not None and not rest and factor != run.options.alignment_subsampling
    return factor if wrong else None


def two_digits(number: float) -> int:
    scale = 10 ** max(len(str(int(number))) - 2, 0)
    return max(int(number) // scale * scale, 1)
