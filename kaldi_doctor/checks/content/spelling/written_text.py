"""The transcripts as characters. The alphabet tells what is worth looking for, so healthy text is hardly read."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from re import Pattern
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.content.speaking_rate import TAG, spread_over
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.characters import offsets_of, pairs_of
from kaldi_doctor.tables.table import Table

_SAMPLE = 2000


class Misspelt(NamedTuple):
    rows: Ints
    example: str
    """What is wrong in the first of them."""


class WrittenText:
    """Ids are no part of what is found here, though `alphabet` counts their characters too."""

    def __init__(self, table: Table, alphabet: dict[str, int]) -> None:
        """The table is valid UTF-8. The alphabet may lack printable ASCII and the common Chinese characters."""
        self.table = table
        self.alphabet = alphabet

    @cached_property
    def sample(self) -> str:
        """Some of the transcripts, one to a line, without their tags."""
        return self.said_in(spread_over(len(self.table), _SAMPLE))

    def said_in(self, rows: Ints) -> str:
        return TAG.sub("", str(self.table.values.take(rows).as_lines(), "utf-8"))

    def in_transcripts(self, offsets: Ints) -> Ints:
        return offsets[offsets >= self.table.values.starts[self._rows_at(offsets)]]

    def _rows_at(self, offsets: Ints) -> Ints:
        """With offsets of a wider type, each search would first convert those of the whole table."""
        return self.table.rows_at(offsets.astype(self.table.keys.starts.dtype))

    def offsets(self, characters: Collection[str]) -> Ints:
        return self.in_transcripts(offsets_of(self.table, characters)) if characters else np.zeros(0, int)

    def pairs(self, firsts: Collection[str], seconds: Collection[str]) -> dict[str, Ints]:
        """Each pair of adjacent characters that occurs, with the offsets of its second."""
        found = pairs_of(self.table, firsts, seconds) if firsts and seconds else {}
        return {pair: kept for pair, offsets in found.items() if len(kept := self.in_transcripts(offsets))}

    def rows(self, offsets: Ints) -> Ints:
        return self.table.rows_holding(offsets) if len(offsets) else offsets

    def word_at(self, offset: int) -> str:
        before, after = self.around(offset)
        return before.rpartition(" ")[2] + after.partition(" ")[0]

    def around(self, offset: int, reach: int = 200) -> tuple[str, str]:
        """Up to so many bytes of the transcript before a character, and from it on."""
        table, row = self.table, self._rows_at(np.array([offset]))[0]
        start, stop = max(table.values.starts[row], offset - reach), min(table.values.ends[row], offset + reach)
        before, after = (bytes(table.data[part]) for part in (slice(start, offset), slice(offset, stop)))
        return before.decode(errors="ignore"), after.decode(errors="ignore")

    def misspelt(self, rows: Ints, words: Pattern[str], fault_of: Callable[[str], str | None]) -> Iterator[Misspelt]:
        """Those of the rows in which a word has a fault, if there are any. Each different word is judged once."""
        judge = cache(fault_of)
        faults = [next(filter(None, map(judge, words.findall(line))), "") for line in self.table.values.take(rows)]
        if example := next(filter(None, faults), ""):
            yield Misspelt(rows[np.array(list(map(bool, faults)))], example)
