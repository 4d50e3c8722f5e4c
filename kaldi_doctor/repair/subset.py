"""The `filter` command: write a consistent subset of a directory as a new one."""

import json
import os
from pathlib import Path

from kaldi_doctor.checks.subject import subject_of
from kaldi_doctor.checks.tables.splits import SPLIT_STALE
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed, visible
from kaldi_doctor.lengths.counts import is_exact
from kaldi_doctor.lengths.frame_shifts import fits
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.repair.criteria import Criteria, drop_by_length, drop_by_lists, drop_repeats, findings_to_exclude
from kaldi_doctor.repair.fix import Repair, judgement, outline, refused, refused_as_unfinished, set_aside, summary
from kaldi_doctor.repair.losses import named_utterances
from kaldi_doctor.repair.plan import Plan, Refusal
from kaldi_doctor.repair.prune import note_large_backups
from kaldi_doctor.repair.publishing import publish, require_free
from kaldi_doctor.repair.record import changes
from kaldi_doctor.repair.references import reference_names
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.transaction import RECORD, RECORD_FORMAT
from kaldi_doctor.tables.arrays import Content
from kaldi_doctor.tables.backups import BACKUP, backups
from kaldi_doctor.tables.column import joined
from kaldi_doctor.tables.schema import WITHOUT_IDS

NOT_COPIED = Rule(
    "files-not-copied",
    "note",
    "filter found files that are no tables of the directory's ids, and left them where they are.",
    effect="the new directory does not have them",
    advice="copy those that it needs",
)
CODE_UNMATCHED = Rule(
    "code-unmatched",
    "warning",
    "--exclude-code names a rule that found nothing at this level.",
    effect="no utterance was left out for it",
    advice="give filter the --level, --lang and --feat-config with which check reported it",
)


def filter_directory(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    criteria: Criteria | None = None,
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    overwrite: bool = False,
) -> Repair:
    """The copy also gets the repairs of `fix`. The level is `tables` unless `settings` says otherwise."""
    criteria, options, settings = criteria or Criteria(), options or CheckOptions(), settings or ReadSettings("tables")
    profile = profile_for(source, options.toolkit)
    return _filter(profile, Path(source), Path(destination), criteria, options, settings, overwrite).judged_for(profile)


def _filter(
    profile: Profile,
    source: Path,
    destination: Path,
    criteria: Criteria,
    options: CheckOptions,
    settings: ReadSettings,
    overwrite: bool,
) -> Repair:
    data = profile.open(source)
    data.claims_supersets = True  # the source keeps its own
    require_free(data.path, destination, overwrite)
    if any(backup.half_done for backup in backups(data.path)):
        return refused_as_unfinished(data.path, options, profile)
    try:
        plan = Plan(data, RepairOptions(), settings, profile, waived=criteria.exclude_codes)
    except Refusal as refusal:
        return Repair(refused(data.path, str(refusal), options, settings, profile), "refused")
    notes = _select(plan, criteria, options)
    result = outline(plan, "written" if plan.utterances_kept else "refused")
    if not plan.utterances_kept:
        why = f"no utterance would remain: {', '.join(f'{loss.utterances:,} {loss.reason}' for loss in result.dropped)}"
        result.findings = refused(data.path, why, options, settings, profile)
        return result
    plan.draft.notes_dropped_lines = False
    changed = plan.contents(destination)
    files: dict[str, Content] = {
        name: (data.path / name).read_bytes() for name in reference_names(data) if name not in changed
    }
    files |= {name: content for name, content in changed.items() if content is not None}
    files |= {name: table.content.data for name in data.names if (table := data.get(name)) and data.spec(name)}
    copies = [name for name in WITHOUT_IDS if name in data.files]
    strays = [name for name in data.files if name[0] != "." and name not in (*files, *copies, *changed)]
    if strays := [name for name in strays if not (data.path / name).is_dir()]:
        notes.append(NOT_COPIED.finding(f"not copied: {listed(strays, 8)}", file=data.path))
    mends = [change for change in changes(plan.draft.line_groups) if change.action not in ("dropped", "rebuilt")]
    result.changes = [change for change in mends if change.reason != SPLIT_STALE.code]
    result.record = destination / BACKUP / "filter"
    data.relocate(destination, [*files, *copies])
    judge, aside = judgement(plan, options), list(set_aside(result, plan, data.home))
    publish(data.home, destination, files | _record(result, data.home), copies, judge)
    result.findings = ranked([*judge(), *aside, *notes, *note_large_backups(destination)])
    return result


def _record(result: Repair, source: Path) -> dict[str, Content]:
    left_out = [joined(loss.ids, f"\t{visible(loss.reason)}\n".encode()).packed_bytes() for loss in result.dropped]
    described = {"format": RECORD_FORMAT, "source": str(source), **summary(result)}
    return {
        f"{BACKUP}/filter/left_out.tsv": b"".join(left_out),
        f"{BACKUP}/filter/{RECORD}": json.dumps(described, indent=1).encode() + b"\n",
    }


def _select(plan: Plan, criteria: Criteria, options: CheckOptions) -> list[Finding]:
    notes = []
    drop_by_lists(plan.drops, criteria)
    if criteria.exclude_codes:
        # The source as it is on disk, since mending has already done away with some findings.
        settings = plan.draft.settings
        subject = subject_of(plan.draft.profile.open(plan.data.path), options, settings, plan.draft.profile)
        findings = findings_to_exclude(subject, criteria)
        for code in criteria.exclude_codes:
            for finding in (matches := [finding for finding in findings if finding.code == code]):
                plan.drops.drop(named_utterances(plan.data, finding), code)
            if not matches:
                notes.append(CODE_UNMATCHED.finding(f"no {code} at level {settings.level}"))
    if criteria.needs_frames or criteria.needs_seconds:
        measured = _best_lengths(plan, criteria)
        drop_by_length(plan.drops, criteria, measured)
        plan.seconds = measured.durations.seconds
    if criteria.drop_repeats:
        notes += drop_repeats(plan.drops, plan.draft.measure())
    return notes


def _best_lengths(plan: Plan, criteria: Criteria) -> Measurements:
    """At level tables the caches serve if they are complete and agree. An estimate never decides while headers can."""
    measured, kept = plan.draft.measure(), plan.drops.kept
    counts, durations = measured.counts, measured.durations
    is_settled = is_exact(measured, counts) and (counts.frames[kept] >= 0).all()
    if is_settled and criteria.needs_seconds:
        is_settled = fits(counts.frames, durations.seconds, durations.frame_shift)[kept].all()
    return measured if is_settled else plan.draft.measure(with_media=True)
