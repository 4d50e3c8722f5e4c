"""The network that the run starts from: its context, its nodes, and the files that it is made of."""

import os
import re
from dataclasses import replace
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.inputs.required_files import INPUT_MISSING, require_files
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.replay.network import Network

NETWORK_VARS = Rule(
    "network-vars",
    "error",
    "configs/vars cannot be parsed by the trainer, or gives less context than the network needs",
    effect="the trainer stops at once, or the first program that feeds egs to the network dies",
    advice="write the configs again with steps/nnet3/xconfig_to_configs.py",
)
NETWORK_CONFIG = Rule(
    "network-config",
    "warning",
    "final.config names a component or node that does not exist, or joins layers of different dimensions",
    effect="unless this Kaldi has components of its own, the egs are written and then nnet3-init dies",
    advice=NETWORK_VARS.advice,
)


def read_context(inputs: RunInputs, usual: int = 20) -> None:
    """`usual` is what is assumed on each side if the context is not known."""
    options = inputs.options
    path = options.exp_dir / "configs/vars" if options.exp_dir and not options.input_model else None
    stated = _contexts_in(inputs, path) if path and path.is_file() else {}
    given = {"left": options.model_left_context, "right": options.model_right_context}
    left, right = (stated.get(side) if value is None else value for side, value in given.items())
    if any(stated.get(side, value) != value for side, value in (("left", left), ("right", right))):
        inputs.require(f"{path} gives the context that the command line states")
    inputs.context_known = left is not None and right is not None
    if not inputs.context_known:
        # The context adds to an eg's size, which only a rule with several clauses looks at.
        inputs.assume(
            f"the network's context is {usual} frames; give --model-left-context and --model-right-context",
            "merging" if len(options.minibatch_rule.clauses) > 1 else None,
        )
    inputs.options = replace(
        options,
        model_left_context=usual if left is None else left,
        model_right_context=usual if right is None else right,
    )


def _contexts_in(inputs: RunInputs, path: Path) -> dict[str, int]:
    found, faults = {}, []
    for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
        name, equals, value = map(str.strip, line.partition("="))
        if match := re.fullmatch(r"(?:model_)?(left|right)_context", name):
            if not re.fullmatch("-?[0-9]{1,4}", value):
                raise DoctorError(f"{path}:{number}: expected a number of frames, found {quoted(value)}")
            found[match[1]] = int(value)
        elif not equals:
            faults.append(NETWORK_VARS.finding(f"expected name=value, found {quoted(line)}", file=path, line=number))
        elif name == "num_hidden_layers" and value not in ("0", "1"):
            message = "asks for layer-wise pretraining, which Kaldi has not had since 5.2"
            faults.append(NETWORK_VARS.finding(message, file=path, line=number))
    lacking = [side for side in ("left", "right") if side not in found]
    faults += (NETWORK_VARS.finding(f"does not set model_{side}_context", file=path) for side in lacking)
    if faults:
        inputs.stop("setup", faults[0])
    return found


def read_network(inputs: RunInputs, *, estimates_lda: bool) -> None:
    """`estimates_lda` says whether the trainer computes the transform that an init.config asks for."""
    options, folder = inputs.options, inputs.options.exp_dir
    names = [] if options.input_model else ["configs/vars"]
    if names and options.stage < 0:
        names.append("configs/final.config")
    require_files(inputs, "--dir", folder, names, "the network's configs")
    if options.input_model and not options.input_model.is_file():
        finding = INPUT_MISSING.finding("--trainer.input-model is no file", file=options.input_model)
        inputs.require(f"{options.input_model} exists", finding)
    has_init_config = bool(folder and not options.input_model and (folder / "configs/init.config").exists())
    inputs.corpus = replace(inputs.corpus, estimates_lda=estimates_lda and has_init_config)
    if not (network := _first_network(inputs)):
        return
    note_network(inputs, network)
    if options.stage < 0:
        _require_matrices(inputs, network)
    if options.stage < 0 and network.flaw:
        message, line = network.flaw
        inputs.require(
            f"nnet3-init accepts {network.path}", NETWORK_CONFIG.finding(message, file=network.path, line=line)
        )
    if inputs.context_known:
        _check_context(inputs, network)


def note_network(inputs: RunInputs, network: Network) -> None:
    inputs.corpus = replace(inputs.corpus, network=network, feat_dim=inputs.feat_dim, ivector_dim=inputs.ivector_dim)
    output = inputs.options.layout.output
    if any(node.dim is None for name, node in network.outputs.items() if name in (output, f"{output}-xent")):
        inputs.require("the network has an output for each pdf")


def whole_model(inputs: RunInputs, path: Path, step: str) -> Network | None:
    """`step` is the one that dies if the model is not whole."""
    from kaldi_doctor.forecasting.inputs.models import MODEL_DAMAGED
    from kaldi_doctor.forecasting.inputs.network_files import read_model

    try:
        return read_model(path)
    except ValueError as error:
        inputs.stop(step, MODEL_DAMAGED.finding(str(error), file=path))
        return None


def _first_network(inputs: RunInputs) -> Network | None:
    options, folder = inputs.options, inputs.options.exp_dir
    models = [
        folder / f"{options.stage}.{options.layout.model_suffix}" if folder and options.stage >= 0 else None,
        options.input_model,
    ]
    names = () if options.input_model else ("final.config", "network.xconfig")
    configs = [folder / "configs" / name for name in names if folder]
    path = next((path for path in (*models, *configs) if path and path.is_file()), None)
    if path is None:
        return None
    if path not in configs:
        return whole_model(inputs, path, "setup" if path == options.input_model else "train")
    from kaldi_doctor.forecasting.inputs.network_files import read_config

    return read_config(path)


def _require_matrices(inputs: RunInputs, network: Network) -> None:
    made = []
    if inputs.corpus.estimates_lda and inputs.options.stage <= inputs.options.layout.lda_stage:
        made = [os.path.realpath(folder / "lda.mat") for folder in network.path.parents[:2]]
    for path in network.files:
        if not path.is_file() and os.path.realpath(path) not in made:
            message = f"reads {quoted(str(path))}, which does not exist and which this run does not write"
            inputs.require(f"{path} exists", INPUT_MISSING.finding(message, file=network.path))


def _check_context(inputs: RunInputs, network: Network) -> None:
    options, stored = inputs.options, inputs.corpus.stored_egs
    lefts, rights = options.eg_contexts()
    if stored:
        lefts, rights = [each.left_context for each in stored.types], [each.right_context for each in stored.types]
    for side, needed, contexts in zip(("left", "right"), network.least_context, (lefts, rights)):
        # Training shifts the frames by up to half the subsampling factor, but not in every job.
        if needed + options.shift_context > (given := min(contexts, default=needed + options.subsampling)):
            message = f"needs a {side} context of {needed}, more than configs/vars states"
            finding = NETWORK_VARS.finding(message, file=network.path)
            if needed > given:
                inputs.stop("train", finding)
            else:
                inputs.require("configs/vars gives the network's context", replace(finding, severity="warning"))
            return
