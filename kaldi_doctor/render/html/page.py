"""Fill the templates with a report."""

import unicodedata
from collections import Counter
from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from kaldi_doctor.checks.content.speaking_rate import FEWEST_UTTERANCES
from kaldi_doctor.checks.content.transcript_fit import TRANSCRIPT_MISFIT
from kaldi_doctor.core.version import __version__
from kaldi_doctor.core.wording import counted, duration, listed, shell_word, shortened, visible
from kaldi_doctor.render.html import data_charts, run_charts, user_text
from kaldi_doctor.render.html.full_lists import FullLists
from kaldi_doctor.render.html.verdict import directory_of, errors_before_the_run, errors_beside_advice, verdict_of
from kaldi_doctor.render.text import grouped, knock_ons_named
from kaldi_doctor.report.census import character_name
from kaldi_doctor.report.contents import Report
from kaldi_doctor.report.limits import MOST_FINDINGS
from kaldi_doctor.report.listings import Lister, have_same_ids

SIGNATURE = b'<meta name="generator" content="kaldi-doctor'
"""Stands near the start of every page."""


def page(report: Report, full_lists: FullLists, command_line: str | None) -> str:
    # The finding behind the headline comes first.
    stop = next(iter(report.forecast.findings), None) if report.forecast and report.forecast.failed else None
    shown = sorted(report.findings, key=lambda finding: not stop or finding.code != stop.code)[:MOST_FINDINGS]
    groups, to_mend = grouped(shown), set(map(id, errors_beside_advice(report)))
    return (
        _environment()
        .get_template("page.html")
        .render(
            report=report,
            forecast=report.forecast,
            directories=report.directories,
            speeds=report.measured.settings.speed_perturb,
            verdict=verdict_of(report),
            groups=groups,
            to_mend=[(number, group) for number, group in enumerate(groups, 1) if id(group[0]) in to_mend],
            errors_before_the_run=len(errors_before_the_run(report)),
            tallies=Counter((directory_of(report, finding), finding.severity) for finding in report.findings),
            not_shown=len(report.findings) - len(shown),
            lister=Lister(report.all_measured),
            full_lists=full_lists,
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
    environment.globals.update(
        version=__version__,
        data_charts=data_charts,
        run_charts=run_charts,
        have_same_ids=have_same_ids,
        fewest_for_outliers=FEWEST_UTTERANCES,
        outlier_code=TRANSCRIPT_MISFIT.code,
    )
    environment.filters.update(
        counted=counted,
        duration=duration,
        listed=listed,
        shortened=shortened,
        number="{:,}".format,
        knock_ons_named=knock_ons_named,
        glyph=_glyph,
        character_name=character_name,
        name=user_text.name,
        transcript=user_text.transcript,
        message=user_text.message,
        instruction=user_text.instruction,
        shell=user_text.shell,
        shell_word=shell_word,
    )
    return environment


def _printable(value: object) -> object:
    """Show control characters and stray bytes in every value. Markup, a subclass of str, is the templates' own."""
    return visible(value) if type(value) is str else value


def _glyph(character: str) -> str:
    """A combining mark needs something to sit on."""
    return f"\N{DOTTED CIRCLE}{character}" if unicodedata.category(character).startswith("M") else character
