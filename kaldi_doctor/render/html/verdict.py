"""The top of the page: the headline, and what has to be mended first."""

from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import counted
from kaldi_doctor.report.contents import Report


class Verdict(NamedTuple):
    tone: str
    """The severity whose colour the page takes, or "fine"."""
    headline: str
    detail: str


def errors_beside_advice(report: Report) -> list[Finding]:
    """The errors that the forecast's advice does not cure."""
    forecast = report.forecast
    return _errors_of_check(report) if forecast and forecast.failed and forecast.advice else report.having("error")


def errors_before_the_run(report: Report) -> list[Finding]:
    """Those of the directory that is trained on, which the forecast does not take into account."""
    errors = _errors_of_check(report) if report.forecast else []
    return [finding for finding in errors if directory_of(report, finding) in (0, None)]


def _errors_of_check(report: Report) -> list[Finding]:
    foreseen = {(each.code, each.message) for each in report.forecast.findings} if report.forecast else set()
    return [finding for finding in report.having("error") if (finding.code, finding.message) not in foreseen]


def directory_of(report: Report, finding: Finding) -> int | None:
    """The place of the directory that holds the finding's file; data directories come first."""
    paths = [Path(each.directory) for each in report.summaries] + [Path(each.directory) for each in report.langs]
    places = [place for place, path in enumerate(paths) if finding.file and Path(finding.file).is_relative_to(path)]
    # One directory may lie inside another.
    return max(places, key=lambda place: len(paths[place].parts), default=None)


def verdict_of(report: Report) -> Verdict:
    forecast, errors, warnings = report.forecast, report.having("error"), report.having("warning")
    before = errors_before_the_run(report)
    if forecast and forecast.failed:
        earlier = f" It may stop even sooner, as the data has {counted(len(before), 'error')}." if before else ""
        return Verdict("error", forecast.headline, f"{_sentence(forecast.reason)}{earlier}")
    if forecast and before:
        detail = f"The forecast holds only once the data is mended. It is for {forecast.reason}."
        return Verdict("error", f"{counted(len(errors), 'error')} to mend before the run", detail)
    if errors:
        apart = f" Apart from that, the forecast is for {forecast.reason}." if forecast else ""
        detail = f"A later step will stop on {'this' if len(errors) == 1 else 'these'}, or lose or corrupt data.{apart}"
        return Verdict("error", f"{counted(len(errors), 'error')} to mend", detail)
    tone = "warning" if warnings else "fine"
    if forecast:
        return Verdict("warning" if forecast.conditions else tone, forecast.headline, _sentence(forecast.reason))
    if report.ignored:
        return Verdict(tone, "No errors, apart from what was ignored", "Ignored findings may still stop a run.")
    if warnings:
        detail = "Nothing found here will stop a run, but it may harm the model or its scores."
        return Verdict(tone, f"No errors, {counted(len(warnings), 'warning')}", detail)
    subject = "Each directory" if len(report.summaries) + len(report.langs) > 1 else "The directory"
    return Verdict(tone, "No errors found", f"{subject} passes every check of level {report.level}.")


def _sentence(text: str) -> str:
    """A path or an id at the start keeps its case."""
    return f"{text[0].upper() if text.split()[0].isalpha() else text[0]}{text[1:]}."
