"""The network's context and inputs, and the ivectors that go to it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.forecasting.surroundings import whole_number
from kaldi_doctor.lengths.utterances import commonest
from kaldi_doctor.media.entries import parse_entries, reading_order
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import MatrixReadings, Shard
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

_USUAL_CONTEXT = 20
_IVECTOR_TOLERANCE = 100

NETWORK_INPUT = Rule(
    "network-input",
    "error",
    "The features or ivectors do not fit the network's inputs",
    effect="the egs are written, then the first program that feeds them to the network dies",
    advice="match the input lines of the xconfig to --feat-dir and --feat.online-ivector-dir",
)
IVECTORS_UNREADABLE = Rule(
    "ivectors-unreadable",
    "error",
    "Entries of ivector_online.scp cannot be read",
    effect="a job stops at the first of them, losing the rest of its egs; the counts here are for sound ivectors",
    advice="run from the recipe's directory if the paths are relative, or extract the ivectors again",
)


def read_context(setting: Setting) -> None:
    options = setting.options
    path = options.exp_dir / "configs/vars" if options.exp_dir and not options.input_model else None
    stated = _contexts_in(path) if path and path.exists() else {}
    given = {"left": options.model_left_context, "right": options.model_right_context}
    left, right = (stated.get(side) if value is None else value for side, value in given.items())
    setting.context_known = left is not None and right is not None
    if not setting.context_known:
        # The context adds to an eg's size, which only a rule with several clauses looks at.
        setting.assume(
            f"the network's context is {_USUAL_CONTEXT} frames; give --model-left-context and --model-right-context",
            "merging" if len(options.minibatch_rule.clauses) > 1 else None,
        )
    setting.options = replace(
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


def read_ivectors(setting: Setting, *, headers: bool) -> None:
    folder, given = setting.options.ivector_dir, setting.options.ivectors
    setting.options = replace(setting.options, ivectors=bool(folder) if given is None else given)
    if not setting.options.ivectors:
        if given is None and not setting.options.exp_dir:
            setting.assume("no ivectors; give --ivectors if the recipe has them")
    elif folder and (folder / "ivector_online.scp").exists():
        _read_ivector_table(setting, read_table(folder / "ivector_online.scp"), headers)
    else:
        setting.assume("every utterance has ivectors")


def _read_ivector_table(setting: Setting, table: Table, headers: bool) -> None:
    utt_of = setting.utts.find(table.keys)
    period = whole_number(table.path.with_name("ivector_period"), 10**6)
    if headers and period and len(table):
        rows, readings = _matrix_headers(table)
        utts = utt_of[rows]
        misfit = np.abs(readings.rows * np.int64(period) - setting.corpus.frames[utts]) > _IVECTOR_TOLERANCE
        utt_of[rows[readings.known & (misfit | (readings.rows == 0))]] = -1
        setting.ivector_dim = commonest(readings.columns[readings.fault == Fault.NONE])
        if len(bad := np.sort(rows[~readings.known & (readings.fault != Fault.UNCHECKED) & (utts >= 0)])):
            message = f"{counted(len(bad), 'entry', 'entries')} cannot be read, such as {quoted(table.values[bad[0]])}"
            setting.findings.append(table.finding(IVECTORS_UNREADABLE, bad, message))
    else:
        setting.assume("the ivectors are as long as their features")
    setting.corpus = replace(setting.corpus, ivector_fits=flags_at(utt_of, len(setting.utts)))


def _matrix_headers(table: Table) -> tuple[Ints, MatrixReadings]:
    """The table's rows in the order read, and what each holds."""
    from kaldi_doctor.media.matrices.reading import read_matrices

    entries = parse_entries(table.values)
    rows = np.arange(len(table)) if (order := reading_order(entries)) is None else order
    return rows, read_matrices(Shard("matrix", False, 0, int(table.keys.lengths.max()), table.keys, entries).take(rows))


def check_inputs(setting: Setting) -> None:
    if not setting.options.exp_dir or setting.options.input_model:
        return
    configs = setting.options.exp_dir / "configs"
    path = next((path for name in ("final.config", "network.xconfig") if (path := configs / name).is_file()), None)
    if path and (misfit := _misfit(setting, _inputs_in(read_table(path)))):
        message, line = misfit
        setting.misfit = NETWORK_INPUT.finding(message, file=path, line=line)
        has_lda = setting.options.script == "chain" and (configs / "init.config").exists()
        setting.corpus = replace(setting.corpus, misfit="lda-input" if has_lda else "network-input")


def _inputs_in(config: Table) -> dict[str, tuple[int, int]]:
    """The dimension and line of each input, from a config or an xconfig."""
    inputs = {}
    for row in np.flatnonzero(config.keys.equals(b"input-node") | config.keys.equals(b"input")):
        text = config.values[row].partition("#")[0]
        name, dim = re.search(r"\bname\s*=\s*(\S+)", text), re.search(r"\bdim\s*=\s*([0-9]{1,9})", text)
        if name and dim:
            inputs[name[1]] = int(dim[1]), config.line(row)
    return inputs


def _misfit(setting: Setting, inputs: dict[str, tuple[int, int]]) -> tuple[str, int | None] | None:
    if "input" not in inputs:
        return None
    if "ivector" in inputs and not setting.options.ivectors:
        return "the network takes ivectors, but no --feat.online-ivector-dir is given", inputs["ivector"][1]
    if "ivector" not in inputs and setting.options.ivectors:
        return "the egs hold ivectors, but the network has no input named ivector", None
    for name, kind, found in (("input", "features", setting.feat_dim), ("ivector", "ivectors", setting.ivector_dim)):
        if name in inputs and found and found != inputs[name][0]:
            return f"the network takes {kind} of dimension {inputs[name][0]}, but they have {found}", inputs[name][1]
    return None
