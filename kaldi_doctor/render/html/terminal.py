"""What `report` says on the terminal; the rest is on the page."""

from collections.abc import Iterator

from kaldi_doctor.core.wording import visible
from kaldi_doctor.render.text import toolkit_lines, verdict_line
from kaldi_doctor.report.contents import Report


def report_lines(report: Report) -> Iterator[str]:
    if report.forecast:
        yield verdict_line(report.forecast.verdict, report.forecast.outcome == "ok")
    yield from toolkit_lines(report)
    yield f"{verdict_line(report.verdict, report.ok)}; the report is in {visible(str(report.out))}"
