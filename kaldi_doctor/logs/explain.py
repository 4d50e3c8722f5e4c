"""`explain`: from logs to the root cause of a failure, and to what a run lost on its way."""

import os
from collections import defaultdict
from dataclasses import dataclass

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked, tally
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.logs.all_signatures import CAUGHT_BY
from kaldi_doctor.logs.causes import UNFINISHED, Diagnosis, diagnose, failures, unfinished, visible_signatures
from kaldi_doctor.logs.chain_replay import ArgumentChange, with_forecast
from kaldi_doctor.logs.find_logs import read_logs
from kaldi_doctor.logs.scanner import Log
from kaldi_doctor.logs.signature import MessageRole
from kaldi_doctor.logs.signature_findings import signature_finding
from kaldi_doctor.logs.step_losses import StepLoss, by_step, discarded, skipped, worst_step

UNREADABLE = Rule(
    "log-unreadable",
    "warning",
    "some logs could not be read",
    effect="a failure in them is not reported",
    advice="check their permissions, and decompress those that are compressed",
)
OF_FORECAST = Rule(
    "log-of-forecast",
    "note",
    "the logs were written by `kaldi-doctor egs --out-dir`",
    effect="they show what would happen; no job has run",
    advice="`kaldi-doctor egs` with the same options gives advice that is proven on the data",
)


@dataclass
class Explanation(Result):
    num_logs: int
    num_failed: int
    cause: str | None
    """The code of the first error."""
    losses: list[StepLoss]
    caught_by: dict[str, str]
    """For the codes reported, the rule that finds the same fault before a run."""
    advice: list[ArgumentChange]
    """From a replay of a failed chain run, best first."""

    @property
    def verdict(self) -> str:
        foreseen = any(finding.code == OF_FORECAST.code for finding in self.findings)
        logs = counted(self.num_logs, "log") + " (a forecast, not a real run)" * foreseen
        return f"{tally(self.findings)} in {logs}" + (f"; start with {self.cause}" if self.cause else "")


def explain(*paths: str | os.PathLike[str]) -> Explanation:
    """Explain log files and directories of logs; "-" is standard input."""
    if not paths:
        raise DoctorError("no log was given")
    log_set = read_logs([os.fspath(path) for path in paths])
    if all(log.empty for log in log_set.logs):
        raise DoctorError(f"there is nothing to explain in {listed([log.name for log in log_set.logs])}: empty")
    diagnosis = diagnose(log_set.logs)
    lesser, losses = _besides_failures(log_set.logs, diagnosis)
    findings = [*failures(log_set, diagnosis), *lesser]
    if not any(finding.code == UNFINISHED.code for finding in findings):
        findings += unfinished(log_set.logs)
    if log_set.unreadable:
        findings.append(
            UNREADABLE.finding(f"could not read {listed(log_set.unreadable)}", count=len(log_set.unreadable))
        )
    findings += [OF_FORECAST.finding("this is a forecast, not a real run", file=path) for path in log_set.forecasts]
    findings, advice = with_forecast(log_set, findings)
    findings = ranked(findings)
    return Explanation(
        findings,
        num_logs=len(log_set.logs),
        num_failed=sum(log.failed for log in log_set.logs),
        cause=next((finding.code for finding in findings if finding.severity == "error"), None),
        losses=losses,
        caught_by={finding.code: CAUGHT_BY[finding.code] for finding in findings if finding.code in CAUGHT_BY},
        advice=advice,
    )


def _besides_failures(logs: list[Log], diagnosis: Diagnosis) -> tuple[list[Finding], list[StepLoss]]:
    """Losses first, then cautions and remarks."""
    showing = defaultdict(list)
    for log in logs:
        for signature in visible_signatures(log):
            showing[signature].append(log)
    explained = {log.name for failed in diagnosis.causes.values() for log in failed}
    steps = by_step(logs)
    findings, losses = [], []
    for signature in sorted(showing, key=lambda signature: signature.role):
        if signature.role in (MessageRole.CAUTION, MessageRole.REMARK):
            findings.append(signature_finding(signature, showing[signature], signature.rule.severity))
        elif signature.role is MessageRole.LOSS or signature.out_of:
            losses += (counts := skipped(signature, steps))
            if signature.role is MessageRole.LOSS and signature not in diagnosis.causes:
                finding = worst_step(signature, counts, steps)
                if finding.severity != "error" or finding.file not in explained:  # or it is that cause's effect
                    findings.append(finding)
    for loss, finding in discarded(logs):
        losses.append(loss)
        findings.append(finding)
    return findings, losses
