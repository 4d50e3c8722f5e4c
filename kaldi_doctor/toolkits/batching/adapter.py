"""What `batches` needs to know of a toolkit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast
from kaldi_doctor.toolkits.batching.loader_options import LoaderOptions

_Options = TypeVar("_Options", bound=LoaderOptions)


@dataclass(frozen=True, kw_only=True)
class ToolkitAdapter(Generic[_Options]):
    summary: str
    """The first line of the help: the toolkit's name, and what INPUT may be."""
    example: str
    """The arguments that the help shows as an example."""
    options: type[_Options]
    """Each field becomes a command-line option."""
    forecast: Callable[[str, _Options], BatchForecast]
    rules: Sequence[Rule] = ()
    """The rules that only this toolkit raises."""
    one_dash: bool = False
    """Whether the toolkit writes its options with one dash, so that `-name` is accepted too."""
    input_key: str = ""
    """If the toolkit takes overrides such as `++key=value`, the key that names the training set."""
