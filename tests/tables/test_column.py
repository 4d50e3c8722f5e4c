"""Columns against Python's own strings, on seeded random input."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest

from kaldi_doctor.tables.column import Column, joined, stacked


def random_strings(rng, count):
    """Strings that share long prefixes, repeat, and straddle the widest window."""
    stems = [b"", b"spk", "说话人".encode(), b"x" * 250, b"x" * 256, b"y" * 700, b"\xff\x80"]
    stems = rng.sample(stems, rng.randint(1, len(stems)))
    return [rng.choice(stems) + bytes(rng.choices(b"ab-_\xe9", k=rng.randint(0, 9))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(25))
def test_operations_agree_with_python(seed):
    rng = random.Random(seed)
    count = rng.choice([0, 1, 2, 50, 400])
    ours, theirs = random_strings(rng, count), random_strings(rng, count)
    column, other = Column.of(ours), Column.of(theirs)

    assert [text.encode(errors="surrogateescape") for text in column] == ours
    assert column.equals(other).tolist() == [a == b for a, b in zip(ours, theirs)]
    assert column.steps().tolist() == [(b > a) - (b < a) for a, b in pairwise(ours)]
    assert column.argsort().tolist() == sorted(range(count), key=ours.__getitem__)
    assert column.find(other).tolist() == [ours.index(b) if b in ours else -1 for b in theirs]
    assert column.first_rows().tolist() == [ours.index(a) for a in ours]
    assert column.starts_with(b"spka").tolist() == [a.startswith(b"spka") for a in ours]
    assert column.ends_with(b"a-").tolist() == [a.endswith(b"a-") for a in ours]
    names, places = column.distinct()
    assert names == Column.of(sorted(set(ours)))
    assert names.take(places) == column
    assert joined(column, b"=>", other) == Column.of(a + b"=>" + b for a, b in zip(ours, theirs))
    assert stacked(column, other) == Column.of(ours + theirs)


def test_operations_span_pieces():
    numbers = np.random.default_rng(0).integers(0, 120_000, 150_000)
    texts = [f"utt{number}" for number in numbers]
    column = joined(b"utt", Column.of_integers(numbers))
    assert list(column) == texts
    assert list(column.take(column.argsort())) == sorted(texts)
    names, places = column.distinct()
    assert list(names) == sorted(set(texts))
    assert (names.find(column) == places).all()


def test_numbers_are_rounded_as_python_rounds_them():
    rng = random.Random(0)
    texts = [f"{rng.uniform(0, 10 ** rng.randint(0, 7)):.{rng.randint(0, 20)}f}" for _ in range(3000)]
    texts += ["0", ".54", "5.", "1.5e-1", "-1", "+2", "1E3", "0" * 40 + "1"]
    assert Column.of(texts).numbers().tolist() == [float(text) for text in texts]


@pytest.mark.parametrize("text", ["", ".", "N/A", "0,20", "1.2.3", "00:00.20", "nan", "inf", "1e300", "1_0", "--1"])
def test_other_text_is_no_number(text):
    assert math.isnan(Column.of([text]).numbers()[0])


@pytest.mark.parametrize("seed", range(25))
def test_starts_and_ends_of_any_length_agree_with_python(seed):
    rng = random.Random(seed)
    strings = random_strings(rng, 60)
    for text in rng.sample(strings, 10):
        size = rng.choice([1, 8, 9, 251, 257, 1000])
        assert Column.of(strings).starts_with(text[:size]).tolist() == [s.startswith(text[:size]) for s in strings]
        assert Column.of(strings).ends_with(text[-size:]).tolist() == [s.endswith(text[-size:]) for s in strings]
