"""Send shards through one of Kaldi's job wrappers, and take up an unfinished run where it stopped."""

import contextlib
import glob
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import command, counted, quoted
from kaldi_doctor.media.memory.memory import Memory, Recalled
from kaldi_doctor.media.readings import Answer, Shard, joined_answers
from kaldi_doctor.media.running.shard_files import digest, load_readings, shard_bytes
from kaldi_doctor.tables.writing import replace_file

_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_TO_STOP = 2


@dataclass
class _Job:
    number: int
    shard: Shard
    path: Path
    digest: str
    log: str = ""

    @property
    def result(self) -> Path:
        return self.path.with_name(f"{self.path.name}.npz")


class Cluster:
    """Jobs never open the memory, which may be on NFS. Each returns the keys under which this process keeps it."""

    def __init__(self, wrapper: str, folder: str | os.PathLike[str], memory: Memory | None) -> None:
        self._memory = memory
        self._wrapper = _wrapper_words(wrapper)
        self._folder = Path(folder)
        # The wrappers paste these paths into a shell command unquoted, and replace JOB anywhere in it.
        if re.search(r"JOB|^-|[^\w./+,:@%-]", str(folder)):
            raise DoctorError(
                f"Kaldi's job wrappers cannot take the path {quoted(str(folder))}; "
                "pass a --work-dir without spaces, shell characters or the word JOB"
            )
        self._resuming = any(self._folder.glob("*.unfinished"))

    def read(self, name: str, whole: Shard, count: int, advance: Callable[[int], object]) -> Answer:
        (self._folder / "log").mkdir(parents=True, exist_ok=True)
        marker = self._folder / f"{name}.unfinished"
        marker.touch()
        count = min(count, len(whole.keys))
        bounds = [len(whole.keys) * number // count for number in range(count + 1)]
        shards = [whole.take(slice(*piece)) for piece in itertools.pairwise(bounds)]
        recalled = self._recalled(name, shards)
        advance(sum(len(each.rows) for each in recalled.values()))
        unread = {n: shard.take(recalled[n].unread) if recalled else shard for n, shard in enumerate(shards, 1)}
        jobs = [self._prepared(name, number, shard) for number, shard in unread.items() if len(shard.keys)]
        complaint = self._submit(name, jobs, advance) if jobs else ""
        fresh = {}
        for job in jobs:
            if (stored := load_readings(job.result, whole.kind)) and stored.shard == job.digest:
                fresh[job.number] = stored.readings
                if self._memory and whole.full:
                    self._memory.keep(stored.keys, stored.readings)
        if failed := [job for job in jobs if job.number not in fresh]:
            raise DoctorError(_failure(name, failed, count, complaint))
        marker.unlink(missing_ok=True)
        return joined_answers([recalled[n].completed(fresh.get(n)) if recalled else Answer(fresh[n]) for n in unread])

    def _recalled(self, name: str, shards: list[Shard]) -> dict[int, Recalled]:
        """By the job's number. Looking a header up costs about as much as reading it, so that is only for resuming."""
        if not self._memory or not (shards[0].full or self._resuming):
            return {}
        for result in self._folder.glob(f"{glob.escape(name)}.*.npz") if self._resuming else ():
            if stored := load_readings(result, shards[0].kind):
                self._memory.keep(stored.keys, stored.readings)
        return {number: self._memory.recall(shard) for number, shard in enumerate(shards, 1)}

    def _prepared(self, name: str, number: int, shard: Shard) -> _Job:
        content = shard_bytes(shard)
        job = _Job(number, shard, self._folder / f"{name}.{number}", digest(content))
        job.result.unlink(missing_ok=True)
        replace_file(job.path, content)
        return job

    def _submit(self, name: str, jobs: list[_Job], advance: Callable[[int], object]) -> str:
        """Run the jobs to their end, and return the last thing that the wrappers said."""
        script = self._folder / "job.sh"
        launch = command(sys.executable, "-m", "kaldi_doctor.media.running.job")
        replace_file(script, os.fsencode(f'OPENBLAS_NUM_THREADS=1 exec {launch} "$1"\n'))
        runs = [
            [job for _, job in run] for _, run in itertools.groupby(enumerate(jobs), lambda at: at[1].number - at[0])
        ]
        with tempfile.TemporaryFile() as said, contextlib.ExitStack() as running:
            wrappers = []
            for run in runs:
                # The queue wrappers name their own files after the log, so calls at the same time need different ones.
                log = (
                    self._folder
                    / "log"
                    / (f"{name}.JOB.log" if len(runs) == 1 else f"{name}.from{run[0].number}.JOB.log")
                )
                for job in run:
                    job.log = str(log).replace("JOB", str(job.number))
                words = [
                    f"JOB={run[0].number}:{run[-1].number}",
                    str(log),
                    "sh",
                    str(script),
                    f"{self._folder / name}.JOB",
                ]
                wrapper = subprocess.Popen(
                    [*self._wrapper, *words], stdin=subprocess.DEVNULL, stdout=said, stderr=said, start_new_session=True
                )
                running.callback(_stop, wrapper)
                wrappers.append(wrapper)
            _wait(wrappers, jobs, advance)
            said.seek(max(said.seek(0, os.SEEK_END) - 1000, 0))
            return said.read().decode(errors="replace").strip().rpartition("\n")[2]


def _wrapper_words(wrapper: str) -> list[str]:
    try:
        program, *options = shlex.split(wrapper)
    except ValueError:
        raise DoctorError(f'--cmd {quoted(wrapper)} is not a command such as "slurm.pl --mem 2G"') from None
    if not (found := shutil.which(program) or shutil.which(program, path="utils")):
        raise DoctorError(f"--cmd: {quoted(program)} is not on PATH or in utils/; run `. ./path.sh` first")
    return [found, *options]


def _wait(wrappers: "list[subprocess.Popen[bytes]]", jobs: list[_Job], advance: Callable[[int], object]) -> None:
    looked = time.monotonic()
    while any(wrapper.poll() is None for wrapper in wrappers):
        time.sleep(_POLL_SECONDS)
        if time.monotonic() - looked > _SECONDS_BETWEEN_LOOKS:
            looked, left = time.monotonic(), [job for job in jobs if not job.result.exists()]
            advance(sum(len(job.shard.keys) for job in jobs) - sum(len(job.shard.keys) for job in left))
            jobs = left


def _stop(wrapper: "subprocess.Popen[bytes]") -> None:
    """On SIGTERM, queue.pl cancels its jobs; those of run.pl are in its group."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if wrapper.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(wrapper.pid, number)
                wrapper.wait(_SECONDS_TO_STOP)


def _failure(name: str, failed: list[_Job], count: int, complaint: str) -> str:
    logs = ", ".join(job.log for job in failed[:3]) + (f" and {len(failed) - 3} more" if len(failed) > 3 else "")
    said = f" (the wrapper said: {complaint})" if complaint else ""
    return (
        f"{len(failed)} of {counted(count, 'job')} reading {name} gave no result; see {logs}{said}. "
        "The same command again reads only what is left"
    )
