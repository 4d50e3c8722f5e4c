from collections.abc import Iterator
from pathlib import Path

import click

from kaldi_doctor.cli.output import Output, output_options
from kaldi_doctor.render.text import finding_lines, verdict_line
from kaldi_doctor.repair.undo import Undo, undo


@click.command("undo", epilog="Example: kaldi-doctor undo data/train")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace files edited since the repair too; they are kept under .backup.")
@output_options
def command(directory: Path, force: bool, output: Output) -> None:
    """Restore DIR to the bytes it had before the last fix."""
    output.finish(undo(directory, force=force), _lines)


def _lines(result: Undo) -> Iterator[str]:
    yield from finding_lines(result.findings)
    yield verdict_line(result.verdict, result.ok)
