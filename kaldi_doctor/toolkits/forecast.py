"""What a batch forecast says, and the ledger in which an adapter gathers it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at
from kaldi_doctor.toolkits.batching import Batches, Lengths

Outcome = Literal["ok", "loses_data", "fails"]


@dataclass
class Rank:
    examples: int
    """Places in this rank's batches, repeats included."""
    batches: int
    padding: float | None
    """The share of the padded input that is padding; None where the lengths are unknown."""
    batch_sizes: Ints
    batch_padding: Floats | None


@dataclass
class Split:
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
    ranks: list[Rank] = field(default_factory=list)


@dataclass
class BatchForecast(Result):
    toolkit: str
    outcome: Outcome
    splits: dict[str, Split]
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


class Ledger:
    """An error given to `stop` makes the run fail; any other error loses data."""

    def __init__(self, toolkit: str) -> None:
        self.toolkit = toolkit
        self.splits: dict[str, Split] = {}
        self.stops = 0
        """How many fatal faults have been found."""
        self._first: list[Finding] = []
        self._others: list[Finding] = []
        self._assumed: dict[str, None] = {}

    def stop(self, finding: Finding) -> None:
        self.add(finding, fatal=True)

    def add(self, finding: Finding, *, fatal: bool = False, knock_on: bool = False) -> None:
        """Fatal faults are listed first, except those that follow from earlier findings."""
        self.stops += fatal
        (self._first if fatal and not knock_on else self._others).append(finding)

    def assume(self, assumption: str) -> None:
        self._assumed[assumption] = None

    def forecast(self) -> BatchForecast:
        loses = any(finding.severity == "error" for finding in self._others)
        outcome: Outcome = "fails" if self.stops else "loses_data" if loses else "ok"
        return BatchForecast(ranked(self._first + self._others), self.toolkit, outcome, self.splits, [*self._assumed])


def reached(ranks: Sequence[Batches], examples: int) -> Flags:
    """Whether each example is in some batch."""
    return flags_at(Batches.joined(ranks).rows, examples)


def unbatched(kept: Flags, world_size: int) -> Split:
    """A split of which the toolkit makes no batches, because it stops first."""
    return Split(len(kept), int(np.count_nonzero(~kept)), [0] * world_size)


def summarised(kept: Flags, ranks: Sequence[Batches], lengths: Lengths | None, widths: Lengths | None = None) -> Split:
    """Count a split. Inputs are padded to the longest in their batch, unless `widths` says how far."""
    split = unbatched(kept, len(ranks))
    distinct = int(np.count_nonzero(reached(ranks, len(kept))))
    split.batches = [len(rank) for rank in ranks]
    split.dropped = split.examples - split.filtered - distinct
    split.repeated = sum(len(rank.rows) for rank in ranks) - distinct
    all_padded = all_filled = 0.0
    for batches in ranks:
        rank = Rank(len(batches.rows), len(batches), None, batches.sizes, None)
        split.ranks.append(rank)
        if lengths is not None and len(batches):
            padded, filled = (
                batches.sizes * batches.longest(lengths if widths is None else widths),
                batches.total(lengths),
            )
            all_padded, all_filled = all_padded + padded.sum(), all_filled + filled.sum()
            rank.batch_padding = _padding(padded, filled)
            rank.padding = float(_padding(padded.sum(), filled.sum()))
            split.padding = float(_padding(all_padded, all_filled))
    return split


def _padding(padded: Lengths | float, filled: Lengths | float) -> Floats:
    return np.round(np.subtract(padded, filled) / np.maximum(padded, 1), 4)
