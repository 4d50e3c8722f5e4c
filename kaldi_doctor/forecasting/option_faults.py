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

_OPTIMIZATION = "trainer.optimization"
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
    advice=f"lower --{_OPTIMIZATION}.proportional-shrink, the learning rate or the number of jobs",
)


def _failure_mode(
    step: str,
    rule: Rule,
    objections: Callable[[ReplayedRun], Iterator[str]],
    cures: Callable[[ReplayedRun], Iterator[Adjustment]] = lambda run: iter(()),
) -> FailureMode:
    """For a way to die that one message describes. It happens if there is an objection."""

    def report(context: RunContext) -> FailureReport:
        message = next(objections(context.run))
        return FailureReport(message, rule.finding(message))

    return FailureMode(step, rule, lambda run: any(objections(run)), report, cures)


def _handed_on(option: str, program: str, text: str) -> Iterator[str]:
    if text and (objection := program_objection(program, text)):
        yield f"--{option}: {objection}"


def _against_phone_lm(run: ReplayedRun) -> Iterator[str]:
    if run.options.stage <= PHONE_LM_STAGE:
        yield from _handed_on("chain.lm-opts", "chain-est-phone-lm", run.options.lm_opts)


def _against_cmvn(run: ReplayedRun) -> Iterator[str]:
    yield from _handed_on("feat.cmvn-opts", cmvn_program(run.options), run.options.cmvn_opts)


def _against_tolerances(run: ReplayedRun) -> Iterator[str]:
    left, right, factor = run.options.left_tolerance, run.options.right_tolerance, run.options.alignment_subsampling
    if min(left, right) < 0 or left + right + 1 < factor:
        yield (
            f"--chain.left-tolerance {left} and --chain.right-tolerance {right} must not be negative, and must add "
            f"up to at least {factor - 1} at alignment subsampling {factor}"
        )


def _against_lda(run: ReplayedRun) -> Iterator[str]:
    if run.estimates_lda:
        if run.options.lda_jobs < 1:
            yield "--trainer.lda.max-lda-jobs must be at least 1"
        if run.options.lda_prune < 0:
            yield "--trainer.lda.rand-prune must not be negative"


def _against_combine_plan(run: ReplayedRun) -> Iterator[str]:
    if run.training and run.behaviour.combines:
        options, schedule = run.options, run.training.schedule
        in_half_an_epoch = schedule.archives * options.subsampling // (2 * options.num_jobs_final) + 1
        wanted, most = min(in_half_an_epoch, schedule.num_iters // 2), options.max_models_combine
        if (most == 0 and wanted) or wanted < -most:
            yield f"--{_OPTIMIZATION}.max-models-combine must be at least 1"


def _against_combining(run: ReplayedRun) -> Iterator[str]:
    if run.training and run.training.combine and not run.options.objective_evaluations:
        yield f"--{_OPTIMIZATION}.max-objective-evaluations must be at least 1"


def _against_single_frames(run: ReplayedRun) -> Iterator[str]:
    if run.trains and 1 < run.options.subsampling == max(run.options.rounded_widths):
        yield "--egs.chunk-width gives egs of one output frame, whose frames nnet3-chain-copy-egs cannot shift"


def _against_training(run: ReplayedRun) -> Iterator[str]:
    options = run.options
    if not run.trains:
        return
    # The last iteration takes the final rate as it is.
    is_interpolated = not run.training or run.training.schedule.iterations[0] + 1 < run.training.schedule.num_iters
    if is_interpolated and not options.initial_lrate * options.final_lrate > 0:
        yield f"--{_OPTIMIZATION}.initial-effective-lrate and --{_OPTIMIZATION}.final-effective-lrate must be above 0"
    if not 0 < options.leaky_hmm < 1:
        yield "--chain.leaky-hmm-coefficient must be above 0 and below 1"
    values = {
        f"{_OPTIMIZATION}.momentum": options.momentum,
        "trainer.max-param-change": options.max_param_change,
        "trainer.shuffle-buffer-size": options.shuffle_buffer,
    }
    yield from (f"--{name} must not be negative" for name, value in values.items() if value < 0)
    if options.cleanup and not options.preserve_interval:
        yield "--cleanup.preserve-model-interval must not be 0"
    if options.email and not options.reporting_interval:
        yield "--reporting.interval must not be 0"


def _against_backstitch(run: ReplayedRun) -> Iterator[str]:
    options = run.options
    if run.trains and options.backstitch_interval < 1:
        yield f"--{_OPTIMIZATION}.backstitch-training-interval must be at least 1"
    # The scale rises from 0, so iteration 0 has no backstitch.
    has_backstitch = options.backstitch_scale > 0 and (not run.training or any(run.training.schedule.iterations))
    if has_backstitch and options.momentum:
        yield f"--{_OPTIMIZATION}.backstitch-training-scale does not go with --{_OPTIMIZATION}.momentum"


def _without_momentum(run: ReplayedRun) -> Iterator[Adjustment]:
    yield (OptionChange(f"{_OPTIMIZATION}.momentum", "0", "train without momentum", 1),)


def _against_added_options(run: ReplayedRun) -> Iterator[str]:
    for option, text in run.options.added_to_training if run.trains else ():
        yield from _handed_on(option, "nnet3-chain-train", text)


def _against_dropout(run: ReplayedRun) -> Iterator[str]:
    if run.options.dropout_schedule and run.trains:
        for part in run.options.dropout_schedule.split(" "):
            if problem := _dropout_problem(part):
                yield f"--trainer.dropout-schedule {quoted(run.options.dropout_schedule)} {problem}"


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


def _against_shrinkage(run: ReplayedRun) -> Iterator[str]:
    shrink, rates = run.options.proportional_shrink, _learning_rates(run)
    if run.training and len(fatal := np.flatnonzero(1 - shrink * rates <= _FATAL_SHRINKAGE)):
        yield (
            f"in iteration {run.training.schedule.iterations[fatal[0]]}, a proportional shrink of {shrink:g} at a "
            f"learning rate of {rates[fatal[0]]:.3g} would take away half of each parameter or more"
        )


def _less_shrinkage(run: ReplayedRun) -> Iterator[Adjustment]:
    value = f"{float(f'{_ADVISED_SHRINKAGE / np.abs(_learning_rates(run)).max():.2g}'):g}"
    yield (OptionChange(f"{_OPTIMIZATION}.proportional-shrink", value, f"lower the shrink to {value}", 1),)


PHONE_LM_OPTIONS = _failure_mode("setup", OPTION_VALUE, _against_phone_lm)
CMVN_OPTIONS = _failure_mode("get_egs", OPTION_VALUE, _against_cmvn)
TOLERANCES = _failure_mode("get_egs", OPTION_VALUE, _against_tolerances)
LDA_OPTIONS = _failure_mode("setup", OPTION_VALUE, _against_lda)
COMBINE_PLAN = _failure_mode("setup", OPTION_VALUE, _against_combine_plan)
SHRINKAGE = _failure_mode("train", SHRINK_TOO_LARGE, _against_shrinkage, _less_shrinkage)
DROPOUT = _failure_mode("train", DROPOUT_SCHEDULE, _against_dropout)
TRAINING_OPTIONS = _failure_mode("train", OPTION_VALUE, _against_training)
BACKSTITCH = _failure_mode("train", OPTION_VALUE, _against_backstitch, _without_momentum)
ADDED_OPTIONS = _failure_mode("train", OPTION_VALUE, _against_added_options)
SINGLE_FRAMES = _failure_mode("train", OPTION_VALUE, _against_single_frames)
COMBINE_OPTIONS = _failure_mode("combine", OPTION_VALUE, _against_combining)
