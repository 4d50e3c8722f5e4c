from pathlib import Path
from typing import TYPE_CHECKING

import click

from kaldi_doctor.checks.check import check
from kaldi_doctor.cli.chain_options import ChainCommand, chain_arguments
from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.check import check_lines

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.train_options import ChainOptions


@click.command(
    "check",
    cls=ChainCommand,
    epilog="Example: kaldi-doctor check data/train --egs.chunk-width 140,100,160 --trainer.num-chunk-per-minibatch 128",
)
@chain_arguments("DIR...")
@check_options()
@reading_options("headers", speed_perturb=True)
@output_options
def command(
    paths: list[Path], chain: "ChainOptions | None", options: CheckOptions, settings: ReadSettings, output: Output
) -> None:
    """Report every fault of a data directory, a dictionary or a lang directory.

    Several data directories are also compared with each other. With chain options, the run is forecast for the first.
    """
    directories = paths or ([Path(chain.feat_dir)] if chain and chain.feat_dir else [])
    output.finish(check(directories, options, settings, chain=chain), check_lines)
