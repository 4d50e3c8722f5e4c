"""The base classes of each toolkit's options. Every field becomes a command-line option."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from kaldi_doctor.core.errors import DoctorError

LARGEST_NUMBER = 10**12
MOST_RANKS = 4096


def option_field(default: Any, help: str, least: float = 0, most: float = LARGEST_NUMBER) -> Any:
    """A dataclass field with its help text and, for a number, its allowed range."""
    return field(default=default, metadata={"help": help, "range": (least, most)})


def allowed_values(kind: Any) -> tuple[str, ...]:
    """The values that a Literal allows, also inside `| None`."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(choice for inner in get_args(kind) for choice in allowed_values(inner))


@dataclass(frozen=True, kw_only=True)
class LoaderOptions:
    world_size: int = option_field(1, "The number of ranks (GPUs).", 1, MOST_RANKS)

    def __post_init__(self) -> None:
        for option in fields(self):
            given, allowed = getattr(self, option.name), allowed_values(option.type)
            least, most = option.metadata["range"]
            if allowed and given is not None and given not in allowed:
                raise DoctorError(f"{option.name} is {given!r}, not one of {', '.join(allowed)}")
            for value in given if isinstance(given, tuple | list) else [given]:
                if isinstance(value, int | float) and not least <= value <= most:
                    raise DoctorError(f"{option.name} is {value}, outside {least:,} to {most:,}")


@dataclass(frozen=True, kw_only=True)
class MediaLoaderOptions(LoaderOptions):
    """For a toolkit that loads audio or images."""

    level: Literal["tables", "headers"] = option_field("headers", "With tables, no audio or image file is opened.")
