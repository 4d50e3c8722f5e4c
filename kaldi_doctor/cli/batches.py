"""`kaldi-doctor batches`: one subcommand for each toolkit, made from the toolkit's adapter."""

import dataclasses
import re
from collections import UserDict
from pathlib import Path
from typing import Any, get_args, get_origin

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.toolkits.batching.loader_options import allowed_values
from kaldi_doctor.toolkits.registry import TOOLKIT_MODULES, load_adapter

_OTHER_NAMES = {"world_size": ("--ngpu", "--ngpus")}


def integer(text: str | int) -> int:
    """Recipes write a sampling rate as 16k."""
    return int(re.sub(r"(?<=\d)[kK]$", "000", str(text)))


_TYPES: dict[Any, Any] = {int: integer, Path: click.Path(path_type=Path)}


def _option(field: dataclasses.Field[Any], one_dash: bool) -> click.Option:
    name, kind = field.name.replace("_", "-"), field.type
    names = [f"--{name}", *_OTHER_NAMES.get(field.name, ())]
    if one_dash:
        names += [spelling[1:] for spelling in names if "-" not in spelling[2:]]
    allowed, plain = allowed_values(kind), (*get_args(kind), kind)[0]
    return click.Option(
        [field.name, *names],
        type=click.Choice(allowed) if allowed else _TYPES.get(plain, plain),
        metavar="NAME" if len(allowed) > 5 else None,
        multiple=get_origin(kind) is tuple,
        default=field.default,
        show_default=field.default not in (None, ()),
        help=field.metadata["help"],
    )


def _subcommand(name: str) -> click.Command:
    adapter = load_adapter(name)

    @click.command(name, help=adapter.summary, epilog=f"Example: kaldi-doctor batches {name} {adapter.example}")
    @click.argument("source", metavar="INPUT")
    @output_options
    def forecast(source: str, output: Output, **given: Any) -> None:
        from kaldi_doctor.render.batches import batch_lines

        output.finish(adapter.forecast(source, adapter.options(**given)), batch_lines)

    forecast.params[1:1] = [_option(field, adapter.one_dash) for field in dataclasses.fields(adapter.options)]
    return forecast


class _Subcommands(UserDict[str, Any]):
    """Builds a subcommand when click looks it up, so that only the chosen toolkit is imported."""

    def __getitem__(self, name: str) -> click.Command:
        return _subcommand(name)


command = click.Group(
    "batches",
    help="Forecast the batches of another toolkit.\n\n"
    "For each split and rank: the examples, those filtered out, the batches, those dropped, and the padding.",
    epilog="Example: kaldi-doctor batches espnet data/train --batch-type sorted --world-size 4",
    commands=_Subcommands(TOOLKIT_MODULES),
)
