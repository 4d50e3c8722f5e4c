"""The ways to die of chain2 that other trainers do not have, and what may cure the shared ones here."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting import adjustments, failures, network_faults
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange, egs_change, two_digits
from kaldi_doctor.forecasting.chain2_options import chain2
from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.option_faults import OPTION_VALUE, Flag, objection_mode
from kaldi_doctor.forecasting.replay.chain2_egs import ListedEgs
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.trainer import FailureReport, RunContext

COMBINE_RULE = MinibatchRule.parse("64")

CHUNKS_NOT_COUNTED = Rule(
    "chunks-not-counted",
    "error",
    "In chain2, the average chunk length of every job is a whole number under 100",
    effect="get_raw_egs.sh misreads its logs, divides by zero and writes no info.txt, so process_egs.sh stops",
    advice="give --frames-per-chunk a second width, or one of at least 100",
)
TOO_FEW_EGS_TO_SPLIT = Rule(
    "too-few-egs-to-split",
    "error",
    "In chain2, there are fewer egs than the jobs of process_egs.sh, or than --num-blocks times the scp files",
    effect="utils/split_scp.pl stops with 'You are splitting into too many pieces'",
    advice="lower --num-blocks, or raise --frames-per-job",
)
EGS_LACK_CONTEXT = Rule(
    "egs-lack-context",
    "error",
    "In chain2, the egs have less context than the network needs once their frames are shifted",
    effect="the egs are written, then a training job dies because the output is not computable",
    advice="give --left-context and --right-context the network's context plus half the subsampling factor",
)
NOTHING_TO_COMBINE = Rule(
    "nothing-to-combine",
    "error",
    "In chain2, combine gets no model, or --stage names the end of the last iteration",
    effect="train.sh stops without a final.mdl",
    advice="train for at least 2 iterations, and resume before the last one",
)


def listed_in(run: ReplayedRun) -> ListedEgs | None:
    return run.training.egs if run.training and isinstance(run.training.egs, ListedEgs) else None


def _against_counting(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if (egs := listed_in(run)) and not egs.counted_egs:
        yield "get_raw_egs.sh counts no chunks, as it cannot read an average length that is a whole number under 100"


def _countable_widths(run: ReplayedRun) -> Iterator[Adjustment]:
    options = run.options
    for width in dict.fromkeys(options.rounded(options.chunk_widths[0] * quarters // 4) for quarters in (3, 5)):
        if width not in options.rounded_widths and width > options.subsampling:
            yield egs_change(
                "chunk_widths", ",".join(map(str, (*options.chunk_widths, width))), f"cut chunks of {width} frames too"
            )


def _against_splitting(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if not (egs := listed_in(run)):
        return
    options, total, files = chain2(run.options), int(egs.archives.sum()), len(egs.archives)
    if total < options.process_jobs:
        yield f"process_egs.sh cannot split {counted(total, 'eg')} into {options.process_jobs:,} jobs"
    elif total < options.num_blocks * files:
        pieces = f"{counted(options.num_blocks, 'block')}, each with an eg for {counted(files, 'scp file')}"
        yield f"randomize_egs.sh cannot split {counted(total, 'eg')} into {pieces}"


def _fewer_pieces(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    total, files = int(run.training.egs.archives.sum()), len(run.training.egs.archives)
    if total < chain2(run.options).process_jobs:
        yield egs_change("process_jobs", 1, "process the egs in one job")
        return
    # With several egs of a block for each file, the remainders leave the files nearly even.
    blocks = two_digits(total / files / 8)
    yield egs_change("num_blocks", blocks, f"shuffle in {counted(blocks, 'block')}")
    yield from adjustments.larger_archives(run)


def _network_context(run: ReplayedRun) -> tuple[int, int]:
    left, right = run.corpus.network.least_context if run.corpus.network else (0, 0)
    return max(left, run.options.model_left_context or 0), max(right, run.options.model_right_context or 0)


def _against_context(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    """A job shifts the inputs by less than the subsampling factor, and the outputs by the nearest multiple of it."""
    if not (run.training and run.trains):
        return
    egs, schedule, step = run.training.egs, run.training.schedule, run.options.subsampling
    turns = np.array(schedule.turns[: schedule.archives * step])
    shifts = (turns % schedule.archives + 1 + turns // schedule.archives) % step
    shifts = np.append(0, np.where(2 * shifts >= step, shifts - step, shifts))
    types = [eg_type for eg_type, count in zip(egs.types, egs.archives.sum(axis=0)) if count] or egs.types
    left, right = _network_context(run)
    # The last output frame stands subsampling - 1 frames before the end of the chunk.
    needs = left + shifts.max(), right - shifts.min() - (step - 1)
    for side, needed, given in zip(("left", "right"), needs, np.min(types, axis=0)[1:]):
        if given < needed:
            yield f"the egs have a {side} context of {given}, where the network and the frame shifts need {needed}"


def _enough_context(run: ReplayedRun) -> Iterator[Adjustment]:
    options = chain2(run.options)
    left, right = (side + options.shift_context for side in _network_context(run))
    fields = {
        "left_context": (left, "left context"),
        "chunk_left_context_initial": (left, "left context at the start"),
        "right_context": (right, "right context"),
        "chunk_right_context_final": (right, "right context at the end"),
    }
    yield tuple(
        OptionChange(name, str(frames), f"give the egs {frames} frames of {what}", 1)
        for name, (frames, what) in fields.items()
        if 0 <= getattr(options, name) < frames
    )


def _against_combining(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if not (run.training and run.training.combine and (iterations := run.training.schedule.num_iters)):
        return
    if iterations == 1:
        yield "combine takes the models of the second half of the iterations, and one iteration leaves it none"
    elif run.options.max_models_combine < 1:
        yield f"{flag('max_models_combine')} must be at least 1"
    elif run.options.stage == iterations:
        yield f"with --stage {iterations} no iteration runs, so combine stops at a variable that only an iteration sets"


def _models_to_combine(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    if (iterations := run.training.schedule.num_iters) < 2:
        yield from adjustments.more_iterations(run, 2)
    elif run.options.max_models_combine < 1:
        yield (OptionChange("max_models_combine", "20", "combine up to 20 models", 1),)
    else:
        yield (OptionChange("stage", str(iterations - 1), "run the last iteration again", 1),)


def _against_renaming(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    network = run.corpus.network
    if run.training and run.training.combine and network and network.outputs and "output" not in network.outputs:
        yield "the network has no output named output, which train.sh renames when it writes final.mdl"


def _starves_combine(run: ReplayedRun) -> bool:
    egs = listed_in(run)
    return bool(egs and not egs.subset_may_be_larger and failures.STARVED_COMBINE.happens(run))


def _report_starved_combine(context: RunContext) -> FailureReport:
    reason, found, _ = failures.STARVED_COMBINE.report(context)
    finding = failures.COMBINE_WITHOUT_MINIBATCH.finding(
        f"{found.message}, whatever --minibatch-size says",
        file=found.file,
        effect="all iterations run, then nnet3-chain-combine2 gets no minibatch and dies, leaving no final.mdl",
        hint="raise --num-utts-subset, or use fewer and narrower widths in --frames-per-chunk",
    )
    return FailureReport(reason, finding)


def _larger_subset(run: ReplayedRun) -> Iterator[Adjustment]:
    """The subsets stay in training, so larger ones cost no speech."""
    assert run.training
    if (size := run.behaviour.subset_utts) < len(run.corpus):
        factor = max(1.5 * COMBINE_RULE.largest / max(int(run.training.egs.combine.max()), 1), 2)
        utts = min(two_digits(size * factor), len(run.corpus))
        yield egs_change("num_utts_subset", utts, f"draw subsets of {utts:,} utterances")


def _against_starved_combine(run: ReplayedRun) -> Iterator[Adjustment]:
    yield from _larger_subset(run)
    options = run.options
    if (
        run.behaviour.subset_utts >= len(run.corpus)
        and (width := options.rounded(min(options.chunk_widths) // 2)) > options.subsampling
    ):
        widths = f"{width},{options.rounded(width * 3 // 2)}"
        yield egs_change("chunk_widths", widths, f"cut chunks of {widths} frames")


def _against_starved_job(run: ReplayedRun) -> Iterator[Adjustment]:
    yield from adjustments.against_starved_job(run)
    yield from _fewer_pieces(run)


def _against_language(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    if chain2(run.options).lang != "default":
        yield f"train.sh looks for the denominator graph of the language default, whatever {flag('lang')} says"


UNCOUNTED_CHUNKS = objection_mode("get_egs", CHUNKS_NOT_COUNTED, _against_counting, _countable_widths)
EMPTY_SUBSET = failures.EMPTY_SUBSET._replace(adjustments=_larger_subset)
TOO_MANY_PIECES = objection_mode("get_egs", TOO_FEW_EGS_TO_SPLIT, _against_splitting, _fewer_pieces)
OTHER_LANGUAGE = objection_mode("train", OPTION_VALUE, _against_language)
TOO_LITTLE_CONTEXT = objection_mode("train", EGS_LACK_CONTEXT, _against_context, _enough_context)
STARVED_JOB = failures.STARVED_JOB._replace(adjustments=_against_starved_job)
EMPTY_SCHEDULE = failures.EMPTY_SCHEDULE._replace(adjustments=_models_to_combine)
NO_MODELS = objection_mode("combine", NOTHING_TO_COMBINE, _against_combining, _models_to_combine)
STARVED_COMBINE = failures.STARVED_COMBINE._replace(
    happens=_starves_combine, report=_report_starved_combine, adjustments=_against_starved_combine
)
NO_PLAIN_OUTPUT = objection_mode("combine", network_faults.NETWORK_OUTPUT, _against_renaming)
