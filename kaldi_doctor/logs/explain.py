"""`explain`: find the root cause of a failure in logs, and count the data that the run left out."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.logs.causes import UNFINISHED, Diagnosis, failures, find_causes, unfinished, visible_signatures
from kaldi_doctor.logs.chain_replay import ArgumentChange, with_forecast
from kaldi_doctor.logs.find_logs import read_logs
from kaldi_doctor.logs.resume_stage import resume_stage, stage_for_new_egs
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
    advice="`kaldi-doctor egs` with the same options suggests changes, and tests each one on the data",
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
    resume_stage: int | None = None
    """The --stage from which the trainer can go on, if its options and egs stay as they are."""
    of_forecast: bool = field(default=False, repr=False)
    """Whether the logs are those of `egs --out-dir`. The verdict says so even if that note is ignored."""

    @property
    def verdict(self) -> str:
        summary = f"{self.tally} in {counted(self.num_logs, 'log')}"
        if self.of_forecast:
            summary += " (a forecast, not a real run)"
        if self.cause:
            return f"{summary}; start with {self.cause}"
        if self.ignored and self.num_failed:
            return f"{summary}; {counted(self.num_failed, 'log shows', 'logs show')} a failed job"
        return summary

    def ignoring(self, *codes: str) -> "Explanation":
        """The fields that name rule codes describe the findings that remain."""
        result = super().ignoring(*codes)
        return replace(
            result,
            cause=_first_error(result.findings),
            losses=[loss for loss in self.losses if loss.code not in codes],
            caught_by={code: rule for code, rule in self.caught_by.items() if code not in codes},
        )


def explain(*paths: str | os.PathLike[str]) -> Explanation:
    """Explain log files and directories of logs; "-" is standard input."""
    if not paths:
        raise DoctorError("no log was given")
    log_set = read_logs([os.fspath(path) for path in paths])
    if all(log.empty for log in log_set.logs):
        raise DoctorError(f"there is nothing to explain in {listed([log.name for log in log_set.logs])}: empty")
    diagnosis = find_causes(log_set.logs)
    others, losses = _losses_and_remarks(log_set.logs, diagnosis)
    findings = [*failures(log_set, diagnosis), *others]
    if not any(finding.code == UNFINISHED.code for finding in findings):
        findings += unfinished(log_set.logs)
    if log_set.unreadable:
        findings.append(
            UNREADABLE.finding(f"could not read {listed(log_set.unreadable)}", count=len(log_set.unreadable))
        )
    findings += [OF_FORECAST.finding("this is a forecast, not a real run", file=path) for path in log_set.forecasts]
    stage = None if log_set.forecasts else resume_stage(log_set.logs)
    first_cause = ranked(findings)[:1]
    findings, advice = with_forecast(log_set, findings, stage)
    findings = ranked(findings)
    # If the replay has put its advice in the place of the hint, that names a stage of its own.
    if stage is not None and first_cause and findings[0] is first_cause[0]:
        findings[0] = _with_stage(findings[0], stage, stage_for_new_egs(log_set.logs))
    return Explanation(
        findings,
        num_logs=len(log_set.logs),
        num_failed=sum(log.failed for log in log_set.logs),
        cause=_first_error(findings),
        losses=losses,
        caught_by=_caught_by(findings, log_set.logs),
        advice=advice,
        resume_stage=stage,
        of_forecast=bool(log_set.forecasts),
    )


def _caught_by(findings: list[Finding], logs: list[Log]) -> dict[str, str]:
    """If several rules can report a fault, the first is the usual one."""
    reported = {(finding.file, finding.code) for finding in findings}
    return {
        signature.code: rules[0]
        for log in logs
        for signature, sighting in log.sightings.items()
        if (log.name, signature.code) in reported and (rules := signature.catching_rules(sighting.fields))
    }


def _with_stage(finding: Finding, stage: int, egs_stage: int) -> Finding:
    """The sentence comes first if the hint leads into commands."""
    hint, resume = finding.next_step, f"resume the trainer with `--stage {stage}`"
    if stage > egs_stage:
        resume += f", or with `--stage {egs_stage}` if the egs have to change"
    if hint.commands:
        return replace(finding, next_step=Hint(f"mend this, then {resume}. To mend it, {hint.text}", *hint.commands))
    return replace(finding, next_step=Hint(f"{hint.text}. Then {resume}"))


def _first_error(findings: list[Finding]) -> str | None:
    return next((finding.code for finding in findings if finding.severity == "error"), None)


def _losses_and_remarks(logs: list[Log], diagnosis: Diagnosis) -> tuple[list[Finding], list[StepLoss]]:
    """The findings that are not a job's failure: losses first, then cautions and remarks."""
    showing = defaultdict(list)
    for log in logs:
        for signature in visible_signatures(log):
            showing[signature].append(log)
    explained = {log.name for failed in diagnosis.causes.values() for log in failed}
    steps = by_step(logs)
    findings, losses = [], []
    for signature in sorted(showing, key=lambda signature: signature.role):
        if signature.role in (MessageRole.CAUTION, MessageRole.REMARK):
            findings.append(signature_finding(signature, showing[signature]))
        elif signature.role is MessageRole.LOSS or signature.out_of:
            losses += (counts := skipped(signature, steps))
            if signature.role is MessageRole.LOSS and signature not in diagnosis.causes:
                finding = worst_step(signature, counts, steps)
                # In a log whose failure has a known cause, a large loss is only an effect of that cause.
                if finding.severity != "error" or finding.file not in explained:
                    findings.append(finding)
    for loss, finding in discarded(logs):
        losses.append(loss)
        findings.append(finding)
    return findings, losses
