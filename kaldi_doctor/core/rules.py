"""A kind of finding, with the explanation that `kaldi-doctor rules` and the manual print."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from kaldi_doctor.core.findings import Finding, Severity
from kaldi_doctor.core.hints import Hint, as_hint


class Rule:
    """`severity` and `effect` are the usual ones. For a fault of a data directory, a profile has the last word."""

    def __init__(self, code: str, severity: Severity, summary: str, *, effect: str, advice: str) -> None:
        self.code = code
        self.severity = severity
        self.summary = summary
        self.effect = effect
        self.advice = advice

    def finding(
        self,
        message: str,
        *,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
        ids: Sequence[str] = (),
        count: int | None = None,
        hint: Hint | str | None = None,
        effect: str | None = None,
        severity: Severity | None = None,
        **facts: Any,
    ) -> Finding:
        """Report this rule. Its advice serves unless the case has a hint. `facts` are further fields of `Finding`."""
        return Finding(
            code=self.code,
            severity=severity or self.severity,
            file=None if file is None else str(file),
            line=None if line is None else int(line),
            count=max(len(ids), 1) if count is None else int(count),
            ids=ids,
            message=message,
            effect=effect or self.effect,
            next_step=as_hint(hint or self.advice),
            **facts,
        )
