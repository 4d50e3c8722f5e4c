"""Work out a repair in memory. The same plan is previewed, applied and recorded, by `fix` and by `filter`."""

import numpy as np

from kaldi_doctor.checks.content.transcripts import misplaced_paths
from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.checks.tables.speakers import (
    speakers_are_reliable,
    speakers_in_order,
    spk2utt_mismatch,
    uneven_spacing,
)
from kaldi_doctor.checks.tables.splits import SPLIT_STALE, SPLIT_TABLES, split_folders, stale_ids
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.repair import tidy
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.gauge import Gauge
from kaldi_doctor.repair.losses import Drops, Loss, drop_unusable, hours, orphans
from kaldi_doctor.repair.media import convert_audio, drop_unreadable, mend_times
from kaldi_doctor.repair.recode import recode
from kaldi_doctor.repair.remeasure import rebuild_caches
from kaldi_doctor.repair.rename import prefixed_ids, rename_utterances
from kaldi_doctor.repair.repair_options import RepairOptions
from kaldi_doctor.repair.selection import keep_only, rebuild_spk2utt
from kaldi_doctor.repair.side_tables import complete_or_set_aside
from kaldi_doctor.tables.arrays import Content
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import KNOWN


class Refusal(Exception):
    """The directory cannot be repaired without a decision of its owner. The message says why."""


class Plan:
    """Making one mends what loses nothing and finds what has to be dropped; `contents` then gives the files."""

    def __init__(self, data: DataDir, options: RepairOptions, settings: ReadSettings) -> None:
        self.data = data
        self.options = options
        self.draft = Draft(data)
        self.gauge = Gauge(data, settings)
        self._tidy()
        if options.convert_audio:
            convert_audio(self.draft, self.gauge)
        self._retimed = mend_times(self.draft, self.gauge, clip=not options.for_recipes)
        self.drops = Drops(data)
        drop_unusable(self.drops, options.for_recipes)
        measured = self.gauge.measure()
        if not options.for_recipes:
            drop_unreadable(self.drops, measured)
        stated = data.numbers("utt2dur") if settings.level == "tables" else None
        self._seconds = stated if stated is not None and (stated > 0).all() else measured.lengths.durations
        self._orphans = orphans(data)

    @property
    def utterances_before(self) -> int:
        return len(self._seconds) + len(self._orphans)

    @property
    def utterances_kept(self) -> int:
        return int(np.count_nonzero(self.drops.kept))

    @property
    def hours_before(self) -> float | None:
        return hours(self._seconds, np.ones(len(self._seconds), bool))

    @property
    def hours_kept(self) -> float | None:
        return hours(self._seconds, self.drops.kept)

    def losses(self) -> list[Loss]:
        unlisted = Loss(f"{IDS_MISSING.code} in utt2spk", len(self._orphans), None, self._orphans)
        return [unlisted] * bool(self._orphans) + self.drops.losses(self._seconds)

    def _tables(self) -> list[str]:
        return [name for name in self.data.names if self.data.get(name) and self.data.spec(name)]

    def _tidy(self) -> None:
        data, draft = self.data, self.draft
        recode(draft, self.options.text_encoding)
        self._require_essentials()
        if not data.get("utt2spk") and (spk2utt := data.get("spk2utt")):
            listed, owners = spk2utt.items()
            draft.append("utt2spk", listed, spk2utt.keys.take(owners), "made from spk2utt")
        for name in self._tables():
            for step in tidy.steps_for(name):
                if table := data.get(name):
                    step(draft, table)
        if (text := data.get("text")) and not self.options.for_recipes and misplaced_paths(data, text):
            raise Refusal("text holds paths instead of words")

    def _require_essentials(self) -> None:
        data = self.data
        for name in data.names:
            if name in KNOWN and KNOWN[name].role == "essential":
                if isinstance(table := data.load(name), UnreadableTable):
                    raise Refusal(f"{name} {table.reason}")
                if not len(table) and name != "utt2spk":
                    raise Refusal(f"{name} is empty, so no utterance would remain")
        if data.roster.source not in ("utt2spk", "spk2utt") or not len(data.utterances):
            raise Refusal("neither utt2spk nor spk2utt says which utterances and speakers there are")
        if data.segmented and "wav.scp" not in data.names:
            raise Refusal("there is a segments file but no wav.scp")

    def contents(self) -> dict[str, Content | None]:
        """The new content of each file that changes, and None for what is set aside. Call it once, after all drops.

        From then on `data` is the repaired directory.
        """
        data, draft, for_recipes = self.data, self.draft, self.options.for_recipes
        complete_or_set_aside(draft, self.drops.kept, first_line_wins=for_recipes)
        rebuild_caches(draft, self.gauge, self.drops.kept, self._retimed, first_line_wins=for_recipes)
        is_changing = self._changes_anything()
        if is_changing:
            self._space_as_kaldi()
        keep_only(draft, self.drops, self._tables(), is_final=not self.options.prefix_speakers)
        if self.options.prefix_speakers and speakers_are_reliable(data) and not speakers_in_order(data):
            data.include_tables_of_utterances()
            rename_utterances(draft, self._tables(), prefixed_ids(data))
            keep_only(draft, Drops(data), self._tables(), is_final=True)
        if is_changing or draft.files.keys() & {"utt2spk", "spk2utt"}:
            rebuild_spk2utt(draft)
        for folder in split_folders(data):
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
        if self.draft.files or not self.drops.kept.all() or not utt2spk or not spk2utt:
            return True
        if not all(data.alignment(name).exact for name in data.names if name in KNOWN):
            return True
        return bool(spk2utt_mismatch(data, spk2utt) or (speakers_in_order(data) and uneven_spacing(data, utt2spk)))
