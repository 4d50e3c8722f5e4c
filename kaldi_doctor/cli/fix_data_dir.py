from pathlib import Path

import click

from kaldi_doctor.cli.drop_in import DropIn
from kaldi_doctor.cli.output import echo_lines
from kaldi_doctor.render.repair import repair_lines
from kaldi_doctor.repair.stand_in import fix_as_stand_in


@click.command("fix-data-dir", cls=DropIn, epilog="Example: utils/fix_data_dir.sh --utt_extra_files text.lc data/train")
def command(directory: Path, extra_tables: tuple[str, ...]) -> None:
    """Stand in for Kaldi's fix_data_dir.sh: no loss limit, and errors that remain are warnings."""
    result = fix_as_stand_in(directory, extra_tables)
    echo_lines(repair_lines(result))
    raise SystemExit(int(not result.ok))
