"""What a batch forecast says, and the builder in which an adapter gathers it."""

from dataclasses import dataclass, field
from typing import Literal

from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Floats, Ints

BatchOutcome = Literal["ok", "loses_data", "fails"]


@dataclass
class RankForecast:
    examples: int
    """Places in this rank's batches, repeats included."""
    batches: int
    padding: float | None
    """The share of the padded input that is padding; None where the lengths are unknown."""
    batch_sizes: Ints
    batch_padding: Floats | None


@dataclass
class SplitForecast:
    examples: int
    """Before the filters."""
    filtered: int
    batches: list[int]
    """For each rank."""
    dropped: int = 0
    """Past the filters, yet reaching no rank. Where the toolkit tosses coins, the expected number."""
    repeated: int = 0
    """Places filled by an example that already has one."""
    padding: float | None = None
    batches_range: tuple[int, int] | None = None
    """The fewest and most batches on a rank, where that varies between epochs."""
    dropped_range: tuple[int, int] | None = None
    random: str | None = None
    """What the toolkit draws at random, and how these figures stand to it."""
    ranks: list[RankForecast] = field(default_factory=list)


@dataclass
class BatchForecast(Result):
    toolkit: str
    outcome: BatchOutcome
    splits: dict[str, SplitForecast]
    assumed: list[str]
    """The values and stand-ins that were used for what the input and options do not say."""

    @property
    def verdict(self) -> str:
        if self.outcome == "fails":
            return f"{self.toolkit} will fail: {super().verdict}"
        total = sum(split.examples for split in self.splits.values())
        lost = sum(split.filtered + split.dropped for split in self.splits.values())
        if self.outcome == "ok":
            return f"{self.toolkit} will load {counted(total, 'example')}: {super().verdict}"
        harm = f"lose {lost:,} of {counted(total, 'example')}" if lost else "lose or corrupt data"
        return f"{self.toolkit} will run, but {harm}: {super().verdict}"
