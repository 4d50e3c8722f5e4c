"""The `egs` command: forecast the egs and minibatches of every job of a training run."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.advice import Advice, advise
from kaldi_doctor.forecasting.command_line import chain_options, trainer_args
from kaldi_doctor.forecasting.cost import USUAL_FEAT_DIM, USUAL_IVECTOR_DIM
from kaldi_doctor.forecasting.failures import EMPTY_JOB, EMPTY_SUBSET
from kaldi_doctor.forecasting.gather import gather_inputs
from kaldi_doctor.forecasting.inputs.order import order_faults
from kaldi_doctor.forecasting.recipes.findings import edits_phrase, note_recipe, with_edits, with_recipe
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.egs_dir import EgsJob, Fate
from kaldi_doctor.forecasting.replay.merging import Merged
from kaldi_doctor.forecasting.replay.run import ReplayedRun, Replayer, Training
from kaldi_doctor.forecasting.result import Forecast, JobCounts, MergeCounts
from kaldi_doctor.forecasting.resuming import EGS_GONE
from kaldi_doctor.forecasting.speech_wording import speech_amounts
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext, Trainer
from kaldi_doctor.forecasting.trainers import TRAINERS
from kaldi_doctor.forecasting.waste import skipped_findings, waste_finding
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.backups import require_whole
from kaldi_doctor.tables.datadir import DataDir

__all__ = ["Forecast", "forecast", "forecast_measured"]


def forecast(
    directory: str | os.PathLike[str] | None,
    options: ChainOptions | Sequence[str] | str = (),
    settings: ReadSettings | None = None,
) -> Forecast:
    """`options` are the trainer's, as a list or as one string. Without a directory, their --feat-dir is used."""
    options = chain_options(options)
    if not (path := directory or options.feat_dir):
        raise DoctorError("give a data directory, as an argument or as --feat-dir")
    measured = Measurements(DataDir(path), settings)
    require_whole(measured.data.path)
    measured, options = _as_trained_on(measured, options)
    result, about_data = _forecast(measured, options, open_audio=False)
    result.findings = ranked([*result.findings, *about_data, *measured.lengths_for_kaldi.findings])
    return result


def forecast_measured(measured: Measurements, options: ChainOptions) -> Forecast:
    """For a directory that is being checked too: the findings leave out those about the directory itself."""
    trained, options = _as_trained_on(measured, options)
    result = _forecast(trained, options, open_audio=True)[0]
    if trained is not measured:
        checked = {finding.code for finding in measured.lengths.findings}
        result.findings += [finding for finding in trained.lengths.findings if finding.code not in checked]
    return result


def _as_trained_on(measured: Measurements, options: ChainOptions) -> tuple[Measurements, ChainOptions]:
    if not options.recipe:
        return measured, options
    from kaldi_doctor.forecasting.recipes.training_data import as_trained_on

    return as_trained_on(measured, options)


def _forecast(measured: Measurements, options: ChainOptions, *, open_audio: bool) -> tuple[Forecast, list[Finding]]:
    """The forecast, and apart from it the findings about the data directory itself."""
    trainer = TRAINERS[options.trainer_name]
    inputs = gather_inputs(measured, options, trainer, open_audio=open_audio)
    note_recipe(inputs)
    replayer = Replayer(inputs.corpus, trainer.behaviour, trainer.make_egs)
    run = replayer.run(inputs.options)
    context, failures = RunContext(trainer, inputs, run), trainer.failures(run)
    for condition in trainer.conditions(run):
        inputs.require(condition)
    subsets = (run.held.valid, run.held.train_subset) if trainer.cuts_subsets else ()
    faults = sorted([*inputs.faults, *order_faults(inputs, subsets)], key=lambda fault: _place(trainer, fault.step))
    advice = with_edits([] if faults else advise(trainer, replayer, run), options.recipe)
    reason, findings = _reason_and_findings(context, failures, advice)
    fails_at, wrong = failures[0].step if failures else None, [fault.finding for fault in faults]
    if faults and (not failures or _place(trainer, faults[0].step) <= trainer.failure_modes.index(failures[0])):
        fails_at, reason, findings = faults[0].step, _with_its_file(wrong[0]), [*wrong, *findings]
    else:
        findings = [*findings, *wrong]
    if run.training and options.stage > run.training.schedule.num_iters and not run.training.priors:
        inputs.require(f"--stage is at most {run.training.schedule.num_iters}, since nothing is left to do after that")
    stored = inputs.corpus.stored_egs
    result = Forecast(
        findings=ranked([*findings, *inputs.findings, *trainer.remarks(context)]),
        outcome="fails" if fails_at else "ok",
        fails_at=fails_at,
        reason=reason,
        conditions=inputs.conditions,
        advice=advice,
        exact=not inputs.doubts,
        assumed=inputs.assumed,
        trainer_args=trainer_args(replace(options, given=(*options.given, ("feat-dir", str(inputs.directory))))),
        length_source=inputs.length_source,
        num_utts=len(inputs.utts),
        chunk_widths=tuple(sorted({each.width for each in stored.types})) if stored else trainer.eg_widths(run),
        minibatch_rule=str(options.minibatch_rule),
        valid_utts=inputs.utts.take(run.held.valid),
        context=context,
        failures=failures,
    )
    result = _with_counts(result, run.training) if run.training else result
    return with_recipe(result, options.recipe), inputs.about_data


def _place(trainer: Trainer, step: str) -> int:
    """Where a step begins among the trainer's ways to die."""
    return next((place for place, mode in enumerate(trainer.failure_modes) if mode.step == step), 0)


def _with_its_file(finding: Finding) -> str:
    return f"{finding.file}: {finding.message}" if finding.file else finding.message


def _reason_and_findings(
    context: RunContext, failures: list[FailureMode], advice: list[Advice]
) -> tuple[str, list[Finding]]:
    run = context.run
    fatal_codes = {failure.rule.code for failure in failures}
    skipped = {fate: found for fate, found in skipped_findings(context).items() if found.code not in fatal_codes}
    # If the egs cannot be made, any further failure only follows from that.
    if any(failure.step == "get_egs" for failure in failures):
        failures = failures[:1]
    elif lost := [place for place, failure in enumerate(failures) if failure.rule is EGS_GONE]:
        failures = failures[: lost[0] + 1]
    reports = [failure.report(context) for failure in failures]
    findings = [report.finding for report in reports]
    first, empty_job = failures[0] if failures else None, run.job_without_egs
    cause = _usual_fate(empty_job) if empty_job and first in (EMPTY_JOB, EMPTY_SUBSET) else None
    if cause in skipped and cause != Fate.TOO_SHORT:
        # The job is empty because its utterances are skipped, so the reason for skipping them is the error.
        effect = f"{reports[0].reason}, so {findings[0].effect}"
        findings[0] = replace(skipped.pop(cause), severity="error", effect=effect)
    elif findings and advice:
        findings[0] = replace(findings[0], next_step=_advised(reports[0], advice))
    if run.speech and run.speech.wasteful and not (first and first.step in ("get_egs", "train")):
        findings.append(waste_finding(context, run.speech))
    return reports[0].reason if reports else _summary(run), [*findings, *skipped.values()]


def _advised(report: FailureReport, advice: list[Advice]) -> Hint:
    """The replayed advice takes the place of a general hint, unless that has another cure to offer."""
    general = report.finding.next_step
    text = edits_phrase(advice[0]) or f"add `{shlex.join(advice[0].args)}` to the command line"
    is_kept = general.commands or report.keeps_hint
    return Hint(f"{text}. Otherwise, {general.text}", *general.commands) if is_kept else Hint(text)


def _usual_fate(job: EgsJob) -> Fate:
    return Fate(int(np.bincount(job.fates, minlength=1).argmax()))


def _summary(run: ReplayedRun) -> str:
    assert run.training
    speech, schedule = run.speech, run.training.schedule
    iterations = counted(schedule.num_iters, "iteration")
    if len(schedule.iterations) < schedule.num_iters:
        iterations = f"{len(schedule.iterations):,} of {iterations}"
    if not speech:
        return f"{iterations}, with egs whose archives are no longer needed"
    share = f"{'only ' if speech.wasteful else ''}{speech.kept:.0%} of {speech_amounts(speech)['total']}"
    return f"{iterations} over {counted(len(run.training.egs.archives), 'archive')}, training on {share} of speech"


def _with_counts(result: Forecast, training: Training) -> Forecast:
    trainer, inputs, run = result.context
    egs, doubts = training.egs, inputs.doubts
    if egs.guess:
        inputs.assume(egs.guess, "everything" if egs.guesses_all else None)
    jobs = [] if run.corpus.stored_egs else [_job_counts(job, exact=doubts <= {"merging"}) for job in egs.jobs]
    subsets_exact = doubts <= {"jobs"}
    ivector_dim = (inputs.ivector_dim or USUAL_IVECTOR_DIM) if run.options.ivectors else 0
    merge_counts = partial(_merge_counts, egs.types)
    return replace(
        result,
        exact=not doubts and not egs.guess,
        too_short=len(egs.too_short),
        num_archives=len(egs.archives),
        num_iters=training.schedule.num_iters,
        num_minibatches=training.minibatches,
        jobs=jobs,
        archives=merge_counts(training.archives, exact=not doubts and not egs.guess),
        combine=merge_counts(training.combine, subsets_exact)[0] if training.combine else None,
        train_diagnostic=merge_counts(training.train_diagnostic, "everything" not in doubts)[0],
        valid_diagnostic=merge_counts(training.valid_diagnostic, "everything" not in doubts)[0],
        speech=run.speech,
        cost=trainer.cost(egs, run.options, inputs.feat_dim or USUAL_FEAT_DIM, ivector_dim),
    )


def _job_counts(job: EgsJob, exact: bool) -> JobCounts:
    fates = np.bincount(job.fates, minlength=len(Fate)).tolist()
    return JobCounts(len(job.utts), job.egs, fates[Fate.TOO_SHORT], sum(fates[Fate.NO_FEATURES :]), exact)


def _merge_counts(types: list[EgType], merged: Merged, exact: bool) -> list[MergeCounts]:
    sums = (matrix.sum(axis=1).tolist() for matrix in (merged.egs, merged.minibatches, merged.discarded))
    has_width = (merged.egs > 0) * np.array([eg_type.width for eg_type in types])
    widest, narrowest = has_width.max(axis=1), np.where(has_width, has_width, has_width.max() + 1).min(axis=1)
    widths = [width or None for width in np.where(widest == narrowest, widest, 0).tolist()]
    return [MergeCounts(egs, minibatches, lost, exact, width) for egs, minibatches, lost, width in zip(*sums, widths)]
