"""How a command that could not run ends."""

import click


class CouldNotRun(click.ClickException):
    exit_code = 2
