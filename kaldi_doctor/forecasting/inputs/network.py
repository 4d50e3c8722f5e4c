"""The network's context, and whether the features and ivectors fit its inputs."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

_USUAL_CONTEXT = 20

NETWORK_INPUT = Rule(
    "network-input",
    "error",
    "The features or ivectors do not fit the network's inputs",
    effect="the egs are written, then the first program that feeds them to the network dies",
    advice="match the input lines of the xconfig to --feat-dir and --feat.online-ivector-dir",
)


def read_context(inputs: RunInputs) -> None:
    options = inputs.options
    path = options.exp_dir / "configs/vars" if options.exp_dir and not options.input_model else None
    stated = _contexts_in(path) if path and path.exists() else {}
    given = {"left": options.model_left_context, "right": options.model_right_context}
    left, right = (stated.get(side) if value is None else value for side, value in given.items())
    inputs.context_known = left is not None and right is not None
    if not inputs.context_known:
        # The context adds to an eg's size, which only a rule with several clauses looks at.
        inputs.assume(
            f"the network's context is {_USUAL_CONTEXT} frames; give --model-left-context and --model-right-context",
            "merging" if len(options.minibatch_rule.clauses) > 1 else None,
        )
    inputs.options = replace(
        options,
        model_left_context=_USUAL_CONTEXT if left is None else left,
        model_right_context=_USUAL_CONTEXT if right is None else right,
    )


def _contexts_in(path: Path) -> dict[str, int]:
    table, found = read_table(path), {}
    for row, line in enumerate(table.rows):
        if match := re.fullmatch(r"(?:model_)?(left|right)_context\s*=\s*(.*)", line):
            if not re.fullmatch("[0-9]{1,4}", match[2]):
                raise DoctorError(f"{path}:{table.line(row)}: expected a number of frames, found {quoted(match[2])}")
            found[match[1]] = int(match[2])
    return found


def check_network_inputs(inputs: RunInputs) -> None:
    if not inputs.options.exp_dir or inputs.options.input_model:
        return
    configs = inputs.options.exp_dir / "configs"
    path = next((path for name in ("final.config", "network.xconfig") if (path := configs / name).is_file()), None)
    if path and (misfit := _misfit(inputs, _inputs_in(read_table(path)))):
        message, line = misfit
        inputs.misfit = NETWORK_INPUT.finding(message, file=path, line=line)
        inputs.corpus = replace(inputs.corpus, fits_network=False, has_init_config=(configs / "init.config").exists())


def _inputs_in(config: Table) -> dict[str, tuple[int, int]]:
    """The dimension and line of each input, from a config or an xconfig."""
    nodes = {}
    for row in np.flatnonzero(config.keys.equals(b"input-node") | config.keys.equals(b"input")):
        text = config.values[row].partition("#")[0]
        name, dim = re.search(r"\bname\s*=\s*(\S+)", text), re.search(r"\bdim\s*=\s*([0-9]{1,9})", text)
        if name and dim:
            nodes[name[1]] = int(dim[1]), config.line(row)
    return nodes


def _misfit(inputs: RunInputs, nodes: dict[str, tuple[int, int]]) -> tuple[str, int | None] | None:
    if "input" not in nodes:
        return None
    if "ivector" in nodes and not inputs.options.ivectors:
        return "the network takes ivectors, but no --feat.online-ivector-dir is given", nodes["ivector"][1]
    if "ivector" not in nodes and inputs.options.ivectors:
        return "the egs hold ivectors, but the network has no input named ivector", None
    for name, kind, found in (("input", "features", inputs.feat_dim), ("ivector", "ivectors", inputs.ivector_dim)):
        if name in nodes and found and found != nodes[name][0]:
            return f"the network takes {kind} of dimension {nodes[name][0]}, but they have {found}", nodes[name][1]
    return None
