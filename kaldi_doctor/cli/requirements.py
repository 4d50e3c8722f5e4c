"""The options that say what a directory must have, shared by the commands that judge one."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Callback, with_all
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.toolkits import PROFILES

_FLAGS = {
    "--no-text": "text need not exist.",
    "--no-wav": "wav.scp need not exist.",
    "--no-spk-sort": "Utterances need not be in the order of their speakers.",
    "--non-print": "Allow control characters and other encodings in text.",
}

toolkit_option = click.option(
    "--toolkit",
    type=click.Choice([profile.name for profile in PROFILES], case_sensitive=False),
    help="Whose directory it is.  [default: what the directory or its recipe shows, else kaldi]",
)


def check_options(*, for_drop_in: bool = False) -> Callable[[Callback], Callback]:
    """Add the flags of validate_data_dir.sh, --lang and --toolkit, which reach the command as `options`."""
    options = [
        click.option("--require-feats/--no-feats", default=for_drop_in, help="Whether feats.scp must exist."),
        *(click.option(flag, is_flag=True, help=described) for flag, described in _FLAGS.items()),
        click.option("--lang", type=click.Path(path_type=Path), help="The lang directory or dictionary of the text."),
    ]
    if not for_drop_in:
        options.append(toolkit_option)

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_options(**given: Any) -> Any:
            ours = {
                field.name: given.pop(field.name) for field in dataclasses.fields(CheckOptions) if field.name in given
            }
            return callback(options=CheckOptions(**ours), **given)

        return with_all(options, with_options)

    return decorate
