"""The targets of a raw trainer: which utterances have them, how long they are, and their dimension."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.inputs.alignments import sparse_target_lengths
from kaldi_doctor.forecasting.inputs.data_needs import require_tidy
from kaldi_doctor.forecasting.inputs.order import note_order
from kaldi_doctor.forecasting.inputs.required_files import INPUT_MISSING
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints, commonest, flags_at
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

_SPARSE_ENTRIES_READ = 100_000

TARGETS_UNFIT = Rule(
    "targets-unfit",
    "error",
    "The targets of a raw trainer cannot be read, or do not go with num_targets in configs/vars",
    effect="the trainer stops before the egs are written",
    advice="give --use-dense-targets true for matrices and false for lists of classes, and append `num_targets=N` with "
    "the network's output dimension to configs/vars",
)


def read_targets(
    inputs: RunInputs, path: Path | None, reader: MediaReader | None, *, dense: bool, everything: bool
) -> None:
    """Without a reader, only the table is read."""
    stated = _stated_targets(inputs, dense=dense)
    inputs.corpus = replace(inputs.corpus, pdfs=stated)
    if not (path and path.is_file()):
        finding = INPUT_MISSING.finding("--targets-scp is no file", file=path)
        is_early = not path or inputs.options.recipe or not (inputs.directory / "feats.scp").exists()
        inputs.require(f"{path} exists" if path else "--targets-scp lists the targets", None if is_early else finding)
        inputs.assume("every utterance has targets that fit its features")
        return
    table = read_table(path)
    require_tidy(inputs, table)
    rows = inputs.utts.find(table.keys)
    note_order(inputs, path, rows[rows >= 0], "the targets")
    most = math.inf if everything else _SPARSE_ENTRIES_READ
    if not reader:
        lengths, most = np.full(len(table), -1), 0
    elif dense:
        lengths, most = _dense_lengths(inputs, table, reader, stated), math.inf
    else:
        lengths = _sparse_lengths(inputs, table, most, stated)
    _require_readable(inputs, table, np.flatnonzero((lengths < 0) & (rows >= 0)), most)
    fitting = -(-inputs.corpus.frames // inputs.options.subsampling)
    frames, known = fitting.copy(), (rows >= 0) & (lengths >= 0)
    frames[rows[known]] = lengths[known]
    if dense and (frames < fitting).any():
        inputs.require("no targets are shorter than their features, which an assertion of the egs program can catch")
    has_targets = flags_at(rows, len(frames)).astype(np.int32)
    inputs.corpus = replace(inputs.corpus, lattice_frames=frames, lattice_job=has_targets)


def _stated_targets(inputs: RunInputs, *, dense: bool) -> int | None:
    options = inputs.options
    path = options.exp_dir / "configs/vars" if options.exp_dir and not options.input_model else None
    text = path.read_text(errors="replace") if path and path.is_file() else None
    if found := re.findall(r"(?m)^\s*num_targets\s*=\s*([0-9]{1,9})\s*$", text or ""):
        return int(found[-1])
    if not dense and options.input_model:
        message = "sparse targets need num_targets from configs/vars, which is not read with --trainer.input-model"
        inputs.stop("setup", TARGETS_UNFIT.finding(message))
    elif not dense and text is not None:
        inputs.stop("setup", TARGETS_UNFIT.finding("does not set num_targets, which sparse targets need", file=path))
    return None


def _dense_lengths(inputs: RunInputs, table: Table, reader: MediaReader, stated: int | None) -> Ints:
    readings = reader.read_matrices(table)
    dim = commonest(readings.columns[readings.known])
    if dim and stated not in (None, dim):
        message = f"holds targets of dimension {dim:,}, but configs/vars has num_targets={stated}"
        inputs.stop("setup", TARGETS_UNFIT.finding(message, file=table.path))
    if (readings.known & (readings.columns != dim)).any():
        inputs.require("all targets have one dimension", doubt="everything")
    inputs.corpus = replace(inputs.corpus, pdfs=dim or stated)
    return np.where(readings.known, readings.rows, -1)


def _sparse_lengths(inputs: RunInputs, table: Table, most: float, stated: int | None) -> Ints:
    lengths, targets = sparse_target_lengths(table, most)
    if stated and (outside := [target for target in targets if not 0 <= target < stated]):
        message = f"holds the class {outside[0]}, but with num_targets={stated} the classes are 0 to {stated - 1}"
        inputs.stop("get_egs", TARGETS_UNFIT.finding(message, file=table.path))
    return lengths


def _require_readable(inputs: RunInputs, table: Table, unknown: Ints, read: float) -> None:
    """Only the first `read` entries were opened."""
    if len(bad := unknown[unknown < read]):
        message = f"{counted(len(bad), 'entry', 'entries')} cannot be read, such as {quoted(table.values[bad[0]])}"
        finding = replace(table.finding(TARGETS_UNFIT, bad, message), severity="warning")
        inputs.require("the targets can be read", finding, "everything")
    elif len(unknown):
        inputs.assume("the targets that were not read are as long as their features")
        inputs.require("the targets that were not read are sound, which --level full checks")
