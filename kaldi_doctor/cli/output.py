"""The output options of every command, and the one place that prints a result and exits."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import click

from kaldi_doctor.cli.failure import CouldNotRun
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import command, counted
from kaldi_doctor.render.kaldi_log import job_log, log_line, log_lines
from kaldi_doctor.render.prose import Prose, width_of, wrapped
from kaldi_doctor.render.text import finding_lines, ignored_lines, toolkit_lines, verdict_line

if TYPE_CHECKING:
    from kaldi_doctor.render.tsv import Cells, TsvWriter

Callback = Callable[..., Any]
R = TypeVar("R", bound=Result)

SETTINGS_FILE = Path("kaldi-doctor.toml")
TSV_FORMATS = ("tsv", "raw-tsv")
_OWN_LOG = b"# kaldi-doctor "


class Output(NamedTuple):
    format: str
    log: Path | None
    strict: bool
    ignore: Sequence[str]
    started: float

    def finish(
        self, result: R, text_lines: Callable[[R], Iterable[str]], *, remarks_on_stderr: bool = False
    ) -> NoReturn:
        """Print the result in the chosen format and exit with its status."""
        context, result = click.get_current_context(), result.ignoring(*self.ignore)
        name = context.command.name or ""
        status = int(not result.ok or (self.strict and bool(result.having("warning"))))
        if self.format in TSV_FORMATS:
            self._print_tsv(lambda writer: writer.findings(result.findings))
            echo_lines([*ignored_lines(result), *_closing_lines(result)], err=True)
        elif self.format == "text":
            echo_lines(text_lines(result))
            echo_lines(ignored_lines(result), err=remarks_on_stderr)
        else:
            click.echo("\n".join(self._data_lines(result, name)), color=True)  # else click strips escapes from data
        self.write_log(log_lines(result, name), status)
        context.exit(status)

    def _data_lines(self, result: Result, name: str) -> Iterable[str]:
        if self.format == "log":
            return log_lines(result, name)
        from kaldi_doctor.render.data import as_json, shell_lines

        return [as_json(result)] if self.format == "json" else shell_lines(result)

    def finish_with_table(self, result: Result, columns: "Mapping[str, Cells]") -> NoReturn:
        """For a result that is itself a table. As text or TSV that takes stdout, and the findings go to stderr."""

        def print_all(shown: Result) -> list[str]:
            self._print_tsv(lambda writer: writer.table(columns))
            echo_lines([*finding_lines(shown.findings), *_closing_lines(shown)], err=True)
            return []

        output = self._replace(format="text") if self.format in TSV_FORMATS else self
        output.finish(result, print_all, remarks_on_stderr=True)

    def _print_tsv(self, write: "Callable[[TsvWriter], None]") -> None:
        from kaldi_doctor.render.tsv import TsvWriter

        with click.open_file("-", "wb") as stdout:
            write(writer := TsvWriter(stdout, raw=self.format == "raw-tsv"))
            stdout.flush()
        if writer.formulas:
            remark = f"put an apostrophe before {counted(writer.formulas, 'cell')} that a spreadsheet would take for"
            echo_lines([Prose(f"{remark} a formula; `--format raw-tsv` leaves text as it is")], err=True)

    def write_log(self, lines: Iterable[str], status: int) -> None:
        if self.log:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            log = job_log(command("kaldi-doctor", *sys.argv[1:]), lines, self.started, status)
            self.log.write_text(log, encoding="utf-8")


def _closing_lines(result: Result) -> list[str]:
    return [*toolkit_lines(result), verdict_line(result.verdict, result.ok)]


def echo_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Print text for a person, with its prose wrapped to the terminal."""
    if printed := "\n".join(wrapped(lines, width_of(sys.stderr if err else sys.stdout))):
        click.echo(printed, err=err)


def _require_replaceable(log: Path, other_output: Path | None) -> None:
    """A slip must not cost a table, or the very log that `explain` was asked to read."""
    if other_output and other_output.resolve() == log.resolve():
        raise DoctorError(f"{log}: --log and --out name the same file")
    if log.is_file():
        with log.open("rb") as file:
            if (start := file.read(len(_OWN_LOG))) and start != _OWN_LOG:
                raise DoctorError(f"{log}: exists and is no log of kaldi-doctor, so --log does not replace it")


def with_all(options: Sequence[Callable[[Callback], Callback]], callback: Callback) -> Callback:
    """Apply click's option decorators, so that the help lists them in this order."""
    for option in reversed(options):
        callback = option(callback)
    return callback


def _read_settings(context: click.Context, _option: click.Parameter, is_skipped: bool) -> None:
    if not is_skipped and not context.resilient_parsing and os.path.isfile(SETTINGS_FILE):
        from kaldi_doctor.cli.settings_file import defaults_from

        context.default_map = defaults_from(SETTINGS_FILE, context)
        if context.default_map and sys.stderr.isatty():
            click.echo(f"with the settings of {SETTINGS_FILE}", err=True)


def _codes(context: click.Context, _option: click.Parameter, lists: Sequence[str]) -> list[str]:
    if not lists or context.resilient_parsing:
        return []
    from kaldi_doctor.catalog import known_codes

    return known_codes(*lists)


def output_options(callback: Callback) -> Callback:
    """Add --format, --log, --strict and --ignore, which reach the command as `output`, and read the settings."""

    @click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", "sh", "log", *TSV_FORMATS]),
        default="text",
        show_default=True,
        help="sh prints name=value lines to eval, log Kaldi's log lines, and tsv a row for each finding and id. "
        "raw-tsv leaves out the escapes that spreadsheets need.",
    )
    @click.option(
        "--log",
        "log_file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write the log lines to this file, as run.pl would.",
    )
    @click.option("--strict", is_flag=True, help="Exit with 1 on warnings too.")
    @click.option(
        "--ignore",
        multiple=True,
        metavar="CODE[,CODE]",
        callback=_codes,
        help="Leave these rules' findings out of the output and the exit code. It never changes a repair.",
    )
    @click.option(
        "--no-settings",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_read_settings,
        help=f"Do not take defaults from {SETTINGS_FILE}.",
    )
    @functools.wraps(callback)
    def with_output(
        *, output_format: str, log_file: Path | None, strict: bool, ignore: list[str], **others: Any
    ) -> Any:
        if log_file:
            _require_replaceable(log_file, others.get("out"))
        output = Output(output_format, log_file, strict, ignore, time.time())
        try:
            return callback(output=output, **others)
        except DoctorError as error:
            output.write_log([log_line("ERROR", "main():could-not-run", str(error))], CouldNotRun.exit_code)
            raise

    return with_output
