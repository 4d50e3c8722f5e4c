"""Shards and their readings as files, for the jobs of a cluster. Nothing is pickled."""

import hashlib
import io
import json
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.version import __version__
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.media.readings import Readings, Shard, fields_of, readings_type
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import parse_table
from kaldi_doctor.tables.schema import MediaKind
from kaldi_doctor.tables.writing import replace_file, table_bytes


class Stored(NamedTuple):
    readings: Readings
    keys: list[bytes]
    """Under which each may be remembered, or empty."""
    shard: str
    """The digest of the shard that it answers."""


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


def save_readings(path: Path, stored: Stored) -> None:
    arrays = {"shard": np.array(stored.shard), "keys": np.array([key.hex() for key in stored.keys], bytes)}
    for name, values in fields_of(stored.readings).items():
        if isinstance(values, Column):
            arrays[f"text_{name}"] = np.frombuffer(values.as_lines(), np.uint8)
        else:
            arrays[f"array_{name}"] = values
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    replace_file(path, content.getbuffer())


def load_readings(path: Path, kind: MediaKind) -> Stored | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            fields = {name.removeprefix("array_"): arrays[name] for name in arrays if name.startswith("array_")}
            for name in (name for name in arrays if name.startswith("text_")):
                fields[name.removeprefix("text_")] = Column.of(arrays[name].tobytes().split(b"\n")[:-1])
            keys = [bytes.fromhex(key.decode()) for key in arrays["keys"].tolist()]
            return Stored(readings_type(kind)(**fields), keys, arrays["shard"].item())
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None
