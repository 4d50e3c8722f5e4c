"""Frame counts as a Kaldi table, and the lines that go with them to standard error."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.lengths.frames import Frames
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, verdict_line
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.writing import table_bytes


def frames_table(result: Frames) -> memoryview:
    longest = int(result.frames.max(initial=0))
    if longest >= len(result.frames):
        return table_bytes(result.utts, Column.of_integers(result.frames))
    # With more lines than different counts, each line ending is made only once.
    endings = joined(b" ", Column.of_integers(np.arange(longest + 1)), b"\n")
    return joined(result.utts, endings.take(result.frames)).packed_bytes()


def remark_lines(result: Frames) -> Iterator[str]:
    yield from finding_lines(result.findings)
    yield Prose(result.toolkit_line)
    yield verdict_line(result.verdict, result.ok)
