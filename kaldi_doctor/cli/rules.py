"""`kaldi-doctor rules`."""

import click

from kaldi_doctor.catalog import list_rules
from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.render.rules import rule_lines


@click.command("rules", epilog="Example: kaldi-doctor rules speaker-order")
@click.argument("code", required=False)
@output_options
def command(code: str | None, output: Output) -> None:
    """List the rules, or explain the one with CODE."""
    output.finish(list_rules(code), rule_lines)
