"""What the two stand-ins for Kaldi's scripts share: their extra arguments and their way of failing."""

from pathlib import Path
from typing import Any

import click

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import visible


class DropIn(click.Command):
    """Kaldi's scripts exit with 1 whatever went wrong."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hidden = True
        self.params += [
            click.Argument(["directory"], metavar="DIR", type=click.Path(path_type=Path)),
            click.Option(["--utt-extra-files"], default="", help="Further tables of utterances, as in 'a b'."),
            click.Option(["--spk-extra-files"], default="", help="Further tables of speakers."),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(error.format_message()) from error

    def invoke(self, ctx: click.Context) -> Any:
        names = f"{ctx.params.pop('utt_extra_files')} {ctx.params.pop('spk_extra_files')}"
        ctx.params["extra_tables"] = tuple(names.split())
        try:
            return super().invoke(ctx)
        except (DoctorError, OSError) as error:
            raise click.ClickException(visible(str(error))) from error
