"""`kaldi-doctor egs`."""

from pathlib import Path

import click

from kaldi_doctor.cli.chain_options import ChainCommand, chain_arguments
from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.media.settings import ReadSettings


@click.command(
    "egs",
    cls=ChainCommand,
    epilog="Example: kaldi-doctor egs data/train --recipe local/chain/run_tdnn.sh",
)
@chain_arguments("[DIR] [CHAIN OPTIONS]")
@reading_options("headers", speed_perturb=True, jobs=False)
@click.option(
    "--out-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write info/, lists of utterances and a log for each job here. Never overwrites real egs.",
)
@output_options
def command(
    paths: list[Path], chain: ChainOptions | None, settings: ReadSettings, out_dir: Path | None, output: Output
) -> None:
    """Forecast the egs and minibatches of every job of a training run.

    Reads the run from a recipe script, or takes the command line of steps/nnet3/chain/train.py or of another trainer
    as it is. DIR stands in for --feat-dir.
    """
    from kaldi_doctor.forecasting.forecast import forecast
    from kaldi_doctor.render.forecast import forecast_lines

    if len(paths) > 1:
        raise click.UsageError(f"expected one data directory, got {len(paths)}: {' '.join(map(str, paths))}")
    result = forecast(paths[0] if paths else None, chain or ChainOptions(), settings)
    if out_dir:
        from kaldi_doctor.render.forecast_dir import write_forecast

        write_forecast(result, out_dir)
    output.finish(result, forecast_lines)
