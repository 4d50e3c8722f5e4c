"""Flat-start training on whole utterances: steps/nnet3/chain/e2e/train_e2e.py, with get_egs_e2e.sh."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting import failures, network_faults, option_faults, resuming
from kaldi_doctor.forecasting.cost import SupervisionBytes
from kaldi_doctor.forecasting.egs_logs import dealt_logs, skip_lines
from kaldi_doctor.forecasting.inputs.data_needs import DATA_UNFIT
from kaldi_doctor.forecasting.inputs.number_files import whole_numbers
from kaldi_doctor.forecasting.inputs.required_files import (
    refuse_copies_onto_themselves,
    require_files,
    require_skipped_steps,
)
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.inputs.training_graphs import read_training_graphs
from kaldi_doctor.forecasting.option_tables import GET_EGS_OPTIONS, TRAIN_PY_OPTIONS, boolean
from kaldi_doctor.forecasting.replay.archives import rounded_down_groups
from kaldi_doctor.forecasting.replay.behaviour import DIAGNOSTIC_RULE, ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Cut, Cutter, LengthIndex
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.egs_dir import Egs, EgsJob, Fate
from kaldi_doctor.forecasting.replay.generators import rand
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.stages import DENOMINATOR_STAGE
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, JobLog, LogLine, RunContext, Trainer
from kaldi_doctor.forecasting.waste import amount_skipped, missing_supervision
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.reader import read_table

_TOLERANCE = 4
"""The most frames by which the egs program pads or trims an utterance."""
_LONGEST_ALLOWED = 1_000_000

# The days on which the scripts changed.
_LARGER_SUBSETS = date(2020, 12, 15)
_FIXED_COMBINE_RULE = date(2021, 3, 12)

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

_ONLY_IN_TRAIN_PY = ("lat-dir", "egs.nj", "chain.left-tolerance", "chain.right-tolerance", "chain-opts")
_OPTIONS = {name: entry for name, entry in TRAIN_PY_OPTIONS.items() if name not in _ONLY_IN_TRAIN_PY}
_TREE_FILES = ("tree", "final.mdl", "0.trans_mdl", "phones.txt", "phone_lm.fst", "num_jobs", "fst.1.scp")
_ONLY_IN_GET_EGS = """
    acwt alignment-subsampling-factor constrained deriv-weights-scp frames-overlap-per-eg frames-per-eg
    generate-egs-scp lattice-lm-scale lattice-prune-beam left-tolerance max-jobs-run right-tolerance
"""
_EGS_OPTIONS = {name: entry for name, entry in GET_EGS_OPTIONS.items() if name not in _ONLY_IN_GET_EGS.split()}
_EGS_OPTIONS["normalize-egs"] = "", boolean
_SKIP_WARNINGS = {
    Fate.TOO_SHORT: "For utterance {utt}, there are too many phones for too few frames",
    Fate.NO_IVECTOR: "No usable iVectors for utterance {utt}",
}


class WholeUtterances(Cutter):
    """Pads or trims each utterance to the nearest allowed length. If that is too far off, the program stops."""

    def __init__(self, index: LengthIndex, corpus: Corpus, options: ChainOptions) -> None:
        lengths = index.distinct
        allowed = lengths.tolist() if corpus.allowed_lengths is None else corpus.allowed_lengths
        widths, rank = np.unique([options.rounded(length) for length in allowed], return_index=True)
        lefts, rights = options.eg_contexts()
        self.types = [EgType(width, lefts[-1], rights[-1]) for width in widths.tolist()]
        above = np.minimum(np.searchsorted(widths, lengths), len(widths) - 1)
        below = np.maximum(above - 1, 0)
        closer = np.abs(widths[below] - lengths) - np.abs(widths[above] - lengths)
        # Of two lengths that are equally near, the one that is listed first wins.
        self._nearest = np.where((closer < 0) | ((closer == 0) & (rank[below] < rank[above])), below, above)
        self._widths = widths[self._nearest]
        self._stops = np.abs(self._widths - lengths) > _TOLERANCE
        if corpus.fewest_outputs is not None:
            outputs = self._widths[index.places] // options.subsampling
            self.too_short = (outputs < corpus.fewest_outputs) & ~self._stops[index.places]

    def cut(self, places: Ints, seed: int) -> Cut:
        if (stops := self._stops[places]).any():
            places = places[: np.argmax(stops)]
        return Cut(self._nearest[places], self._widths[places], np.ones(len(places), np.int64), rand(seed, len(places)))


def _cutters(lengths: LengthIndex, corpus: Corpus, options: ChainOptions) -> tuple[Cutter, Cutter]:
    cutter = WholeUtterances(lengths, corpus, options)
    return cutter, cutter


def _preparation_hint(directory: Path, reason: str = "") -> Hint:
    return Hint(
        f"{reason}bring the utterances to a few allowed lengths, then extract the features of the result",
        ["utils/data/perturb_speed_to_allowed_lengths.py", "12", directory, Path(f"{directory}_spe2e")],
    )


def _report_no_allowed_lengths(context: RunContext) -> FailureReport:
    directory = context.inputs.directory
    finding = NO_ALLOWED_LENGTHS.finding(
        "is missing, so the data has not been prepared for flat-start training",
        file=directory / "allowed_lengths.txt",
        hint=_preparation_hint(directory),
    )
    return FailureReport("the data has no allowed_lengths.txt", finding)


def _lengths_not_allowed(context: RunContext, effect: str | None = None) -> Finding:
    trainer, inputs, run = context
    near = np.array(trainer.eg_widths(run))[:, None] + np.arange(-_TOLERANCE, _TOLERANCE + 1)
    rows = np.flatnonzero(~np.isin(run.corpus.frames, near) & (run.corpus.frames >= 0))
    return LENGTH_NOT_ALLOWED.finding(
        f"has no length within {_TOLERANCE} frames for {counted(len(rows), 'utterance')}, "
        f"such as {inputs.utts[rows[0]]} with {run.corpus.frames[rows[0]]:,} frames",
        file=inputs.directory / "allowed_lengths.txt",
        ids=inputs.utts.take(rows),
        effect=effect,
        hint=_preparation_hint(inputs.directory),
    )


def _stops_in_a_subset(run: ReplayedRun) -> bool:
    """Only a subset stops the script. In a training job the program stands inside a pipe, which hides its error."""
    subsets = (run.training.egs.valid_job, run.training.egs.train_subset_job) if run.training else ()
    return any(len(job.having(Fate.NOT_REACHED)) for job in subsets)


def _report_stop_in_a_subset(context: RunContext) -> FailureReport:
    return FailureReport("some utterances have none of the allowed lengths", _lengths_not_allowed(context))


def _not_reached(context: RunContext, rows: Ints) -> Finding:
    lost = amount_skipped(context.run, rows)
    effect = f"each job stops at the first such utterance but still counts as done, which loses {lost}"
    return _lengths_not_allowed(context, effect)


def _no_graph(context: RunContext, rows: Ints) -> Finding:
    hint = "make the graphs again from this data directory, with steps/nnet3/chain/e2e/prepare_e2e.sh"
    return missing_supervision(context, rows, "training graph", context.run.options.tree_dir, hint)


class FlatStartTrainer(Trainer):
    name = "e2e"
    script = "train_e2e.py"
    egs_script = "get_egs_e2e.sh"
    egs_program = "nnet3-chain-e2e-get-egs"
    options = _OPTIONS
    egs_options = _EGS_OPTIONS
    never_advised = ("chunk_widths",)
    failure_modes = (
        failures.FIRST_SPLIT,
        FailureMode(
            "get_egs", NO_ALLOWED_LENGTHS, lambda run: run.corpus.allowed_lengths is None, _report_no_allowed_lengths
        ),
        failures.EGS_SPLIT,
        failures.SUBSETS_NOT_FILLED,
        option_faults.CMVN_OPTIONS,
        FailureMode("get_egs", LENGTH_NOT_ALLOWED, _stops_in_a_subset, _report_stop_in_a_subset),
        failures.EMPTY_JOB,
        failures.EMPTY_SUBSET,
        failures.EMPTY_ARCHIVE,
        failures.TOO_FEW_ARCHIVES,
        option_faults.COMBINE_PLAN,
        option_faults.SHRINKAGE,
        option_faults.DROPOUT,
        option_faults.TRAINING_OPTIONS,
        resuming.LOST_MODEL,
        network_faults.WRONG_INPUT,
        network_faults.WRONG_OUTPUT,
        resuming.LOST_ARCHIVE,
        failures.STARVED_JOB,
        resuming.LOST_COMBINE_SET,
        failures.STARVED_COMBINE,
        failures.EMPTY_SCHEDULE,
    )
    widths_name = "allowed lengths"
    skip_warnings = _SKIP_WARNINGS

    def unused_options(self, options: ChainOptions) -> Iterator[str]:
        if options.chunk_widths != self.defaults.chunk_widths:
            yield "train_e2e.py takes whole utterances, whatever --egs.chunk-width says"
        if not options.final_combination:
            yield "train_e2e.py combines whatever --trainer.optimization.do-final-combination says"

    def require_inputs(self, inputs: RunInputs) -> None:
        options = inputs.options
        require_files(inputs, "--tree-dir", options.tree_dir, _TREE_FILES, "the tree and the training graphs")
        refuse_copies_onto_themselves(inputs, options.tree_dir, ["tree", "phones.txt", "phone_lm.fst", "0.trans_mdl"])
        graphs = ["den.fst", "normalization.fst"] if options.makes_egs else ["den.fst"]
        require_skipped_steps(inputs, [(name, DENOMINATOR_STAGE) for name in graphs])
        # The egs script draws its subsets from this list, and makes it only if it is absent.
        path = inputs.directory / "utt2len"
        if options.makes_egs and path.is_file() and read_table(path).keys != inputs.utts:
            hint = Hint("remove it, so that it is made again", ["rm", path])
            finding = DATA_UNFIT.finding("lists other utterances than utt2spk", file=path, hint=hint)
            inputs.require(f"{path} is removed", finding, "everything")

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        from kaldi_doctor.forecasting.inputs.tree import read_tree

        read_tree(inputs)
        if inputs.corpus.stored_egs:
            return
        path = inputs.directory / "allowed_lengths.txt"
        if path.exists() and (lengths := whole_numbers(path, _LONGEST_ALLOWED)):
            inputs.corpus = replace(inputs.corpus, allowed_lengths=tuple(lengths))
        else:
            inputs.assume("for the counts, that every length is allowed", "everything")
        read_training_graphs(inputs, everything=everything)

    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        combine_egs, diagnostic_egs = (1000, 700) if options.kaldi_date >= _LARGER_SUBSETS else (250, 300)
        return ScriptBehaviour(
            hold_out="utterances",
            subset_utts=given_or(options.num_utts_subset, 1400),
            valid_combine_egs=options.num_valid_egs_combine,
            train_combine_egs=given_or(options.num_train_egs_combine, combine_egs),
            diagnostic_egs=given_or(options.num_egs_diagnostic, diagnostic_egs),
            jobs=options.egs_script_jobs,
            archive_groups=partial(rounded_down_groups, 496),
            cutters=_cutters,
            fewest_frames=1,
            schedule=Schedule,
            combines=True,
            fixed_combine_rule=DIAGNOSTIC_RULE if options.kaldi_date >= _FIXED_COMBINE_RULE else None,
        )

    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        return SupervisionBytes(on_disk=19, in_memory=87)

    def eg_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        return tuple(eg_type.width for eg_type in run.training.egs.types) if run.training else ()

    def stated_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        return run.corpus.allowed_lengths or self.eg_widths(run)

    def too_short_for(self, run: ReplayedRun) -> str:
        return "their phones"

    def hint_for_short_utterances(self, context: RunContext) -> Hint:
        return Hint("check that the transcripts fit the audio, since each phone needs an output frame of its own")

    def hint_for_discards(self, context: RunContext) -> Hint:
        return _preparation_hint(context.inputs.directory, reason="only utterances of equal length merge, so ")

    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        return {Fate.NO_LATTICE: _no_graph, Fate.NOT_REACHED: _not_reached}

    def egs_logs(self, context: RunContext, egs: Egs) -> Iterator[JobLog]:
        return dealt_logs(context, egs, _job_lines)


def _job_lines(context: RunContext, job: EgsJob) -> Iterator[LogLine]:
    yield from skip_lines(context, job)
    if len(unreached := job.having(Fate.NOT_REACHED)):
        message = f"Too much length difference for utterance {context.inputs.utts[unreached[0]]}"
        yield LogLine(context.trainer.egs_program, message, "ERROR")


TRAINERS = [FlatStartTrainer()]
