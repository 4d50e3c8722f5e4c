"""The options that say how deeply a directory is read, and the progress bar of that reading."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Callback, with_all
from kaldi_doctor.core.wording import counted, visible
from kaldi_doctor.media.settings import LEVELS, PIPE_TIMEOUT, Level, ReadSettings

_SECONDS_WITHOUT_BAR = 0.3


def reading_options(level: Level, *, speed_perturb: bool = False, jobs: bool = True) -> Callable[[Callback], Callback]:
    """Add --level and its companions, which reach the command as its `settings` argument."""
    options = [
        _option(
            "level",
            type=click.Choice(LEVELS),
            default=level,
            show_default=True,
            help="Read only the tables; also the headers of audio and matrices; or every byte, running the pipes.",
        ),
        _option(
            "feat_config",
            type=click.Path(dir_okay=False, path_type=Path),
            help="The config of feature extraction, such as conf/mfcc.conf.",
        ),
        _option(
            "pipe_timeout",
            type=float,
            default=PIPE_TIMEOUT,
            show_default=True,
            metavar="SECONDS",
            help="The time limit of each pipe at level full.",
        ),
        click.option(
            "--cache/--no-cache",
            "read_cache",
            default=True,
            help="Whether level full remembers what it has read.  [default: it does]",
        ),
    ]
    if speed_perturb:
        described = "Answer for the directory that speed perturbation would make, as in 0.9,1.0,1.1."
        options.append(_option("speed_perturb", metavar="FACTORS", callback=_factors, help=described))
    if jobs:
        options += [
            _option("nj", type=int, help="The number of workers, or of jobs with --cmd.  [default: the cores]"),
            _option("cmd", help='Read audio and features through a Kaldi job wrapper, as in "slurm.pl --mem 2G".'),
            _option(
                "work_dir",
                type=click.Path(file_okay=False, path_type=Path),
                help="Where --cmd keeps its shards and logs.  [default: DIR/.kaldi-doctor]",
            ),
        ]

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_settings(**given: Any) -> Any:
            ours = {name.removeprefix("read_"): given.pop(name) for name in list(given) if name.startswith("read_")}
            progress = _bar if sys.stderr.isatty() else None
            return callback(settings=ReadSettings(**ours, progress=progress, on_remembered=_tell), **given)

        return with_all(options, with_settings)

    return decorate


def _option(field: str, **how: Any) -> Callable[[Callback], Callback]:
    return click.option(f"--{field.replace('_', '-')}", f"read_{field}", **how)


def _factors(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split()) if text else ()


def _tell(name: str, remembered: int, total: int) -> None:
    entries = f"{remembered:,} of {counted(total, 'entry', 'entries')}"
    click.echo(f"{visible(name)}: {entries} remembered from an earlier run; --no-cache reads them again", err=True)


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """The bar appears, and tqdm is imported, only once the work turns out to take a while."""
    started, done, bar = time.monotonic(), 0, None

    def advance(count: int) -> None:
        nonlocal done, bar
        done += count
        if bar is not None:
            bar.update(count)
        elif done < total and time.monotonic() - started > _SECONDS_WITHOUT_BAR:
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(desc=label, total=total, initial=done, unit=" entries", leave=False))

    with ExitStack() as stack:
        yield advance
