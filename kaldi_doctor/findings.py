"""What every command reports, and the registry of the rules behind it."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Literal

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    """One cause in one file, however many lines it affects."""

    code: str
    severity: Severity
    file: str | None
    line: int | None
    count: int
    ids: Sequence[str]
    """Every utterance, recording or speaker affected. A table's column serves here without being decoded."""
    message: str
    effect: str
    hint: str
    evidence: Sequence[str] = ()
    """Lines to show as they are, such as a quotation from a log."""


RULES: dict[str, "Rule"] = {}
"""The rules of the modules imported so far; `catalog.all_rules` imports them all."""


class Rule:
    """A kind of finding, with the explanation that `kaldi-doctor rules` and the manual print."""

    def __init__(self, code: str, severity: Severity, summary: str, *, effect: str, advice: str) -> None:
        if RULES.setdefault(code, self) is not self:
            raise ValueError(f"two rules are called {code}")
        self.code = code
        self.severity = severity
        self.summary = summary
        self.effect = effect
        self.advice = advice
        self.module: str = sys._getframe(1).f_globals["__name__"]
        """Where the rule is defined, by which listings group it."""

    def finding(
        self,
        message: str,
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
        ids: Sequence[str] = (),
        count: int | None = None,
        hint: str | None = None,
        effect: str | None = None,
        severity: Severity | None = None,
        evidence: Sequence[str] = (),
    ) -> Finding:
        """Report this rule. The rule's own severity, effect and advice serve unless the case knows better."""
        return Finding(
            code=self.code,
            severity=severity or self.severity,
            file=None if file is None else str(file),
            line=None if line is None else int(line),
            count=max(len(ids), 1) if count is None else int(count),
            ids=ids,
            message=message,
            effect=effect or self.effect,
            hint=hint or self.advice,
            evidence=evidence,
        )


@dataclass
class Result:
    """The base of what every command returns. Fields declared with `repr=False` stay out of JSON and sh."""

    findings: list[Finding]

    def having(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    @property
    def ok(self) -> bool:
        """Whether the command exits with 0."""
        return not self.having("error")

    @property
    def verdict(self) -> str:
        """One line that sums the result up."""
        return tally(self.findings)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Most severe first. Within a severity the given order stays, so causes can precede their effects."""
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def tally(findings: Sequence[Finding]) -> str:
    """For example "2 errors, 1 note"."""
    counts = {severity: sum(finding.severity == severity for finding in findings) for severity in SEVERITIES}
    parts = [f"{count} {severity}{'s' * (count > 1)}" for severity, count in counts.items() if count]
    return ", ".join(parts if counts["error"] else ["no errors", *parts])
