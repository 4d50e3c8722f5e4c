"""What every command returns, and the one place that leaves ignored findings out."""

import copy
from dataclasses import dataclass, field
from typing import TypeVar

from kaldi_doctor.core.findings import SEVERITIES, Finding, Severity, folded, ranked, unfolded
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted

CHECKS_SKIPPED = Rule(
    "checks-skipped",
    "note",
    "An ignored fault kept some checks from running.",
    effect="there may be further faults there",
    advice="mend the ignored fault, then check again",
)

R = TypeVar("R", bound="Result")


@dataclass
class Result:
    """Fields declared with `repr=False` stay out of JSON and sh."""

    findings: list[Finding]
    ignored: int = field(default=0, kw_only=True)
    """How many findings `ignoring` has left out."""
    ignored_codes: list[str] = field(default_factory=list, kw_only=True)

    def having(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    @property
    def failed(self) -> bool:
        """Whether the command refused its work, or the run that it forecasts fails. Ignoring does not change this."""
        return False

    @property
    def ok(self) -> bool:
        """Whether the command exits with 0."""
        return not self.failed and not self.having("error")

    @property
    def tally(self) -> str:
        """For example "2 errors, 1 note"."""
        counts = {severity: len(self.having(severity)) for severity in SEVERITIES}
        parts = [counted(count, severity) for severity, count in counts.items() if count]
        if not counts["error"]:
            parts.insert(0, "no other errors" if self.failed and self.ignored else "no errors")
        return ", ".join([*parts, f"{self.ignored:,} ignored"] if self.ignored else parts)

    @property
    def verdict(self) -> str:
        """One line that sums the result up."""
        return self.tally

    def ignoring(self: R, *codes: str) -> R:
        """A copy without the findings of these rules. What was folded under them now stands by itself."""
        everything = list(unfolded(self.findings))
        if not (left_out := [finding for finding in everything if finding.code in codes]):
            return self
        notes = [
            CHECKS_SKIPPED.finding(
                f"not checked, because of the ignored {found.code}: {found.unchecked}", file=found.file
            )
            for found in left_out
            if found.unchecked
        ]
        result = copy.copy(self)
        result.findings = ranked(folded([finding for finding in everything + notes if finding.code not in codes]))
        result.ignored += len(left_out)
        result.ignored_codes = sorted({*self.ignored_codes, *(finding.code for finding in left_out)})
        return result
