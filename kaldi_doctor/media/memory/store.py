"""A bounded map from keys to bytes in the user's cache folder. Whatever goes wrong with it only costs time."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

LARGEST = 1 << 30
"""In bytes."""

_SECONDS_TO_WAIT = 5
_KEYS_PER_QUERY = 500
_SCHEMA = "CREATE TABLE IF NOT EXISTS readings (key BLOB UNIQUE NOT NULL, value BLOB NOT NULL, checksum INTEGER)"


def store_path() -> Path:
    folder = os.environ.get("XDG_CACHE_HOME", "")
    return Path(folder if os.path.isabs(folder) else os.path.expanduser("~/.cache"), "kaldi-doctor", "readings.sqlite")


class Store:
    """It connects for each call, so that it can be used in threads and after a fork."""

    def __init__(self) -> None:
        self._path = store_path()
        self._is_writable = self._is_readable = self._path.is_absolute()

    def values_of(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        if keys and self._is_readable and os.path.exists(self._path):
            self._is_readable = False  # until this has worked, so that a locked file is waited for only once
            with self._troubles_passed_over(), closing(self._connect()) as database:
                found = _look_up(database, keys)
                self._is_readable = True
        return found

    def add(self, values: Mapping[bytes, bytes]) -> None:
        """Each goes after what its key has already, unless that holds it."""
        if not values or not self._is_writable:
            return
        self._is_writable = False
        with self._troubles_passed_over():
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with closing(self._connect()) as database, database:
                database.execute("BEGIN IMMEDIATE")  # so that no other run adds to a key in between
                earlier = _look_up(database, list(values))
                whole = {key: old if values[key] in old else old + values[key] for key, old in earlier.items()}
                rows = ((key, value, zlib.crc32(key + value)) for key, value in sorted({**values, **whole}.items()))
                database.executemany("INSERT OR REPLACE INTO readings VALUES (?, ?, ?)", rows)
                _forget_oldest(database)
            self._is_writable = True

    def _connect(self) -> sqlite3.Connection:
        # No write-ahead log, which does not work on NFS. No waiting for the disk, since each row has a checksum.
        database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT)
        try:
            database.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _troubles_passed_over(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError):
            pass  # locked, read-only or full
        except (sqlite3.Error, UnicodeDecodeError):
            with suppress(OSError):
                self._path.unlink()
                self._is_writable = self._is_readable = True


def _look_up(database: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[start : start + _KEYS_PER_QUERY]
        query = f"SELECT key, value, checksum FROM readings WHERE key IN ({','.join('?' * len(some))})"
        found |= {
            key: value for key, value, checksum in database.execute(query, some) if _is_whole(key, value, checksum)
        }
    return found


def _is_whole(key: object, value: object, checksum: object) -> bool:
    return isinstance(key, bytes) and isinstance(value, bytes) and zlib.crc32(key + value) == checksum


def _forget_oldest(database: sqlite3.Connection) -> None:
    """A tenth at a time. The file keeps its size, and new rows fill the pages that this frees."""
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    if (pages - free) * size > LARGEST:
        oldest = "SELECT rowid FROM readings ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM readings)"
        database.execute(f"DELETE FROM readings WHERE rowid IN ({oldest})")
