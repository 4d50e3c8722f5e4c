"""Read a table's entries shard by shard, in this process or in several."""

import os
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, cast

from kaldi_doctor.errors import DoctorError
from kaldi_doctor.media.entries import run_starts
from kaldi_doctor.media.readings import Readings, Shard, merged
from kaldi_doctor.tables.arrays import pieces

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_SECONDS_TO_STOP = 2


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def reader_of(shard: Shard) -> Callable[[Shard], Readings]:
    if shard.kind == "audio":
        from kaldi_doctor.media.audio import read_audio

        return read_audio
    from kaldi_doctor.media.matrices import read_matrices

    return read_matrices


def read_locally(whole: Shard, workers: int, advance: Callable[[int], object]) -> Readings:
    read = reader_of(whole)
    shards = [whole.take(piece) for piece in pieces(len(whole.keys), _shard_size(whole, workers))] or [whole]
    workers = min(workers, len(shards))
    parts = {}
    with closing(_in_processes(read, shards, workers) if workers > 1 else _in_turn(read, shards)) as results:
        for index, readings in results:
            parts[index] = readings
            advance(len(readings.fault))
    return merged([parts[index] for index in range(len(shards))])


def _shard_size(whole: Shard, workers: int) -> int:
    """Long enough to be worth handing over, and short enough to share out evenly and to show progress."""
    count = len(whole.keys)
    if whole.full and (whole.kind == "audio" or whole.entries.piped.any()):
        return min(max(count // (32 * workers), 1), 256)
    if whole.kind == "audio" or len(run_starts(whole.entries.targets[:1000])) > 500:
        return 2048
    return min(max(count // (4 * workers), 2048), 8192) if whole.full else 32768


def _in_turn(read: Callable[[Shard], Readings], shards: list[Shard]) -> Generator[tuple[int, Readings], None, None]:
    yield from enumerate(map(read, shards))


def _in_processes(
    read: Callable[[Shard], Readings], shards: list[Shard], count: int
) -> Generator[tuple[int, Readings], None, None]:
    """Forked workers inherit the shards. The library's pools hang if a worker dies, or cannot be stopped at once."""
    import multiprocessing
    from multiprocessing.connection import wait

    context = multiprocessing.get_context("fork")
    if multiprocessing.current_process().daemon:  # it may have no children
        yield from _in_turn(read, shards)
        return
    waiting, busy, processes = iter(range(len(shards))), {}, []
    try:
        for index in (next(waiting) for _ in range(count)):
            ours, theirs = context.Pipe()
            busy[ours] = index
            processes.append(context.Process(target=_serve, args=(read, shards, theirs, list(busy)), daemon=True))
            processes[-1].start()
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
    finally:
        started = [process for process in processes if process.pid]
        for process in started:
            process.terminate()
        for process in started:
            process.join(_SECONDS_TO_STOP)
            process.kill()


def _received(connection: "Connection") -> Readings:
    try:
        answer = connection.recv()
    except (EOFError, ConnectionError):
        raise DoctorError("a worker process died, perhaps for lack of memory; try a smaller --nj") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def exit_on_termination() -> None:
    """Unwind instead of dying at once, so that the running command is ended too."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def _serve(
    read: Callable[[Shard], Readings], shards: list[Shard], parent: "Connection", inherited: "list[Connection]"
) -> None:
    signal.signal(signal.SIGINT, lambda _number, _frame: None)  # the parent answers Ctrl-C by ending its workers
    exit_on_termination()
    for connection in inherited:
        connection.close()  # so that the death of the parent shows as the end of its pipe
    with suppress(EOFError, ConnectionError):
        while True:
            index = parent.recv()
            try:
                answer: Readings | Exception = read(shards[index])
            except Exception as error:
                answer = error
            parent.send(answer)
