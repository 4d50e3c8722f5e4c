"""A data directory: its tables, read on demand, and how their keys line up."""

import copy
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Space
from kaldi_doctor.tables.arrays import Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.reader import LONGEST_LINE, LONGEST_LIST_LINE, UnreadableTable, parse_table, read_table
from kaldi_doctor.tables.schema import (
    KNOWN,
    REFERENCES,
    TRAINING_LISTS,
    UTTERANCE_SOURCES,
    WITHOUT_IDS,
    Spec,
    has_plain_name,
    is_spare_copy,
    lists_utterances,
    may_be_side_table,
    spaces_by_likelihood,
)
from kaldi_doctor.tables.table import Table

_NO_TABLES = (*REFERENCES, *TRAINING_LISTS, *WITHOUT_IDS)
_ESSENTIAL = [name for name, spec in KNOWN.items() if spec.role == "essential"]


class Alignment(NamedTuple):
    """How a table's rows and the ids of its key space correspond; -1 stands for none."""

    rows: Ints
    """For each id, the first row with that key."""
    places: Ints
    """For each row, the place of its key among the ids."""
    exact: bool
    """The keys are the ids, in order."""


class Roster(NamedTuple):
    source: str | None
    """The table that says which utterances there are."""
    utterances: Column
    places: Ints
    """For each utterance that the source lists, in its order, the place among `utterances`."""
    speaker_names: Column
    """The speaker that the source gives each of those."""


class DataDir:
    """Ids are distinct and in byte order whatever the state of the tables; of repeated keys the first row counts."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        extra_tables: Iterable[str] = (),
        *,
        guess_tables: bool = True,
        goes_by_utt2spk: bool = True,
    ) -> None:
        """Without `guess_tables`, only plain names such as utt2emo are taken for side tables."""
        self.path = Path(path)
        if not self.path.is_dir():
            raise DoctorError(f"{self.path}: {'not a' if self.path.exists() else 'no such'} directory")
        self.goes_by_utt2spk = goes_by_utt2spk
        """If not, the utterances are those of segments or wav.scp, and utt2spk only describes them."""
        self.files = sorted(os.listdir(self.path))
        self.home = self.path
        """Where the files are. It differs from `path` only after `relocate`."""
        self.extra_tables = extra = set(extra_tables).difference(KNOWN)
        self.claims_supersets = False
        """Whether a file such as text.lc is a side table even if it also has ids that the directory never had."""
        self.uses_all_fields = False
        """Whether every field of every file will be needed, so that it is best found while the file is read."""
        side = [name for name in self.files if may_be_side_table(name, guess_tables) or name in extra]
        self.names = [name for name in KNOWN if name in self.files]
        """The known tables that exist, in the schema's order, then the files that may be side tables."""
        self.names += [name for name in side if (self.path / name).is_file()]
        self._substitutes: dict[str, bytes | Column] = {}
        self._tables: dict[str, Table | UnreadableTable] = {}
        self._alignments: dict[tuple[str, Space], Alignment] = {}
        self._released: dict[str, dict[int, Floats]] = {}
        """For each table with lines whose memory was freed, the fields that had been parsed."""

    def load(self, name: str) -> Table | UnreadableTable:
        """An existing table, or why it cannot be read."""
        if name not in self._tables:
            path, keep_words = self.home / name, KNOWN[name].all_fields_used if name in KNOWN else self.uses_all_fields
            longest = LONGEST_LIST_LINE if lists_utterances(name) else LONGEST_LINE
            try:
                if name in self._substitutes:
                    self._tables[name] = parse_table(path, self._substitutes[name], keep_words=keep_words)
                else:
                    self._tables[name] = read_table(path, keep_words=keep_words, longest_line=longest)
            except UnreadableTable as refusal:
                self._tables[name] = refusal
            self._tables[name].path = self.path / name
        return self._tables[name]

    def substitute(self, name: str, content: bytes | Column | Table | None) -> None:
        """From now on, see the directory as if the file had this content, or were gone. Nothing is written."""
        self._tables.pop(name, None)
        self._released.pop(name, None)
        if isinstance(content, Table):
            self._tables[name], content = content, content.as_one_string
        if content is None:
            self.files = [file for file in self.files if file != name]
            self.names = [table for table in self.names if table != name]
        else:
            self._substitutes[name] = content
            present = {name}.difference(_NO_TABLES).union(self.names)
            self.files = sorted({*self.files, name})
            self.names = [table for table in KNOWN if table in present] + sorted(present.difference(KNOWN))
        roster = self.__dict__.get("roster")
        if name in ("utt2spk", "segments", "wav.scp") or (roster and roster.source != "utt2spk"):
            for derived in ("roster", "_speakers", "_recordings", "_counting"):
                self.__dict__.pop(derived, None)
            self._alignments = {}
        self._alignments = {key: alignment for key, alignment in self._alignments.items() if key[0] != name}

    def substitute_for(self, name: str) -> bytes | Column | None:
        return self._substitutes.get(name)

    def with_table(self, name: str, content: bytes) -> "DataDir":
        """A second view of the directory in which one table has this content. This view stays as it is."""
        view = copy.copy(self)
        view._substitutes, view._tables = dict(self._substitutes), dict(self._tables)
        view._released = dict(self._released)
        view.substitute(name, content)
        return view

    def include_tables_of_utterances(self) -> None:
        """Take every other file whose lines mostly start with utterances for a side table, whatever its name."""
        for name in [name for name in self.files if name not in (*self.names, *_NO_TABLES) and not is_spare_copy(name)]:
            self.names.append(name)
            if not self.get(name) or (self.alignment(name, "utterance").places >= 0).mean() < 0.5:
                self.names.remove(name)
                self.release(name)

    def relocate(self, path: Path, files: Iterable[str]) -> None:
        """Say that these files will be written to another directory, whose name findings should carry."""
        self.path, self.files = path, sorted(files)
        self.names = [name for name in self.names if name in self.files]
        for table in self._tables.values():
            table.path = path / table.path.name

    def release(self, name: str) -> None:
        """Free a table's memory. It is read again if it is needed after all."""
        if isinstance(table := self._tables.pop(name, None), Table) and len(table):
            self._released[name] = table.parsed

    def has_lines(self, name: str) -> bool:
        """Whether `get` would give a table. A released one is not read again for this."""
        return name in self.names and (name in self._released or bool(self.get(name)))

    def get(self, name: str) -> Table | None:
        """The table, unless it is missing, unreadable or empty."""
        table = self.load(name) if name in self.names else None
        return table if isinstance(table, Table) and len(table) else None

    def get_readable(self, name: str) -> Table | None:
        """As `get`, for commands that would give a wrong answer if they passed over an unreadable table."""
        if name in self.names and isinstance(table := self.load(name), UnreadableTable):
            raise table
        return self.get(name)

    @cached_property
    def roster(self) -> Roster:
        """Utterances come from utt2spk, else from spk2utt, else from another table with no speakers known."""
        source, listed, speakers = None, Column.of([]), Column.of([])
        if not self.goes_by_utt2spk and (table := self.get("segments" if self.segmented else "wav.scp")):
            source, listed, speakers = table.name, table.keys, self._speakers_if_given(table.keys)
        elif table := self.get("utt2spk"):
            source, listed, speakers = table.name, table.keys, table.field(1)
        elif table := self.get("spk2utt"):
            listed, rows = table.items()
            source, speakers = table.name, table.keys.take(rows)
        elif table := next(filter(None, map(self.get, UTTERANCE_SOURCES)), None):
            source, listed, speakers = table.name, table.keys, table.keys
        return Roster(source, *listed.distinct(), speakers)

    def _speakers_if_given(self, utterances: Column) -> Column:
        """An utterance that utt2spk lacks is its own speaker."""
        if not (utt2spk := self.get("utt2spk")):
            return utterances
        rows, own = utt2spk.keys.find(utterances), len(utt2spk) + np.arange(len(utterances))
        return stacked(utt2spk.field(1), utterances).take(np.where(rows >= 0, rows, own))

    @property
    def utterances(self) -> Column:
        return self.roster.utterances

    @cached_property
    def _speakers(self) -> tuple[Column, Ints]:
        _, utterances, places, names = self.roster
        is_in_order = (places[1:] > places[:-1]).all()
        return (names if is_in_order else names.take(_first_rows(places, len(utterances)))).distinct()

    @property
    def speakers(self) -> Column:
        return self._speakers[0]

    @property
    def speaker_of(self) -> Ints:
        """For each utterance, its place in `speakers`."""
        return self._speakers[1]

    @property
    def segmented(self) -> bool:
        return "segments" in self.names

    @cached_property
    def _recordings(self) -> tuple[Column, Ints]:
        if not self.segmented:
            return self.utterances, self._counting
        if table := self.get("segments"):
            alignment, named = self.alignment("segments"), table.field(1)
            if not alignment.exact:
                # In the utterances' order the names come in runs, which are quick to tell apart.
                present = alignment.rows[alignment.rows >= 0]
                named = named.take(np.append(present, np.flatnonzero(~flags_at(present, len(table)))))
            names, places = named.distinct()
            if not names.lengths[0]:
                names, places = names[1:], places - 1
            if alignment.exact:
                return names, places
            return names, picked(places, np.where(alignment.rows >= 0, np.cumsum(alignment.rows >= 0) - 1, -1), -1)
        audio = self.get("wav.scp")
        return audio.keys.distinct()[0] if audio else Column.of([]), np.full(len(self.utterances), -1)

    @property
    def recordings(self) -> Column:
        """The recordings that `segments` names, or the utterances if there is no such file."""
        return self._recordings[0]

    @property
    def recording_of(self) -> Ints:
        """For each utterance, its place in `recordings`, or -1."""
        return self._recordings[1]

    def essential_tables(self) -> list[Table]:
        return list(filter(None, map(self.get, _ESSENTIAL)))

    def orphans(self, most: int | None = None, among: Callable[[str], bool] = bool) -> Column:
        """Utterances that utt2spk lacks and another essential table has.

        `most` is a limit for each table, and `among` chooses the tables by name.
        """
        names = [name for name in _ESSENTIAL if (name != "wav.scp" or not self.segmented) and among(name)]
        tables = [self.get(name) for name in names if self.has_lines(name) and not self.alignment(name).exact]
        spare = [table.keys.take(self.alignment(table.name).places < 0)[:most] for table in filter(None, tables)]
        return stacked(*spare).distinct()[0] if spare else Column.of([])

    def ids(self, space: Space) -> Column:
        if space == "utterance":
            return self.utterances
        return self.speakers if space == "speaker" else self.recordings

    def spec(self, name: str) -> Spec | None:
        """What a table holds. A side table belongs to the ids that fit its keys best; None if none fit."""
        if name in KNOWN:
            return KNOWN[name]
        best, most = None, 0
        for space in spaces_by_likelihood(name):
            alignment = self.alignment(name, space)
            if (shared := int(np.count_nonzero(alignment.rows >= 0))) > most:
                best, most = Spec(space, "side", f"<{space}> <value>"), shared
            if alignment.exact:
                break
        return None if best and self._is_of_a_larger_set(name, best.space) else best

    def _is_of_a_larger_set(self, name: str, space: Space) -> bool:
        """Whether a file that only might be a side table has ids that no essential table has. Then it is left alone."""
        alignment, table = self.alignment(name, space), self.get(name)
        if alignment.exact or self.claims_supersets or has_plain_name(name) or name in self.extra_tables or not table:
            return False
        foreign = table.keys.take(alignment.places < 0)
        for other in filter(None, map(self.get, UTTERANCE_SOURCES)) if len(foreign) else ():
            foreign = foreign.take(other.keys.take(self.alignment(other.name, space).places < 0).find(foreign) < 0)
        return len(foreign) > 0

    def alignment(self, name: str, space: Space | None = None) -> Alignment:
        space = space or (self.spec(name) or KNOWN["text"]).space
        if (name, space) not in self._alignments:
            self._alignments[name, space] = self._align(self.get(name), self.ids(space))
        return self._alignments[name, space]

    def _align(self, table: Table | None, ids: Column) -> Alignment:
        keys = table.keys if table else ids[:0]
        if keys is ids or (len(keys) == len(ids) and keys[:64].equals(ids[:64]).all() and keys.equals(ids).all()):
            counting = self._counting[: len(ids)] if len(ids) <= len(self.utterances) else np.arange(len(ids))
            return Alignment(counting, counting, exact=True)
        is_source = table and ids is self.utterances and table.name == self.roster.source == "utt2spk"
        places = self.roster.places if is_source else ids.find(keys)
        return Alignment(_first_rows(places, len(ids)), places, exact=False)

    @cached_property
    def _counting(self) -> Ints:
        counting = np.arange(len(self.utterances), dtype=np.int32)
        counting.flags.writeable = False  # every exact alignment shares it
        return counting

    def rows(self, name: str) -> Ints:
        """For each id of the table's key space, its first row in the table, or -1."""
        return self.alignment(name).rows

    def numbers(self, name: str, index: int = 1) -> Floats:
        """For each id of the table's key space, field `index` as a number; NaN if there is none."""
        if (values := self._released.get(name, {}).get(index)) is None:
            values = table.numbers(index) if (table := self.get(name)) else np.zeros(0)
        alignment = self.alignment(name)
        return values if alignment.exact else picked(values, alignment.rows, np.nan)


def _first_rows(places: Ints, count: int) -> Ints:
    rows = np.full(count + 1, -1, places.dtype)  # the spare slot takes the rows whose place is -1
    rows[places[::-1]] = np.arange(len(places), dtype=places.dtype)[::-1]
    return rows[:-1]
