"""Fill the templates with a report."""

import shlex
import unicodedata
from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from kaldi_doctor.core.version import __version__
from kaldi_doctor.core.wording import counted, duration, listed, shortened, visible
from kaldi_doctor.render.html import data_charts, run_charts
from kaldi_doctor.render.text import grouped, knock_ons_named
from kaldi_doctor.report.contents import Report

SIGNATURE = b'<meta name="generator" content="kaldi-doctor'
"""Stands near the start of every page."""
_MOST_FINDINGS = 100


def page(report: Report, command_line: str | None = None) -> str:
    # The finding behind the headline comes first.
    stop = next(iter(report.forecast.findings), None) if report.forecast and report.forecast.fails_at else None
    shown = sorted(report.findings, key=lambda finding: finding is not stop)[:_MOST_FINDINGS]
    tone, headline, detail = _verdict(report)
    return (
        _environment()
        .get_template("page.html")
        .render(
            report=report,
            forecast=report.forecast,
            summary=report.summary,
            tone=tone,
            headline=headline,
            detail=detail,
            groups=grouped(shown),
            not_shown=len(report.findings) - len(shown),
            command_line=command_line,
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__ or "", ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, data_charts=data_charts, run_charts=run_charts)
    environment.filters.update(
        counted=counted,
        duration=duration,
        listed=listed,
        shortened=shortened,
        number="{:,}".format,
        shell=shlex.join,
        knock_ons_named=knock_ons_named,
        glyph=_glyph,
        character_name=_character_name,
    )
    return environment


def _printable(value: object) -> object:
    """Show control characters and stray bytes in every value. Markup, a subclass of str, is the templates' own."""
    return visible(value) if type(value) is str else value


def _verdict(report: Report) -> tuple[str, str, str]:
    """The severity whose colour the page takes, its headline, and a sentence under that."""
    forecast, errors, warnings = report.forecast, report.having("error"), report.having("warning")
    if forecast and forecast.fails_at:
        return (
            "error",
            f"The run will fail at {forecast.fails_at}",
            f"{forecast.reason[0].upper()}{forecast.reason[1:]}.",
        )
    if errors:
        otherwise = f" Apart from that, nothing that was checked stops the run: {forecast.reason}." if forecast else ""
        detail = f"Kaldi will stop on this data, or lose part of it.{otherwise}"
        return "error", f"{counted(len(errors), 'error')} to mend", detail
    tone = "warning" if warnings else "fine"
    if forecast:
        return "warning" if forecast.conditions else tone, forecast.headline, f"{forecast.reason}."
    if report.ignored:
        return tone, "No errors, apart from what was ignored", "Ignored findings may still stop Kaldi."
    if warnings:
        return tone, f"No errors, {counted(len(warnings), 'warning')}", "Nothing found here will stop Kaldi."
    return tone, "No errors found", f"The directory passes every check of level {report.level}."


def _glyph(character: str) -> str:
    """A combining mark needs something to sit on."""
    return f"\N{DOTTED CIRCLE}{character}" if unicodedata.category(character).startswith("M") else character


def _character_name(character: str) -> str:
    if unicodedata.category(character) == "Cs":
        return "a byte that is not UTF-8"
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()
