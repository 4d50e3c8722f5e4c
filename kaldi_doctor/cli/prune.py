from collections.abc import Iterator
from pathlib import Path

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.core.wording import visible
from kaldi_doctor.render.text import verdict_line
from kaldi_doctor.repair.prune import Pruning, prune


@click.command("prune", epilog="Example: kaldi-doctor prune data/train --keep 2")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--keep", type=click.IntRange(0), default=1, show_default=True, metavar="N", help="Keep the latest N backups."
)
@click.option("--dry-run", is_flag=True, help="List the backups and delete nothing.")
@output_options
def command(directory: Path, keep: int, dry_run: bool, output: Output) -> None:
    """Delete the older backups of DIR. Their repairs can then no longer be undone."""
    output.finish(prune(directory, keep=keep, dry_run=dry_run), _lines)


def _lines(result: Pruning) -> Iterator[str]:
    yield from (visible(str(path)) for path in result.deleted)
    yield verdict_line(result.verdict, result.ok)
