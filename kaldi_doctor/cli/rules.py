"""`kaldi-doctor rules`."""

import dataclasses

import click

from kaldi_doctor.catalog import RuleEntry, list_rules
from kaldi_doctor.cli.output import TSV_FORMATS, Output, output_options
from kaldi_doctor.render.rules import rule_lines


@click.command("rules", epilog="Example: kaldi-doctor rules speaker-order")
@click.argument("code", required=False)
@output_options
def command(code: str | None, output: Output) -> None:
    """List the rules, or explain the one with CODE."""
    result = list_rules(code)
    if output.format in TSV_FORMATS:
        names = [field.name for field in dataclasses.fields(RuleEntry)]
        output.finish_with_table(result, {name: [getattr(rule, name) for rule in result.rules] for name in names})
    output.finish(result, rule_lines)
