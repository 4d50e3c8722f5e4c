"""Count the utterances and egs that the jobs of each step left out, whether or not they succeeded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kaldi_doctor.core.findings import SEVERITIES, Finding, Severity
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.logs.find_logs import step_of
from kaldi_doctor.logs.scanner import Log
from kaldi_doctor.logs.signature import Signature
from kaldi_doctor.logs.signature_findings import lost_of, signature_finding

_LARGE_SHARE = 0.05  # what make_mfcc.sh tolerates
_LARGE_DISCARD = 0.15
_FATAL_SHARE = 0.9

EGS_DISCARDED = Rule(
    "log-egs-discarded",
    "warning",
    "egs were discarded because too few of their size were left to fill a minibatch",
    effect="the model is trained on less data than was prepared",
    advice="add smaller minibatch sizes, such as 128,64,32,16 (for chain's train.py, in "
    "--trainer.num-chunk-per-minibatch), or put more frames into each iteration; `kaldi-doctor egs` with the training "
    "script's options counts the discards beforehand",
)


@dataclass(frozen=True)
class StepLoss:
    code: str
    step: str
    """The logs counted, with `*` for the job number."""
    unit: str
    lost: int
    total: int | None

    @property
    def share(self) -> float | None:
        return self.lost / self.total if self.total else None


def is_fatal(signature: Signature, log: Log) -> bool:
    """Whether this loss is why the job failed. A few skipped utterances in a failed job are not."""
    lost, total = lost_of(signature, [log])
    if total is None:
        return bool(log.status) and not (log.unknown_error or log.has_fatal_line)
    return log.status != 0 and lost >= total * (_FATAL_SHARE if log.failed else 1)


def is_large(signature: Signature, log: Log) -> bool:
    lost, total = lost_of(signature, [log])
    return total is not None and lost >= total * signature.broken_at


def by_step(logs: Sequence[Log]) -> dict[str, list[Log]]:
    """Steps are counted apart, since each pass over the data sees every utterance again."""
    steps = defaultdict(list)
    for log in logs:
        steps[step_of(log.name)].append(log)
    return steps


def skipped(signature: Signature, steps: dict[str, list[Log]]) -> list[StepLoss]:
    showing = {step: logs for step, logs in steps.items() if any(signature in log.sightings for log in logs)}
    unit = f"{signature.unit}s"
    return [StepLoss(signature.code, step, unit, *lost_of(signature, logs)) for step, logs in showing.items()]


def worst_step(signature: Signature, losses: Sequence[StepLoss], steps: dict[str, list[Log]]) -> Finding:
    def severity(loss: StepLoss) -> Severity:
        if loss.share is None:
            return "warning"
        if loss.share >= signature.broken_at:
            return "error"
        return "warning" if loss.share >= _LARGE_SHARE else "note"

    worst = min(losses, key=lambda loss: (SEVERITIES.index(severity(loss)), -loss.lost))
    return signature_finding(signature, steps[worst.step], severity(worst))


def discarded(logs: Sequence[Log]) -> Iterator[tuple[StepLoss, Finding]]:
    """Discarded egs are added up over all iterations, because each iteration reads different archives."""
    kinds = defaultdict(list)
    for log in logs:
        if log.egs > log.discarded_egs:
            kinds[re.sub(r"(\.\d+)+\.log$", ".*.log", log.name)].append(log)
    for step, jobs in kinds.items():
        lost, total = sum(log.discarded_egs for log in jobs), sum(log.egs for log in jobs)
        if lost > 0:
            finding = EGS_DISCARDED.finding(
                f"{lost:,} of {counted(total, 'eg')} ({lost / total:.1%}) were discarded as left over from full "
                f"minibatches, in {counted(len(jobs), 'log')}",
                file=max(jobs, key=lambda log: log.discarded_egs).name,
                count=lost,
                severity="warning" if lost >= total * _LARGE_DISCARD else "note",
            )
            yield StepLoss(EGS_DISCARDED.code, step, "egs", lost, total), finding
