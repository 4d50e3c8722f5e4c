"""`kaldi-doctor stats`."""

from pathlib import Path

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import toolkit_option
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.report.stats import ROW_KINDS, RowKind, stats


@click.command("stats", epilog="Example: kaldi-doctor stats data/train --columns utterance,seconds,text >train.tsv")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--per", type=click.Choice(ROW_KINDS), default="utterance", show_default=True, help="What a row is.")
@click.option("--columns", default="", metavar="NAME[,NAME]", help="Only these columns, in this order.")
@click.option("--lang", type=click.Path(path_type=Path), help="With --per word, the lang directory or dictionary.")
@toolkit_option
@reading_options("headers")
@output_options
def command(
    directory: Path,
    per: RowKind,
    columns: str,
    lang: Path | None,
    toolkit: str | None,
    settings: ReadSettings,
    output: Output,
) -> None:
    """Print a table with a row for each utterance of DIR, for awk, pandas or a spreadsheet.

    The columns are separated by tabs, and a cell is empty if its value is unknown. Findings go to standard error.
    """
    options = CheckOptions(lang=lang, toolkit=toolkit)
    result = stats(directory, options, settings, per=per, columns=columns.replace(",", " ").split())
    output.finish_with_table(result, result.columns)
