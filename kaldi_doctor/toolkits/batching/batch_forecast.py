"""The result of `batches`."""

from dataclasses import dataclass, field
from typing import Literal

from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Floats, Ints

BatchOutcome = Literal["ok", "loses_data", "fails"]


@dataclass
class RankForecast:
    examples: int
    """The examples in this rank's batches. One that is repeated counts each time."""
    batches: int
    padding: float | None
    """The share of the padded input that is padding; None where the lengths are unknown."""
    batch_sizes: Ints
    batch_padding: Floats | None


@dataclass
class SplitForecast:
    examples: int
    """How many the input lists, before any filter."""
    filtered: int
    batches: list[int]
    """The number of batches of each rank."""
    dropped: int = 0
    """The examples that pass the filters but reach no rank. If they are dropped at random, the expected number."""
    repeated: int = 0
    """How often an example is used again after its first use in the epoch."""
    padding: float | None = None
    batches_range: tuple[int, int] | None = None
    """The fewest and most batches on a rank, where that varies between epochs."""
    dropped_range: tuple[int, int] | None = None
    random: str | None = None
    """What the toolkit chooses at random, and what that means for these figures."""
    ranks: list[RankForecast] = field(default_factory=list)

    @property
    def used(self) -> int:
        """The examples that reach some rank."""
        return self.examples - self.filtered - self.dropped if self.ranks else 0


@dataclass(frozen=True)
class BatchAdvice:
    """A change of options under which the replay of the training set uses more examples."""

    message: str
    args: list[str]
    """To append to the command line of `batches`."""
    examples_used: int
    batches: int
    """Of the rank that has the most."""


@dataclass
class BatchForecast(Result):
    toolkit: str
    outcome: BatchOutcome
    splits: dict[str, SplitForecast]
    assumed: list[str]
    """The values that were assumed because neither the input nor the options give them."""
    advice: list[BatchAdvice] = field(default_factory=list)
    """Best first."""

    @property
    def failed(self) -> bool:
        return self.outcome == "fails"

    @property
    def verdict(self) -> str:
        """Follows the outcome and the counts, because ignoring a finding does not change the run."""
        if self.failed:
            return f"{self.toolkit} will fail: {super().verdict}"
        total = sum(split.examples for split in self.splits.values())
        lost = sum(split.filtered + split.dropped for split in self.splits.values())
        if self.outcome == "ok":
            return f"{self.toolkit} will load {counted(total, 'example')}: {super().verdict}"
        harm = f"lose {lost:,} of {counted(total, 'example')}" if lost else "lose or corrupt data"
        return f"{self.toolkit} will run, but {harm}: {super().verdict}"
