"""Collects the findings, splits and assumptions of a forecast, and decides its outcome."""

from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.toolkits.batching.batch_forecast import BatchAdvice, BatchForecast, BatchOutcome, SplitForecast


class ForecastBuilder:
    """A fatal finding makes the outcome "fails". Any other error makes it "loses_data"."""

    def __init__(self, toolkit: str) -> None:
        self.toolkit = toolkit
        self.splits: dict[str, SplitForecast] = {}
        self.advice: list[BatchAdvice] = []
        self.fatal_count = 0
        self._first: list[Finding] = []
        self._others: list[Finding] = []
        self._assumed: dict[str, None] = {}

    def add_fatal(self, finding: Finding | None) -> None:
        self.add(finding, fatal=True)

    def add(self, finding: Finding | None, *, fatal: bool = False, knock_on: bool = False) -> None:
        """A fatal finding is listed first, unless it is a `knock_on`: the result of an earlier finding."""
        if finding:
            self.fatal_count += fatal
            (self._first if fatal and not knock_on else self._others).append(finding)

    def assume(self, assumption: str) -> None:
        self._assumed[assumption] = None

    def forecast(self) -> BatchForecast:
        loses = any(finding.severity == "error" for finding in self._others)
        outcome: BatchOutcome = "fails" if self.fatal_count else "loses_data" if loses else "ok"
        findings = ranked(self._first + self._others)
        return BatchForecast(findings, self.toolkit, outcome, self.splits, [*self._assumed], self.advice)
