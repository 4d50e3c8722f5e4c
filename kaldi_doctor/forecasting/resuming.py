"""The ways to die of a run that starts from the egs or models of an earlier one."""

from collections.abc import Iterator

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.stages import MODEL_STAGE
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext

EGS_GONE = Rule(
    "egs-gone",
    "error",
    "Files of the egs to be reused are not there; a run that finishes removes its archives",
    effect="the first job that reads one of them dies",
    advice="make new egs by adding `--egs.dir '' --stage -10`; `--cleanup.remove-egs false` keeps them",
)
NO_MODEL_TO_RESUME = Rule(
    "no-model-to-resume",
    "error",
    "--dir has no model of the iteration that --stage names, or of an earlier one that is to be combined",
    effect="the first job dies",
    advice="give --stage the number of a model that is there; the trainer removes most of them as it goes",
)


def _lost_archives(run: ReplayedRun) -> list[str]:
    """The first is the one at which the run dies."""
    stored, training = run.corpus.stored_egs, run.training
    if not (stored and training):
        return []
    read = list(range(min(len(stored.archives), run.options.lda_jobs))) if run.estimates_lda else []
    if training.starved:
        read.append(training.starved.archive)
    return [
        name for archive in read if (name := f"{run.options.layout.egs_suffix}.{archive + 1}.ark") in stored.missing
    ]


def _combine_set(run: ReplayedRun) -> str:
    return f"combine.{run.options.layout.egs_suffix}"


def _lacks_combine_set(run: ReplayedRun) -> bool:
    stored = run.corpus.stored_egs
    return bool(stored and run.training and run.training.combine and _combine_set(run) in stored.missing)


def _report_lost_egs(context: RunContext) -> FailureReport:
    stored = context.run.corpus.stored_egs
    assert stored
    first = next(iter(_lost_archives(context.run)), _combine_set(context.run))
    names = [first, *sorted(stored.missing - {first})]
    finding = EGS_GONE.finding(f"has no {listed(names)}", file=stored.folder, count=len(names))
    return FailureReport(f"{stored.folder / first} is not there", finding)


def _lacks_model(run: ReplayedRun) -> bool:
    models, training = run.corpus.models, run.training
    is_needed = training and (training.schedule.iterations or training.combine)
    return bool(is_needed and models is not None and run.options.stage >= 0 and run.options.stage not in models)


def _report_no_model(context: RunContext) -> FailureReport:
    options, models = context.run.options, sorted(context.run.corpus.models or (), reverse=True)
    suffix = options.layout.model_suffix
    there = f"; it has {listed([f'{number}.{suffix}' for number in models])}" if models else ""
    finding = NO_MODEL_TO_RESUME.finding(f"has no {options.stage}.{suffix}{there}", file=options.exp_dir)
    return FailureReport(f"there is no {options.stage}.{suffix} to go on from", finding)


def stage_before(run: ReplayedRun, iteration: int) -> Iterator[Adjustment]:
    stage = max((number for number in run.corpus.models or () if number < iteration), default=MODEL_STAGE)
    yield (OptionChange("stage", str(stage), f"go on from stage {stage}", 1),)


LOST_ARCHIVE = FailureMode("train", EGS_GONE, lambda run: bool(_lost_archives(run)), _report_lost_egs)
LOST_COMBINE_SET = FailureMode("combine", EGS_GONE, _lacks_combine_set, _report_lost_egs)
LOST_MODEL = FailureMode(
    "train", NO_MODEL_TO_RESUME, _lacks_model, _report_no_model, lambda run: stage_before(run, run.options.stage)
)
