"""`kaldi-doctor batches`: one subcommand for each toolkit, made from the toolkit's adapter."""

import dataclasses
from collections import UserDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_origin

import click
from click.core import ParameterSource

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.toolkits.batching.loader_options import ConfiguredOptions, options_of
from kaldi_doctor.toolkits.batching.option_values import allowed_values, integer, plain_type
from kaldi_doctor.toolkits.registry import TOOLKIT_MODULES, load_adapter

_OTHER_NAMES = {"world_size": ("--ngpu", "--ngpus")}
_PATH = click.Path(path_type=Path)
_TYPES: dict[Any, Any] = {int: integer, Path: _PATH}


def _option(field: dataclasses.Field[Any], one_dash: bool) -> click.Option:
    name, kind = field.name.replace("_", "-"), field.type
    names = [f"--{name}", *_OTHER_NAMES.get(field.name, ())]
    if one_dash:
        names += [spelling[1:] for spelling in names if "-" not in spelling[2:]]
    allowed, plain = allowed_values(kind), plain_type(kind)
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
    @output_options
    def forecast(
        output: Output, source: str = "", words: Sequence[str] = (), config: Path | None = None, **values: Any
    ) -> None:
        from kaldi_doctor.render.batches import batch_lines

        source_of = click.get_current_context().get_parameter_source
        given = {option: value for option, value in values.items() if source_of(option) != ParameterSource.DEFAULT}
        overrides = [word for word in words if word.startswith("+")]
        if adapter.input_key:
            source = _input_among(words, adapter.input_key)
        has_config = config or overrides
        options = adapter.options.from_config(config, overrides, **given) if has_config else adapter.options(**given)
        output.finish(adapter.forecast(source, options), batch_lines)

    own: list[click.Parameter] = [click.Argument(["source"], metavar="INPUT")]
    if adapter.input_key:
        own = [click.Argument(["words"], nargs=-1, metavar="INPUT [++KEY=VALUE]...")]
    if issubclass(adapter.options, ConfiguredOptions):
        own.append(click.Option(["--config"], type=_PATH, help="The toolkit's YAML config. Options win over it."))
    forecast.params[:0] = own + [_option(field, adapter.one_dash) for field in options_of(adapter.options)]
    return forecast


def _input_among(words: Sequence[str], key: str) -> str:
    """INPUT, or else the value of the override that names the training set."""
    plain = [word for word in words if not word.startswith("+")]
    named = [word.partition("=")[2] for word in words if word.lstrip("+").startswith(f"{key}=")]
    if len(plain) > 1:
        raise click.UsageError(f"Got more than one INPUT ({' '.join(plain)}); an override starts with ++.")
    if not plain and not named:
        raise click.UsageError(f"Missing argument 'INPUT', or ++{key}=INPUT.")
    return (plain or named)[-1]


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
