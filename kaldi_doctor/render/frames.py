"""Frame counts as a Kaldi table, and the lines that go with them to standard error."""

from collections.abc import Iterator

from kaldi_doctor.lengths.frames import Frames
from kaldi_doctor.render.text import finding_lines, verdict_line
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.writing import table_bytes


def frames_table(result: Frames) -> memoryview:
    return table_bytes(result.utts, Column.of_integers(result.frames))


def remark_lines(result: Frames) -> Iterator[str]:
    yield from finding_lines(result.findings)
    yield verdict_line(result.verdict, result.ok)
