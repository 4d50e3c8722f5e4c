import numpy as np
import pytest

from kaldi_doctor.toolkits.batching.batches import Batches, by_length, packed, run_sizes
from kaldi_doctor.toolkits.batching.counting import count_split


def lists(batches):
    return [batches.rows[start : start + size].tolist() for start, size in zip(batches.starts, batches.sizes)]


@pytest.mark.parametrize("seed", range(30))
def test_array_operations_match_lists(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, 9, rng.integers(1, 12))
    batches = Batches.cut(rng.permutation(100), sizes)
    plain, lengths, ranks = lists(batches), rng.integers(1, 50, 100), int(rng.integers(1, 5))
    chosen = rng.integers(0, len(sizes), 6)
    assert lists(batches.take(chosen)) == [plain[place] for place in chosen]
    assert lists(batches.reversed_within()) == [batch[::-1] for batch in plain]
    assert lists(batches.halves()) == [batch[start::2] for start in (0, 1) for batch in plain]
    assert batches.longest(lengths).tolist() == [max(lengths[batch], default=0) for batch in plain]
    pieces = [batch[start : start + 3] for batch in plain for start in range(0, len(batch), 3)]
    assert lists(batches.in_pieces(np.full(len(sizes), 3))) == pieces
    for rank, share in enumerate(batches.shared(batches.positions % ranks, ranks)):
        assert lists(share) == [batch[rank::ranks] for batch in plain if len(batch) > rank]


@pytest.mark.parametrize("seed", range(30))
def test_packed_batches_are_full_and_within_budget(seed):
    rng = np.random.default_rng(seed)
    costs, budget = rng.integers(1, 30, 200), int(rng.integers(30, 200))
    batches = lists(packed(np.arange(200), costs, budget))
    assert [row for batch in batches for row in batch] == list(range(200))
    assert all(len(batch) * costs[batch].max() <= budget for batch in batches)
    for batch, following in zip(batches, batches[1:]):  # noqa: RUF007
        assert (len(batch) + 1) * costs[[*batch, following[0]]].max() > budget


def test_a_first_example_over_budget_leaves_an_empty_batch():
    assert lists(packed(np.arange(3), np.array([11, 2, 2]), 10)) == [[], [0], [1, 2]]


@pytest.mark.parametrize(
    "lengths", [[3, 1, 3, 1], [70_000, 4464, 70_000, 4464], [1.5, 1.25, 1.5, 1.25], [1, -1, 1, -1]]
)
def test_sorting_is_stable_for_any_lengths(lengths):
    assert by_length(np.arange(4), np.array(lengths)).tolist() == [1, 3, 0, 2]


def test_runs():
    assert run_sizes(np.array([0, 0, 2, 5, 5, 5])).tolist() == [2, 1, 3]
    assert run_sizes(np.zeros(0, int)).tolist() == []


def test_a_split_counts_filtered_dropped_repeated_and_padding():
    kept = np.array([True, True, True, True, False])
    ranks = [Batches.cut(np.array([0, 1]), [2]), Batches.cut(np.array([2, 0]), [1, 1])]
    split = count_split(kept, ranks, np.array([10, 30, 20, 5, 5]))
    assert (split.examples, split.filtered, split.batches, split.dropped, split.repeated) == (5, 1, [1, 2], 1, 1)
    assert [rank.batch_padding.tolist() for rank in split.ranks] == [[0.3333], [0, 0]]
    assert split.padding == pytest.approx(20 / 90, abs=1e-4)
