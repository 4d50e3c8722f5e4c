import contextlib
import fcntl
import itertools
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import pytest
from media_support import as_lists, directory, faults, measure, numbered
from support import run, write_wav

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.files import overlapped

HANGS = "sh -c 'echo $$ >> started; exec sleep 600' | cat |"
FRAMES = [sys.executable, "-m", "kaldi_doctor", "frames", "data", "--level", "full"]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def started():
    return Path("started").read_text().split() if Path("started").exists() else []


def test_workers_give_what_one_process_does():
    entries = [str(write_wav(f"{index}.wav", 500 + index)) for index in range(7)] + [
        "gone.wav",
        "cat 1.wav |",
        "exit 3 |",
    ]
    directory({"wav.scp": numbered(entries * 5)})
    alone = measure(level="full", nj=1).audio
    assert as_lists(measure(level="full", nj=3).audio) == as_lists(alone)
    assert list(alone.samples[:10]) == [*range(500, 507), -1, 501, -1]


def test_threads_keep_the_order_of_a_large_archive():
    heights = [1 + index % 7 for index in range(70_000)]
    objects = [b"k \0BCM3 " + struct.pack("<ffii", 0, 1, height, 1) + bytes(height) for height in heights]
    Path("a.ark").write_bytes(b"".join(objects))
    starts = list(itertools.accumulate(map(len, objects[:-1]), initial=2))
    directory({"feats.scp": numbered(f"a.ark:{start}" for start in reversed(starts))})
    assert measure(nj=3).features.rows.tolist() == heights[::-1]


def test_pipes_that_hang_flood_or_die():
    write_wav("a.wav", 800)
    entries = [HANGS, "yes |", "yes >&2 |", "cat a.wav; kill -9 $$ |", "cat a.wav; exit 1 |", "cat |", "cat a.wav |"]
    directory({"wav.scp": numbered(entry.replace(">&2 |", ">&2; : |") for entry in entries)})
    audio = measure(level="full", pipe_timeout=1.5, nj=4).audio
    assert faults(audio) == [Fault.TIMED_OUT, Fault.DAMAGED, Fault.TIMED_OUT, *[Fault.PIPE_FAILED] * 3, Fault.NONE]
    assert list(audio.samples[3:]) == [800, 800, -1, 800]
    assert started() and eventually(lambda: not any(map(is_alive, started())))


@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 3), (signal.SIGTERM, 2)])
def test_an_interrupt_leaves_no_process(number, jobs):
    directory({"wav.scp": numbered([HANGS] * 6)})
    with subprocess.Popen(
        [*FRAMES, "--nj", str(jobs)],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert eventually(lambda: len(started()) == jobs)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.communicate(timeout=30)[1] == b""
    assert process.returncode == 128 + number
    assert eventually(lambda: not any(map(is_alive, started())))
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_dead_worker_is_an_error_and_no_hang():
    directory({"wav.scp": numbered(["kill -9 $PPID; : |"] * 2)})
    with pytest.raises(DoctorError, match="worker process died"):
        _ = measure(level="full", nj=2).audio


def test_progress_shows_on_a_terminal_only():
    write_wav("a.wav", 800)
    directory({"wav.scp": numbered(["sleep 0.2; cat a.wav |"] * 4)})
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run([*FRAMES, "--nj", "1"], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece
    assert b"\r" in shown.replace(b"\r\n", b"")
    assert "\r" not in run(*FRAMES[3:]).stderr


def test_reads_that_wait_overlap_and_keep_their_order():
    def slow(item):
        time.sleep(0.001)
        return item, threading.get_ident()

    items, threads = zip(*overlapped(slow, range(300)))
    assert items == tuple(range(300))
    assert 2 < len(set(threads)) <= 17
