from pathlib import Path

import click

from kaldi_doctor.checks.validation import validate_as_kaldi
from kaldi_doctor.cli.drop_in import DropIn, as_warnings
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.core.wording import visible
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.text import finding_lines


@click.command("validate-data-dir", cls=DropIn, epilog="Example: utils/validate_data_dir.sh --no-feats data/train")
@check_options(features_by_default=True)
def command(directory: Path, extra_tables: tuple[str, ...], options: CheckOptions) -> None:
    """Stand in for Kaldi's validate_data_dir.sh: fail where it fails, and warn of the rest."""
    fatal, others = validate_as_kaldi(directory, options, extra_tables)
    for line in finding_lines([*fatal, *as_warnings(others)]):
        click.echo(line)
    if fatal:
        raise click.ClickException(visible(f"validate_data_dir.sh: {directory} is not a valid data directory"))
    click.echo(visible(f"validate_data_dir.sh: Successfully validated data-directory {directory}"))
