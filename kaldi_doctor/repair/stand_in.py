"""What the stand-in for fix_data_dir.sh does besides the repair: it tells a recipe's log of every loss and gain."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.damage.lines import LINE_WRAPPED, LINES_GLUED
from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.checks.tables.layout import BYTE_ORDER_MARK, CRLF, DOS_END_MARK
from kaldi_doctor.checks.tables.values import BAD_VALUE
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.fix_data_dir import FIX_DATA_DIR
from kaldi_doctor.repair.fix import Repair, fix_for
from kaldi_doctor.repair.record import TableChange
from kaldi_doctor.repair.remeasure import REMEASURED
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.selection import none_left_of
from kaldi_doctor.repair.tidy import CHANNEL_REMOVED
from kaldi_doctor.tables.backups import BACKUP
from kaldi_doctor.tables.writing import give_owner_of

DROPPED = Rule(
    "dropped-by-stand-in",
    "warning",
    "The stand-in for fix_data_dir.sh dropped utterances or lines.",
    effect="the recipe goes on without them",
    advice="nothing, if the recipe means to drop them; else run `kaldi-doctor undo DIR`",
)
KEPT_MORE = Rule(
    "kept-by-stand-in",
    "note",
    "The stand-in for fix_data_dir.sh completed a cache or mended a line, where Kaldi's script drops utterances.",
    effect="the directory has more utterances than Kaldi's script would leave",
    advice="nothing; to choose utterances, cut utt2spk and not a cache",
)

_SELECTING = (
    *("utt2spk", "text", "segments", "wav.scp", "feats.scp"),
    *("cmvn.scp", "spk2gender", "utt2lang", "utt2dur", "utt2num_frames"),
)
"""The tables for whose gaps Kaldi's script drops utterances."""
_ALWAYS_EXTRA = ("utt2emo",)
"""WeNet's variant of the script treats this table as Kaldi's treats an extra file."""


def fix_as_stand_in(directory: Path, extra_tables: tuple[str, ...]) -> Repair:
    repair = RepairOptions(max_loss=1, extra_tables=(*extra_tables, *_ALWAYS_EXTRA))
    result = fix_for(FIX_DATA_DIR, directory, repair, CheckOptions(), ReadSettings("tables"))
    if not result.failed:
        result.findings = ranked([*result.findings, *_losses(result, directory), *_gains(result, directory)])
    # Recipes remove this folder after the call, and stop if it is not there.
    with contextlib.suppress(OSError):
        (directory / BACKUP).mkdir()
        give_owner_of(directory, directory / BACKUP)
    return result


def _losses(result: Repair, directory: Path) -> Iterator[Finding]:
    hint = Hint("nothing, if the recipe means to drop them; else go back", ["kaldi-doctor", "undo", directory])
    for loss in result.dropped:
        message = f"dropped {loss.utterances:,} of {counted(result.utterances_before, 'utterance')} for {loss.reason}"
        yield DROPPED.finding(
            f"{message}: {listed(loss.ids)}", file=directory, ids=loss.ids, space="utterance", hint=hint
        )
    # The lines of dropped utterances need no warning of their own, and the rest of a wrapped line is not lost.
    explained = {LINE_WRAPPED.code, *(loss.reason for loss in result.dropped)}
    explained |= {none_left_of("speaker"), none_left_of("recording")} if result.dropped else set()
    for change in result.changes:
        path, lines = directory / change.table, counted(change.lines, "line")
        if change.reason == CHANNEL_REMOVED:
            yield DROPPED.finding(f"dropped the fields after the fourth of {lines}", file=path, hint=hint)
        elif change.action == "dropped" and change.reason not in explained:
            yield DROPPED.finding(f"dropped {lines} ({change.reason})", file=path, hint=hint)


def _gains(result: Repair, directory: Path) -> Iterator[Finding]:
    for change in result.changes:
        path, lines = directory / change.table, counted(change.lines, "line")
        if change.table in ("utt2dur", "utt2num_frames") and change.reason in (IDS_MISSING.code, REMEASURED):
            yield KEPT_MORE.finding(f"measured {lines}, and kept those utterances", file=path)
        elif change.table in _SELECTING and change.action == "changed" and _hid_lines(change):
            yield KEPT_MORE.finding(
                f"mended {lines} ({change.reason}), so no utterance was dropped for that",
                file=path,
                effect="the directory may have more utterances than Kaldi's script would leave",
                hint="correct the step that wrote this table",
            )


def _hid_lines(change: TableChange) -> bool:
    """Whether the mended damage could hide an id or a cache's value from Kaldi's script."""
    if change.reason in (CRLF.code, DOS_END_MARK.code, BAD_VALUE.code):
        return change.table in ("utt2dur", "utt2num_frames")
    return change.reason in (BYTE_ORDER_MARK.code, LINES_GLUED.code, LINE_WRAPPED.code, ODD_SPACE.code)
