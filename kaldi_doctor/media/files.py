"""Read parts of files: without waiting on a FIFO, and many at a time where the disk is slow."""

import errno
import os
import resource
from collections.abc import Callable, Sequence
from typing import TypeVar

from kaldi_doctor.media.faults import Fault, Unusable

T = TypeVar("T")
R = TypeVar("R")

DENSE = 6 << 10
"""With headers closer than this on average, reading everything is quicker than a call for each."""
OPEN_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
_BATCH = 64
_READS_IN_FLIGHT = 16
_READS_PER_TURN = 8
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_THIS_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


class MediaFile:
    """An open file. Within its `with` block, any failure to read it raises `Unusable` with its name."""

    __slots__ = ("descriptor", "path", "size")

    def __init__(self, path: str) -> None:
        self.path = path

    def __enter__(self) -> "MediaFile":
        try:
            self.descriptor = os.open(self.path, OPEN_FLAGS)
        except OSError as error:
            raise self._failure(error) from None
        try:
            self.size = os.lseek(self.descriptor, 0, os.SEEK_END)
        except OSError as error:
            self.__exit__(None, error, None)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        os.close(self.descriptor)
        if isinstance(error, OSError):
            raise self._failure(error) from None
        if isinstance(error, Unusable):
            error.source = self.path

    def _failure(self, error: OSError) -> Unusable:
        if error.errno in _ABSENT:
            return Unusable(Fault.MISSING, source=self.path)
        reason = "Is a pipe or device, not a file" if error.errno == errno.ESPIPE else error.strerror
        return Unusable(Fault.UNREADABLE, reason or str(error), self.path)

    def read(self, offset: int, count: int) -> bytes:
        return os.pread(self.descriptor, count, offset) if offset < self.size else b""


def overlapped(read: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map in order. Cached reads are quickest one by one; once they wait for a disk, several go at a time."""
    results: list[R] = []
    while len(results) < len(items):
        waits = resource.getrusage(_THIS_THREAD).ru_nvcsw
        results += map(read, items[len(results) : len(results) + _BATCH])
        if len(results) < len(items) and resource.getrusage(_THIS_THREAD).ru_nvcsw - waits > _BATCH // 2:
            from concurrent.futures import ThreadPoolExecutor

            rest = items[len(results) : len(results) + _READS_IN_FLIGHT * _BATCH]
            turns = [rest[start : start + _READS_PER_TURN] for start in range(0, len(rest), _READS_PER_TURN)]
            with ThreadPoolExecutor(_READS_IN_FLIGHT) as pool:
                for done in pool.map(lambda turn: list(map(read, turn)), turns):
                    results += done
    return results
