from pathlib import Path

import click

from kaldi_doctor.checks.tables.speakers import SPEAKER_ORDER
from kaldi_doctor.cli.drop_in import DropIn, as_warnings
from kaldi_doctor.render.repair import repair_lines
from kaldi_doctor.repair.fix import fix
from kaldi_doctor.repair.repair_options import RepairOptions


@click.command("fix-data-dir", cls=DropIn, epilog="Example: utils/fix_data_dir.sh --utt_extra_files text.lc data/train")
def command(directory: Path, extra_tables: tuple[str, ...]) -> None:
    """Stand in for Kaldi's fix_data_dir.sh: no loss limit, and errors that remain are warnings."""
    result = fix(directory, RepairOptions(max_loss=1, extra_tables=extra_tables, for_recipes=True))
    if result.outcome != "refused":
        fatal = [finding for finding in result.findings if finding.code == SPEAKER_ORDER.code]
        result.findings = fatal + as_warnings(found for found in result.findings if found.code != SPEAKER_ORDER.code)
    for line in repair_lines(result):
        click.echo(line)
    raise SystemExit(int(not result.ok))
