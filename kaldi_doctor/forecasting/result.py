"""What a forecast returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from kaldi_doctor.core.results import Result
from kaldi_doctor.forecasting.advice import Advice
from kaldi_doctor.forecasting.cost import Cost
from kaldi_doctor.forecasting.replay import Run, Speech, Stage
from kaldi_doctor.tables.column import Column


@dataclass(frozen=True)
class JobCounts:
    """One job of get_egs.sh. Held-out utterances are not among its utterances."""

    utterances: int
    egs: int
    too_short: int
    skipped: int
    exact: bool


@dataclass(frozen=True)
class MergeCounts:
    """One file of egs, merged under the full minibatch rule."""

    egs: int
    minibatches: int
    discarded: int
    exact: bool


@dataclass
class Forecast(Result):
    """Counts are None or empty where the run stops before anything decides them."""

    outcome: Literal["ok", "fails"]
    fails_at: Stage | None
    reason: str
    advice: list[Advice]
    exact: bool
    assumed: list[str]
    """What was not known, and what was taken in its place."""
    length_source: str
    num_utts: int
    chunk_widths: tuple[int, ...]
    """Rounded up as Kaldi does; for flat-start training, the allowed lengths."""
    minibatch_rule: str
    valid_utts: Sequence[str]
    run: Run = field(repr=False)
    """The replay itself: lengths, options, eg types, and the fate of each utterance."""
    utts: Column = field(repr=False)
    conditions: list[str] = field(default_factory=list)
    """What must hold besides the counts, and does not yet."""
    too_short: int | None = None
    num_archives: int | None = None
    num_iters: int | None = None
    num_minibatches: int | None = None
    """Of all training jobs together."""
    jobs: list[JobCounts] = field(default_factory=list)
    archives: list[MergeCounts] = field(default_factory=list)
    combine: MergeCounts | None = None
    train_diagnostic: MergeCounts | None = None
    valid_diagnostic: MergeCounts | None = None
    speech: Speech | None = None
    cost: Cost | None = None

    @property
    def headline(self) -> str:
        if self.fails_at:
            return f"The run will fail at {self.fails_at}"
        return "The run will finish" + f" once {' and '.join(self.conditions)}" * bool(self.conditions)

    @property
    def verdict(self) -> str:
        return f"{self.headline}: {self.reason}"
