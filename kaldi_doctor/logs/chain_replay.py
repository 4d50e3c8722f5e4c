"""Replay a failed training run from the arguments in its log, to find a change that makes it finish."""

import os
import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.stages import MODEL_STAGE
from kaldi_doctor.logs.all_signatures import CAUGHT_BY
from kaldi_doctor.logs.find_logs import LogSet, bases_of
from kaldi_doctor.logs.scanner import Log

REPLAYED = Rule(
    "log-forecast",
    "note",
    "the failed run was replayed from the trainer's arguments in its log",
    effect="the replay is of the inputs as they are now, and knows nothing of the machines that ran the jobs",
    advice="`kaldi-doctor egs` with the same arguments gives the counts of every job",
)
_TOO_VAGUE = ("log-cause-elsewhere", "log-command-failed", "log-subset-without-egs", "log-shorter-than-chunk")
"""These say little about the cause, so any failure of the replay gives better advice than theirs."""


@dataclass(frozen=True)
class ArgumentChange:
    message: str
    args: list[str]
    """Appended to the trainer's command line, they make the replay finish."""


def with_forecast(
    log_set: LogSet, findings: list[Finding], stage: int | None
) -> tuple[list[Finding], list[ArgumentChange]]:
    """Add what a replay shows, if a log holds the arguments of a failed run and its data can be found.

    `stage` is where the run could go on with its options unchanged.
    """
    with_errors = {finding.file for finding in findings if finding.severity == "error"}
    log = next((log for log in log_set.logs if log.train_arguments and (log.failed or log.name in with_errors)), None)
    if log is None:
        return findings, []
    try:
        return _replayed(log_set, log, findings, stage)
    except (DoctorError, OSError) as error:
        return [*findings, REPLAYED.finding(f"the run could not be replayed: {error}", file=log.name)], []


def _replayed(
    log_set: LogSet, log: Log, findings: list[Finding], stage: int | None
) -> tuple[list[Finding], list[ArgumentChange]]:
    from kaldi_doctor.forecasting.command_line import parse_chain_args

    options = parse_chain_args(log.train_arguments)
    feat_dir = options.feat_dir
    base = next((base for base in bases_of(log) if feat_dir and os.path.isdir(base / feat_dir)), None)
    if base is None:
        return findings, []

    from kaldi_doctor.forecasting.forecast import forecast

    paths = {each.name: getattr(options, each.name) for each in fields(options)}
    rebased = {name: base / path for name, path in paths.items() if isinstance(path, Path)}
    result = forecast(None, replace(options, **rebased))  # type: ignore[arg-type]
    if result.outcome == "ok":
        message = f"a replay on {feat_dir} finds enough egs and minibatches for every job"
        needed = [f"not yet shown: {condition}" for condition in result.conditions]
        return [*findings, REPLAYED.finding(message, file=log.name, evidence=needed)], []

    def resumed(keeps: str) -> list[str]:
        if stage is None:
            return []
        # chain2 writes its schedule in the stage before the first model.
        start = options.layout.egs_stage or MODEL_STAGE - 1
        earliest = {"models": stage, "egs": MODEL_STAGE if options.layout.egs_stage else start, "nothing": start}
        return ["--stage", str(min(stage, earliest[keeps]))]

    changes = [
        ArgumentChange(advice.message, advice.args + ([] if "--stage" in advice.args else resumed(advice.keeps)))
        for advice in result.advice
    ]
    trainer = result.context.trainer
    whose = "the scripts'" if trainer.shell_scripts else f"{trainer.script}'s"
    hint = f"add {shlex.join(changes[0].args)} to {whose} arguments: {changes[0].message}" if changes else None
    shortcuts = [change for change, advice in zip(changes, result.advice) if advice.keeps == "models"]
    if hint and stage and stage > 0 and shortcuts and shortcuts[0] is not changes[0]:
        hint += f" To keep the training that is done, add {shlex.join(shortcuts[0].args)} instead."
    own_logs = {log.name, *(job.name for pointer in log.pointers for job in log_set.pointed_at[log.name, pointer])}
    foreseen = {finding.code for finding in result.having("error")}

    def is_foreseen(finding: Finding) -> bool:
        same_fault = CAUGHT_BY.get(finding.code) in foreseen or finding.code in _TOO_VAGUE
        return finding.severity == "error" and finding.file in own_logs and same_fault

    advised = [
        replace(finding, next_step=Hint(hint)) if hint and is_foreseen(finding) else finding for finding in findings
    ]
    message = f"a replay on {feat_dir} fails at {result.fails_at}: {result.reason}"
    return [*advised, REPLAYED.finding(message, file=log.name, hint=None if advised != findings else hint)], changes
