from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kaldi_doctor.cli.chain_options import ChainCommand, chain_arguments
from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.repair import repair_lines
from kaldi_doctor.repair.criteria import Criteria
from kaldi_doctor.repair.subset import filter_directory

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.train_options import ChainOptions

_LIST = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(
    "filter",
    cls=ChainCommand,
    epilog="Example: kaldi-doctor filter data/train data/train_long --min-duration 1.55 --exclude-code too-many-words",
)
@chain_arguments("SRC DST")
@click.option("--min-frames", type=click.IntRange(0), metavar="N", help="Keep utterances of at least N frames.")
@click.option("--max-frames", type=click.IntRange(0), metavar="N", help="Keep those of at most N frames.")
@click.option("--min-duration", type=click.FloatRange(0), metavar="SECONDS", help="Keep those at least this long.")
@click.option("--max-duration", type=click.FloatRange(0), metavar="SECONDS", help="Keep those at most this long.")
@click.option("--utt-list", type=_LIST, help="Keep the utterances in the first column of this file.")
@click.option("--exclude-utt-list", type=_LIST, help="Leave those out.")
@click.option("--spk-list", type=_LIST, help="Keep the speakers in the first column of this file.")
@click.option("--exclude-spk-list", type=_LIST, help="Leave those out.")
@click.option(
    "--exclude-code", "exclude_codes", multiple=True, metavar="CODE", help="Leave out what this rule finds. Repeatable."
)
@click.option(
    "--against",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A set to compare SRC with, for --exclude-code shared-audio and the like. Repeatable.",
)
@click.option("--drop-repeats", is_flag=True, help="Of utterances with the same audio, keep only the first.")
@click.option("--overwrite", is_flag=True, help="Replace DST; the old one moves into the new one's .backup.")
@check_options()
@reading_options("tables")
@output_options
def command(
    paths: list[Path],
    chain: "ChainOptions | None",
    overwrite: bool,
    options: CheckOptions,
    settings: ReadSettings,
    output: Output,
    **criteria: Any,
) -> None:
    """Write a consistent subset of SRC as the new directory DST.

    With chain options, keep the utterances that give at least one eg.
    """
    if len(paths) != 2:
        raise click.UsageError("give two directories, SRC and DST")
    if criteria["exclude_codes"]:
        from kaldi_doctor.catalog import known_codes

        criteria["exclude_codes"] = known_codes(*criteria["exclude_codes"])
    result = filter_directory(
        paths[0], paths[1], Criteria(**criteria, chain=chain), options, settings, overwrite=overwrite
    )
    output.finish(result, repair_lines)
