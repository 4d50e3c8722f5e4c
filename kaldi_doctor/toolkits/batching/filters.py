"""Apply a toolkit's filters, and report the examples that they remove."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import EMPTY_SPLIT, FILTERED
from kaldi_doctor.toolkits.batching.examples import Examples


class ExampleFilter:
    """Applies a toolkit's filters in turn. An example is reported only by the first filter that removes it."""

    def __init__(self, examples: Examples, builder: ForecastBuilder, usable: Flags | None = None) -> None:
        self.examples = examples
        self.builder = builder
        self.kept = np.ones(len(examples), bool) if usable is None else usable.copy()

    def remove(
        self, broken: Flags, explain: Callable[[Ints], tuple[str, Hint | str]], at: Examples | None = None
    ) -> None:
        """`explain` gives the cause and the hint for the removed rows. With `at`, the finding points to that file."""
        rows = np.flatnonzero(broken & self.kept)
        if len(rows):
            self.kept[rows] = False
            cause, hint = explain(rows)
            message = f"{len(rows):,} of {counted(len(self.kept), 'example')} filtered out: {cause}"
            self.builder.add((at or self.examples).finding(FILTERED, rows, message, hint=hint))


def check_not_empty(
    name: str, file: Path, kept: Flags, builder: ForecastBuilder, effect: str, *, fatal: bool = True
) -> bool:
    """Whether any example is left. An empty set is not reported after a fatal fault, which is its likely cause."""
    if not kept.any() and not builder.fatal_count:
        cause = "every example is filtered out" if len(kept) else "it lists no examples"
        finding = EMPTY_SPLIT.finding(f"the {name} set is empty: {cause}", file=file, effect=effect)
        builder.add(finding, fatal=fatal, knock_on=True)
    return bool(kept.any())
