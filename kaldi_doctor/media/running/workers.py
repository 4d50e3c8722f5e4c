"""Read a table's entries shard by shard, in this process or in several."""

import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, cast

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.media.entries import run_starts
from kaldi_doctor.media.files import DENSE
from kaldi_doctor.media.readings import Answer, Readings, Shard, joined_answers, merged
from kaldi_doctor.tables.arrays import ROWS_PER_PIECE, flags_at, pieces

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

    from kaldi_doctor.media.memory.memory import Memory

_FEW_ENTRIES = 100
_MOST_THREADS = 8
_SECONDS_TO_STOP = 2
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


def reader_of(shard: Shard) -> Callable[[Shard], Readings]:
    if shard.kind == "audio":
        from kaldi_doctor.media.audio.reading import read_audio

        return read_audio
    from kaldi_doctor.media.matrices.reading import read_matrices

    return read_matrices


def read_locally(
    whole: Shard, workers: int, advance: Callable[[int], object], memory: "Memory | None" = None
) -> Answer:
    if whole.kind != "audio" or len(whole.keys) < _FEW_ENTRIES:
        return _read_shards(whole, workers, advance, memory)
    from kaldi_doctor.media.audio.absent_folders import in_absent_folders

    if not (absent := in_absent_folders(whole)):
        return _read_shards(whole, workers, advance, memory)
    rows, parts = np.concatenate([rows for rows, _ in absent]), [cast(Readings, part) for _, part in absent]
    advance(len(rows))
    if not len(others := np.flatnonzero(~flags_at(rows, len(whole.keys)))):
        return Answer(merged(parts, rows))
    readings, remembered = _read_shards(whole.take(others), workers, advance, memory)
    return Answer(merged([*parts, readings], np.append(rows, others)), remembered)


def _read_shards(whole: Shard, workers: int, advance: Callable[[int], object], memory: "Memory | None") -> Answer:
    """Each shard is remembered as soon as it is read, so an interrupted run loses little."""
    read_afresh = reader_of(whole)

    def read(shard: Shard) -> Answer:
        return memory.read(read_afresh, shard) if memory else Answer(read_afresh(shard))

    shards = [whole.take(piece) for piece in pieces(len(whole.keys), _shard_size(whole, workers))] or [whole]
    workers = min(workers, len(shards))
    parts = {}
    spread = _in_threads if _is_array_work(whole) else _in_processes
    with closing(spread(read, shards, workers) if workers > 1 else _in_turn(read, shards)) as results:
        for index, answer in results:
            parts[index] = answer
            advance(len(answer.readings.fault))
    return joined_answers([parts[index] for index in range(len(shards))])


def _shard_size(whole: Shard, workers: int) -> int:
    """Long enough to be worth handing over, and short enough to share out evenly and to show progress."""
    count = len(whole.keys)
    if whole.full and (whole.kind == "audio" or whole.entries.piped.any()):
        return min(max(count // (32 * workers), 1), 256)
    if whole.kind == "audio" or len(run_starts(whole.entries.targets[:1000])) > 500:
        return 2048
    return min(max(count // (4 * workers), 2048), 8192) if whole.full else ROWS_PER_PIECE


def _is_array_work(whole: Shard) -> bool:
    """Headers close together are read in blocks, outside the interpreter lock, so threads save the cost of forking."""
    steps = np.diff(whole.entries.offsets[:1000])
    return whole.kind != "audio" and not whole.full and len(steps) > 0 and 0 < np.abs(steps).mean() < DENSE


def _in_threads(
    read: Callable[[Shard], Answer], shards: list[Shard], count: int
) -> Generator[tuple[int, Answer], None, None]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(count, _MOST_THREADS)) as pool:
        yield from enumerate(pool.map(read, shards))


def _in_turn(read: Callable[[Shard], Answer], shards: list[Shard]) -> Generator[tuple[int, Answer], None, None]:
    yield from enumerate(map(read, shards))


def _in_processes(
    read: Callable[[Shard], Answer], shards: list[Shard], count: int
) -> Generator[tuple[int, Answer], None, None]:
    """Forked workers inherit the shards. The library's pools hang if a worker dies, or cannot be stopped at once."""
    import multiprocessing
    from multiprocessing.connection import wait

    if multiprocessing.current_process().daemon:  # it may have no children
        yield from _in_turn(read, shards)
        return
    context, waiting = multiprocessing.get_context("fork"), iter(range(count, len(shards)))
    busy: dict[Connection, int] = {}
    with ExitStack() as workers:
        for index in range(count):
            ours, theirs = context.Pipe()
            busy[ours] = index
            process = context.Process(target=_serve, args=(read, shards, theirs, list(busy)), daemon=True)
            with _signals_held():
                process.start()
                workers.callback(_stop, process, ours)
            theirs.close()
            ours.send(index)
        while busy:
            for connection in cast("list[Connection]", wait(list(busy))):
                done = busy.pop(connection), _received(connection)
                if (following := next(waiting, None)) is None:
                    connection.close()
                else:
                    connection.send(following)
                    busy[connection] = following
                yield done


def _stop(process: "BaseProcess", connection: "Connection") -> None:
    """A worker whose connection is closed is already on its way out."""
    with _signals_held():
        if not connection.closed:
            process.terminate()
        process.join(_SECONDS_TO_STOP)
        process.kill()
        connection.close()


def _received(connection: "Connection") -> Answer:
    try:
        answer = connection.recv()
    except (EOFError, ConnectionError):
        raise DoctorError("a worker process died, perhaps for lack of memory; try a smaller --nj") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def _signals_held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, *_ENDINGS))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _unwind(number: int, _frame: object) -> None:
    sys.exit(128 + number)


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Where a signal would kill the process outright, exit through the code that ends workers and commands."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _serve(
    read: Callable[[Shard], Answer], shards: list[Shard], parent: "Connection", inherited: "list[Connection]"
) -> None:
    signal.signal(signal.SIGINT, lambda _number, _frame: None)  # the parent answers Ctrl-C by ending its workers
    signal.signal(signal.SIGTERM, _unwind)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGINT, *_ENDINGS))
    for connection in inherited:
        connection.close()  # so that the death of the parent shows as the end of its pipe
    with suppress(EOFError, ConnectionError):
        while True:
            index = parent.recv()
            try:
                answer: Answer | Exception = read(shards[index])
            except Exception as error:
                answer = error
            parent.send(answer)
