"""The types of egs, and egs that exist on disk, counted by type."""

from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.tables.arrays import Ints


class EgType(NamedTuple):
    """Only egs of one type merge into a minibatch."""

    width: int
    left_context: int
    right_context: int

    @property
    def size(self) -> int:
        return sum(self)


class StoredEgs(NamedTuple):
    """The egs that a run reuses. The counts have a row for each file and a column for each type."""

    folder: Path
    types: list[EgType]
    archives: Ints
    combine: Ints
    train_diagnostic: Ints
    valid_diagnostic: Ints
    missing: frozenset[str]
    """The names of the files that are not there."""
    pdfs: int | None
    valid: Ints
    """The utterances that were held out."""
