"""`kaldi-doctor batches`: one subcommand for each toolkit, with the options of its settings class."""

import dataclasses
import importlib
import re
from pathlib import Path
from typing import Any, get_args, get_origin

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.toolkits import options as settings

_OTHER_NAMES = {"world_size": ("--ngpu", "--ngpus")}


def integer(text: str | int) -> int:
    """Recipes write a sampling rate as 16k."""
    return int(re.sub(r"(?<=\d)[kK]$", "000", str(text)))


_TYPES: dict[Any, Any] = {int: integer, Path: click.Path(path_type=Path)}


def _option(field: dataclasses.Field[Any], one_dash: bool) -> click.Option:
    name, kind = field.name.replace("_", "-"), field.type
    names = [f"--{name}", *_OTHER_NAMES.get(field.name, ())]
    names += [spelling[1:] for spelling in names if one_dash and "-" not in spelling[2:]]
    allowed, plain = settings.choices(kind), (*get_args(kind), kind)[0]
    return click.Option(
        [field.name, *names],
        type=click.Choice(allowed) if allowed else _TYPES.get(plain, plain),
        metavar="NAME" if len(allowed) > 5 else None,
        multiple=get_origin(kind) is tuple,
        default=field.default,
        show_default=field.default not in (None, ()),
        help=field.metadata["help"],
    )


def _subcommand(name: str, options: type[settings.Options], summary: str, example: str) -> click.Command:
    @click.command(name, help=summary, epilog=f"Example: kaldi-doctor batches {name} {example}")
    @click.argument("source", metavar="INPUT")
    @output_options
    def forecast(source: str, output: Output, **given: Any) -> None:
        from kaldi_doctor.render.batches import text_lines

        module = name.replace("-", "_")
        adapter = getattr(importlib.import_module(f"kaldi_doctor.toolkits.{module}"), f"forecast_{module}")
        output.finish(adapter(source, options(**given)), text_lines)

    forecast.params[1:1] = [_option(field, name == "fairseq-lua") for field in dataclasses.fields(options)]
    return forecast


command = click.Group(
    "batches",
    help="Forecast the batches of another toolkit.\n\n"
    "For each split and rank: the examples, those filtered out, the batches, those dropped, and the padding.",
    epilog="Example: kaldi-doctor batches espnet data/train --batch-type sorted --world-size 4",
    commands=[
        _subcommand(
            "espnet",
            settings.EspnetOptions,
            "ESPnet2. INPUT is a data directory, a shape file or a statistics folder.",
            "data/train --valid-set data/dev --batch-type numel --batch-bins 4000000 --world-size 4",
        ),
        _subcommand(
            "funasr",
            settings.FunasrOptions,
            "FunASR. INPUT is a .jsonl manifest, a list of them or a data directory.",
            "train.jsonl --dataset SenseVoiceDataset --batch-sampler EspnetStyleBatchSampler --batch-size 3500",
        ),
        _subcommand(
            "openspeech",
            settings.OpenspeechOptions,
            "OpenSpeech. INPUT is the manifest.",
            "manifest.txt --dataset-path KsponSpeech",
        ),
        _subcommand(
            "fairseq-lua",
            settings.FairseqLuaOptions,
            "Lua fairseq. INPUT is the binarized folder or the training text.",
            "data-bin/iwslt14 -sourcelang de -targetlang en -maxbatch 1200",
        ),
        _subcommand(
            "nslt",
            settings.NsltOptions,
            "nslt. INPUT is the training list of frame folders.",
            "Data/train.sign --dev_prefix Data/dev --vocab_prefix Data/vocab",
        ),
    ],
)
