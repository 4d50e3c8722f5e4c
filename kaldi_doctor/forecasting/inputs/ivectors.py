"""Which utterances have usable ivectors, and their dimension."""

from dataclasses import replace

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.inputs.data_needs import check_looked_up
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.inputs.required_files import require_files, require_plain_number
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import commonest
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

_USUAL_PERIOD = 10

IVECTORS_UNREADABLE = Rule(
    "ivectors-unreadable",
    "error",
    "Entries of ivector_online.scp cannot be read",
    effect="a job stops at the first of them, losing the rest of its egs; the counts here assume that all can be read",
    advice="run from the recipe's directory if the paths are relative, or extract the ivectors again",
)


def read_ivectors(inputs: RunInputs, reader: MediaReader | None, flag: str) -> None:
    """Without a reader, only the table is read, and not the headers of the matrices."""
    folder, given = inputs.options.ivector_dir, inputs.options.ivectors
    inputs.options = replace(inputs.options, ivectors=bool(folder) if given is None else given)
    if not inputs.options.ivectors:
        if given is None and not inputs.options.exp_dir:
            inputs.assume("no ivectors; give --ivectors if the recipe has them")
        return
    names = ["ivector_online.scp"] if inputs.corpus.stored_egs else ["ivector_online.scp", "ivector_period"]
    require_files(inputs, flag, folder, names, "the ivectors")
    if folder and (folder / "ivector_online.scp").exists():
        _read_ivector_table(inputs, read_table(folder / "ivector_online.scp"), reader)
    else:
        inputs.assume("every utterance has ivectors")
        _doubt_lengths(inputs)


def _read_ivector_table(inputs: RunInputs, table: Table, reader: MediaReader | None) -> None:
    utt_of = inputs.utts.find(table.keys)
    period = whole_number(table.path.with_name("ivector_period"), 10**6)
    if not inputs.corpus.stored_egs:
        require_plain_number(inputs, table.path.with_name("ivector_period"))
        check_looked_up(inputs, table)
    misfit = np.zeros(len(table), np.int64)
    if reader and period and len(table):
        readings = reader.read_matrices(table)
        bad = np.flatnonzero(~readings.known & (readings.fault != Fault.UNCHECKED) & (utt_of >= 0))
        misfit = np.abs(readings.rows * np.int64(period) - inputs.corpus.frames[utt_of]) * readings.known
        utt_of[readings.known & (readings.rows == 0)] = -1
        inputs.ivector_dim = commonest(readings.columns[readings.fault == Fault.NONE])
        if readings.fault[utt_of >= 0].any():
            inputs.require("the ivectors can be read")
        if (readings.known & (readings.columns != inputs.ivector_dim)).any():
            inputs.require("all ivectors have one dimension")
        if len(bad):
            message = f"{counted(len(bad), 'entry', 'entries')} cannot be read, such as {quoted(table.values[bad[0]])}"
            inputs.findings.append(table.finding(IVECTORS_UNREADABLE, bad, message))
    else:
        inputs.assume("the ivectors are as long as their features")
        _doubt_lengths(inputs)
        if period or not reader:
            inputs.require("the ivectors can be read")
    misfits = np.full(len(inputs.utts), np.inf)
    misfits[utt_of[utt_of >= 0]] = misfit[utt_of >= 0]
    inputs.corpus = replace(inputs.corpus, ivector_misfit=misfits)


def _doubt_lengths(inputs: RunInputs) -> None:
    """For ivectors that were not measured. Those of the usual period are up to 9 frames longer than their features."""
    if (tolerance := inputs.options.ivector_tolerance) < _USUAL_PERIOD - 1 and inputs.options.makes_egs:
        condition = (
            f"the ivectors are within {counted(tolerance, 'frame')} of their features, or --length-tolerance is raised"
        )
        inputs.require(condition, doubt="everything")
