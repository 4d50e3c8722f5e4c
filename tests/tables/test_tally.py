import random
from collections import Counter

import pytest

from kaldi_doctor.tables.arrays import ROWS_PER_PIECE
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.tally import tally


@pytest.mark.parametrize("size", [0, 1, 500, 4 * ROWS_PER_PIECE + 7])
def test_the_commonest_come_first_and_ties_in_order_of_appearance(size):
    rng = random.Random(size)
    words = [f"w{int(rng.paretovariate(0.3)) % 90_000}" for _ in range(size)]
    rows, counts = tally(Column.of(words))
    assert [(words[row], count) for row, count in zip(rows, counts)] == Counter(words).most_common()
    first_rows = {word: row for row, word in reversed(list(enumerate(words)))}
    assert sorted(rows) == sorted(first_rows.values())
