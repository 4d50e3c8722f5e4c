"""Two lines that became one, as when a file without a final newline is joined to another."""

import re

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

LINES_GLUED = Rule(
    "lines-glued",
    "error",
    "The line of an id hangs on the end of the line before it, because a newline is missing.",
    effect="validate_data_dir.sh stops; fix_data_dir.sh drops that id and leaves its line inside the other",
    advice="kaldi-doctor fix DIR",
)

_MOST_SEARCHED = 10_000
# Nothing that could be the end of an ordinary word, nor a short number.
_DISTINCTIVE = re.compile(rb"(?=.*\d)(?=.*\D).{4,}")


def glued_lines(data: DataDir, table: Table) -> tuple[Ints, Ints] | None:
    """The rows that end in the whole line of the id after theirs, and the offset at which that line starts."""
    alignment = data.alignment(table.name)
    if not (spec := KNOWN.get(table.name)) or not spec.may_be_glued or alignment.exact:
        return None
    ids = data.ids(spec.space)
    places = np.flatnonzero((alignment.rows[1:] < 0) & (alignment.rows[:-1] >= 0))[:_MOST_SEARCHED]
    rows, cuts = [], []
    before = alignment.rows[places]
    for row, value, lost in zip(before.tolist(), table.values.take(before).raws(), ids.take(places + 1).raws()):
        if (at := value.find(lost + b" ", 1)) > 0 and value[at - 1 : at] not in b" /" and _DISTINCTIVE.fullmatch(lost):
            rows.append(row)
            cuts.append(table.values.starts[row] + at)
    return (np.array(rows), np.array(cuts)) if rows else None
