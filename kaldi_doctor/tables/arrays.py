"""Array types, and the loop that spreads array work over the cores in pieces that fit a cache."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Content = bytes | memoryview
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]

T = TypeVar("T")
R = TypeVar("R")

ROWS_PER_PIECE = 1 << 16
_MOST_THREADS = 4  # more only queue for the interpreter lock


def offset_type(size: int) -> type[np.signedinteger[Any]]:
    """The narrower type where it leaves room to look a little past the end."""
    return np.int32 if size < 2**31 - 2**16 else np.int64


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helpers() -> "ThreadPoolExecutor":
    """They stay between calls, since starting a thread takes as long as several pieces."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS - 1, "kaldi-doctor")


def _dismiss_helpers() -> None:
    if _helpers.cache_info().currsize:
        pool = _helpers()
        _helpers.cache_clear()
        pool.shutdown()


os.register_at_fork(before=_dismiss_helpers)  # a forked process has none of the threads, but all of their locks


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map on a few threads, which numpy lets run side by side.

    The caller works too, and waits for no helper that has not started. So calls can be nested, or made side by side.
    """
    if len(items) < 4 or cores() == 1:
        return [work(item) for item in items]
    waiting, results = iter(list(enumerate(items))), {}

    def take_turns() -> None:
        try:
            for place, item in waiting:
                results[place] = work(item)
        finally:
            list(waiting)  # after a failure or Ctrl-C, nothing is left for the others

    helping = []
    with suppress(RuntimeError):  # no more threads are to be had
        for _ in range(min(cores(), _MOST_THREADS) - 1):
            helping.append(_helpers().submit(take_turns))
    try:
        take_turns()
    finally:
        failures = [helper.exception() for helper in helping if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [results[place] for place in range(len(items))]


def pieces(count: int, size: int = ROWS_PER_PIECE) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def by_pieces(count: int, dtype: type[np.generic], work: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
    """One value for each of `count` rows, worked out a piece at a time so that temporaries stay small."""
    result = np.empty(count, dtype)

    def fill(piece: slice) -> None:
        result[piece] = work(piece)

    in_threads(fill, pieces(count))
    return result


def flags_at(positions: Ints, count: int) -> Flags:
    """True at the given positions; negative ones, which stand for "none", are passed over."""
    flags = np.zeros(count, bool)
    flags[positions[positions >= 0]] = True
    return flags


def picked(values: NDArray[Any], positions: Ints, default: float) -> NDArray[Any]:
    """`values[positions]`, with the default where a position is -1."""
    return np.append(values, np.array(default, values.dtype)).take(positions)


def commonest(values: Ints) -> int | None:
    """Of equally common values, the one that comes first."""
    if not len(values):
        return None
    if 2 * np.count_nonzero(values == values[0]) >= len(values):
        return int(values[0])
    distinct, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    return int(distinct[np.lexsort((firsts, -counts))[0]])


def median(values: NDArray[np.floating[Any]]) -> float:
    """As np.median, whose first call spends longer on imports than a small check takes."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    return float(np.partition(values, middle)[middle].mean())


def upper_median(values: NDArray[np.floating[Any]]) -> float:
    """Of an even number of values, the higher of the middle two."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
