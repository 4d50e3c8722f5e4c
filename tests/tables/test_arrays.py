"""The loop over threads."""

import os
import threading

import numpy as np
import pytest

from kaldi_doctor.tables import arrays
from kaldi_doctor.tables.arrays import in_threads, median


@pytest.fixture(autouse=True)
def several_cores(monkeypatch):
    monkeypatch.setattr(arrays, "cores", lambda: 4)


def test_results_keep_their_order_when_calls_are_nested():
    def row(number):
        return in_threads(lambda other: number * other, range(20))

    assert in_threads(row, range(20)) == [[number * other for other in range(20)] for number in range(20)]


@pytest.mark.parametrize("in_helper", [False, True])
def test_a_failure_reaches_the_caller_after_all_work_has_ended(in_helper):
    all_busy, running = threading.Barrier(4, timeout=20), set()

    def work(item):
        running.add(item)
        try:
            if item < 4:
                all_busy.wait()
            if item < 4 and (threading.current_thread() is not threading.main_thread()) == in_helper:
                raise ValueError(item)
        finally:
            running.remove(item)

    with pytest.raises(ValueError):
        in_threads(work, range(1000))
    assert not running


@pytest.mark.filterwarnings("ignore:.*multi-threaded")  # of the test runner's own threads
def test_no_helper_is_left_for_a_fork_and_both_sides_go_on():
    in_threads(str, range(100))
    if not (child := os.fork()):
        os._exit(in_threads(abs, range(100)) != list(range(100)))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("kaldi-doctor")]
    assert in_threads(abs, range(100)) == list(range(100))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_the_median_is_that_of_numpy(count):
    values = np.random.default_rng(count).random(count)
    assert median(values) == np.median(values)
