"""The `report` command: check, measure, and write the page without harming another file."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from kaldi_doctor.checks.check import Directory, check
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.html.full_lists import FullLists
from kaldi_doctor.render.html.page import SIGNATURE, page
from kaldi_doctor.report.contents import Report, gather_report
from kaldi_doctor.tables.schema import may_be_side_table
from kaldi_doctor.tables.writing import replace_file

_HEAD = 512


def write_report(
    directories: Directory | Sequence[Directory],
    out: str | os.PathLike[str],
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    chain: ChainOptions | Sequence[str] | str | None = None,
    command_line: str | None = None,
    ignore: Sequence[str] = (),
    chain_args: Sequence[str] = (),
) -> Report:
    """Write one HTML page to `out`, with `command_line` at its foot and without the findings of the codes in `ignore`.

    The other arguments are those of `check`. If `chain` is parsed already, `chain_args` are its words.
    """
    paths = [directories] if isinstance(directories, str | os.PathLike) else directories
    out, options = Path(out), options or CheckOptions()
    target = Path(os.path.realpath(out.parent), out.name)
    if objection := _objection(target, paths):
        raise DoctorError(f"{out}: {objection}; give --out a name such as report.html")
    report = gather_report(check(paths, options, settings, chain=chain).ignoring(*ignore), options, out)
    if chain and not isinstance(chain, ChainOptions):
        chain_args = shlex.split(chain) if isinstance(chain, str) else chain
    content = page(report, FullLists(report, paths, settings or ReadSettings(), chain_args), command_line).encode()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, content)
    except OSError as error:
        raise DoctorError(f"{out}: cannot write the report: {error.strerror}") from error
    return report


def _objection(target: Path, directories: Sequence[Directory]) -> str | None:
    is_page = target.suffix.lower() in (".html", ".htm")
    among_tables = any(target.is_relative_to(os.path.realpath(directory)) for directory in directories)
    if among_tables and (not is_page or may_be_side_table(target.name, guess=True)):
        return "would take the place of a table of the data directory"
    if not target.exists():
        return None
    if not target.is_file():
        return "is not a regular file"
    if not is_page and (target.is_symlink() or not _is_empty_or_report(target)):
        return "exists and is not an earlier report"
    return None


def _is_empty_or_report(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return not head or SIGNATURE in head
