"""`kaldi-doctor report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kaldi_doctor.cli.chain_options import ChainCommand, chain_arguments
from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.core import wording
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.train_options import ChainOptions


@click.command(
    "report",
    cls=ChainCommand,
    epilog="Example: kaldi-doctor report data/train --out report.html --lang data/lang --egs.chunk-width 140,100,160",
)
@chain_arguments("DIR...")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The page to write. Never replaces a table.",
)
@click.option(
    "--out-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="With chain options, also write the forecast's lists and logs here, as egs does.",
)
@check_options()
@reading_options("headers", speed_perturb=True)
@output_options
def command(
    paths: list[Path],
    chain: "ChainOptions | None",
    out: Path,
    out_dir: Path | None,
    options: CheckOptions,
    settings: ReadSettings,
    output: Output,
) -> None:
    """Write the findings, the forecast and charts as one HTML page.

    The page works offline and can be mailed. Several directories are shown side by side; the forecast is for the first.
    """
    from kaldi_doctor.forecasting.command_line import split_command_line
    from kaldi_doctor.render.forecast_dir import write_forecast
    from kaldi_doctor.render.html.terminal import report_lines
    from kaldi_doctor.render.html.write import write_report

    if out_dir and not chain:
        raise click.UsageError("--out-dir holds a forecast, which needs chain options; the page goes to --out")
    directories = paths or ([chain.feat_dir] if chain and chain.feat_dir else [])
    command_line = wording.command("kaldi-doctor", *sys.argv[1:])
    chain_args = split_command_line(click.get_current_context().params["words"])[1] if chain else []
    report = write_report(
        directories,
        out,
        options,
        settings,
        chain=chain,
        command_line=command_line,
        ignore=output.ignore,
        chain_args=chain_args,
    )
    if out_dir and report.forecast:
        write_forecast(report.forecast, out_dir)
    output.finish(report, report_lines)
