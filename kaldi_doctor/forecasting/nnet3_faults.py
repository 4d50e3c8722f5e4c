"""The ways to die of the frame-level trainers: train_dnn.py, train_rnn.py and their raw forms."""

import re
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.forecasting import adjustments, failures, network_faults, option_faults, resuming
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange, egs_change
from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.nnet3_options import frame_level
from kaldi_doctor.forecasting.option_faults import OPTION_VALUE, Flag, objection_mode
from kaldi_doctor.forecasting.replay.run import PRIOR_RULE, ReplayedRun
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext
from kaldi_doctor.tables.arrays import Ints

_PRIOR_MINIBATCH = PRIOR_RULE.largest
_ENOUGH_FOR_PRIORS = 150

COMBINE_REFUSES_SIZES = Rule(
    "combine-refuses-sizes",
    "error",
    "The minibatch option of a plain nnet3 trainer starts with a range, or has `=` in it",
    effect="all iterations run; combine then puts `1:` in front of the option, and nnet3-merge-egs cannot parse that",
    advice="give a list of sizes such as 256,128,64",
)
PRIORS_WITHOUT_MINIBATCH = Rule(
    "priors-without-minibatch",
    "error",
    "An archive that the priors are computed from has no 128 egs of one type",
    effect="training and combine finish, then the job for the priors merges its egs 'into 0 minibatches' and dies",
    advice="make larger archives with --trainer.samples-per-iter, or use one narrower chunk width",
)


def _written_sizes(options: ChainOptions) -> str:
    """The minibatch option as it was given, which may hold a range of one size."""
    given = [value for name, value in options.given if name.endswith(("minibatch-size", "chunk-per-minibatch"))]
    return given[-1] if given else str(options.minibatch_rule)


def combine_rule(options: ChainOptions) -> MinibatchRule:
    """Where combine would refuse its option, this is the rule that was meant."""
    return MinibatchRule(
        tuple((eg_size, ((1, sizes[0][1]), *sizes[1:])) for eg_size, sizes in options.minibatch_rule.clauses)
    )


def _against_sizes(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if run.training and run.training.combine and re.match(r"\d+[:=]", sizes := _written_sizes(run.options)):
        yield f"combine turns {flag('minibatch_rule')} {quoted(sizes)} into {quoted(f'1:{sizes}')}, which is no rule"


def _listed_sizes(run: ReplayedRun) -> Iterator[Adjustment]:
    """The largest size and its halves. Of several clauses, the smallest one fits in memory whatever the width."""
    sizes = min((sizes for _, sizes in run.options.minibatch_rule.clauses), key=lambda each: max(each)[1])
    halves = [max(high for _, high in sizes)]
    while halves[-1] // 2 >= min(sizes)[0]:
        halves.append(halves[-1] // 2)
    value = ",".join(map(str, halves))
    yield (OptionChange("minibatch_rule", value, f"list the minibatch sizes as {value}", 1),)


def _prior_archives(run: ReplayedRun) -> Ints:
    """Those that the jobs for the priors read, whole."""
    if not (run.training and run.training.priors):
        return np.zeros((0, 1), np.int64)
    return run.training.egs.archives[: len(run.training.priors.egs)]


def _starved_priors(run: ReplayedRun) -> Ints:
    most = np.minimum(_prior_archives(run).max(axis=1), frame_level(run.options).prior_egs)
    return np.flatnonzero(most < _PRIOR_MINIBATCH)


def _report_starved_priors(context: RunContext) -> FailureReport:
    trainer, inputs, run = context
    assert run.training
    archive, most = int(_starved_priors(run)[0]), frame_level(run.options).prior_egs
    counts = run.training.egs.archives[archive]
    if most < _PRIOR_MINIBATCH:
        message = f"{trainer.flag('prior_egs')} is {most}, where a minibatch needs {_PRIOR_MINIBATCH}"
    else:
        lack = failures.shortfall(counts, run.training.egs.types, PRIOR_RULE)
        message = f"archive {archive + 1} holds {counted(int(counts.sum()), 'eg')}, but {lack}"
    finding = PRIORS_WITHOUT_MINIBATCH.finding(
        f"the priors are computed in minibatches of {_PRIOR_MINIBATCH}, whatever the options say; {message}",
        file=inputs.directory,
    )
    return FailureReport(f"after training, archive {archive + 1} fills no minibatch for the priors", finding)


def _against_starved_priors(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    options = frame_level(run.options)
    yield (OptionChange("computes_priors", "false", "leave out the average posteriors", 1, last_resort=True),)
    if options.prior_egs < _PRIOR_MINIBATCH:
        yield (OptionChange("prior_egs", "20000", "take up to 20,000 egs for the priors", 1),)
        return
    if _starved_priors(run)[0]:
        yield (OptionChange("prior_jobs", str(_starved_priors(run)[0]), "compute the priors from fewer archives", 1),)
    yield from adjustments.larger_archives(run)
    if len(widths := options.chunk_widths) > 1:
        for width in dict.fromkeys((widths[0], min(widths))):
            yield egs_change("chunk_widths", width, f"cut only chunks of {width} frames")
    elif (commonest := int(run.training.egs.archives.sum(axis=0).max())) < _ENOUGH_FOR_PRIORS and widths[0] > 1:
        width = max(widths[0] * commonest // _ENOUGH_FOR_PRIORS, 1)
        narrower = egs_change("chunk_widths", width, f"cut chunks of {counted(width, 'frame')}")
        egs = adjustments.two_digits(1.1 * run.corpus.num_frames / width + 10)
        is_one_archive = egs <= (options.samples_per_iter or egs)
        yield narrower + (
            () if is_one_archive else egs_change("samples_per_iter", egs, f"put {egs:,} egs in an archive")
        )


def conditions(run: ReplayedRun) -> Iterator[str]:
    archives, most = _prior_archives(run), frame_level(run.options).prior_egs
    # Which egs a job takes from a larger archive depends on their shuffled order, and that is not replayed.
    is_sure = np.minimum(archives.sum(axis=1), most) > np.minimum(archives, _PRIOR_MINIBATCH - 1).sum(axis=1)
    if not is_sure.all() and not len(_starved_priors(run)):
        yield f"the {most:,} egs that are taken for the priors hold {_PRIOR_MINIBATCH} of one type"
    if len(archives) and run.training and run.options.stage > run.training.schedule.num_iters:
        yield "the combined model is in --dir"


def _lost_combine_models(run: ReplayedRun) -> list[int]:
    """Unlike train.py, these scripts need every model that they mean to combine."""
    if not (run.training and run.training.combine) or run.corpus.models is None:
        return []
    options, last = run.options, run.training.schedule.num_iters
    most, half_an_epoch = options.max_models_combine, len(run.training.egs.archives) * options.passes // 2
    span = min(half_an_epoch // options.num_jobs_final + 1, last // 2)
    span, step = (span, span // most) if span > most > 0 else (min(most, last // 2), 1)
    return [number for number in range(last - span + 1, options.stage, step) if number not in run.corpus.models]


def _report_lost_combine_models(context: RunContext) -> FailureReport:
    options = context.run.options
    names = listed([f"{number}.{options.layout.model_suffix}" for number in _lost_combine_models(context.run)])
    effect = "after the last iteration, the trainer stops with 'Model file ... missing'"
    finding = resuming.NO_MODEL_TO_RESUME.finding(f"has no {names}", file=options.exp_dir, effect=effect)
    return FailureReport(f"combine needs {names}", finding)


def _before_lost_combine_models(run: ReplayedRun) -> Iterator[Adjustment]:
    return resuming.stage_before(run, _lost_combine_models(run)[0])


def _against_single_frames(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    options = run.options
    if run.trains and options.passes > 1 and options.subsampling > 1:
        yield f"with {flag('subsampling')}, most frames have no target, but each job trains on one frame of its egs"


def _against_both_forms(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if frame_level(run.options).writes_scp and run.options.makes_egs:
        yield f"{flag('writes_scp')} leaves the diagnostics as both .scp and .egs, which a raw trainer refuses"


BOTH_FORMS_OF_EGS = objection_mode(
    "setup",
    OPTION_VALUE,
    _against_both_forms,
    lambda run: iter([egs_change("writes_scp", "false", "write no scp files")]),
)
MAKING_EGS = (
    failures.SUBSETS_NOT_FILLED,
    failures.EGS_SPLIT,
    option_faults.CMVN_OPTIONS,
    failures.EMPTY_JOB,
    failures.EMPTY_SUBSET,
    failures.EMPTY_ARCHIVE,
)
PREPARING = (option_faults.LDA_OPTIONS, network_faults.WRONG_INPUT_FOR_LDA, option_faults.COMBINE_PLAN)
STARTING = (
    option_faults.SHRINKAGE,
    option_faults.DROPOUT,
    option_faults.TRAINING_OPTIONS,
    option_faults.added_options("nnet3-train"),
    option_faults.backstitch(first_iteration=0),
    objection_mode("train", OPTION_VALUE, _against_single_frames),
    resuming.LOST_MODEL,
    network_faults.WRONG_INPUT,
    network_faults.WRONG_OUTPUT,
    resuming.LOST_ARCHIVE,
)
FINISHING = (
    FailureMode(
        "combine",
        resuming.NO_MODEL_TO_RESUME,
        lambda run: bool(_lost_combine_models(run)),
        _report_lost_combine_models,
        _before_lost_combine_models,
    ),
    objection_mode("combine", COMBINE_REFUSES_SIZES, _against_sizes, _listed_sizes),
    option_faults.COMBINE_OPTIONS,
    resuming.LOST_COMBINE_SET,
    failures.STARVED_COMBINE,
    FailureMode(
        "priors",
        PRIORS_WITHOUT_MINIBATCH,
        lambda run: bool(len(_starved_priors(run))),
        _report_starved_priors,
        _against_starved_priors,
    ),
    failures.EMPTY_SCHEDULE,
)
