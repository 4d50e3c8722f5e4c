"""What a forecast returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from kaldi_doctor.core.results import Result
from kaldi_doctor.forecasting.advice import Advice
from kaldi_doctor.forecasting.cost import EgsCost
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.speech_use import SpeechUse
from kaldi_doctor.forecasting.trainer import FailureMode, RunContext

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.recipes.recipe import Recipe


@dataclass(frozen=True)
class JobCounts:
    """One job of the egs script. Held-out utterances are not among its utterances."""

    utterances: int
    egs: int
    too_short: int
    skipped: int
    exact: bool


@dataclass(frozen=True)
class MergeCounts:
    """One file of egs, merged as in the iterations after the first."""

    egs: int
    minibatches: int
    discarded: int
    exact: bool
    width: int | None = None
    """That of its egs, if they all have the same."""


@dataclass
class Forecast(Result):
    """A count is None or empty if the run stops before the step that decides it."""

    outcome: Literal["ok", "fails"]
    fails_at: str | None
    reason: str
    advice: list[Advice]
    exact: bool
    assumed: list[str]
    """What was not known, and what was taken in its place."""
    trainer_args: list[str]
    """The command line that was forecast, without the script's name and the stand-ins."""
    length_source: str
    num_utts: int
    chunk_widths: tuple[int, ...]
    """Rounded up as Kaldi does; for flat-start training, the allowed lengths."""
    minibatch_rule: str
    valid_utts: Sequence[str]
    context: RunContext = field(repr=False)
    """The trainer, its inputs and the replay itself."""
    failures: list[FailureMode] = field(repr=False)
    """In the order in which Kaldi would meet them."""
    conditions: list[str] = field(default_factory=list)
    """What must still come true for the run to finish, such as "cmvn.scp exists". Empty if nothing is left."""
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
    speech: SpeechUse | None = None
    cost: EgsCost | None = None
    recipe: "Recipe | None" = None

    @property
    def run(self) -> ReplayedRun:
        """The lengths, options and eg types, and the fate of each utterance."""
        return self.context.run

    @property
    def failed(self) -> bool:
        return self.outcome == "fails"

    @property
    def headline(self) -> str:
        if self.fails_at:
            return f"The run will fail at {self.fails_at}"
        if len(self.conditions) > 1:
            return f"The run can finish once {len(self.conditions)} conditions are met"
        if self.conditions:
            return f"The run can finish once {self.conditions[0]}"
        return "The run will finish"

    @property
    def verdict(self) -> str:
        return f"{self.headline}: {self.reason}"
