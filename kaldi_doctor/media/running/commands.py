"""Run a command from a table, under a time limit and leaving nothing behind. No other module starts one."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator

from kaldi_doctor.media.faults import Fault, Unusable

_CHUNK = 1 << 20
_KEPT_OF_ERRORS = 4096
_LONGEST_COMPLAINT = 200
_LONGEST_WAIT = 3600


class Command:
    """A running pipeline. Leaving the `with` block ends every process of it."""

    def __init__(self, text: str, time_limit: float) -> None:
        self._text = text
        self._time_limit = time_limit
        self._errors = b""

    def __enter__(self) -> "Command":
        self._deadline = time.monotonic() + self._time_limit
        pipe = subprocess.PIPE
        try:
            # Its own session makes the pipeline one group to kill, and keeps it off the terminal.
            self._process = subprocess.Popen(
                self._text, shell=True, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise Unusable(Fault.UNREADABLE, f"the shell could not be started: {error.strerror}") from None
        return self

    def __exit__(self, *_error: object) -> None:
        with self._process, contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def output(self) -> Iterator[bytes]:
        """Standard output, a piece at a time, up to its end."""
        stdout, stderr = self._process.stdout, self._process.stderr
        assert stdout and stderr
        with selectors.PollSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ)
            selector.register(stderr, selectors.EVENT_READ)
            while selector.get_map():
                for ready, _ in selector.select(min(self._time_left(), _LONGEST_WAIT)):
                    if not (chunk := os.read(ready.fd, _CHUNK)):
                        selector.unregister(ready.fileobj)
                    elif ready.fileobj is stdout:
                        yield chunk
                    else:
                        self._errors = (self._errors + chunk)[-_KEPT_OF_ERRORS:]

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise self._late()
        return left

    def _late(self) -> Unusable:
        return Unusable(Fault.TIMED_OUT, f"still running after {self._time_limit:g} s")

    def failure(self) -> Unusable | None:
        """How the command failed, if it did. Call it when the output has ended."""
        try:
            status = self._process.wait(self._time_left())
        except subprocess.TimeoutExpired:
            raise self._late() from None
        if status == 0:
            return None
        ending = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
        return Unusable(Fault.NO_PROGRAM if status == 127 else Fault.PIPE_FAILED, self.with_complaint(ending))

    def with_complaint(self, what: str) -> str:
        """Add the line of standard error that says most."""
        lines = [line.strip() for line in self._errors.decode(errors="replace").replace("\0", "").splitlines()]
        telling = [line for line in lines if "error" in line.lower() or "FAIL" in line or "not found" in line]
        complaint = telling[0] if telling else next(filter(None, reversed(lines)), "")
        return f"{what}: {complaint[:_LONGEST_COMPLAINT]}" if complaint else what
