"""Each way in which a run stops, put into words."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, listed
from kaldi_doctor.forecasting.cutting import E2E_TOLERANCE, EgType
from kaldi_doctor.forecasting.egs import Fate
from kaldi_doctor.forecasting.minibatch import MinibatchRule
from kaldi_doctor.forecasting.replay import Failure, Run
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.tables.arrays import Ints

MORE_JOBS_THAN_SPEAKERS = Rule(
    "more-jobs-than-speakers",
    "error",
    "The data is to be split into more jobs than it has speakers",
    effect="utils/split_data.sh refuses, and the run stops before any eg is made",
    advice="use fewer jobs, or make more speakers with utils/data/modify_speaker_info.sh --seconds-per-spk-max 60",
)
TOO_FEW_UTTERANCES = Rule(
    "too-few-for-subsets",
    "error",
    "There are too few utterances for the validation set and the training subset",
    effect="get_egs.sh stops, complaining of the number of utterances",
    advice='add data, or make the subsets smaller with --egs.opts "--num-utts-subset N"',
)
NO_ALLOWED_LENGTHS = Rule(
    "no-allowed-lengths",
    "error",
    "Flat-start training needs allowed_lengths.txt in the data directory",
    effect="get_egs_e2e.sh stops with 'no such file'",
    advice="prepare the data with utils/data/perturb_speed_to_allowed_lengths.py and extract its features",
)
LENGTH_NOT_ALLOWED = Rule(
    "length-not-allowed",
    "error",
    "In flat-start training, an utterance is far from every length in allowed_lengths.txt",
    effect="nnet3-chain-e2e-get-egs stops at the first such utterance with 'Too much length difference'",
    advice=NO_ALLOWED_LENGTHS.advice,
)
JOB_WITHOUT_EGS = Rule(
    "job-without-egs",
    "error",
    "A job of get_egs.sh, or one of its two subsets, yields no eg",
    effect="get_egs.sh stops",
    advice="add a narrower chunk width, or join short utterances with utils/data/combine_short_segments.sh",
)
ARCHIVE_WITHOUT_EGS = Rule(
    "archive-without-egs",
    "error",
    "There are so few egs that an archive receives none",
    effect="get_egs.sh stops when it shuffles that archive",
    advice="raise --trainer.frames-per-iter",
)
TOO_MANY_TRAINING_JOBS = Rule(
    "too-many-training-jobs",
    "error",
    "There are more final training jobs than archives times the subsampling factor",
    effect="once the egs are written, train.py stops with 'num_jobs_final cannot exceed the expanded number of "
    "archives'",
    advice="lower --trainer.optimization.num-jobs-final or --trainer.frames-per-iter",
)
TRAINING_WITHOUT_MINIBATCH = Rule(
    "training-without-minibatch",
    "error",
    "An archive has too few egs of any one type to fill a minibatch",
    effect="the training job that reads it merges its egs 'into 0 minibatches' and dies",
    advice="add a smaller size to --trainer.num-chunk-per-minibatch",
)
COMBINE_WITHOUT_MINIBATCH = Rule(
    "combine-without-minibatch",
    "error",
    "The combine set has too few egs of any one type to fill a minibatch",
    effect="all iterations run, then nnet3-chain-combine merges its egs 'into 0 minibatches' and dies, leaving no "
    "final.mdl; more data of the same lengths would not help",
    advice=TRAINING_WITHOUT_MINIBATCH.advice,
)
NO_ITERATIONS = Rule(
    "no-iterations",
    "error",
    "The epochs, archives and job counts come to no iteration at all",
    effect="train.py writes an untrained final.mdl and then fails",
    advice="raise --trainer.num-epochs or lower the job counts",
)


class Stop(NamedTuple):
    reason: str
    """A few words for the verdict."""
    finding: Finding


def describe(failure: Failure, run: Run, setting: Setting) -> Stop:
    return _DESCRIBERS[failure](run, setting)


def preparation_for_e2e(directory: Path) -> str:
    perturb = command("utils/data/perturb_speed_to_allowed_lengths.py", "12", directory, f"{directory}_spe2e")
    return f"run {perturb}, then extract the features of the result"


def _first_split(run: Run, setting: Setting) -> Stop:
    source = "--egs.nj" if run.options.first_split_jobs > 0 else "the tree directory's num_jobs"
    return _too_few_to_split(setting, run.first_split_jobs, source, run.corpus.num_speakers, "speaker")


def _split(run: Run, setting: Setting) -> Stop:
    source = "the lattices' job count" if run.behaviour.jobs_from_lattices else "the egs script's --nj"
    units = (len(run.corpus), "utterance") if run.behaviour.per_utt else (run.corpus.num_speakers, "speaker")
    return _too_few_to_split(setting, run.behaviour.jobs, source, *units)


def _too_few_to_split(setting: Setting, jobs: int, source: str, units: int, unit: str) -> Stop:
    reason = f"{counted(units, unit)} cannot be split into {jobs:,} jobs"
    return Stop(reason, MORE_JOBS_THAN_SPEAKERS.finding(f"{reason}, {source}", file=setting.directory / "utt2spk"))


def _too_few_utts(run: Run, setting: Setting) -> Stop:
    size, held = run.behaviour.subset_utts, run.held
    which = " that this Kaldi takes for long enough" * (run.behaviour.hold_out == "long-utterances")
    message = (
        f"of {counted(held.candidates, 'utterance')}{which}, validation takes {len(held.valid):,}, "
        f"which leaves {len(held.train_subset):,} for a training subset that needs {size:,}"
    )
    reason = f"too few utterances for two subsets of {size:,}"
    return Stop(reason, TOO_FEW_UTTERANCES.finding(message, file=setting.directory / "utt2spk"))


def _no_allowed_lengths(run: Run, setting: Setting) -> Stop:
    finding = NO_ALLOWED_LENGTHS.finding(
        "is missing, so the data has not been prepared for flat-start training",
        file=setting.directory / "allowed_lengths.txt",
        hint=preparation_for_e2e(setting.directory),
    )
    return Stop("the data has no allowed_lengths.txt", finding)


def lengths_not_allowed(run: Run, setting: Setting, effect: str | None = None) -> Finding:
    assert run.training
    allowed = np.array([eg_type.width for eg_type in run.training.egs.types])
    near = allowed[:, None] + np.arange(-E2E_TOLERANCE, E2E_TOLERANCE + 1)
    rows = np.flatnonzero(~np.isin(run.corpus.frames, near) & (run.corpus.frames >= 0))
    return LENGTH_NOT_ALLOWED.finding(
        f"has no length within {E2E_TOLERANCE} frames for {counted(len(rows), 'utterance')}, "
        f"such as {setting.utts[rows[0]]} with {run.corpus.frames[rows[0]]:,} frames",
        file=setting.directory / "allowed_lengths.txt",
        ids=setting.utts.take(rows),
        effect=effect,
        hint=preparation_for_e2e(setting.directory),
    )


def _length_not_allowed(run: Run, setting: Setting) -> Stop:
    return Stop("some utterances have none of the allowed lengths", lengths_not_allowed(run, setting))


def _no_egs(run: Run, setting: Setting) -> Stop:
    assert run.training
    egs, job = run.training.egs, run.barren
    if job is None:
        reason = "--egs.opts leaves the diagnostic or combine set empty"
        hint = "give --num-egs-diagnostic and --num-train-egs-combine values above 0"
        return Stop(reason, JOB_WITHOUT_EGS.finding(reason, hint=hint))
    if numbers := [str(number) for number, other in enumerate(egs.jobs, 1) if not other.egs]:
        name, log = f"job {numbers[0]}", f"get_egs.{numbers[0]}.log"
    elif job is egs.valid_job:
        name, log = "the validation set", "create_valid_subset.log"
    else:
        name, log = "the training subset", "create_train_subset.log"
    short = job.having(Fate.TOO_SHORT)
    why = "too short for their phones" if run.options.script == "e2e" else f"under {run.options.fewest_frames} frames"
    cause = f"{len(short):,} of its {len(job.utts):,} utterances are {why}"
    if len(short) < len(job.utts):
        cause += " and the rest are skipped"
    others = f"; nor does job {listed(numbers[1:])}" * (len(numbers) > 1)
    finding = JOB_WITHOUT_EGS.finding(
        f"{name} yields no eg: {cause if len(job.utts) else 'all its utterances are held out'}{others}",
        file=setting.directory,
        ids=setting.utts.take(job.utts),
        effect=f"get_egs.sh stops, with the error in {log}",
    )
    return Stop(f"{name} yields no eg", finding)


def _empty_archive(run: Run, setting: Setting) -> Stop:
    assert run.training
    egs = run.training.egs
    empty = np.flatnonzero(~egs.archives[:: egs.multiple].any(axis=1)) + 1
    finding = ARCHIVE_WITHOUT_EGS.finding(
        f"{counted(int(egs.archives.sum()), 'eg')} are spread over {len(egs.archives):,} archives, "
        f"which leaves {len(empty):,} empty",
        file=setting.directory,
        count=len(empty),
        effect=f"get_egs.sh stops, with the error in shuffle.{empty[0]}.log",
    )
    return Stop(f"archive {empty[0]} receives no eg", finding)


def _too_many_jobs(run: Run, setting: Setting) -> Stop:
    assert run.training
    archives, options = len(run.training.egs.archives), run.options
    reason = f"{counted(archives, 'archive')} cannot feed {options.num_jobs_final} final jobs"
    message = f"{reason}; at subsampling {options.subsampling} the most is {archives * options.subsampling}"
    return Stop(reason, TOO_MANY_TRAINING_JOBS.finding(message, file=setting.directory))


def _misfit(run: Run, setting: Setting) -> Stop:
    assert setting.misfit
    return Stop("the egs do not fit the network's inputs", setting.misfit)


def _shortfall(counts: Ints, types: list[EgType], rule: MinibatchRule) -> str:
    if not counts.any():
        return "it is empty"
    best = max(range(len(types)), key=lambda kind: counts[kind] / rule.smallest_for(types[kind].size))
    return (
        f"only egs of one width and context merge, the fullest kind has {counts[best]:,} "
        f"({types[best].width} frames wide), and the smallest minibatch is {rule.smallest_for(types[best].size):,}"
    )


def _starved_job(run: Run, setting: Setting) -> Stop:
    assert run.training and run.training.starved
    egs, (iteration, job, archive) = run.training.egs, run.training.starved
    rule = run.options.minibatch_rule if iteration else run.options.minibatch_rule.halved()
    starved = int(np.count_nonzero(~run.training.archives.minibatches.any(axis=1)))
    counts = egs.archives[archive]
    finding = TRAINING_WITHOUT_MINIBATCH.finding(
        f"{starved:,} of {counted(len(egs.archives), 'archive')} give no minibatch; archive {archive + 1} holds "
        f"{counted(int(counts.sum()), 'eg')}, but {_shortfall(counts, egs.types, rule)}",
        file=setting.directory,
        count=starved,
        effect=f"train.py dies in iteration {iteration}, with 'into 0 minibatches' in train.{iteration}.{job}.log",
    )
    return Stop(f"job {job} of iteration {iteration} gets no minibatch from archive {archive + 1}", finding)


def _starved_combine(run: Run, setting: Setting) -> Stop:
    assert run.training and run.behaviour.combine_rule
    egs = run.training.egs
    total, source = counted(int(egs.combine.sum()), "eg"), egs.train_subset_job
    message = (
        f"the combine set has {total} from {len(source.utts):,} utterances, of which "
        f"{len(source.having(Fate.TOO_SHORT)):,} are too short; "
        f"{_shortfall(egs.combine[0], egs.types, run.behaviour.combine_rule)}"
    )
    reason = f"after the last iteration, the {total} of the combine set fill no minibatch"
    return Stop(reason, COMBINE_WITHOUT_MINIBATCH.finding(message, file=setting.directory))


def _no_iterations(run: Run, setting: Setting) -> Stop:
    assert run.training
    options = run.options
    message = (
        f"{options.num_epochs:g} epochs over {counted(len(run.training.egs.archives), 'archive')} with "
        f"{options.num_jobs_initial} to {options.num_jobs_final} jobs round down to 0 iterations"
    )
    return Stop("there is no iteration to run", NO_ITERATIONS.finding(message, file=setting.directory))


_DESCRIBERS: dict[Failure, Callable[[Run, Setting], Stop]] = {
    "first-split": _first_split,
    "no-allowed-lengths": _no_allowed_lengths,
    "split": _split,
    "too-few-utts": _too_few_utts,
    "length-not-allowed": _length_not_allowed,
    "empty-job": _no_egs,
    "empty-subset": _no_egs,
    "empty-archive": _empty_archive,
    "too-many-jobs": _too_many_jobs,
    "lda-input": _misfit,
    "network-input": _misfit,
    "starved-job": _starved_job,
    "starved-combine": _starved_combine,
    "no-iterations": _no_iterations,
}
