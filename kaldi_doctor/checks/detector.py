"""The two kinds of detector. Either says what is the case, changes nothing, and gives no severity."""

from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.media.settings import Level
from kaldi_doctor.tables.table import Table


class DirectoryDetector(NamedTuple):
    rules: tuple[Rule, ...]
    level: Level
    """The lowest level at which it runs."""
    run: Callable[[Subject], Iterable[Finding]]


class TableDetector(NamedTuple):
    """Runs on each table that has lines."""

    rules: tuple[Rule, ...]
    level: Level
    run: Callable[[Subject, Table], Iterable[Finding]]
    tables: Container[str] | None = None
    """None for all of them, side tables included."""


Detector = DirectoryDetector | TableDetector
