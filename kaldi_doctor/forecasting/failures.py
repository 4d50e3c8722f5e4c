"""The ways to die that trainers share: when each happens, how it is reported, and which changes may cure it."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.forecasting import adjustments
from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.egs_dir import Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext
from kaldi_doctor.tables.arrays import Ints

MORE_JOBS_THAN_SPEAKERS = Rule(
    "more-jobs-than-speakers",
    "error",
    "The data is to be split into more jobs than it has speakers",
    effect="utils/split_data.sh refuses, and the run stops before any eg is made",
    advice="use fewer jobs, or make more speakers with utils/data/modify_speaker_info.sh",
)
TOO_FEW_UTTERANCES = Rule(
    "too-few-for-subsets",
    "error",
    "There are too few utterances for the validation set and the training subset",
    effect="the egs script stops before it makes any eg",
    advice="add data, or give a lower --num-utts-subset inside --egs.opts",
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
    "There are more final training jobs than archives, which chain training multiplies by the subsampling factor",
    effect="once the egs are written, the trainer stops with 'num_jobs_final cannot exceed'",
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
    "With these epochs, archives and job counts, the number of iterations rounds down to 0",
    effect="the trainer fails without having trained, although it may leave a final model",
    advice="raise --trainer.num-epochs or lower the job counts",
)


def _first_split_jobs(run: ReplayedRun) -> int:
    """train.py splits the data by speaker itself, before the egs script does."""
    return max(run.options.first_split_jobs, 0) or run.corpus.tree_jobs or 0


def _report_first_split(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    folder = "tree" if trainer.option_for("tree_dir") else "alignment"
    source = "--egs.nj" if run.options.first_split_jobs > 0 else f"the {folder} directory's num_jobs"
    return _too_few_to_split(inputs.directory, _first_split_jobs(run), source, run.corpus.num_speakers, per_utt=False)


def _report_egs_split(context: RunContext) -> FailureReport:
    _, inputs, run = context
    source = "the lattices' job count" if run.behaviour.jobs_from_lattices else "the egs script's --nj"
    return _too_few_to_split(inputs.directory, run.behaviour.jobs, source, run.most_jobs, per_utt=run.behaviour.per_utt)


def _too_few_to_split(directory: Path, jobs: int, source: str, units: int, *, per_utt: bool) -> FailureReport:
    reason = f"{counted(units, 'utterance' if per_utt else 'speaker')} cannot be split into {jobs:,} jobs"
    divide = ["utils/data/modify_speaker_info.sh", "--seconds-per-spk-max", "60"]
    more_speakers = Hint(
        "use fewer jobs, or divide each speaker into several", [*divide, directory, Path(f"{directory}_max60")]
    )
    finding = MORE_JOBS_THAN_SPEAKERS.finding(
        f"{reason}; that number is {source}",
        file=directory / "utt2spk",
        hint="use fewer jobs" if per_utt else more_speakers,
    )
    return FailureReport(reason, finding)


def _report_too_few_utts(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    size, held = run.behaviour.subset_utts, run.held
    hint = f"add data, or give a lower {trainer.flag('num_utts_subset')}"
    if (fewest := run.behaviour.fewest_utts) is not None:
        reason = f"{trainer.egs_script} needs {counted(fewest, 'utterance')} to hold out {size:,}"
        message = f"has {counted(len(run.corpus), 'utterance')}, but {reason}"
        return FailureReport(reason, TOO_FEW_UTTERANCES.finding(message, file=inputs.directory / "utt2spk", hint=hint))
    which = " that this Kaldi regards as long enough" if run.behaviour.hold_out == "long-utterances" else ""
    message = (
        f"of {counted(held.candidates, 'utterance')}{which}, validation takes {len(held.valid):,}, "
        f"which leaves {len(held.train_subset):,} for a training subset that needs {size:,}"
    )
    reason = f"too few utterances for two subsets of {size:,}"
    return FailureReport(reason, TOO_FEW_UTTERANCES.finding(message, file=inputs.directory / "utt2spk", hint=hint))


def _report_no_egs(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training
    egs, job = run.training.egs, run.job_without_egs
    if job is None:
        reason = "--egs.opts leaves the diagnostic or combine set empty"
        hint = "give the diagnostics and combine room for at least one eg"
        return FailureReport(reason, JOB_WITHOUT_EGS.finding(reason, hint=hint))
    if numbers := [str(number) for number, other in enumerate(egs.jobs, 1) if not other.egs]:
        name, log = f"job {numbers[0]}", f"get_egs.{numbers[0]}.log"
    elif job is egs.valid_job:
        name, log = "the validation set", trainer.subset_logs[0]
    else:
        name, log = "the training subset", trainer.subset_logs[1]
    short = job.having(Fate.TOO_SHORT)
    cause = f"{len(short):,} of its {len(job.utts):,} utterances are too short for {trainer.too_short_for(run)}"
    if len(short) < len(job.utts):
        cause += " and the rest are skipped"
    others = f"; nor does job {listed(numbers[1:])}" if len(numbers) > 1 else ""
    finding = JOB_WITHOUT_EGS.finding(
        f"{name} yields no eg: {cause if len(job.utts) else 'all its utterances are held out'}{others}",
        file=inputs.directory,
        ids=inputs.utts.take(job.utts),
        effect=f"{trainer.egs_script} stops, with the error in {log}",
        hint=trainer.hint_for_short_utterances(context) if len(short) else None,
    )
    return FailureReport(f"{name} yields no eg", finding)


def _archive_size_flag(context: RunContext) -> str:
    trainer = context.trainer
    return trainer.flag("samples_per_iter" if trainer.option_for("samples_per_iter") else "frames_per_iter")


def _report_empty_archive(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training
    egs = run.training.egs
    empty = np.flatnonzero(~egs.archives[:: egs.multiple].any(axis=1)) + 1
    finding = ARCHIVE_WITHOUT_EGS.finding(
        f"{counted(int(egs.archives.sum()), 'eg')} are spread over {len(egs.archives):,} archives, "
        f"which leaves {len(empty):,} empty",
        file=inputs.directory,
        count=len(empty),
        effect=f"{trainer.egs_script} stops, with the error in shuffle.{empty[0]}.log",
        hint=f"raise {_archive_size_flag(context)}",
    )
    return FailureReport(f"archive {empty[0]} receives no eg", finding)


def _report_too_many_jobs(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training
    archives, options = len(run.training.egs.archives), run.options
    reason = f"{counted(archives, 'archive')} cannot feed {options.num_jobs_final} final jobs"
    factor = options.jobs_per_archive
    because = f"with a subsampling factor of {factor}, " if factor > 1 else ""
    finding = TOO_MANY_TRAINING_JOBS.finding(
        f"{reason}; {because}there can be at most {archives * factor}",
        file=inputs.directory,
        hint=f"lower {trainer.flag('num_jobs_final')} or {_archive_size_flag(context)}",
    )
    return FailureReport(reason, finding)


def shortfall(counts: Ints, types: list[EgType], rule: MinibatchRule) -> str:
    """Why a file with these egs of each type gives no minibatch."""
    if not counts.any():
        return "it is empty"
    best = max(range(len(types)), key=lambda kind: counts[kind] / rule.smallest_for(types[kind].size))
    return (
        f"only egs of one width and context merge, and the kind that comes closest has {counts[best]:,} "
        f"({types[best].width} frames wide) where a minibatch needs {rule.smallest_for(types[best].size):,}"
    )


def _report_starved_job(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training and run.training.starved
    egs, (iteration, job, archive) = run.training.egs, run.training.starved
    rule = run.options.minibatch_rule if iteration else run.training.schedule.first_iteration_rule
    starved = int(np.count_nonzero(~run.training.archives.minibatches.any(axis=1)))
    counts = egs.archives[archive]
    finding = TRAINING_WITHOUT_MINIBATCH.finding(
        f"{starved:,} of {counted(len(egs.archives), 'archive')} give no minibatch; archive {archive + 1} holds "
        f"{counted(int(counts.sum()), 'eg')}, but {shortfall(counts, egs.types, rule)}",
        file=inputs.directory,
        count=starved,
        effect=f"{trainer.script} dies in iteration {iteration}, "
        f"with 'into 0 minibatches' in train.{iteration}.{job}.log",
        hint=f"add a smaller size to {trainer.flag('minibatch_rule')}",
    )
    return FailureReport(f"job {job} of iteration {iteration} gets no minibatch from archive {archive + 1}", finding)


def _report_starved_combine(context: RunContext) -> FailureReport:
    _, inputs, run = context
    assert run.training
    egs = run.training.egs
    total, source = counted(int(egs.combine.sum()), "eg"), egs.train_subset_job
    origin = f" from {len(source.utts):,} utterances, of which {len(source.having(Fate.TOO_SHORT)):,} are too short"
    lack = shortfall(egs.combine[0], egs.types, run.training.combine_rule)
    message = f"the combine set has {total}{'' if run.corpus.stored_egs else origin}; {lack}"
    reason = f"after the last iteration, the {total} of the combine set fill no minibatch"
    return FailureReport(reason, COMBINE_WITHOUT_MINIBATCH.finding(message, file=inputs.directory))


def _report_no_iterations(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training
    options, hint = run.options, f"raise {trainer.flag('num_epochs')} or lower the job counts"
    message = (
        f"{options.num_epochs:g} epochs over {counted(len(run.training.egs.archives), 'archive')} with "
        f"{options.num_jobs_initial} to {options.num_jobs_final} jobs round down to 0 iterations"
    )
    return FailureReport(
        "there is no iteration to run", NO_ITERATIONS.finding(message, file=inputs.directory, hint=hint)
    )


def _has_empty_job(run: ReplayedRun) -> bool:
    return bool(run.training and not all(job.egs for job in run.training.egs.jobs))


def _has_empty_subset(run: ReplayedRun) -> bool:
    if not run.training:
        return False
    egs = run.training.egs
    return not all(counts.any() for counts in (egs.combine, egs.train_diagnostic, egs.valid_diagnostic))


def _has_empty_archive(run: ReplayedRun) -> bool:
    return bool(run.training and not run.training.egs.archives[:: run.training.egs.multiple].any(axis=1).all())


def _has_too_few_archives(run: ReplayedRun) -> bool:
    options = run.options
    return bool(run.training and options.num_jobs_final > len(run.training.egs.archives) * options.jobs_per_archive)


FIRST_SPLIT = FailureMode(
    "setup",
    MORE_JOBS_THAN_SPEAKERS,
    lambda run: _first_split_jobs(run) > run.corpus.num_speakers,
    _report_first_split,
    adjustments.against_first_split,
)
EGS_SPLIT = FailureMode(
    "get_egs", MORE_JOBS_THAN_SPEAKERS, lambda run: not run.can_split, _report_egs_split, adjustments.against_egs_split
)
SUBSETS_NOT_FILLED = FailureMode(
    "get_egs",
    TOO_FEW_UTTERANCES,
    lambda run: not run.can_hold_out,
    _report_too_few_utts,
    adjustments.against_too_few_utts,
)
EMPTY_JOB = FailureMode("get_egs", JOB_WITHOUT_EGS, _has_empty_job, _report_no_egs, adjustments.against_empty_job)
EMPTY_SUBSET = FailureMode(
    "get_egs", JOB_WITHOUT_EGS, _has_empty_subset, _report_no_egs, adjustments.against_empty_subset
)
EMPTY_ARCHIVE = FailureMode(
    "get_egs", ARCHIVE_WITHOUT_EGS, _has_empty_archive, _report_empty_archive, adjustments.against_empty_archive
)
TOO_FEW_ARCHIVES = FailureMode(
    "setup", TOO_MANY_TRAINING_JOBS, _has_too_few_archives, _report_too_many_jobs, adjustments.against_too_many_jobs
)
STARVED_JOB = FailureMode(
    "train",
    TRAINING_WITHOUT_MINIBATCH,
    lambda run: bool(run.training and run.training.starved),
    _report_starved_job,
    adjustments.against_starved_job,
)
STARVED_COMBINE = FailureMode(
    "combine",
    COMBINE_WITHOUT_MINIBATCH,
    lambda run: bool(run.training and run.training.combine and not run.training.combine.minibatches.any()),
    _report_starved_combine,
    adjustments.against_starved_combine,
)
EMPTY_SCHEDULE = FailureMode(
    "train",
    NO_ITERATIONS,
    lambda run: bool(run.training and not run.training.schedule.num_iters),
    _report_no_iterations,
    adjustments.more_iterations,
)
