"""Decide why each job failed, and report a failure that many jobs share only once."""

import re
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.logs.find_logs import LogSet
from kaldi_doctor.logs.scanner import DIAGNOSTIC_LOG, Log
from kaldi_doctor.logs.sighting import Quote
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signature_findings import quotation, signature_finding
from kaldi_doctor.logs.step_losses import is_fatal, is_large

UNKNOWN = Rule(
    "log-unknown-failure",
    "error",
    "a job failed with a message that kaldi-doctor does not know",
    effect="the cause is not known; the first real error is shown instead of a guess",
    advice="read the log upwards from this line; `kaldi-doctor check DATA_DIR --level full` shows whether "
    "the data is at fault",
)
ELSEWHERE = Rule(
    "log-cause-elsewhere",
    "error",
    "a job failed, and its own log is missing or has been overwritten",
    effect="the cause is in that log; the errors here only follow from it",
    advice="run `kaldi-doctor explain` on that log, or run it again from the recipe's directory so that it finds it",
)
FOLDED = Rule(
    "log-knock-ons",
    "note",
    "further errors follow from the cause",
    effect="they go away once the cause is mended",
    advice="mend the cause first",
)
UNFINISHED = Rule(
    "log-unfinished",
    "warning",
    "a job's log has a header but no trailer",
    effect="the job is still running, or was cut off before it could say why",
    advice="if it has stopped, ask the scheduler (sacct, qacct) or dmesg whether it hit a time or memory limit",
)
_KALDI_ERROR = re.compile(r"ERROR \(|ASSERTION_FAILED \(|(utils|steps)/\S+: [Ee]rror:")
_BY_HAND = "no log here names a known cause; read the lines above this one, or run the failed command by hand"


@dataclass
class Diagnosis:
    causes: dict[Signature, list[Log]] = field(default_factory=lambda: defaultdict(list))
    unknown: dict[str, list[tuple[Log, Quote]]] = field(default_factory=lambda: defaultdict(list))
    """Errors that no signature knows, grouped by their text with its numbers masked."""
    unexplained: list[Log] = field(default_factory=list)
    """Logs that show a failure, but nothing that could be its cause."""


def visible_signatures(log: Log) -> list[Signature]:
    """The log's signatures in the order of their first lines, without those that a more exact one hides."""
    succeeded = log.status == 0 and not log.has_fatal_line
    found = [signature for signature in log.sightings if not (succeeded and signature.harmless_in_success)]
    shown = [signature for signature in found if not any(_hides(other, signature, log) for other in found)]
    return sorted(shown, key=lambda signature: (log.sightings[signature].position, signature.name))


def _hides(exact: Signature, vague: Signature, log: Log) -> bool:
    """One loss hides another only if it covers at least as many utterances."""
    if vague.name not in exact.hides:
        return False
    both_losses = exact.role is MessageRole.LOSS and vague.role is MessageRole.LOSS
    return not both_losses or log.sightings[exact].count >= log.sightings[vague].count


def find_causes(logs: Sequence[Log]) -> Diagnosis:
    diagnosis = Diagnosis()
    for log in logs:
        if DIAGNOSTIC_LOG.fullmatch(log.name):
            continue
        found = visible_signatures(log)
        causes = _causes_in(log, found)
        for signature in causes:
            diagnosis.causes[signature].append(log)
        if log.unknown_error and (not causes or _precedes(log, causes[0])):
            diagnosis.unknown[re.sub(r"\d+", "0", log.unknown_error.text)].append((log, log.unknown_error))
        elif not causes and (log.failed or any(s.role is MessageRole.KNOCK_ON for s in found)):
            diagnosis.unexplained.append(log)
    return diagnosis


def _causes_in(log: Log, found: list[Signature]) -> list[Signature]:
    """A symptom counts if the log names no cause, or only later ones that could follow from it."""
    causes = [signature for signature in found if signature.role is MessageRole.CAUSE]
    if not all(signature.downstream for signature in causes):
        return causes
    earlier = found[: found.index(causes[0])] if causes else found
    return [signature for signature in earlier if _could_be_cause(signature, log)][:1] + causes


def _could_be_cause(signature: Signature, log: Log) -> bool:
    if signature.role is not MessageRole.LOSS:
        return signature.role is MessageRole.SYMPTOM
    # A program that skips much of its input can end before the one that feeds it, which then fails to write.
    return is_fatal(signature, log) or (bool(_knock_ons(log)) and not log.unknown_error and is_large(signature, log))


def _precedes(log: Log, cause: Signature) -> bool:
    """Whether a fatal error of Kaldi's comes before the known one, and so cannot follow from it."""
    error = log.unknown_error
    is_kaldi = error is not None and bool(_KALDI_ERROR.match(error.text))
    return error is not None and is_kaldi and error.position < log.sightings[cause].position


def failures(log_set: LogSet, diagnosis: Diagnosis) -> list[Finding]:
    """Known causes come first, then unknown errors. A knock-on is an error only if there is neither."""
    causes = sorted(diagnosis.causes.items(), key=lambda item: item[0].role)
    crashed = [log for log in diagnosis.unexplained if _has_crashed(log)]
    has_first_cause = not all(signature.downstream for signature in diagnosis.causes)
    has_crash = crashed or any(_has_crashed(log) for same in diagnosis.unknown.values() for log, _ in same)
    unread = [] if has_first_cause else _after_unread_job(log_set, causes)
    later = [item for item in causes if item[0].downstream and (has_first_cause or has_crash or unread)]
    findings = [
        signature_finding(signature, logs, "error") for signature, logs in causes if (signature, logs) not in later
    ]
    findings += unread[:1]
    findings += map(_unknown_failure, diagnosis.unknown.values())
    if crashed and later and not findings:
        findings.append(_without_message(crashed))
    if findings:
        return [*findings, *_knock_on_note(log_set.logs, later)]
    return list(_nearest_evidence(log_set, diagnosis.unexplained)) if diagnosis.unexplained else []


def _after_unread_job(log_set: LogSet, causes: list[tuple[Signature, list[Log]]]) -> list[Finding]:
    """The jobs that failed before these errors of their script, and whose own logs are not at hand."""
    return [
        _elsewhere(log_set, log, path)
        for signature, logs in causes
        for log in logs
        for path, quote in log.pointers.items()
        if quote.position < log.sightings[signature].position and not log_set.pointed_at[log.name, path]
    ]


def _elsewhere(log_set: LogSet, log: Log, path: str) -> Finding:
    quote = log.pointers[path]
    state = "shows no failure now, so it was run again" if log_set.pointed_at[log.name, path] else "was not found"
    message = f"a job failed, and the cause is in its log, {path}, which {state}"
    return ELSEWHERE.finding(message, file=log.name, line=quote.line, evidence=[quotation(log, quote)])


def _has_crashed(log: Log) -> bool:
    """Whether a signal ended the job. A broken pipe only follows from the end of the program that read it."""
    return log.status is not None and log.status - 128 in range(1, 32) and log.status - 128 != signal.SIGPIPE


def _unknown_failure(same: list[tuple[Log, Quote]]) -> Finding:
    log, quote = same[0]
    spread = f" (in {counted(len(same), 'log')})" if len(same) > 1 else ""
    message = f"this failure is not one that kaldi-doctor knows{spread}; the first real error is: {quote.text}"
    return UNKNOWN.finding(message, file=log.name, line=quote.line, count=len(same))


def _knock_ons(log: Log) -> list[Signature]:
    return [signature for signature in visible_signatures(log) if signature.role is MessageRole.KNOCK_ON]


def _knock_on_note(logs: Sequence[Log], later: list[tuple[Signature, list[Log]]]) -> Iterator[Finding]:
    seen = [(log, signature) for signature, showing in later for log in showing]
    seen += [(log, signature) for log in logs for signature in _knock_ons(log)]
    if seen:
        message = f"{counted(len(seen), 'further error')} of a kind that follows from another failure"
        evidence = [quotation(log, log.sightings[signature].quote) for log, signature in seen[:3]]
        yield FOLDED.finding(message, count=len(seen), evidence=evidence)


def _nearest_evidence(log_set: LogSet, logs: list[Log]) -> Iterator[Finding]:
    """No log names a cause, so show what comes closest. A job's own log says more than that of its script."""
    cut_off = [job for jobs in log_set.pointed_at.values() for job in jobs if job.started and job.status is None]
    log = next((log for log in logs if not log.pointers), logs[0])
    if log.pointers and cut_off:
        message = "the job failed, and its log stops without a trailer: it was cut off, as by a time or memory limit"
        yield UNFINISHED.finding(message, file=cut_off[0].name, severity="error", effect="the run stops")
    elif log.pointers:
        yield _elsewhere(log_set, log, next(iter(log.pointers)))
    elif knock_ons := _knock_ons(log):
        signature = knock_ons[0]
        advice = _BY_HAND if signature.advises_other_logs and log_set.has_directory else None
        yield signature_finding(signature, [each for each in logs if signature in each.sightings], "error", advice)
    else:
        yield _without_message([log, *(other for other in logs if other is not log)])


def _without_message(logs: list[Log]) -> Finding:
    log = logs[0]
    last = log.crash or log.trailer
    ending = f"ended with status {log.status}" if log.status else "crashed"
    if log.status and _has_crashed(log):
        ending += f" ({signal.strsignal(log.status - 128)})"
    return UNKNOWN.finding(
        f"the job {ending}, and its log holds no error message that kaldi-doctor knows",
        file=log.name,
        line=last.line if last else None,
        count=len(logs),
        evidence=[quotation(log, last)] if last else [],
    )


def unfinished(logs: Sequence[Log]) -> Iterator[Finding]:
    if running := [log for log in logs if log.started and log.status is None and not log.failed]:
        message = f"{counted(len(running), 'log')} without the trailer that run.pl, queue.pl and slurm.pl write"
        yield UNFINISHED.finding(message, file=running[0].name, count=len(running))
