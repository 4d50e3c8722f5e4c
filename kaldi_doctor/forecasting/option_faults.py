"""The ways to die that lie in the value of an option, which the trainer takes at first and stumbles over later."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange
from kaldi_doctor.forecasting.program_options import cmvn_program, program_objection
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.stages import PHONE_LM_STAGE
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext
from kaldi_doctor.tables.arrays import Floats

Flag = Callable[[str], str]
"""Gives the option that sets a field."""

_FATAL_SHRINKAGE, _ADVISED_SHRINKAGE = 0.5, 0.3

OPTION_VALUE = Rule(
    "option-value",
    "error",
    "An option has a value that the trainer accepts, and that a later step refuses",
    effect="the run dies when it reaches that step",
    advice="correct the option",
)
DROPOUT_SCHEDULE = Rule(
    "dropout-schedule",
    "error",
    "--trainer.dropout-schedule cannot be parsed",
    effect="the egs are written, then the trainer stops before its first iteration",
    advice="write it like `0,0@0.20,0.5@0.50,0`: proportions from 0 to 1, the inner ones at rising positions",
)
SHRINK_TOO_LARGE = Rule(
    "shrink-too-large",
    "error",
    "The proportional shrink times the learning rate times the number of jobs reaches one half",
    effect="the trainer stops before that iteration with 'proportional-shrink is too large'",
    advice="lower --trainer.optimization.proportional-shrink, the learning rate or the number of jobs",
)


def objection_mode(
    step: str,
    rule: Rule,
    objections: Callable[[ReplayedRun, Flag], Iterator[str]],
    cures: Callable[[ReplayedRun], Iterator[Adjustment]] = lambda run: iter(()),
) -> FailureMode:
    """For a way to die that one message describes. It happens if there is an objection."""

    def report(context: RunContext) -> FailureReport:
        message = next(objections(context.run, context.trainer.flag))
        return FailureReport(message, rule.finding(message))

    return FailureMode(step, rule, lambda run: any(objections(run, str)), report, cures)


def _handed_on(flag: str, program: str, text: str) -> Iterator[str]:
    if text and (objection := program_objection(program, text)):
        yield f"{flag}: {objection}"


def _against_phone_lm(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.options.stage <= PHONE_LM_STAGE:
        yield from _handed_on(flag("lm_opts"), "chain-est-phone-lm", run.options.lm_opts)


def _against_cmvn(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.options.applies_cmvn:
        yield from _handed_on(flag("cmvn_opts"), cmvn_program(run.options), run.options.cmvn_opts)


def _against_tolerances(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    left, right, factor = run.options.left_tolerance, run.options.right_tolerance, run.options.alignment_subsampling
    if min(left, right) < 0 or left + right + 1 < factor:
        yield (
            f"{flag('left_tolerance')} {left} and {flag('right_tolerance')} {right} must not be negative, and must "
            f"add up to at least {factor - 1} at alignment subsampling {factor}"
        )


def _against_lda(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.estimates_lda:
        if run.options.lda_jobs < 1:
            yield "--trainer.lda.max-lda-jobs must be at least 1"
        if run.options.lda_prune < 0:
            yield "--trainer.lda.rand-prune must not be negative"


def _against_combine_plan(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.training and run.behaviour.combines:
        options, schedule = run.options, run.training.schedule
        in_half_an_epoch = schedule.archives * options.passes // (2 * options.num_jobs_final) + 1
        wanted, most = min(in_half_an_epoch, schedule.num_iters // 2), options.max_models_combine
        if (most == 0 and wanted) or wanted < -most:
            yield f"{flag('max_models_combine')} must be at least 1"


def _against_combining(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.training and run.training.combine and not run.options.objective_evaluations:
        yield f"{flag('objective_evaluations')} must be at least 1"


def _against_single_frames(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.trains and 1 < run.options.subsampling == max(run.options.rounded_widths):
        yield f"{flag('chunk_widths')} gives egs of one output frame, whose frames nnet3-chain-copy-egs cannot shift"


def _against_training(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    options = run.options
    if not run.trains:
        return
    # The last iteration takes the final rate as it is.
    is_interpolated = not run.training or run.training.schedule.iterations[0] + 1 < run.training.schedule.num_iters
    if is_interpolated and not options.initial_lrate * options.final_lrate > 0:
        yield f"{flag('initial_lrate')} and {flag('final_lrate')} must be above 0"
    if not 0 < options.leaky_hmm < 1:
        yield f"{flag('leaky_hmm')} must be above 0 and below 1"
    negative = (name for name in ("momentum", "max_param_change", "shuffle_buffer") if getattr(options, name) < 0)
    yield from (f"{flag(name)} must not be negative" for name in negative)
    if options.cleanup and not options.preserve_interval:
        yield "--cleanup.preserve-model-interval must not be 0"
    if options.email and not options.reporting_interval:
        yield "--reporting.interval must not be 0"


def backstitch(first_iteration: int) -> FailureMode:
    """`first_iteration` is the first that has backstitch. In chain training the scale rises from 0."""

    def objections(run: ReplayedRun, flag: Flag) -> Iterator[str]:
        options = run.options
        if run.trains and options.backstitch_interval < 1:
            yield f"{flag('backstitch_interval')} must be at least 1"
        is_reached = not run.training or max(run.training.schedule.iterations[-1:], default=-1) >= first_iteration
        if is_reached and options.backstitch_scale > 0 and options.momentum:
            yield f"{flag('backstitch_scale')} does not go with {flag('momentum')}"

    return objection_mode("train", OPTION_VALUE, objections, _without_momentum)


def _without_momentum(run: ReplayedRun) -> Iterator[Adjustment]:
    yield (OptionChange("momentum", "0", "train without momentum", 1),)


def added_options(program: str) -> FailureMode:
    def objections(run: ReplayedRun, flag: Flag) -> Iterator[str]:
        for option, text in run.options.added_to_training if run.trains else ():
            yield from _handed_on(f"--{option}", program, text)

    return objection_mode("train", OPTION_VALUE, objections)


def _against_dropout(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.options.dropout_schedule and run.trains:
        for part in run.options.dropout_schedule.split(" "):
            if problem := _dropout_problem(part):
                yield f"{flag('dropout_schedule')} {quoted(run.options.dropout_schedule)} {problem}"


def _dropout_problem(part: str) -> str | None:
    """`part` is a list of points, perhaps behind a pattern of component names and an equals sign."""
    points = [point.split("@") for point in part.split("=", 1)[-1].split(",")]
    if re.search("['\"|;]", part):
        return "holds a character that breaks the command into which it is put"
    if len(points) < 2:
        return "needs a first and a last point for each pattern, with one space between patterns and none elsewhere"
    if len(points[0]) > 1 or len(points[-1]) > 1:
        return f"gives its {'first' if len(points[0]) > 1 else 'last'} point a position, which only inner points have"
    try:
        proportions = [float(point[0]) for point in points]
        positions = [float("@".join(point[1:])) if point[1:] else 0.5 for point in points[1:-1]]
    except ValueError:
        return "has a point that is neither a proportion nor proportion@position"
    if not all(0 <= proportion <= 1 for proportion in proportions):
        return "has a proportion outside 0 to 1"
    if not all(one <= other for one, other in pairwise([0, *positions, 1])):
        return "has positions that do not rise from 0 to 1"
    return None


def _learning_rates(run: ReplayedRun) -> Floats:
    options = run.options
    if not (run.training and options.proportional_shrink and options.initial_lrate * options.final_lrate > 0):
        return np.zeros(0)
    return run.training.schedule.learning_rates(options.initial_lrate, options.final_lrate)


def _against_shrinkage(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    shrink, rates = run.options.proportional_shrink, _learning_rates(run)
    if run.training and len(fatal := np.flatnonzero(1 - shrink * rates <= _FATAL_SHRINKAGE)):
        yield (
            f"in iteration {run.training.schedule.iterations[fatal[0]]}, a proportional shrink of {shrink:g} at a "
            f"learning rate of {rates[fatal[0]]:.3g} would take away half of each parameter or more"
        )


def _less_shrinkage(run: ReplayedRun) -> Iterator[Adjustment]:
    value = f"{float(f'{_ADVISED_SHRINKAGE / np.abs(_learning_rates(run)).max():.2g}'):g}"
    yield (OptionChange("proportional_shrink", value, f"lower the shrink to {value}", 1),)


PHONE_LM_OPTIONS = objection_mode("setup", OPTION_VALUE, _against_phone_lm)
CMVN_OPTIONS = objection_mode("get_egs", OPTION_VALUE, _against_cmvn)
TOLERANCES = objection_mode("get_egs", OPTION_VALUE, _against_tolerances)
LDA_OPTIONS = objection_mode("setup", OPTION_VALUE, _against_lda)
COMBINE_PLAN = objection_mode("setup", OPTION_VALUE, _against_combine_plan)
SHRINKAGE = objection_mode("train", SHRINK_TOO_LARGE, _against_shrinkage, _less_shrinkage)
DROPOUT = objection_mode("train", DROPOUT_SCHEDULE, _against_dropout)
TRAINING_OPTIONS = objection_mode("train", OPTION_VALUE, _against_training)
SINGLE_FRAMES = objection_mode("train", OPTION_VALUE, _against_single_frames)
COMBINE_OPTIONS = objection_mode("combine", OPTION_VALUE, _against_combining)
