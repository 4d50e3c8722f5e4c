"""Shards and their readings as files, for the jobs of a cluster. Nothing is pickled."""

import hashlib
import io
import json
import os
import re
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.version import __version__
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.media.files import overlapped
from kaldi_doctor.media.readings import AudioReadings, MatrixReadings, Readings, Shard, fields_of
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import parse_table
from kaldi_doctor.tables.writing import replace_file, table_bytes

_WORD = re.compile(r"""[^\s'"|<>=,]+""")


class Stored(NamedTuple):
    readings: Readings
    files: str
    """The state of the shard's files before they were read."""


def shard_bytes(shard: Shard) -> bytes:
    """A line of settings, then the lines of the table."""
    how = {"kind": shard.kind, "full": shard.full, "time_limit": shard.time_limit, "longest_key": shard.longest_key}
    where = {"version": __version__, "cwd": os.getcwd()}
    return json.dumps(how | where).encode() + b"\n" + table_bytes(shard.keys, shard.entries.values)


def parse_shard(path: Path, content: bytes) -> tuple[Shard, str]:
    """The shard, and the directory against which its paths resolve."""
    settings, _, lines = content.partition(b"\n")
    how, table = json.loads(settings), parse_table(path, lines)
    entries = parse_entries(table.values)
    return Shard(how["kind"], how["full"], how["time_limit"], how["longest_key"], table.keys, entries), how["cwd"]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def state_of_files(shard: Shard) -> str:
    """A digest of the size and times of every file that the entries name, in commands too."""
    names: dict[str, None] = {}
    for target in dict.fromkeys(shard.entries.targets):
        names |= dict.fromkeys(_files_in(target) if target.endswith("|") else [target])
    return digest(repr(overlapped(_state, list(names))).encode())


def _files_in(command: str) -> list[str]:
    quoted = [single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", command)]
    words = [os.path.expanduser(os.path.expandvars(word)) for word in (*_WORD.findall(command), *quoted)]
    return [*words, *(word.rpartition(":")[0] for word in words if ":" in word)]


def _state(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else None


def save_readings(path: Path, stored: Stored, shard_digest: str) -> None:
    arrays = {"shard": np.array(shard_digest), "files": np.array(stored.files)}
    for name, values in fields_of(stored.readings).items():
        if isinstance(values, Column):
            arrays[f"text_{name}"] = np.frombuffer(values.as_lines(), np.uint8)
        else:
            arrays[f"array_{name}"] = values
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    replace_file(path, content.getbuffer())


def load_readings(path: Path, shard: Shard, shard_digest: str) -> Stored | None:
    """None if the file is missing or damaged, or answers another shard."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if arrays["shard"].item() != shard_digest:
                return None
            fields = {name.removeprefix("array_"): arrays[name] for name in arrays if name.startswith("array_")}
            for name in (name for name in arrays if name.startswith("text_")):
                fields[name.removeprefix("text_")] = Column.of(arrays[name].tobytes().split(b"\n")[:-1])
            return Stored(
                (AudioReadings if shard.kind == "audio" else MatrixReadings)(**fields), arrays["files"].item()
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None
