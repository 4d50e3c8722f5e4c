"""Results in the form of Kaldi's own logs, so that its tools and its users' habits work on them."""

import time
from collections.abc import Iterable, Iterator

from kaldi_doctor.core.results import Result
from kaldi_doctor.core.version import __version__
from kaldi_doctor.core.wording import visible
from kaldi_doctor.render.text import ignored_lines, location

_LEVELS = {"error": "ERROR", "warning": "WARNING", "note": "LOG"}


def log_line(level: str, origin: str, message: str) -> str:
    return f"{level} (kaldi-doctor[{__version__}]:{origin}) {visible(message)}"


def log_lines(result: Result, command: str) -> Iterator[str]:
    for finding in result.findings:
        message = f"{location(finding)}{finding.message} [effect: {finding.effect}] [next: {finding.hint}]"
        yield log_line(_LEVELS[finding.severity], f"{command}():{finding.code}", message)
    yield from (log_line("LOG", f"{command}():ignored", line) for line in ignored_lines(result))
    yield log_line("LOG", f"{command}():summary", result.verdict)


def job_log(command_line: str, lines: Iterable[str], started: float, status: int) -> str:
    """The lines between the header and trailer that run.pl writes."""
    ended = time.time()
    elapsed = int(ended - started)
    whole = [
        f"# {visible(command_line)}",
        f"# Started at {_date(started)}",
        "#",
        *lines,
        f"# Accounting: time={elapsed} threads=1",
        f"# Ended (code {status}) at {_date(ended)}, elapsed time {elapsed} seconds",
    ]
    return "\n".join(whole) + "\n"


def _date(moment: float) -> str:
    return time.strftime("%a %b %e %H:%M:%S %Z %Y", time.localtime(moment))
