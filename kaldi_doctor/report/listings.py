"""The lines and ids that the report shows under a finding."""

import re
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import shortened
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.report.affected import IdFinder, row_of_line
from kaldi_doctor.report.limits import LONGEST_TEXT, MOST_LISTED
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.schema import lists_utterances
from kaldi_doctor.tables.table import Table

_CHARACTERS_IN_LISTS = 1_000_000
_FEWEST_LISTED = 3


class Entry(NamedTuple):
    id: str
    line: int | None = None
    value: str = ""
    """The rest of its line."""
    seconds: float | None = None
    """Beside a transcript, the length of its audio."""


class Lister:
    """One serves a whole page, whose lists together hold only so many characters."""

    def __init__(self, directories: list[Measurements]) -> None:
        self._finder = IdFinder(*(measured.data for measured in directories))
        self._directories = {measured.data.path: measured for measured in directories}
        self._room = _CHARACTERS_IN_LISTS

    def quotation(self, finding: Finding) -> Entry | None:
        """The line that the finding points to, as it is saved: its first field, and all that follows."""
        table = None if finding.evidence else self._finder.table(finding)
        if not table or (row := row_of_line(table, finding.line)) is None:
            return None
        # A finding about a missing id points to where its line belongs, and the line that stands there is innocent.
        if len(finding.ids) and {table.keys[row], *table.rows[row].split()}.isdisjoint(finding.ids[:MOST_LISTED]):
            return None
        line = shortened(table.lines[row], 200) if lists_utterances(table.name) else table.lines[row]
        key, *rest = re.split(r"(?<=[^ \t])(?: |(?=\t))", line, maxsplit=1)
        return Entry(key, finding.line, "".join(rest))

    def entries(self, finding: Finding) -> list[Entry]:
        ids, table = list(finding.ids[:MOST_LISTED]), self._finder.table(finding)
        entries = [Entry(name) for name in ids]
        if ids and table and _values_tell_something(finding, table):
            found = zip(ids, self._finder.rows(finding, MOST_LISTED), self._seconds(table, ids))
            entries = [
                Entry(name, table.line(row), table.values[row], seconds) if row >= 0 else Entry(name)
                for name, row, seconds in found
            ]
        sizes = np.cumsum([len(entry.id) + min(len(entry.value), LONGEST_TEXT) for entry in entries], dtype=int)
        count = max(int(np.count_nonzero(sizes <= self._room)), _FEWEST_LISTED)
        self._room -= int(sizes[:count].max(initial=0))
        return entries[:count]

    def _seconds(self, table: Table, ids: list[str]) -> list[float | None]:
        if table.name != "text" or not (measured := self._directories.get(table.path.parent)):
            return [None] * len(ids)
        seconds = measured.durations.seconds
        places = measured.data.utterances.find(Column.of(ids))
        return [float(seconds[place]) if place >= 0 and seconds[place] > 0 else None for place in places]


def _values_tell_something(finding: Finding, table: Table) -> bool:
    """Of a fault in every line of a large table, such as CRLF, the quotation shows enough."""
    is_everywhere = len(finding.ids) >= len(table) > MOST_LISTED
    return table.name == "text" or not (is_everywhere or table.name == "utt2spk" or lists_utterances(table.name))


def have_same_ids(one: Finding, other: Finding) -> bool:
    if len(one.ids) != len(other.ids):
        return False
    if isinstance(one.ids, Column) and isinstance(other.ids, Column):
        return bool(one.ids.equals(other.ids).all())
    return list(one.ids) == list(other.ids)
