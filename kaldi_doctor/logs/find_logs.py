"""Find the logs: those named, those below a directory, and those that a "log is in" line points to."""

import glob
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import command
from kaldi_doctor.forecasting.out_dir_mark import is_forecast
from kaldi_doctor.logs.command_templates import is_usable
from kaldi_doctor.logs.scanner import Log, Scanner
from kaldi_doctor.logs.template import Fields

STDIN = "-"
_LOG_NAME = re.compile(r".*\.(log|out|err)(\.\d+)?|log([-_.].*)?|.*[-_.]log\.txt")
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass
class LogSet:
    logs: list[Log] = field(default_factory=list)
    pointed_at: dict[tuple[str, str], list[Log]] = field(default_factory=dict)
    """The logs that each "log is in" line leads to, by the name of the log that holds the line and the path in it."""
    unreadable: list[str] = field(default_factory=list)
    has_directory: bool = False
    forecasts: list[str] = field(default_factory=list)
    """The paths given that are, or lie in, the output of `egs --out-dir`."""


def step_of(name: str) -> str:
    """The name that the logs of all jobs of one step share."""
    return re.sub(r"\.(\d+|JOB)\.log$", ".*.log", name)


def bases_of(log: Log) -> list[Path]:
    """Where the recipe may have run, likeliest first: in a folder above the log, or in the working directory."""
    return [*Path(log.name).parents, Path(), *Path(os.path.abspath(log.name)).parents]


def recipe_of(log: Log, fields: Fields) -> Path | None:
    """The folder from which the log's path to a data, dictionary or lang directory leads to one."""
    for name in filter(fields.__contains__, ("dir", "dict", "lang")):
        bases = [base for base in bases_of(log) if is_usable(name, fields[name], base)]
        if bases and os.path.isabs(fields[name]):  # such a path is right from anywhere, so look for path.sh
            return next((base for base in bases if os.path.isfile(base / "path.sh")), Path())
        if bases:
            return bases[0]
    return None


def read_logs(paths: Sequence[str]) -> LogSet:
    finder = _LogFinder()
    for path in paths:
        place = Path(os.path.abspath(path))
        if path != STDIN and any(map(is_forecast, [place, *place.parents[:2]])):
            finder.log_set.forecasts.append(path)
        if os.path.isdir(path):
            finder.log_set.has_directory = True
            finder.read_directory(path)
        else:
            finder.read(path)
    for log in finder.log_set.logs:  # the list grows as pointers are followed
        for pointer in log.pointers:
            finder.log_set.pointed_at[log.name, pointer] = finder.follow(log, pointer)
    return finder.log_set


class _LogFinder:
    def __init__(self) -> None:
        self.log_set = LogSet()
        self._scanner = Scanner()
        self._by_file: dict[object, Log] = {}
        self._by_ending: dict[tuple[str, ...], list[Log]] = defaultdict(list)

    def read(self, path: str) -> Log:
        identity: object = STDIN
        if path != STDIN:
            status = os.stat(path)
            identity = (status.st_dev, status.st_ino)
        if identity not in self._by_file:
            log = self._by_file[identity] = self._scan(path)
            self.log_set.logs.append(log)
            for ending in {_ending(path), _ending(step_of(path))}:
                self._by_ending[ending].append(log)
        return self._by_file[identity]

    def _scan(self, path: str) -> Log:
        if path == STDIN:
            return self._scanner.scan("<stdin>", sys.stdin.buffer)
        with open(path, "rb") as stream:
            if stream.peek(2).startswith(_GZIP_MAGIC):
                raise DoctorError(f"{path} is compressed; run {command('gzip', '-dc', path)} | kaldi-doctor explain -")
            return self._scanner.scan(path, stream)

    def _read_found(self, paths: Sequence[str]) -> list[Log]:
        """One file that cannot be read must not hide what the others say."""
        logs = []
        for path in paths:
            try:
                logs.append(self.read(path))
            except (OSError, DoctorError):
                self.log_set.unreadable.append(path)
        return logs

    def read_directory(self, top: str) -> None:
        if self._read_found(list(self._logs_below(top))):
            return
        if is_forecast(top):
            raise DoctorError(
                f"{top} is a forecast in which no job logs anything; `kaldi-doctor egs` gives its verdict"
            )
        raise DoctorError(f"{top} holds no readable log: no *.log, *.out, *.err or log-* file outside a forecast")

    def _logs_below(self, top: str) -> Iterator[str]:
        for folder, subfolders, names in os.walk(top, onerror=lambda e: self.log_set.unreadable.append(e.filename)):
            shown = (name for name in subfolders if not name.startswith("."))
            subfolders[:] = sorted(name for name in shown if not is_forecast(os.path.join(folder, name)))
            paths = (os.path.join(folder, name) for name in sorted(names, key=_natural) if _LOG_NAME.fullmatch(name))
            yield from filter(os.path.isfile, paths)

    def follow(self, log: Log, pointer: str) -> list[Log]:
        pattern = "*".join(map(glob.escape, pointer.replace(".JOB.", ".*.").split("*", 2)))
        for base in bases_of(log):
            found = glob.glob(os.path.join(glob.escape(str(base)), pattern))
            if files := sorted(filter(os.path.isfile, map(os.path.normpath, found)), key=_natural):
                return self._read_found(files)
        return list(self._by_ending.get(_ending(pointer), ()))  # the experiment may have been moved


def _ending(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")[-2:])


def _natural(name: str) -> list[str]:
    """Sorts train.2.log before train.10.log."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
