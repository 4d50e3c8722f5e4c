"""The small changes worth trying against each failure, and against waste."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kaldi_doctor.forecasting.egs import Fate
from kaldi_doctor.forecasting.options import MOST_WIDTHS
from kaldi_doctor.forecasting.replay import Run, Training
from kaldi_doctor.tables.arrays import Ints

_NARROWEST_ADVISED = 30
_MINIBATCH = "trainer.num-chunk-per-minibatch"
_JOBS = "trainer.optimization.num-jobs"


@dataclass(frozen=True)
class Change:
    option: str
    """train.py's name, or "egs.opts " and get_egs.sh's."""
    value: str
    phrase: str
    size: float
    """How far it departs from the recipe: 1 leaves the egs as they are, 2 remakes them, 4 remakes the lattices."""


Remedy = tuple[Change, ...]


def against_failure(run: Run) -> Iterator[Remedy]:
    failure, options = run.failures[0], run.options
    if failure == "first-split" and options.script == "chain":
        speakers = run.corpus.num_speakers
        yield (Change("egs.nj", str(speakers), f"make train.py's own split in {speakers} parts", 1),)
    elif failure == "split":
        yield from _other_split(run, len(run.corpus) if run.behaviour.per_utt else run.corpus.num_speakers)
    elif failure == "too-few-utts":
        yield from _subsets_of(run, run.held.candidates // 10 or 1)
    elif failure in ("empty-job", "empty-subset"):
        yield from _against_no_egs(run)
    elif failure == "empty-archive":
        yield from _larger_archives(run)
        yield from _narrower_width(run)
    elif failure == "too-many-jobs":
        yield from _against_too_many_jobs(run)
    elif failure == "starved-job":
        yield from _smaller_minibatches(run, lambda training: not training.starved)
        yield from _larger_archives(run)
        yield from _narrower_width(run)
    elif failure == "starved-combine":
        yield from _against_starved_combine(run)
    elif failure == "no-iterations" and run.training:
        archives = len(run.training.egs.archives) * options.subsampling
        epochs = math.ceil((options.num_jobs_initial + options.num_jobs_final + 1) / 2 / archives)
        yield (Change("trainer.num-epochs", str(epochs), f"train for {epochs} epoch{'s' * (epochs > 1)}", 1),)


def against_waste(run: Run) -> Iterator[Remedy]:
    if not (speech := run.speech):
        return
    if speech.share(speech.skipped) > 0.03:
        yield from _fitting_alignment_factor(run)
    if speech.share(speech.discarded) > 0.03:
        yield from _smaller_minibatches(run, lambda new: 20 * new.archives.discarded.sum() <= new.archives.egs.sum())
        yield from _larger_archives(run)
    if speech.share(speech.too_short + speech.gaps) > 0.03:
        yield from _narrower_width(run)
    if speech.share(speech.held_out) > 0.15:
        yield from _subsets_of(run, run.behaviour.subset_utts * 0.1 / speech.share(speech.held_out))


def _against_no_egs(run: Run) -> Iterator[Remedy]:
    if job := run.barren:
        yield from _fitting_alignment_factor(run)
        yield from _narrower_width(run, job.having(Fate.TOO_SHORT))
        if run.failures[0] == "empty-job":
            yield from _other_split(run, run.behaviour.jobs // 2)
        else:
            yield from _subsets_of(run, 2 * run.behaviour.subset_utts)
    elif not run.behaviour.diagnostic_egs:
        yield (Change("egs.opts num-egs-diagnostic", "400", "keep 400 egs for diagnostics", 2),)
    else:
        yield (Change("egs.opts num-train-egs-combine", "1000", "keep 1,000 egs for combine", 2),)


def _against_too_many_jobs(run: Run) -> Iterator[Remedy]:
    assert run.training
    options = run.options
    most = len(run.training.egs.archives) * options.subsampling
    fewer = [Change(f"{_JOBS}-final", str(most), f"end with {most} training job{'s' * (most > 1)}", 1)]
    if options.num_jobs_initial > most:
        fewer.insert(0, Change(f"{_JOBS}-initial", str(most), f"start with {most}", 0.1))
    yield tuple(fewer)
    archives = -(-options.num_jobs_final // options.subsampling)
    yield from _archives_of(run, run.corpus.num_frames / (archives - 0.5))


def _against_starved_combine(run: Run) -> Iterator[Remedy]:
    assert run.training
    yield from _smaller_minibatches(run, lambda new: bool(new.combine and new.combine.minibatches.any()))
    yield from _narrower_width(run)
    most = run.behaviour.train_combine_egs
    if run.training.egs.train_subset_job.egs > most:
        more = max(2 * most, 1000)
        yield (Change("egs.opts num-train-egs-combine", str(more), f"keep up to {more:,} egs for combine", 2),)
    else:
        yield from _subsets_of(run, 2 * run.behaviour.subset_utts)


def _smaller_minibatches(run: Run, enough: Callable[[Training], object]) -> Iterator[Remedy]:
    """Add ever smaller sizes until that is enough. The larger ones still take all the egs that they can."""
    assert run.training
    rule = run.options.minibatch_rule
    while rule != (smaller := rule.with_smaller_size()):
        rule = smaller
        if enough(Training(run.training.egs, replace(run.options, minibatch_rule=rule))):
            break
    if rule != run.options.minibatch_rule:
        smallest = min(min(sizes)[0] for _, sizes in rule.clauses)
        yield (Change(_MINIBATCH, str(rule), f"allow minibatches as small as {smallest}", 1),)


def _narrower_width(run: Run, short: Ints | None = None) -> Iterator[Remedy]:
    """A width that takes in nine tenths of the speech that is now too short, or else one that fills gaps."""
    assert run.training and run.speech
    options = run.options
    if options.script == "e2e" or len(options.chunk_widths) == MOST_WIDTHS:
        return
    width = options.fewest_frames * 2 // 3
    if short is None and run.speech.too_short >= run.speech.gaps / 2:
        short = np.flatnonzero(run.training.egs.fates == Fate.TOO_SHORT)
    if short is not None and len(short):
        frames = np.sort(run.corpus.frames[short])
        width = int(frames[np.searchsorted(np.cumsum(frames), frames.sum() / 10)])
    step = options.subsampling * (max(10 // options.subsampling, 1) if width >= 2 * _NARROWEST_ADVISED else 1)
    floor = min(_NARROWEST_ADVISED, max(options.rounded_widths) // 2)
    width = options.rounded(max(width // step * step, floor, 1))
    if width < options.fewest_frames:
        widths = ",".join(map(str, (*options.chunk_widths, width)))
        yield (Change("egs.chunk-width", widths, f"cut chunks as narrow as {width} frames", 2),)


def _larger_archives(run: Run) -> Iterator[Remedy]:
    """At least twice as large, and enough for several minibatches of every eg type that is common."""
    assert run.training
    archives = run.training.egs.archives
    if len(archives) > 1:
        largest = max(high for _, sizes in run.options.minibatch_rule.clauses for _, high in sizes)
        factor = max(2.0, 4 * largest * len(archives) / max(int(archives.sum(axis=0).max()), 1))
        yield from _archives_of(run, min(run.options.frames_per_iter * factor, 1.1 * run.corpus.num_frames + 1))


def _archives_of(run: Run, frames: float) -> Iterator[Remedy]:
    if (rounded := _two_digits(frames)) != run.options.frames_per_iter:
        yield (Change("trainer.frames-per-iter", str(rounded), f"put {rounded:,} frames in an archive", 2.1),)


def _subsets_of(run: Run, utts: float) -> Iterator[Remedy]:
    rounded = _two_digits(utts)
    if rounded != run.behaviour.subset_utts and 2 * rounded <= run.held.candidates:
        yield (Change("egs.opts num-utts-subset", str(rounded), f"draw subsets of {rounded:,} utterances", 2.2),)


def _other_split(run: Run, jobs: int) -> Iterator[Remedy]:
    if not jobs:
        return
    parts = f"{jobs} job{'s' * (jobs > 1)}"
    if not run.behaviour.jobs_from_lattices:
        yield (Change("egs.opts nj", str(jobs), f"make the egs in {parts}", 2),)
    else:
        phrase = f"make the lattices again in {parts} (--lat-nj stands for that here; train.py has no such option)"
        yield (Change("lat-nj", str(jobs), phrase, 4),)


def _fitting_alignment_factor(run: Run) -> Iterator[Remedy]:
    if factor := better_alignment_factor(run):
        yield (Change("chain.alignment-subsampling-factor", str(factor), f"subsample the lattices by {factor}", 1),)


def better_alignment_factor(run: Run) -> int | None:
    """The factor that brings the lattices to the network's output rate, if it is not the one given."""
    factor, rest = divmod(run.options.subsampling, run.corpus.lattice_subsampling)
    wrong = run.corpus.lattice_frames is not None and not rest and factor != run.options.alignment_subsampling
    return factor if wrong else None


def _two_digits(number: float) -> int:
    scale = 10 ** max(len(str(int(number))) - 2, 0)
    return max(int(number) // scale * scale, 1)
