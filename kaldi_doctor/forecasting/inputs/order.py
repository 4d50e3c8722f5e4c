"""Tables that are out of order. The egs program reads features and supervision side by side, both as sorted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.inputs.run_inputs import InputFault, RunInputs, TableOrder
from kaldi_doctor.tables.arrays import Ints, flags_at

READ_OUT_OF_ORDER = Rule(
    "read-out-of-order",
    "error",
    "The lattices, training graphs or features are not in sorted order",
    effect="the egs program stops at the first step backwards; in a subset, that stops the egs script",
    advice="sort the data directory, with speaker ids that are prefixes of the utterance ids, and align it again",
)


def _in_order(inputs: RunInputs, rows: Ints) -> int:
    """How many of these utterances come before the first step backwards."""
    backwards = np.flatnonzero(inputs.utts.take(rows).steps() < 1)
    return int(backwards[0]) + 1 if len(backwards) else len(rows)


def note_order(inputs: RunInputs, path: Path, rows: Ints, what: str) -> None:
    """`rows` are the utterances as the jobs' archives list them, one archive after the other."""
    if _in_order(inputs, rows) < len(rows):
        inputs.unsorted.append(TableOrder(path, rows, leads=False))
        inputs.corpus = replace(inputs.corpus, supervision_order=rows)
        inputs.require(f"{what} are in sorted order", doubt="everything")


def order_faults(inputs: RunInputs, held: Sequence[Ints]) -> Iterator[InputFault]:
    """A training job stands inside a pipe that hides its error, so only the subsets, `held`, stop the script."""
    for path, rows, leads in inputs.unsorted:
        subsets = [rows[flags_at(each, len(inputs.utts))[rows]] for each in held]
        fatal = [subset for subset in subsets if _is_noticed(inputs, subset, leads)]
        if leads and not fatal:
            continue
        shown = fatal[0] if fatal else rows
        place = _in_order(inputs, shown)
        before, after = (quoted(inputs.utts[row]) for row in shown[place - 1 : place + 1])
        message = f"is not in sorted order: {after} comes after {before}"
        if fatal:
            yield InputFault("get_egs", READ_OUT_OF_ORDER.finding(message, file=path))
        else:
            inputs.findings.append(READ_OUT_OF_ORDER.finding(message, file=path, severity="warning"))


def _is_noticed(inputs: RunInputs, rows: Ints, leads: bool) -> bool:
    """The table that follows is read only as far as the last utterance that the leading one asks for."""
    ids = inputs.utts.take(rows).raws()
    if leads:
        return ids != sorted(ids)
    return (place := _in_order(inputs, rows)) < len(rows) and max(ids) > ids[place - 1]
