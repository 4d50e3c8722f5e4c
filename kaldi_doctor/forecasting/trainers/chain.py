"""Chain training from lattices: steps/nnet3/chain/train.py, with get_egs.sh."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting import failures, network_faults, option_faults, resuming
from kaldi_doctor.forecasting.cost import SupervisionBytes, chain_supervision_bytes
from kaldi_doctor.forecasting.egs_logs import CHUNK_WARNINGS, chunk_lines, dealt_logs
from kaldi_doctor.forecasting.inputs.lattices import LATTICES_UNREADABLE, read_lattices
from kaldi_doctor.forecasting.inputs.required_files import (
    refuse_copies_onto_themselves,
    require_files,
    require_harmless_additions,
    require_skipped_steps,
)
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.option_tables import GET_EGS_OPTIONS, TRAIN_PY_OPTIONS
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate
from kaldi_doctor.forecasting.replay.partition import HoldOutMethod
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.stages import DENOMINATOR_STAGE, MODEL_STAGE, PHONE_LM_STAGE
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import JobLog, RunContext, Trainer
from kaldi_doctor.forecasting.waste import LATTICE_FINDINGS
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints

# The days on which get_egs.sh changed.
_JOBS_FROM_LATTICES = date(2018, 3, 28)
_SHORT_UTTERANCES_HELD_OUT = date(2018, 7, 7)
_GROUPS_HELD_OUT = date(2019, 3, 21)
_GROUPS_SHUFFLED = date(2019, 3, 27)

ALIGNMENTS_FOR_LATTICES = Rule(
    "alignments-for-lattices",
    "error",
    "--lat-dir holds alignments, and no lattices",
    effect="train.py stops at once",
    advice="make lattices with steps/align_fmllr_lats.sh, and give their directory as --lat-dir",
)


class ChainTrainer(Trainer):
    name = "chain"
    script = "train.py"
    egs_script = "get_egs.sh"
    egs_program = "nnet3-chain-get-egs"
    options = TRAIN_PY_OPTIONS
    egs_options = GET_EGS_OPTIONS
    failure_modes = (
        failures.FIRST_SPLIT,
        option_faults.PHONE_LM_OPTIONS,
        failures.EGS_SPLIT,
        failures.SUBSETS_NOT_FILLED,
        option_faults.CMVN_OPTIONS,
        option_faults.TOLERANCES,
        failures.EMPTY_JOB,
        failures.EMPTY_SUBSET,
        failures.EMPTY_ARCHIVE,
        failures.TOO_FEW_ARCHIVES,
        option_faults.LDA_OPTIONS,
        network_faults.WRONG_INPUT_FOR_LDA,
        option_faults.COMBINE_PLAN,
        option_faults.SHRINKAGE,
        option_faults.DROPOUT,
        option_faults.TRAINING_OPTIONS,
        option_faults.added_options("nnet3-chain-train"),
        option_faults.backstitch(first_iteration=1),
        option_faults.SINGLE_FRAMES,
        resuming.LOST_MODEL,
        network_faults.WRONG_INPUT,
        network_faults.WRONG_OUTPUT,
        resuming.LOST_ARCHIVE,
        failures.STARVED_JOB,
        option_faults.COMBINE_OPTIONS,
        resuming.LOST_COMBINE_SET,
        failures.STARVED_COMBINE,
        failures.EMPTY_SCHEDULE,
    )
    estimates_lda = True
    other_rules = (ALIGNMENTS_FOR_LATTICES, LATTICES_UNREADABLE)
    widths_name = "chunk widths"
    skip_warnings = CHUNK_WARNINGS

    def validate(self, options: ChainOptions) -> None:
        if options.overlap >= options.rounded_widths[0]:
            raise DoctorError(
                f"--frames-overlap-per-eg {options.overlap} must be below the first chunk width, "
                f"{options.rounded_widths[0]}, or {self.egs_program} aborts"
            )

    def assumed_defaults(self, options: ChainOptions) -> Iterator[str]:
        if options.chunk_widths == self.defaults.chunk_widths:
            yield "train.py's default chunk width, 20; give the recipe's --egs.chunk-width"

    def require_inputs(self, inputs: RunInputs) -> None:
        options, lats = inputs.options, inputs.options.lat_dir
        names = ["tree", "final.mdl", "phones.txt", "ali.1.gz"]
        if options.first_split_jobs <= 0 or options.stage <= PHONE_LM_STAGE:
            names.append("num_jobs")
        require_files(inputs, "--tree-dir", options.tree_dir, names, "the tree")
        if options.egs_dir:
            if not lats:
                inputs.require("--lat-dir is given, although it is not read")
        elif lats and (lats / "ali.1.gz").exists() and not any(lats.glob("lat.*.gz")):
            message = "--lat-dir holds alignments (ali.1.gz), and no lattices"
            inputs.stop("setup", ALIGNMENTS_FOR_LATTICES.finding(message, file=lats))
        else:
            require_files(inputs, "--lat-dir", lats, ["lat.1.gz", "final.mdl", "num_jobs"], "the lattices")
        products = [("den.fst", DENOMINATOR_STAGE)]
        if options.stage == DENOMINATOR_STAGE:
            products.append(("phone_lm.fst", PHONE_LM_STAGE))
        if options.makes_egs:
            products += [("normalization.fst", DENOMINATOR_STAGE), ("tree", DENOMINATOR_STAGE)]
        if options.stage <= MODEL_STAGE:
            products.append(("0.trans_mdl", DENOMINATOR_STAGE))
        require_skipped_steps(inputs, products)
        refuse_copies_onto_themselves(
            inputs, options.tree_dir, ["phones.txt", "tree"] if options.stage <= DENOMINATOR_STAGE else ["phones.txt"]
        )
        if 1 < options.subsampling == min(options.rounded_widths):
            inputs.require("every chunk width gives at least two output frames")
        require_harmless_additions(inputs)

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        ids = [] if inputs.corpus.stored_egs else read_lattices(inputs, everything=everything)
        if inputs.options.tree_dir or inputs.options.lat_dir or inputs.options.exp_dir:
            from kaldi_doctor.forecasting.inputs.tree import check_alignments, check_lattice_model, read_tree

            model = read_tree(inputs)
            check_alignments(inputs, model)
            if inputs.options.makes_egs:
                check_lattice_model(inputs, model, ids)

    def expected_frames_per_eg(self, options: ChainOptions) -> str:
        return ",".join(map(str, options.chunk_widths))

    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        from_lattices = options.kaldi_date >= _JOBS_FROM_LATTICES
        return ScriptBehaviour(
            hold_out=_hold_out_method(options.kaldi_date),
            subset_utts=given_or(options.num_utts_subset, 300),
            valid_combine_egs=options.num_valid_egs_combine,
            train_combine_egs=given_or(options.num_train_egs_combine, 1000),
            diagnostic_egs=given_or(options.num_egs_diagnostic, 400),
            jobs=(options.nj or 1) if from_lattices else options.egs_script_jobs,
            fewest_frames=min(options.rounded_widths),
            schedule=Schedule,
            combines=options.final_combination,
            jobs_from_lattices=from_lattices,
            per_utt=from_lattices and bool(options.per_utt),
        )

    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        return chain_supervision_bytes(options)

    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        return LATTICE_FINDINGS

    def egs_logs(self, context: RunContext, egs: Egs) -> Iterator[JobLog]:
        return dealt_logs(context, egs, chunk_lines)


def _hold_out_method(day: date) -> HoldOutMethod:
    if day < _SHORT_UTTERANCES_HELD_OUT:
        return "long-utterances"
    if day < _GROUPS_HELD_OUT:
        return "utterances"
    return "groups-in-order" if day < _GROUPS_SHUFFLED else "groups"


TRAINERS = [ChainTrainer()]
