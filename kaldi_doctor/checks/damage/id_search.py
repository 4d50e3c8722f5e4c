"""Find the words of a table that end in an id, without making every word."""

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Ints, in_threads
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.scan import SPACE
from kaldi_doctor.tables.table import Table


def id_occurrences(table: Table, ids: Column, searched: Flags, unknown_keys: Flags | None) -> tuple[Ints, Ints, Ints]:
    """The row, the offset and the place among `ids` of each, in the order of the file; the longest id of a word first.

    Only the `searched` rows count, and their keys only among `unknown_keys`, which flags those that are not among
    `ids`. With None, no key counts. A row's own id never does.
    """
    last_bytes = ids.data.take(ids.ends - 1)
    lowest, span = last_bytes.min(), last_bytes.max() - last_bytes.min()

    def word_ends(block: slice) -> tuple[Ints, Ints]:
        """Ids mostly end in a digit and words do not, so few words get past the last byte."""
        text = table.data[block]
        is_end = (text[1:] <= SPACE) & (text[:-1] - lowest <= span)
        first, last = np.searchsorted(table.rows.starts, np.array([block.start, block.stop], table.rows.starts.dtype))
        if np.count_nonzero(is_end) == last - first and unknown_keys is not None and not unknown_keys[first:last].any():
            return np.zeros(0, int), np.zeros(0, int)  # the keys are all there is
        ends = np.flatnonzero(is_end) + (block.start + 1)
        rows = table.rows_at(ends - 1)
        wanted = searched[rows] & ((ends > table.keys.ends[rows]) | (unknown_keys is not None and unknown_keys[rows]))
        return rows[wanted], ends[wanted]

    rows, ends = map(np.concatenate, zip(*in_threads(word_ends, table.blocks)))
    found = [np.zeros((3, 0), int)]
    for length in np.flatnonzero(np.bincount(ids.lengths)).tolist() if len(rows) else ():
        fits = np.flatnonzero(ends - length > table.rows.starts[rows])
        tails = Column(table.data, ends[fits] - length, ends[fits])
        places = ids.find(tails)
        hits = np.flatnonzero(places >= 0)
        hits = hits[~tails.take(hits).equals(table.keys.take(rows[fits[hits]]))]
        found.append(np.stack([rows[fits[hits]], tails.starts[hits], places[hits]]))
    rows, offsets, places = np.concatenate(found, axis=1)
    order = np.argsort(offsets)
    return rows[order], offsets[order], places[order]
