"""Count strings that repeat many times, such as the words of transcripts."""

import numpy as np

from kaldi_doctor.tables.arrays import Ints, in_threads, pieces
from kaldi_doctor.tables.column import Column


def tally(column: Column) -> tuple[Ints, Ints]:
    """The first row of each different string, and how many rows hold it. The commonest come first.

    Each piece is counted alone, so that no index has to hold every row.
    """

    def in_piece(piece: slice) -> tuple[Ints, Ints]:
        rows, counts = _summed(column.take(piece), None)
        return rows + piece.start, counts

    rows, counts = map(np.concatenate, zip(*in_threads(in_piece, pieces(len(column)) or [slice(0, 0)])))
    firsts, totals = _summed(column.take(rows), counts)
    order = np.argsort(-totals, kind="stable")
    return rows[firsts[order]], totals[order]


def _summed(column: Column, weights: Ints | None) -> tuple[Ints, Ints]:
    totals = np.bincount(column.first_rows(), weights).astype(int)
    firsts = np.flatnonzero(totals)
    return firsts, totals[firsts]
