from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import check_options
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.repair import repair_lines
from kaldi_doctor.repair.any_directory import fix
from kaldi_doctor.repair.repair_options import RepairOptions


@click.command("fix", epilog="Example: kaldi-doctor fix data/train --level headers --dry-run")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Print the plan and change nothing.")
@click.option(
    "--max-loss",
    type=click.FloatRange(0, 1),
    default=RepairOptions.max_loss,
    show_default=True,
    metavar="SHARE",
    help="Refuse to drop more than this share of the utterances.",
)
@click.option(
    "--speakers",
    metavar="each|REGEX",
    help="Make or complete utt2spk: each utterance its own speaker, or the first group of REGEX in its id.",
)
@click.option("--relocate", nargs=2, metavar="OLD NEW", help="Replace this start of the paths in every scp table.")
@click.option("--match-ids", is_flag=True, help="Spell ids that differ by a suffix, a folder or case as utt2spk does.")
@click.option("--join-lines", is_flag=True, help="Join lines of text that have no id to the transcript above them.")
@click.option("--prefix-speakers", is_flag=True, help="Rename utterances so that they sort as their speakers do.")
@click.option("--convert-audio", is_flag=True, help="Pipe audio of the wrong format, rate or channels through sox.")
@click.option("--text-encoding", metavar="NAME", help="Recode tables from this encoding, such as gbk, to UTF-8.")
@click.option(
    "--utf8-lines",
    type=click.Choice(["keep", "recode"]),
    help="With --text-encoding: what to do with lines that are valid UTF-8, in a table that as a whole is not.",
)
@check_options()
@reading_options("tables")
@output_options
def command(
    directory: Path, dry_run: bool, options: CheckOptions, settings: ReadSettings, output: Output, **repair: Any
) -> None:
    """Repair DIR in place, dropping only what cannot be used. `undo` takes it back.

    DIR is a data directory or a dictionary. Exits with 0 if `check` at the same level then passes.
    """
    output.finish(fix(directory, RepairOptions(**repair), options, settings, dry_run=dry_run), repair_lines)
