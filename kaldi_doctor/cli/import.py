from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Callback, Output, output_options, with_all
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.importing.import_options import TIME_UNITS, ImportOptions
from kaldi_doctor.importing.importer import import_manifest
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.imported import import_lines

_COLUMNS = {
    "audio": "The column with the path of the audio file.",
    "text": "The column with the transcript.",
    "speaker": "The column with the speaker.",
    "id": "The column with the utterance's id.",
    "start": "The column with the time at which a segment starts.",
    "end": "The column with the time at which it ends.",
    "duration": "The column with its length.",
    "channel": "The column with the audio's channel. Only the first channel can be imported.",
}


def _column_options(callback: Callback) -> Callback:
    options = [click.option(f"--{role}-column", metavar="COLUMN", help=text) for role, text in _COLUMNS.items()]
    return with_all(options, callback)


@click.command("import", epilog="Example: kaldi-doctor import cv/en/train.tsv data/train --audio-dir cv/en/clips")
@click.argument("manifest", metavar="FILE", type=click.Path(path_type=Path))
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--audio-dir", type=click.Path(path_type=Path), help="Where the relative paths of FILE start.")
@_column_options
@click.option("--time-unit", type=click.Choice(TIME_UNITS), help="The unit of the times.  [default: seconds]")
@click.option("--delimiter", metavar="CHARACTER", help="What separates the cells, or `tab`.  [default: as in FILE]")
@click.option(
    "--quotes/--no-quotes", default=None, help="Whether quotation marks enclose cells or are part of the text."
)
@click.option("--encoding", default=ImportOptions.encoding, show_default=True, help="The encoding of FILE.")
@click.option("--sample-rate", type=int, metavar="HZ", help="Resample audio of any other rate in a pipe.")
@click.option(
    "--max-loss",
    type=float,
    default=ImportOptions.max_loss,
    show_default=True,
    metavar="SHARE",
    help="Write nothing if more than this share of the rows would be left out.",
)
@click.option("--overwrite", is_flag=True, help="Replace DIR; the old one moves into the new one's .backup.")
@check_options()
@reading_options("headers")
@output_options
def command(
    manifest: Path,
    directory: Path,
    delimiter: str | None,
    overwrite: bool,
    options: CheckOptions,
    settings: ReadSettings,
    output: Output,
    **given: Any,
) -> None:
    """Make the data directory DIR from a CSV, TSV or JSON Lines manifest.

    The usual column names are known. For others, COLUMN is a name, a number from 1, or `none`.
    """
    reading = ImportOptions(delimiter="\t" if delimiter in ("tab", "\\t") else delimiter, **given)
    output.finish(import_manifest(manifest, directory, reading, options, settings, overwrite=overwrite), import_lines)
