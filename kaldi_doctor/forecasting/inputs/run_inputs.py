"""A run's inputs, as far as they are known, and a record of what had to be assumed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.tables.column import Column

Doubt = Literal["everything", "jobs", "merging"]
"""Which counts an assumption turns into estimates. "jobs" covers the archives too, as the jobs fill them."""


@dataclass
class RunInputs:
    directory: Path
    utts: Column
    corpus: Corpus
    options: ChainOptions
    feat_dim: int | None
    ivector_dim: int | None = None
    context_known: bool = False
    findings: list[Finding] = field(default_factory=list)
    misfit: Finding | None = None
    """How the egs differ from what the network takes."""
    assumed: list[str] = field(default_factory=list)
    doubts: set[Doubt] = field(default_factory=set)

    def assume(self, what: str, doubt: Doubt | None = None) -> None:
        self.assumed.append(what)
        if doubt:
            self.doubts.add(doubt)
