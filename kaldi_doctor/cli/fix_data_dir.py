from pathlib import Path

import click

from kaldi_doctor.cli.drop_in import DropIn
from kaldi_doctor.cli.output import echo_lines
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.fix_data_dir import FIX_DATA_DIR
from kaldi_doctor.render.repair import repair_lines
from kaldi_doctor.repair.fix import fix_for
from kaldi_doctor.repair.repair_options import RepairOptions


@click.command("fix-data-dir", cls=DropIn, epilog="Example: utils/fix_data_dir.sh --utt_extra_files text.lc data/train")
def command(directory: Path, extra_tables: tuple[str, ...]) -> None:
    """Stand in for Kaldi's fix_data_dir.sh: no loss limit, and errors that remain are warnings."""
    repair = RepairOptions(max_loss=1, extra_tables=extra_tables)
    result = fix_for(FIX_DATA_DIR, directory, repair, CheckOptions(), ReadSettings("tables"))
    echo_lines(repair_lines(result))
    raise SystemExit(int(not result.ok))
