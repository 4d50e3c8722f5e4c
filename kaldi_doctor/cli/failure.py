"""How a command that could not run ends."""

import sys
from typing import IO, Any

import click

from kaldi_doctor.render.prose import Prose, width_of, wrapped


class CouldNotRun(click.ClickException):
    exit_code = 2

    def show(self, file: IO[Any] | None = None) -> None:
        lines = wrapped(map(Prose, f"Error: {self.message}".split("\n")), width_of(sys.stderr))
        click.echo("\n".join(lines), file, err=True)
