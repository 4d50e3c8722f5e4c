"""The flags of validate_data_dir.sh, shared by the commands that judge a directory."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Callback
from kaldi_doctor.profiles.check_options import CheckOptions

_FLAGS = {
    "require_feats": "feats.scp must exist.",
    "no_feats": "feats.scp need not exist.",
    "no_text": "text need not exist.",
    "no_wav": "wav.scp need not exist.",
    "no_spk_sort": "Utterances need not be in the order of their speakers.",
    "non_print": "Allow control characters and other encodings in text.",
}


def check_options(*, features_by_default: bool = False) -> Callable[[Callback], Callback]:
    """Add the flags and --lang, which reach the command as its `options` argument."""

    def decorate(callback: Callback) -> Callback:
        @click.option("--lang", type=click.Path(path_type=Path), help="A lang directory, to find the words it lacks.")
        @functools.wraps(callback)
        def with_options(*, lang: Path | None, no_feats: bool, **given: Any) -> Any:
            flags = {name: given.pop(name) for name in _FLAGS if name in given}
            flags["require_feats"] = (flags["require_feats"] or features_by_default) and not no_feats
            return callback(options=CheckOptions(**flags, lang=lang), **given)

        for name, described in reversed(_FLAGS.items()):
            with_options = click.option(f"--{name.replace('_', '-')}", is_flag=True, help=described)(with_options)
        return with_options

    return decorate
