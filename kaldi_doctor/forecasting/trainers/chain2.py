"""chain2: steps/chain2/get_raw_egs.sh, process_egs.sh, randomize_egs.sh and train.sh."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting import chain2_faults, failures, network_faults, option_faults, resuming
from kaldi_doctor.forecasting.chain2_options import CHAIN2_OPTIONS, CHAIN2_SCRIPTS, Chain2Options, chain2
from kaldi_doctor.forecasting.cost import EgsCost, SupervisionBytes, chain_supervision_bytes
from kaldi_doctor.forecasting.egs_logs import CHUNK_WARNINGS, chunk_lines, shuffle_log
from kaldi_doctor.forecasting.inputs.lattices import read_lattices
from kaldi_doctor.forecasting.inputs.network import note_network, whole_model
from kaldi_doctor.forecasting.inputs.required_files import require_files, require_harmless_additions
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.chain2_egs import Dealing, listed_egs
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.stages import MODEL_STAGE
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import JobLog, RunContext, Trainer
from kaldi_doctor.forecasting.waste import LATTICE_FINDINGS
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints

_SCHEDULE_STAGE = -2
_WITHOUT_EFFECT = {
    "common-opts": "train.sh",
    "dropout-schedule": "train.sh",
    "max-iters-combine": "train.sh",
    "memory-compression-level": "train.sh",
    "groups-per-block": "randomize_egs.sh",
    "num-groups-combine": "randomize_egs.sh",
}

VALIDATION_IN_TRAINING = Rule(
    "validation-in-training",
    "note",
    "chain2 leaves its held-out egs in the training data",
    effect="the held-out diagnostics are computed on training data, so they cannot show overfitting",
    advice="judge the model on a test set of its own",
)


class Chain2Trainer(Trainer):
    name = "chain2"
    script = "chain2/train.sh"
    shell_scripts = CHAIN2_SCRIPTS
    egs_script = "get_raw_egs.sh"
    egs_program = "nnet3-chain-get-egs"
    options = CHAIN2_OPTIONS
    defaults = Chain2Options()
    cuts_subsets = False
    failure_modes = (
        failures.EGS_SPLIT,
        option_faults.CMVN_OPTIONS,
        option_faults.TOLERANCES,
        failures.EMPTY_JOB,
        chain2_faults.UNCOUNTED_CHUNKS,
        chain2_faults.EMPTY_SUBSET,
        chain2_faults.TOO_MANY_PIECES,
        option_faults.DROPOUT,
        option_faults.TRAINING_OPTIONS,
        option_faults.added_options("nnet3-chain-train"),
        option_faults.SINGLE_FRAMES,
        chain2_faults.OTHER_LANGUAGE,
        resuming.LOST_MODEL,
        network_faults.WRONG_INPUT,
        network_faults.WRONG_OUTPUT,
        chain2_faults.TOO_LITTLE_CONTEXT,
        chain2_faults.STARVED_JOB,
        chain2_faults.EMPTY_SCHEDULE,
        chain2_faults.NO_MODELS,
        chain2_faults.STARVED_COMBINE,
        chain2_faults.NO_PLAIN_OUTPUT,
    )
    other_rules = (VALIDATION_IN_TRAINING,)
    widths_name = "chunk widths"
    subset_logs = ("shuffle_heldout_subset_egs.log", "shuffle_train_subset_egs.log")
    skip_warnings = CHUNK_WARNINGS

    def unused_options(self, options: ChainOptions) -> Iterator[str]:
        for name, value in dict(options.given).items():
            if name in _WITHOUT_EFFECT and value:
                yield f"{_WITHOUT_EFFECT[name]} takes --{name}, and hands it to no job"

    def require_inputs(self, inputs: RunInputs) -> None:
        options, lang = inputs.options, chain2(inputs.options).lang
        require_files(inputs, "--lat-dir", options.lat_dir, ["lat.1.gz", "final.mdl", "num_jobs"], "the lattices")
        names = [f"{lang}.tree", f"init/{lang}_trans.mdl", "init/info.txt"]
        names += [f"den_fsts/{lang}.{graph}.fst" for graph in ("den", "normalization")]
        names += ["init/default.raw"] if options.stage <= MODEL_STAGE else ["0_trans.mdl"]
        names += [] if options.constrained else ["0.trans_mdl"]
        require_files(inputs, "--dir", options.exp_dir, names, "the tree, the graphs and the first model")
        require_harmless_additions(inputs)
        if options.ivector_dir and options.ivector_dir.is_dir():
            # Where there is no such file, the script makes one from the extractor beside it.
            path = options.ivector_dir / "final.ie.id"
            if not (path.read_bytes().strip() if path.is_file() else path.with_suffix("").exists()):
                inputs.require(f"{path} names the ivector extractor")
        if options.stage > _SCHEDULE_STAGE:
            inputs.require("schedule.txt was written with these options, as --stage skips that step")
        if options.cmvn_opts.strip() and not (inputs.directory / "cmvn.scp").exists():
            inputs.require("cmvn.scp exists")
        if 1 < options.subsampling == min(options.rounded_widths):
            inputs.require("every chunk width gives at least two output frames")

    def read_context(self, inputs: RunInputs) -> None:
        """The counts do not depend on it, since the egs script is given their context."""
        options = inputs.options
        path = options.exp_dir / "init/info.txt" if options.exp_dir else None
        text = path.read_text(errors="replace") if path and path.is_file() else ""
        stated = {name: int(value) for name, value in re.findall(r"(?m)^(\w+) +([0-9]{1,4}) *$", text)}
        for name in ("model_left_context", "model_right_context"):
            if getattr(options, name) is None:
                inputs.options = replace(inputs.options, **{name: stated.get(name)})  # type: ignore[arg-type]
        inputs.context_known = None not in (inputs.options.model_left_context, inputs.options.model_right_context)
        # Recipes work the egs' context out with nnet3-info, which is not run when a recipe is read.
        unread = {gap.option for gap in options.recipe.gaps} if options.recipe else set()
        for side in (side for side in ("left", "right") if f"--{side}-context" in unread):
            frames = (getattr(inputs.options, f"model_{side}_context") or 0) + options.shift_context
            inputs.options = replace(inputs.options, **{f"{side}_context": frames})  # type: ignore[arg-type]
            inputs.assume(
                f"--{side}-context is {frames}", "merging" if len(options.minibatch_rule.clauses) > 1 else None
            )
            inputs.require("the egs have the context that the network needs")
        if text and not inputs.context_known:
            inputs.require("the egs have the context that the network needs")
        if path and path.is_file() and stated.get("frame_subsampling_factor") != options.subsampling:
            inputs.require(f"{path} has the line `frame_subsampling_factor {options.subsampling}`", doubt="everything")

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        inputs.corpus = replace(inputs.corpus, ids=inputs.utts)
        ids, folder, lang = (
            read_lattices(inputs, everything=everything),
            inputs.options.exp_dir,
            chain2(inputs.options).lang,
        )
        if folder or inputs.options.lat_dir:
            from kaldi_doctor.forecasting.inputs.tree import check_graph, check_lattice_model, read_tree_and_model

            model = None
            if folder:
                model = read_tree_and_model(
                    inputs, folder / f"{lang}.tree", folder / f"init/{lang}_trans.mdl", "get_egs"
                )
                check_graph(inputs, folder / f"den_fsts/{lang}.normalization.fst", "get_egs")
                check_graph(inputs, folder / f"den_fsts/{lang}.den.fst", "train")
            check_lattice_model(inputs, model, ids)

    def read_network(self, inputs: RunInputs) -> None:
        options = inputs.options
        name = "init/default.raw" if options.stage <= MODEL_STAGE else f"{options.stage}.raw"
        path = options.exp_dir / name if options.exp_dir else None
        if path and path.is_file() and (network := whole_model(inputs, path, "train")):
            note_network(inputs, network)

    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        return ScriptBehaviour(
            hold_out="in-name-only",
            subset_utts=given_or(options.num_utts_subset, 300),
            fewest_utts=0,
            jobs=options.nj or 1,
            jobs_from_lattices=True,
            per_utt=bool(options.per_utt),
            fewest_frames=min(options.rounded_widths),
            schedule=partial(Schedule, halves_first=False),
            combines=True,
            fixed_combine_rule=chain2_faults.COMBINE_RULE,
        )

    def make_egs(self, run: ReplayedRun, members: list[Ints]) -> Egs:
        options = chain2(run.options)
        raw, process = (given_or(seed, options.srand) for seed in (options.raw_srand, options.process_srand))
        dealing = Dealing(
            options.process_jobs, options.process_buffer, process, options.num_repeats, options.num_blocks
        )
        return listed_egs(run.corpus, replace(options, srand=raw), run.behaviour, run.held, members, dealing)

    def work(self, egs: Egs) -> int:
        return int(egs.archives.sum()) // 2

    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        return chain_supervision_bytes(options)._replace(extra_before_shuffle=0)

    def cost(self, egs: Egs, options: ChainOptions, feat_dim: int, ivector_dim: int) -> EgsCost:
        """The raw egs are never removed, and no shuffle holds more than its buffer or a subset."""
        counts = egs.archives.sum(axis=0, keepdims=True)
        total, options = max(int(counts.sum()), 1), chain2(options)
        at_once = max(min(options.process_buffer or total, total // options.process_jobs), int(egs.combine.sum()))
        disk, memory = (
            super(Chain2Trainer, self).cost(replace(egs, archives=each), options, feat_dim, ivector_dim)
            for each in (counts, counts * at_once // total)
        )
        return EgsCost(disk.disk_peak, disk.disk_peak, memory.shuffle_memory)

    def conditions(self, run: ReplayedRun) -> Iterator[str]:
        egs = chain2_faults.listed_in(run)
        if egs and egs.subset_may_be_larger and failures.STARVED_COMBINE.happens(run):
            yield "the numeric ids of the training subset match enough other lines to give combine 64 egs of one type"
        # Of the models before --stage, those of the last iterations are combined.
        if run.training and run.corpus.models is not None:
            last = run.training.schedule.num_iters
            first = last + 1 - min(run.options.max_models_combine, last // 2)
            for number in sorted(set(range(first, min(run.options.stage, last))) - run.corpus.models)[:1]:
                yield f"{number}.raw, which combine reads, is put back"

    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        return LATTICE_FINDINGS

    def remarks(self, context: RunContext) -> Iterator[Finding]:
        if training := context.run.training:
            same = ", and are the same as the training subset" if context.run.corpus.group_of is None else ""
            message = f"the {counted(training.egs.valid_job.egs, 'held-out eg')} stay in training{same}"
            yield VALIDATION_IN_TRAINING.finding(message)

    def egs_logs(self, context: RunContext, egs: Egs) -> Iterator[JobLog]:
        for number, job in enumerate(egs.jobs, 1):
            yield JobLog(f"get_egs.{number}", list(chunk_lines(context, job)), job.egs > 0)
        if all(job.egs for job in egs.jobs) and not chain2_faults.UNCOUNTED_CHUNKS.happens(context.run):
            for name, job in zip(self.subset_logs, (egs.valid_job, egs.train_subset_job)):
                yield shuffle_log(context, name.removesuffix(".log"), job.egs)


TRAINERS = [Chain2Trainer()]
