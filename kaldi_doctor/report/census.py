"""Every character and every word of the transcripts, counted. Ids and the spaces between words do not count."""

import unicodedata
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Ints, in_threads
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table
from kaldi_doctor.tables.tally import tally

_HEAD = 1 << 14


class Characters(NamedTuple):
    """The commonest first. A byte that is not UTF-8 counts as one character, a surrogate."""

    codes: Ints
    counts: Ints
    rows: Ints
    """The first row that holds each."""
    row_lengths: Ints


class Words(NamedTuple):
    """The commonest first."""

    words: Column
    counts: Ints
    rows: Ints


def count_characters(text: Table) -> Characters:
    tallies = in_threads(lambda block: _tally(text, block), text.blocks)
    codes, counts, rows, row_lengths = map(np.concatenate, zip(*tallies))
    codes, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    totals = np.bincount(places, counts).astype(int)
    order = np.argsort(-totals, kind="stable")
    return Characters(codes[order], totals[order], rows[firsts][order], row_lengths)


def _tally(text: Table, block: slice) -> Characters:
    first, last = np.searchsorted(text.rows.starts, [block.start, block.stop])
    decoded = str(text.values[first:last].as_lines(), "utf-8", "surrogateescape")
    codes = np.frombuffer(decoded.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
    counts = np.bincount(codes, minlength=ord(" ") + 1)
    counts[list(b" \t\r\n")] = 0
    ends = np.flatnonzero(codes == ord("\n"))
    # Most characters occur near the start, which leaves few to look for in the rest.
    is_late = counts > 0
    is_late[codes[:_HEAD]] = False
    places = np.append(np.arange(min(_HEAD, len(codes))), np.flatnonzero(is_late[codes]))[::-1]
    offsets = np.zeros(len(counts), int)
    offsets[codes[places]] = places
    lengths = np.add.reduceat((counts > 0)[codes], np.append(0, ends + 1)[:-1], dtype=int) if len(ends) else ends
    present = np.flatnonzero(counts)
    return Characters(present, counts[present], first + np.searchsorted(ends, offsets[present]), lengths)


def count_words(text: Table) -> Words:
    tokens, rows = text.items()
    firsts, counts = tally(tokens)
    return Words(tokens.take(firsts), counts, rows[firsts])


def character_name(character: str) -> str:
    if unicodedata.category(character) == "Cs":
        return "a byte that is not UTF-8"
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()
