"""The subcommands. Each subcommand lives in the module of its name and is imported only to run."""

import importlib
import signal
from typing import Any

import click

from kaldi_doctor.cli.failure import CouldNotRun
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.version import __version__
from kaldi_doctor.core.wording import visible

COMMANDS = (
    "check",
    "frames",
    "egs",
    "fix",
    "undo",
    "prune",
    "filter",
    "import",
    "batches",
    "explain",
    "report",
    "stats",
    "rules",
)
_DROP_INS = ("validate-data-dir", "fix-data-dir")  # what the scripts of those names run


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS + _DROP_INS:
            return None
        return importlib.import_module(f"{__package__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except DoctorError as error:
            raise CouldNotRun(visible(str(error))) from error
        except OSError as error:
            raise CouldNotRun(
                visible(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            ) from error
        except MemoryError as error:
            raise CouldNotRun("out of memory") from error
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 110,
        "token_normalize_func": lambda token: token.replace("_", "-"),
    },
    epilog="Example: kaldi-doctor check data/train --egs.chunk-width 140,100,160",
)
@click.version_option(__version__, prog_name="kaldi-doctor")
def cli() -> None:
    """Find the faults in speech training data before training does.

    Exit codes: 0 no error found, 1 an error found, 2 could not run.
    """
