"""Offer a change of options only after a replay has shown that it loses fewer examples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from kaldi_doctor.core.wording import counted
from kaldi_doctor.toolkits.batching.batch_forecast import BatchAdvice, SplitForecast
from kaldi_doctor.toolkits.batching.loader_options import LoaderOptions, config_key

_Options = TypeVar("_Options", bound=LoaderOptions)
OptionChanges = Mapping[str, bool | int | float]

_EXAMPLES_TO_REPLAY = 1_000_000
"""Over all replays, so that advice for a large set takes about as long as its forecast."""


def replays_allowed(examples: int) -> int:
    return max(_EXAMPLES_TO_REPLAY // max(examples, 1), 1)


def proven_advice(
    options: _Options,
    now: SplitForecast,
    changes: Iterable[OptionChanges],
    replay: Callable[[_Options], SplitForecast | None],
) -> list[BatchAdvice]:
    """`replay` gives None for options under which the toolkit fails."""
    advice = []
    for change in changes:
        given: dict[str, Any] = dict(change)
        if (split := replay(replace(options, **given))) and split.used > now.used:
            advice.append(_described(options, change, split))
    return sorted(advice, key=lambda each: -each.examples_used)


def _described(options: LoaderOptions, change: OptionChanges, split: SplitForecast) -> BatchAdvice:
    values = {name: str(value).lower() for name, value in change.items()}
    settings = ", ".join(f"{config_key(options, name)} {value}" for name, value in values.items())
    message = (
        f"with {settings}, {'about ' if split.dropped and split.random else ''}{split.used:,} of "
        f"{counted(split.examples, 'example')} are used, in {counted(max(split.batches), 'batch', 'batches')}"
        f"{' for each rank' if len(split.batches) > 1 else ''}"
    )
    args = [word for name, value in values.items() for word in (f"--{name.replace('_', '-')}", value)]
    return BatchAdvice(message, args, split.used, max(split.batches))
