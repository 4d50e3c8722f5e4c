"""A run's inputs, as far as they are known, and a record of what had to be assumed and what is still needed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

Doubt = Literal["everything", "jobs", "merging"]
"""Which counts an assumption turns into estimates. "jobs" covers the archives too, as the jobs fill them."""


class InputFault(NamedTuple):
    """A fault that stops the run whatever the counts are."""

    step: str
    finding: Finding


class TableOrder(NamedTuple):
    path: Path
    rows: Ints
    """The utterances, in the order of the file."""
    leads: bool
    """Whether the egs program goes through this table, and looks its ids up in the others."""


@dataclass
class RunInputs:
    directory: Path
    utts: Column
    speakers: Column
    """The names behind the corpus's `speaker_of`."""
    corpus: Corpus
    options: ChainOptions
    length_source: str
    feat_dim: int | None
    ivector_dim: int | None = None
    context_known: bool = False
    is_made_later: bool = False
    """Whether the lengths are those of a directory that is still to be made from this one."""
    findings: list[Finding] = field(default_factory=list)
    about_data: list[Finding] = field(default_factory=list)
    """Findings about the data directory itself, which `check` makes in its own way."""
    faults: list[InputFault] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    lacking: Path | None = None
    """The table, if it is not feats.scp, for want of whose entries the egs jobs get no features of some utterances."""
    unsorted: list[TableOrder] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    doubts: set[Doubt] = field(default_factory=set)

    def assume(self, what: str, doubt: Doubt | None = None) -> None:
        self.assumed.append(what)
        if doubt:
            self.doubts.add(doubt)

    def require(self, condition: str, finding: Finding | None = None, doubt: Doubt | None = None) -> None:
        """`condition` completes "The run can finish once"."""
        if condition not in self.conditions:
            self.conditions.append(condition)
        if finding:
            self.findings.append(finding)
        if doubt:
            self.doubts.add(doubt)

    def stop(self, step: str, finding: Finding) -> None:
        self.faults.append(InputFault(step, finding))
