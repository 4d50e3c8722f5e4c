from pathlib import Path

import click

from kaldi_doctor.checks.content import short_utterances
from kaldi_doctor.checks.runner import all_but, diagnose
from kaldi_doctor.checks.subject import subject_of
from kaldi_doctor.cli.drop_in import DropIn
from kaldi_doctor.cli.output import echo_lines
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import visible
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.validate_data_dir import VALIDATE_DATA_DIR
from kaldi_doctor.render.text import finding_lines
from kaldi_doctor.tables.datadir import DataDir


@click.command("validate-data-dir", cls=DropIn, epilog="Example: utils/validate_data_dir.sh --no-feats data/train")
@check_options(for_drop_in=True)
def command(directory: Path, extra_tables: tuple[str, ...], options: CheckOptions) -> None:
    """Stand in for Kaldi's validate_data_dir.sh: fail where it fails, and warn of the rest."""
    subject = subject_of(DataDir(directory, extra_tables), options, ReadSettings("tables"), VALIDATE_DATA_DIR)
    result = Result(diagnose(subject, all_but(short_utterances.DETECTOR)))
    echo_lines(finding_lines(result.findings))
    if not result.ok:
        raise click.ClickException(visible(f"validate_data_dir.sh: {directory} is not a valid data directory"))
    click.echo(visible(f"validate_data_dir.sh: Successfully validated data-directory {directory}"))
