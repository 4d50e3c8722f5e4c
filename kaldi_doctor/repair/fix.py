"""The `fix` command: repair a directory in place, with a backup and a record."""

import dataclasses
import functools
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kaldi_doctor.checks.offers import MAKERS
from kaldi_doctor.checks.runner import check_content
from kaldi_doctor.checks.tables.unfinished import check_unfinished
from kaldi_doctor.core.findings import Finding, ranked, tally
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.version import __version__
from kaldi_doctor.core.wording import command, counted, duration
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.repair.losses import Loss
from kaldi_doctor.repair.plan import Plan, Refusal
from kaldi_doctor.repair.record import Change, changes, line_record
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.transaction import commit, discard_unfinished, locked, snapshot
from kaldi_doctor.tables.backups import backups
from kaldi_doctor.tables.datadir import DataDir

REFUSED = Rule(
    "repair-refused",
    "error",
    "A repair would drop too much or leave nothing, or a table that it needs is unusable.",
    effect="nothing was written",
    advice="mend the errors listed with it; if the loss is intended, pass --max-loss 1",
)
SET_ASIDE = Rule(
    "table-set-aside",
    "warning",
    "A table could not be completed, so the repair took it out of the directory and kept the utterances.",
    effect="steps that need this table will not find it",
    advice="complete the copy in the backup and move it back",
)


@dataclass
class Repair(Result):
    """`findings` are those of the directory as the repair leaves it, or the cause of a refusal."""

    outcome: Literal["unchanged", "repaired", "planned", "refused", "written"]
    utterances_before: int = 0
    utterances_kept: int = 0
    hours_before: float | None = None
    hours_kept: float | None = None
    dropped: list[Loss] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    record: Path | None = None
    """The folder with the record; for `fix`, also with the earlier files."""

    @property
    def verdict(self) -> str:
        if self.outcome == "refused":
            return "refused: nothing was written"
        share = "all" if self.utterances_kept == self.utterances_before else f"{self.utterances_kept:,} of"
        kept = f"{share} {counted(self.utterances_before, 'utterance')}"
        if self.hours_kept is not None and self.hours_before is not None:
            of_all = f" of {duration(self.hours_before * 3600)}" * (self.hours_kept < self.hours_before)
            kept += f" ({duration(self.hours_kept * 3600)}{of_all})"
        done = {"unchanged": "nothing to repair; kept", "planned": "dry run: would keep"}.get(self.outcome)
        return f"{done or f'{self.outcome}: kept'} {kept}; {tally(self.findings)}{'' if self.ok else ' left'}"


def fix(
    directory: str | os.PathLike[str],
    repair: RepairOptions | None = None,
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    dry_run: bool = False,
) -> Repair:
    """The level is `tables` unless `settings` says otherwise."""
    repair, options, settings = repair or RepairOptions(), options or CheckOptions(), settings or ReadSettings("tables")
    path = DataDir(directory).path
    with locked(path):
        if not dry_run:
            discard_unfinished(path)
        elif any(backup.half_done for backup in backups(path)):
            return Repair(list(check_unfinished(path)), "refused")
        files_as_read = snapshot(path)
        data = DataDir(path, repair.extra_tables, guess_tables=not repair.for_recipes)
        as_read = {name: files_as_read.get(name) for name in data.names}
        try:
            plan = Plan(data, repair, settings)
        except Refusal as refusal:
            return Repair(refused(path, str(refusal), options, settings), "refused")
        result = outline(plan, "refused")
        if why := _too_much_loss(result, repair.max_loss):
            result.findings = refused(path, why, options, settings)
            return result
        files = plan.contents()
        result.changes = changes(plan.draft.entries)
        result.outcome = "unchanged" if not files else "planned" if dry_run else "repaired"
        judge = functools.cache(lambda: remaining(plan, options))
        if result.outcome == "repaired":
            if settings.level != "tables":
                judge()  # it may fork workers, which must not happen beside the writing thread
            result.record = commit(path, files, line_record(plan.draft.entries), summary(result), as_read, judge).path
        result.findings = ranked([*judge(), *set_aside(result, path, result.record and result.record / "before")])
        return result


def outline(plan: Plan, outcome: Literal["refused", "written"]) -> Repair:
    kept = plan.utterances_before, plan.utterances_kept, plan.hours_before, plan.hours_kept
    return Repair([], outcome, *kept, plan.losses())


def _too_much_loss(result: Repair, max_loss: float) -> str | None:
    lost = result.utterances_before - result.utterances_kept
    if result.utterances_kept and lost <= max_loss * result.utterances_before:
        return None
    cause = max(result.dropped, key=lambda loss: loss.utterances).reason
    if not result.utterances_kept:
        return f"no utterance would remain, for {cause}"
    share = f"{lost:,} of {result.utterances_before:,} utterances ({lost / result.utterances_before:.0%})"
    return f"the repair would drop {share}, more than the --max-loss of {max_loss:.0%}, mostly for {cause}"


def _with_what_is_there(data: DataDir, options: CheckOptions) -> CheckOptions:
    return dataclasses.replace(options, no_text="text" not in data.names, no_wav="wav.scp" not in data.names)


def refused(path: Path, why: str, options: CheckOptions, settings: ReadSettings) -> list[Finding]:
    """The refusal, then the directory's own errors, which are its cause."""
    data = DataDir(path)
    shallow = dataclasses.replace(settings, level="headers") if settings.level == "full" else settings
    errors = [
        f
        for f in check_content(Measurements(data, shallow), _with_what_is_there(data, options))
        if f.severity == "error"
    ]
    hint = REFUSED.advice if "--max-loss" in why else "mend the cause, then run the command again"
    return [REFUSED.finding(why, file=path, hint=hint), *errors]


def remaining(plan: Plan, options: CheckOptions) -> list[Finding]:
    """What `check` will say of the repaired directory."""
    return ranked(check_content(plan.gauge.measure(), _with_what_is_there(plan.data, options)))


def set_aside(result: Repair, path: Path, kept_in: Path | None) -> list[Finding]:
    findings = []
    for change in result.changes:
        if change.action == "set aside" and not change.table.startswith("split"):
            copy = f"complete {kept_in / change.table} and copy it here" if kept_in else None
            hint = command(MAKERS[change.table], path) if change.table in MAKERS else copy
            message = f"{change.table} is set aside: {change.reason}"
            findings.append(SET_ASIDE.finding(message, file=path / change.table, hint=hint))
    return findings


def summary(result: Repair) -> dict[str, object]:
    """What record.json says of a repair, besides its format and files."""
    return {
        "written_by": f"kaldi-doctor {__version__}",
        "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "utterances_before": result.utterances_before,
        "utterances_kept": result.utterances_kept,
        "dropped": {loss.reason: loss.utterances for loss in result.dropped},
        "changes": [dataclasses.asdict(change) for change in result.changes],
    }
