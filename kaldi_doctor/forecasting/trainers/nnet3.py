"""Frame-level training: steps/nnet3/train_dnn.py, train_rnn.py, train_raw_dnn.py and train_raw_rnn.py."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting import failures, nnet3_faults, nnet3_options
from kaldi_doctor.forecasting.cost import SupervisionBytes
from kaldi_doctor.forecasting.egs_logs import CHUNK_WARNINGS, chunk_lines, dealt_logs
from kaldi_doctor.forecasting.inputs.lattices import read_alignments
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.inputs.required_files import (
    refuse_copies_onto_themselves,
    require_files,
    require_harmless_additions,
    require_plain_number,
    require_skipped_steps,
)
from kaldi_doctor.forecasting.inputs.reused_egs import refuse_xvector_egs
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.inputs.targets import TARGETS_UNFIT, read_targets
from kaldi_doctor.forecasting.nnet3_options import frame_level
from kaldi_doctor.forecasting.replay.archives import rounded_up_groups
from kaldi_doctor.forecasting.replay.behaviour import PriorJobs, ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.cutting import chunkers
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.stages import MODEL_STAGE
from kaldi_doctor.forecasting.train_options import MOST_KALDI_JOBS, ChainOptions
from kaldi_doctor.forecasting.trainer import JobLog, RunContext, Trainer
from kaldi_doctor.forecasting.waste import missing_supervision, supervision_of_other_length
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints

NO_INIT_CONFIG = Rule(
    "no-init-config",
    "error",
    "train_rnn.py is given a network without an LDA-like first layer",
    effect="the trainer stops before the first iteration, as it always estimates that layer's transform",
    advice="start the xconfig with a fixed-affine-layer whose affine-transform-file is configs/lda.mat",
)


class FrameLevelTrainer(Trainer):
    """What the four scripts share."""

    programs = "nnet3"
    egs_program = "nnet3-get-egs"
    estimates_lda = True
    widths_name = "chunk widths"
    skip_warnings = CHUNK_WARNINGS

    def require_inputs(self, inputs: RunInputs) -> None:
        require_skipped_steps(inputs, [])
        require_harmless_additions(inputs)
        if augmentation := frame_level(inputs.options).augmentation:
            inputs.require(f"the training jobs work with --image.augmentation-opts {quoted(augmentation)}")

    def expected_frames_per_eg(self, options: ChainOptions) -> str:
        return ",".join(map(str, options.chunk_widths))

    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        options = frame_level(options)
        width, subset = options.chunk_widths[0], given_or(options.num_utts_subset, 300)
        valid = given_or(options.valid_utts, subset)
        return ScriptBehaviour(
            hold_out="utterances",
            subset_utts=valid,
            train_subset_utts=given_or(options.train_subset_utts, subset),
            fewest_utts=4 * valid + 1,
            valid_combine_egs=options.valid_combine_frames // width,
            train_combine_egs=options.train_combine_frames // width,
            diagnostic_egs=options.diagnostic_frames // width,
            jobs=options.egs_script_jobs,
            cutters=partial(chunkers, checks_draw=False),
            cutting_seed=1,
            length_tolerance=2,
            trims_to_supervision=False,
            archive_groups=partial(rounded_up_groups, 508),
            fewest_frames=min(options.rounded_widths),
            schedule=Schedule,
            combines=options.final_combination,
            fixed_combine_rule=nnet3_faults.combine_rule(options),
            priors=PriorJobs(options.prior_jobs, options.prior_egs) if options.computes_priors else None,
        )

    def conditions(self, run: ReplayedRun) -> Iterator[str]:
        return nnet3_faults.conditions(run)

    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        return SupervisionBytes(on_disk=24, in_memory=76)

    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        return {Fate.NO_LATTICE: _no_supervision, Fate.OTHER_LENGTH: _of_other_length}

    def egs_logs(self, context: RunContext, egs: Egs) -> Iterator[JobLog]:
        return dealt_logs(context, egs, partial(chunk_lines, short_is_error=False))


def _supervision(context: RunContext) -> tuple[str, Path | None, str]:
    """What the egs are made from, where it is, and how to make it again."""
    options = frame_level(context.run.options)
    if options.targets:
        return "targets", options.targets, "make the targets again from the same segments as these features"
    return "alignment", options.lat_dir, "align this data directory again"


def _no_supervision(context: RunContext, rows: Ints) -> Finding:
    return missing_supervision(context, rows, *_supervision(context))


def _of_other_length(context: RunContext, rows: Ints) -> Finding:
    return supervision_of_other_length(context, rows, *_supervision(context))


class DnnTrainer(FrameLevelTrainer):
    name = "dnn"
    script = "train_dnn.py"
    egs_script = "get_egs.sh"
    options = nnet3_options.DNN_OPTIONS
    egs_options = nnet3_options.ALIGNED_EGS_OPTIONS
    defaults = nnet3_options.DNN_DEFAULTS
    failure_modes = (
        failures.FIRST_SPLIT,
        *nnet3_faults.MAKING_EGS,
        failures.TOO_FEW_ARCHIVES,
        *nnet3_faults.PREPARING,
        *nnet3_faults.STARTING,
        failures.STARVED_JOB,
        *nnet3_faults.FINISHING,
    )

    def require_inputs(self, inputs: RunInputs) -> None:
        super().require_inputs(inputs)
        names = ["phones.txt", "num_jobs", "tree"]
        if inputs.options.stage <= MODEL_STAGE:
            names += ["ali.1.gz", "final.mdl"]
        require_files(inputs, "--ali-dir", inputs.options.lat_dir, names, "the alignments")
        refuse_copies_onto_themselves(inputs, inputs.options.lat_dir, ["phones.txt", "tree"])

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        options, folder = inputs.options, inputs.options.lat_dir
        jobs = whole_number(folder / "num_jobs", MOST_KALDI_JOBS) if folder else None
        inputs.corpus = replace(inputs.corpus, tree_jobs=options.nj or jobs)
        ids = read_alignments(inputs, everything=everything) if options.stage <= MODEL_STAGE else []
        if folder:
            from kaldi_doctor.forecasting.inputs.tree import read_aligner

            require_plain_number(inputs, folder / "num_jobs")
            read_aligner(inputs, folder, ids)
        if jobs and options.nj not in (None, jobs):
            inputs.require(f"the alignments are made again with --nj {options.nj}")


class RnnTrainer(DnnTrainer):
    name = "rnn"
    script = "train_rnn.py"
    options = nnet3_options.RNN_OPTIONS
    defaults = nnet3_options.RNN_DEFAULTS
    other_rules = (NO_INIT_CONFIG,)

    def require_inputs(self, inputs: RunInputs) -> None:
        super().require_inputs(inputs)
        options = inputs.options
        if options.exp_dir and not options.input_model and options.stage <= options.layout.lda_stage:
            configs = options.exp_dir / "configs"
            if (configs / "final.config").exists() and not (configs / "init.config").exists():
                inputs.stop("setup", NO_INIT_CONFIG.finding("has no init.config", file=configs))


class RawDnnTrainer(FrameLevelTrainer):
    name = "raw-dnn"
    script = "train_raw_dnn.py"
    egs_script = "get_egs_targets.sh"
    options = nnet3_options.RAW_DNN_OPTIONS
    egs_options = nnet3_options.TARGETS_EGS_OPTIONS
    defaults = nnet3_options.as_raw(nnet3_options.DNN_DEFAULTS)
    failure_modes = (
        *nnet3_faults.MAKING_EGS,
        failures.TOO_FEW_ARCHIVES,
        *nnet3_faults.PREPARING,
        nnet3_faults.BOTH_FORMS_OF_EGS,
        *nnet3_faults.STARTING,
        failures.STARVED_JOB,
        *nnet3_faults.FINISHING,
    )
    other_rules = (TARGETS_UNFIT,)
    targets_phrase = "the targets have {:,}"

    def require_inputs(self, inputs: RunInputs) -> None:
        super().require_inputs(inputs)
        refuse_xvector_egs(inputs)

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        options = frame_level(inputs.options)
        if stored := inputs.corpus.stored_egs:
            inputs.corpus = replace(inputs.corpus, pdfs=stored.pdfs)
        elif options.makes_egs:
            read_targets(inputs, options.targets, reader, dense=options.dense_targets, everything=everything)


class RawRnnTrainer(RawDnnTrainer):
    name = "raw-rnn"
    script = "train_raw_rnn.py"
    options = nnet3_options.RAW_RNN_OPTIONS
    defaults = nnet3_options.as_raw(nnet3_options.RNN_DEFAULTS)

    def require_inputs(self, inputs: RunInputs) -> None:
        super().require_inputs(inputs)
        if not inputs.options.makes_egs and not frame_level(inputs.options).targets:
            inputs.require("--targets-scp is given, although it is not read")


TRAINERS = [DnnTrainer(), RnnTrainer(), RawDnnTrainer(), RawRnnTrainer()]
