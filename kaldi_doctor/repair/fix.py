"""The `fix` command: repair a directory in place, with a backup and a record."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kaldi_doctor.checks.content import short_utterances
from kaldi_doctor.checks.offers import maker_hint
from kaldi_doctor.checks.runner import all_but, diagnose
from kaldi_doctor.checks.subject import Subject, subject_of
from kaldi_doctor.checks.tables import unfinished
from kaldi_doctor.checks.tables.presence import near_miss
from kaldi_doctor.checks.tables.splits import SPLIT_STALE
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint, Word
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, duration, quoted
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.judged import Judged
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.repair.locking import locked
from kaldi_doctor.repair.losses import Dropped
from kaldi_doctor.repair.plan import Plan, Refusal
from kaldi_doctor.repair.prune import note_large_backups
from kaldi_doctor.repair.record import TableChange, changes, line_record
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.transaction import commit, discard_unfinished, snapshot, stamp
from kaldi_doctor.tables.backups import backups
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN, REFERENCES, TRAINING_LISTS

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
WITHOUT_TABLE = Rule(
    "repaired-without-table",
    "note",
    "A directory without text or wav.scp was repaired as if it needed none.",
    effect="`check` passes it only with --no-text or --no-wav",
    advice="add the table; if there is none by design, pass --no-text or --no-wav to `fix` and `check`",
)
LAST_LINE_TRUSTED = Rule(
    "last-line-trusted",
    "note",
    "The last transcript had no newline. Nothing shows that it was cut short, so the repair took it for whole.",
    effect="if it was cut, that utterance keeps only a part of its words",
    advice="read that line",
)

_OF_THE_CONTENT = all_but(unfinished.DETECTOR, short_utterances.DETECTOR)


@dataclass
class Repair(Judged):
    """`findings` are those of the directory as the repair leaves it, or the cause of a refusal."""

    outcome: Literal["unchanged", "repaired", "planned", "refused", "written"]
    utterances_before: int = 0
    utterances_kept: int = 0
    hours_before: float | None = None
    hours_kept: float | None = None
    dropped: list[Dropped] = field(default_factory=list)
    changes: list[TableChange] = field(default_factory=list)
    record: Path | None = None
    """The folder with the record; for `fix`, also with the earlier files."""

    @property
    def failed(self) -> bool:
        return self.outcome == "refused"

    @property
    def verdict(self) -> str:
        if self.outcome == "refused":
            return "refused: nothing was written"
        share = "all" if self.utterances_kept == self.utterances_before else f"{self.utterances_kept:,} of"
        kept = f"{share} {counted(self.utterances_before, 'utterance')}"
        if self.hours_kept is not None and self.hours_before is not None:
            of_all = f" of {duration(self.hours_before * 3600)}" if self.hours_kept < self.hours_before else ""
            kept += f" ({duration(self.hours_kept * 3600, like=self.hours_before * 3600)}{of_all})"
        done = {"unchanged": "nothing to repair; kept", "planned": "dry run: would keep"}.get(self.outcome)
        return f"{done or f'{self.outcome}: kept'} {kept}; {self.tally}{' left' if not self.ok else ''}"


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
    profile = profile_for(directory, options.toolkit)
    return fix_for(profile, directory, repair, options, settings, dry_run=dry_run).judged_for(profile)


def fix_for(
    profile: Profile,
    directory: str | os.PathLike[str],
    repair: RepairOptions,
    options: CheckOptions,
    settings: ReadSettings,
    *,
    dry_run: bool = False,
) -> Repair:
    path = DataDir(directory).path
    with locked(path) as is_locked:
        if not dry_run:
            discard_unfinished(path, is_locked)
        elif any(backup.half_done for backup in backups(path)):
            return refused_as_unfinished(path, options, profile)
        files_as_read = snapshot(path)
        data = profile.open(path, repair.extra_tables)
        as_read = {name: files_as_read.get(name) for name in (*data.names, *REFERENCES, *TRAINING_LISTS)}
        trusted = list(_trusted_last_line(data))
        try:
            plan = Plan(data, repair, settings, profile)
        except Refusal as refusal:
            return Repair(refused(path, str(refusal), options, settings, profile), "refused")
        result = outline(plan, "refused")
        if why := _too_much_loss(result, repair.max_loss):
            hint = _allowing_the_loss(plan, dry_run) if result.utterances_kept else None
            result.findings = refused(path, why, options, settings, profile, hint)
            return result
        files = plan.contents()
        result.changes = changes(plan.draft.line_groups)
        result.outcome = "unchanged" if not files else "planned" if dry_run else "repaired"
        judge = judgement(plan, options)
        if result.outcome == "repaired":
            result.record = commit(
                path, files, line_record(plan.draft.line_groups), summary(result), as_read, judge
            ).path
        aside = set_aside(result, plan, result.record and result.record / "before")
        unmended = profile.judge(plan.unmended, data, options)
        result.findings = ranked([*judge(), *unmended, *trusted, *aside, *note_large_backups(path)])
        return result


def _trusted_last_line(data: DataDir) -> Iterator[Finding]:
    if (text := data.get("text")) and text.last_line_is_open:
        message = f"the last line had no newline, and was taken for whole: {quoted(text.rows[-1], 120)}"
        yield LAST_LINE_TRUSTED.finding(message, file=text.path, table=text.name)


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


def _allowing_the_loss(plan: Plan, dry_run: bool) -> Hint:
    arguments: list[Word] = [*plan.options.arguments(), "--max-loss", "1", *(["--dry-run"] if dry_run else [])]
    again = doctor_command(plan.draft.measure(), "fix", *arguments, at_least="tables")
    return Hint("mend the errors below, or if the loss is intended, allow it", again)


def _with_what_is_there(data: DataDir, options: CheckOptions) -> CheckOptions:
    """Many directories have no text or no audio by design, but not those that have it under another name."""
    return dataclasses.replace(
        options,
        no_text=options.no_text or not near_miss(data, "text"),
        no_wav=options.no_wav or not near_miss(data, "wav.scp"),
    )


def refused(
    path: Path, why: str, options: CheckOptions, settings: ReadSettings, profile: Profile, hint: Hint | None = None
) -> list[Finding]:
    """The refusal, then what `check` says of the directory, where its cause will be."""
    data = profile.open(path)
    shallow = dataclasses.replace(settings, level="headers") if settings.level == "full" else settings
    findings = diagnose(subject_of(data, _with_what_is_there(data, options), shallow, profile), _OF_THE_CONTENT)
    return [REFUSED.finding(why, file=path, hint=hint or "mend the cause, then run the command again"), *findings]


def refused_as_unfinished(path: Path, options: CheckOptions, profile: Profile) -> Repair:
    return Repair(profile.judge(unfinished.check_unfinished(path), DataDir(path), options), "refused")


def judgement(plan: Plan, options: CheckOptions) -> Callable[[], list[Finding]]:
    """Gives what `check` will say of the repaired directory. It is safe to call while that is being written."""
    judge = functools.cache(lambda: _remaining(plan, options))
    if plan.draft.settings.level != "tables":
        judge()  # it may fork workers, which must not happen beside the writing thread
    return judge


def _remaining(plan: Plan, options: CheckOptions) -> list[Finding]:
    data, draft = plan.data, plan.draft
    excused = _with_what_is_there(data, options)
    findings = diagnose(Subject(draft.measure(), excused), _OF_THE_CONTENT)
    absent = draft.profile.required_tables(data, options) - draft.profile.required_tables(data, excused) - {*data.names}
    notes = [WITHOUT_TABLE.finding(f"there is no {name}", file=data.path / name, table=name) for name in sorted(absent)]

    def is_of_the_new_archive(finding: Finding) -> bool:
        is_new = finding.table == "cmvn.scp" and len(finding.ids) > 0 and len(draft.new_archive_ids) > 0
        return is_new and bool((draft.new_archive_ids.find(Column.of(finding.ids)) >= 0).all())

    return [*(each for each in findings if not is_of_the_new_archive(each)), *draft.profile.judge(notes, data, options)]


def set_aside(result: Repair, plan: Plan, kept_in: Path | None) -> Iterator[Finding]:
    """`kept_in` is the folder that has the tables as they were."""
    for change in result.changes:
        if change.action == "set aside" and change.reason != SPLIT_STALE.code:
            name, hint = change.table, None
            if name in KNOWN and KNOWN[name].maker:
                hint = maker_hint(plan.draft.measure(), "make it again", name)
            elif kept_in:
                hint = Hint(f"complete {kept_in / name} and copy it here")
            message = f"{name} is set aside: {change.reason}"
            yield SET_ASIDE.finding(message, file=plan.data.path / name, table=name, hint=hint)


def summary(result: Repair) -> dict[str, object]:
    """What record.json says of a repair, besides its format and files."""
    return {
        **stamp(),
        "utterances_before": result.utterances_before,
        "utterances_kept": result.utterances_kept,
        "dropped": {loss.reason: loss.utterances for loss in result.dropped},
        "changes": [dataclasses.asdict(change) for change in result.changes],
    }
