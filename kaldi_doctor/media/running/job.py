"""One job of a cluster run: `python -m kaldi_doctor.media.running.job SHARD` reads it and writes SHARD.npz."""

import os
import sys
from pathlib import Path

from kaldi_doctor.media.memory.fingerprints import fingerprints, keys_to_remember
from kaldi_doctor.media.running.shard_files import Stored, digest, parse_shard, save_readings
from kaldi_doctor.media.running.workers import read_locally, unwinding_on_termination


def run_job(path: Path) -> None:
    content = path.read_bytes()
    shard, directory = parse_shard(path, content)
    os.chdir(directory)
    before = fingerprints(shard)
    readings = read_locally(shard, 1, lambda _count: None).readings
    stored = Stored(readings, keys_to_remember(shard, before, readings), digest(content))
    save_readings(path.with_name(f"{path.name}.npz"), stored)


if __name__ == "__main__":
    try:
        with unwinding_on_termination():
            run_job(Path(sys.argv[1]).absolute())
    except (OSError, MemoryError) as error:
        sys.exit(f"ERROR (kaldi-doctor:job) {type(error).__name__}: {error}")
