"""The base classes of each toolkit's options. Every field becomes a command-line option."""

import os
from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from kaldi_doctor.toolkits.batching.option_values import checked_value

LARGEST_NUMBER = 10**12
MOST_RANKS = 4096

_Options = TypeVar("_Options", bound="ConfiguredOptions")


def option_field(default: Any, help: str, least: float = 0, most: float = LARGEST_NUMBER, *, key: str = "") -> Any:
    """A dataclass field with its help text and, for a number, its allowed range.

    `key` is its place in the toolkit's config, with dots between the levels. Several places are separated by spaces.
    """
    return field(default=default, metadata={"help": help, "range": (least, most), "keys": key.split()})


@dataclass(frozen=True, kw_only=True)
class LoaderOptions:
    world_size: int = option_field(1, "The number of ranks (GPUs).", 1, MOST_RANKS)

    def __post_init__(self) -> None:
        for option in options_of(self):
            checked_value(option, getattr(self, option.name))


@dataclass(frozen=True, kw_only=True)
class MediaLoaderOptions(LoaderOptions):
    """For a toolkit that loads audio or images."""

    level: Literal["tables", "headers"] = option_field("headers", "With tables, no audio or image file is opened.")


@dataclass(frozen=True, kw_only=True)
class ConfiguredOptions(MediaLoaderOptions):
    """For a toolkit that keeps its options in a YAML config."""

    CLOSED_SECTIONS: ClassVar[Sequence[str]] = ()
    """The parts of the config in which the toolkit refuses a key that it does not know."""

    read_from: Path | None = None
    """The config that `from_config` has read. It is no option."""

    @classmethod
    def from_config(
        cls: type[_Options], config: str | os.PathLike[str] | None, overrides: Sequence[str] = (), **given: Any
    ) -> _Options:
        """Read the toolkit's YAML. Each `key.inner=value` of `overrides` wins over it, and `given` wins over both."""
        from kaldi_doctor.toolkits.batching.config_file import ConfigFile

        path = None if config is None else Path(config)
        settings, options = ConfigFile(path, overrides), options_of(cls)
        settings.require_known_keys(cls.CLOSED_SECTIONS, options)
        return cls(**settings.values([each for each in options if each.name not in given]), **given, read_from=path)


def options_of(options: LoaderOptions | type[LoaderOptions]) -> list[Field[Any]]:
    return [option for option in fields(options) if option.metadata]


def config_key(options: LoaderOptions, name: str) -> str:
    """What the toolkit itself calls an option."""
    return next((*option.metadata["keys"], name)[0] for option in options_of(options) if option.name == name)
