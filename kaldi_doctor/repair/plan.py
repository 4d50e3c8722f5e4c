"""Work out a repair in memory. The same plan is previewed, applied and recorded, by `fix` and by `filter`."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.content.transcripts import TEXT_HOLDS_PATHS, has_paths_for_values
from kaldi_doctor.checks.damage.lines import HEADER_ROW
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.coverage import IDS_MISSING, respelt_ids
from kaldi_doctor.checks.tables.speakers import (
    speakers_are_reliable,
    speakers_in_order,
    spk2utt_mismatch,
    unevenly_spaced_rows,
)
from kaldi_doctor.checks.tables.splits import SPLIT_STALE, SPLIT_TABLES, holds_only_copies, split_folders, stale_ids
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.repair import tidy
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.line_structure import match_ids, mend_lines, remove_headers
from kaldi_doctor.repair.losses import Dropped, Drops, drop_unreadable, drop_unusable, hours
from kaldi_doctor.repair.measures import follow_measures
from kaldi_doctor.repair.offsets import restore_offsets
from kaldi_doctor.repair.recode import recode
from kaldi_doctor.repair.remeasure import drop_unmeasurable, rebuild_caches
from kaldi_doctor.repair.remedies import Remedy, remedy_for
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.segment_times import mend_times
from kaldi_doctor.repair.selection import keep_only, rebuild_spk2utt
from kaldi_doctor.repair.side_tables import complete_or_set_aside
from kaldi_doctor.repair.speakers import make_utt2spk
from kaldi_doctor.tables.arrays import Content
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import KNOWN, REFERENCES, TRAINING_LISTS, holds_paths


class Refusal(Exception):
    """The directory cannot be repaired without a decision of its owner. The message says why."""


class Plan:
    """Making one mends what loses nothing and finds what has to be dropped; `contents` then gives the files."""

    def __init__(
        self,
        data: DataDir,
        options: RepairOptions,
        settings: ReadSettings,
        profile: Profile,
        waived: Collection[str] = (),
    ) -> None:
        """`waived` are the codes of faults whose utterances the owner has chosen to leave out."""
        self.data = data
        self.options = options
        self.draft = Draft(data, settings, profile)
        self.unmended: list[Finding] = []
        """Damaged lines and respelt ids that the profile lets pass. The repaired tables no longer show them."""
        self._tidy()
        for finding in self.unmended:
            if remedy_for(finding, profile) is Remedy.REFUSE and finding.code not in waived:
                raise Refusal(f"{finding.table} has a fault, {finding.code}, over which a repair would have to guess")
        restore_offsets(self.draft)
        if options.convert_audio:
            from kaldi_doctor.repair.conversion import convert_audio

            convert_audio(self.draft)
        if profile.drops_segment_channels and (segments := data.get("segments")):
            tidy.drop_channels(self.draft, segments)
        self._retimed = mend_times(self.draft)
        self.drops = Drops(data, profile)
        drop_unusable(self.drops)
        drop_unreadable(self.drops, self.draft)
        drop_unmeasurable(self.drops, self.draft)
        self.seconds = self.draft.measure().durations.seconds
        self._source, self._orphans = data.roster.source, data.orphans(among=profile.uses)

    @property
    def utterances_before(self) -> int:
        return len(self.seconds) + len(self._orphans)

    @property
    def utterances_kept(self) -> int:
        return int(np.count_nonzero(self.drops.kept))

    @property
    def hours_before(self) -> float | None:
        return hours(self.seconds, np.ones(len(self.seconds), bool))

    @property
    def hours_kept(self) -> float | None:
        return hours(self.seconds, self.drops.kept)

    def losses(self) -> list[Dropped]:
        unlisted = Dropped(f"{IDS_MISSING.code} in {self._source}", len(self._orphans), None, self._orphans)
        losses = self.drops.losses(self.seconds)
        return [unlisted, *losses] if self._orphans else losses

    def _requires(self, name: str) -> bool:
        return name in self.draft.profile.required_tables(self.data, CheckOptions())

    def _tables(self) -> list[str]:
        return [name for name in self.data.names if self.data.get(name) and self.data.spec(name)]

    def _tidy(self) -> None:
        data, draft = self.data, self.draft
        recode(draft, self.options)
        self._require_essentials()
        if remedy_for(HEADER_ROW, draft.profile) is Remedy.MEND:
            remove_headers(draft)
        if self.options.speakers or self._requires("utt2spk"):
            make_utt2spk(draft, self.options.speakers)
        if not data.get("utt2spk") and self._requires("utt2spk"):
            raise Refusal("neither utt2spk nor spk2utt says which utterances and speakers there are")
        if not len(data.utterances):
            raise Refusal("no table says which utterances there are")
        self.unmended += mend_lines(draft, self._tables(), join=self.options.join_lines)
        for name in self._tables():
            tidy.tidy_table(draft, name)
        if self.options.relocate:
            from kaldi_doctor.repair.relocate import relocate

            relocate(draft, [draft.table(name) for name in self._tables() if holds_paths(name)], *self.options.relocate)
        if draft.profile.stops_when_ambiguous:
            self.unmended += match_ids(draft, self._tables(), if_unsure=self.options.match_ids)
        self.unmended += respelt_ids(Subject(draft.measure(), CheckOptions()))
        is_refused = remedy_for(TEXT_HOLDS_PATHS, draft.profile) is Remedy.REFUSE
        if is_refused and (text := data.get("text")) and has_paths_for_values(text):
            raise Refusal("text holds paths instead of words")

    def _require_essentials(self) -> None:
        data = self.data
        for name in data.names:
            if name in KNOWN and KNOWN[name].role == "essential" and self.draft.profile.uses(name):
                if isinstance(table := data.load(name), UnreadableTable):
                    raise Refusal(f"{name} {table.reason}")
                if not len(table) and name != "utt2spk":
                    raise Refusal(f"{name} is empty, so no utterance would remain")
        if data.segmented and "wav.scp" not in data.names:
            raise Refusal("there is a segments file but no wav.scp")

    def contents(self, destination: Path | None = None) -> dict[str, Content | None]:
        """The new content of each file that changes, and None for what is set aside. Call it once, after all drops.

        From then on `data` is the repaired directory. With a `destination`, the files are for a new directory there.
        """
        data, draft = self.data, self.draft
        complete_or_set_aside(draft, self.drops.kept, destination or data.path)
        rebuild_caches(draft, self.drops.kept, self._retimed)
        if draft.profile.guesses_side_tables:
            follow_measures(draft, self.drops.kept)
        is_changing = draft.profile.always_respaces or self._changes_anything()
        if is_changing:
            self._space_as_kaldi()
        has_references = draft.profile.guesses_side_tables and not REFERENCES.keys().isdisjoint(data.files)
        if has_references and (is_changing or destination):
            from kaldi_doctor.repair.references import follow_drops

            follow_drops(draft, self.drops.kept, self._orphans, is_subset=destination is not None)
        keep_only(draft, self.drops, self._tables(), is_final=not self.options.prefix_speakers)
        renamed = None
        if self.options.prefix_speakers and speakers_are_reliable(data) and not speakers_in_order(data):
            from kaldi_doctor.repair.rename import prefixed_ids, rename_utterances

            data.include_tables_of_utterances()
            renamed = data.utterances, prefixed_ids(data)
            rename_utterances(draft, self._tables(), renamed[1])
            keep_only(draft, Drops(data, draft.profile), self._tables(), is_final=True)
        has_lists = "spk2utt" in data.names or self._requires("spk2utt")
        if has_lists and data.get("utt2spk") and (is_changing or draft.files.keys() & {"utt2spk", "spk2utt"}):
            rebuild_spk2utt(draft)
        if draft.profile.guesses_side_tables and not TRAINING_LISTS.keys().isdisjoint(data.files):
            from kaldi_doctor.repair.training_lists import follow_tables

            follow_tables(draft, renamed, is_subset=destination is not None)
        for folder in filter(holds_only_copies, split_folders(data)):
            tables = filter(None, map(data.get, SPLIT_TABLES))
            if draft.files.keys() & set(SPLIT_TABLES) or any(len(stale_ids(folder, table)) for table in tables):
                draft.put_aside(folder.name, SPLIT_STALE.code)
        return draft.files

    def _space_as_kaldi(self) -> None:
        for table in filter(None, map(self.data.get, ("utt2spk", "segments"))):
            tidy.single_space(self.draft, table)

    def _changes_anything(self) -> bool:
        """Only then are the tables that fix_data_dir.sh writes afresh brought to its spacing."""
        data = self.data
        utt2spk, spk2utt = data.get("utt2spk"), data.get("spk2utt")
        if self.draft.files or not self.drops.kept.all() or (not spk2utt and self._requires("spk2utt")):
            return True
        if not all(data.alignment(name).exact for name in data.names if name in KNOWN):
            return True
        if not utt2spk or not spk2utt:
            return False
        return bool(
            spk2utt_mismatch(data, spk2utt) or (speakers_in_order(data) and len(unevenly_spaced_rows(data, utt2spk)))
        )
