"""The `egs` command: forecast the egs and minibatches of every job of a chain run."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted, duration
from kaldi_doctor.forecasting.advice import Advice, advise
from kaldi_doctor.forecasting.cost import USUAL_FEAT_DIM, USUAL_IVECTOR_DIM, estimate_cost
from kaldi_doctor.forecasting.egs import Fate, Job
from kaldi_doctor.forecasting.failures import LENGTH_NOT_ALLOWED, describe
from kaldi_doctor.forecasting.gather import gather
from kaldi_doctor.forecasting.merging import Merged
from kaldi_doctor.forecasting.network import IVECTORS_UNREADABLE
from kaldi_doctor.forecasting.obstacles import data_conditions, stage_conditions, wrong_inputs
from kaldi_doctor.forecasting.options import ChainOptions, chain_options
from kaldi_doctor.forecasting.replay import Replayer, Run, Training, stage_of
from kaldi_doctor.forecasting.result import Forecast, JobCounts, MergeCounts
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.forecasting.waste import skipped_findings, waste_finding
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.backups import require_whole
from kaldi_doctor.tables.datadir import DataDir

__all__ = ["Forecast", "forecast", "forecast_measured"]

_CLEARLY_MORE = 0.1


def forecast(
    directory: str | os.PathLike[str] | None,
    options: ChainOptions | Sequence[str] | str = (),
    settings: ReadSettings | None = None,
) -> Forecast:
    """`options` are train.py's, as a list or as one string. Without a directory, their --feat-dir serves."""
    options = chain_options(options)
    if not (path := directory or options.feat_dir):
        raise DoctorError("give a data directory, as an argument or as --feat-dir")
    measured = Measurements(DataDir(path), settings)
    require_whole(measured.data.path)
    result, about_data = _forecast(measured, options)
    result.findings = ranked([*result.findings, *about_data, *measured.lengths.findings])
    return result


def forecast_measured(measured: Measurements, options: ChainOptions) -> Forecast:
    """For a directory that is being checked too: the findings leave out those about the directory itself."""
    return _forecast(measured, options)[0]


def _forecast(measured: Measurements, options: ChainOptions) -> tuple[Forecast, list[Finding]]:
    setting = gather(measured, options)
    wrong = list(wrong_inputs(setting))
    of_stage, of_data = list(stage_conditions(setting)), list(data_conditions(measured, setting))
    conditions = [condition.needed for condition in of_data + of_stage]
    if any(finding.code == IVECTORS_UNREADABLE.code for finding in setting.findings):
        conditions.append("the ivectors can be read")
    replayer = Replayer(setting.corpus)
    run = replayer.run(setting.options)
    advice = [] if wrong else advise(replayer, run)
    reason, findings = _judge(run, setting, advice)
    result = Forecast(
        findings=ranked([*wrong, *findings, *setting.findings, *(condition.finding for condition in of_stage)]),
        outcome="fails" if wrong or run.failures else "ok",
        fails_at="setup" if wrong else run.fails_at,
        reason=wrong[0].message if wrong else reason,
        conditions=conditions,
        advice=advice,
        exact=not setting.doubts,
        assumed=setting.assumed,
        length_source=measured.lengths.source,
        num_utts=len(setting.utts),
        chunk_widths=() if options.script == "e2e" else options.rounded_widths,
        minibatch_rule=str(options.minibatch_rule),
        valid_utts=setting.utts.take(run.held.valid),
        run=run,
        utts=setting.utts,
    )
    result = _with_counts(result, run.training, setting) if run.training else result
    return result, [condition.finding for condition in of_data]


def _judge(run: Run, setting: Setting, advice: list[Advice]) -> tuple[str, list[Finding]]:
    skipped = skipped_findings(run, setting)
    if "length-not-allowed" in run.failures:
        skipped = {fate: finding for fate, finding in skipped.items() if finding.code != LENGTH_NOT_ALLOWED.code}
    # Without egs, whatever else would fail is only a consequence.
    failures = run.failures[:1] if "get_egs" in map(stage_of, run.failures) else run.failures
    stops = [describe(failure, run, setting) for failure in failures]
    findings = [stop.finding for stop in stops]
    cause = _usual_fate(run.barren) if run.barren and failures[0] in ("empty-job", "empty-subset") else None
    if cause in skipped and cause != Fate.TOO_SHORT:
        effect = f"{stops[0].reason}, so {findings[0].effect}"
        findings[0] = replace(skipped.pop(cause), severity="error", effect=effect)
    elif findings and advice:
        findings[0] = replace(findings[0], next_step=Hint(_way_out(advice)))
    if run.speech and run.speech.wasteful and run.fails_at not in ("get_egs", "train"):
        findings.append(waste_finding(run, setting, run.speech))
    return stops[0].reason if stops else _summary(run), [*findings, *skipped.values()]


def _way_out(advice: list[Advice]) -> str:
    first, fullest = advice[0], max(advice, key=lambda offered: offered.speech_kept)
    if fullest.speech_kept < first.speech_kept + _CLEARLY_MORE:
        return f"add {shlex.join(first.args)}"
    more = f"advice {advice.index(fullest) + 1} keeps {fullest.speech_kept:.0%}"
    return f"add {shlex.join(first.args)}  # trains on {first.speech_kept:.0%} of the speech; {more}"


def _usual_fate(job: Job) -> Fate:
    return Fate(int(np.bincount(job.fates, minlength=1).argmax()))


def _summary(run: Run) -> str:
    assert run.training and run.speech
    speech, iterations = run.speech, counted(run.training.schedule.num_iters, "iteration")
    share = f"{'only ' * speech.wasteful}{speech.kept:.0%} of {duration(speech.total * 3600)}"
    return f"{iterations} over {counted(len(run.training.egs.archives), 'archive')}, training on {share} of speech"


def _with_counts(result: Forecast, training: Training, setting: Setting) -> Forecast:
    egs, doubts = training.egs, setting.doubts
    if not egs.repeatable:
        setting.assume("one outcome of Kaldi's unseeded shuffle; archives get exactly these egs, but of other widths")
    jobs = [_job_counts(job, exact=doubts <= {"merging"}) for job in egs.jobs]
    subsets_exact = doubts <= {"jobs"}
    ivector_dim = (setting.ivector_dim or USUAL_IVECTOR_DIM) * bool(setting.options.ivectors)
    return replace(
        result,
        exact=not doubts and egs.repeatable,
        chunk_widths=result.chunk_widths or tuple(eg_type.width for eg_type in egs.types),
        too_short=len(egs.too_short),
        num_archives=len(egs.archives),
        num_iters=training.schedule.num_iters,
        num_minibatches=training.minibatches,
        jobs=jobs,
        archives=_merge_counts(training.archives, exact=not doubts and egs.repeatable),
        combine=_merge_counts(training.combine, subsets_exact)[0] if training.combine else None,
        train_diagnostic=_merge_counts(training.train_diagnostic, "everything" not in doubts)[0],
        valid_diagnostic=_merge_counts(training.valid_diagnostic, "everything" not in doubts)[0],
        speech=result.run.speech,
        cost=estimate_cost(egs, setting.options, setting.feat_dim or USUAL_FEAT_DIM, ivector_dim),
    )


def _job_counts(job: Job, exact: bool) -> JobCounts:
    fates = np.bincount(job.fates, minlength=len(Fate)).tolist()
    return JobCounts(len(job.utts), job.egs, fates[Fate.TOO_SHORT], sum(fates[Fate.NO_FEATURES :]), exact)


def _merge_counts(merged: Merged, exact: bool) -> list[MergeCounts]:
    sums = (matrix.sum(axis=1).tolist() for matrix in (merged.egs, merged.minibatches, merged.discarded))
    return [MergeCounts(egs, minibatches, discarded, exact) for egs, minibatches, discarded in zip(*sums)]
