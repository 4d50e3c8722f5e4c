"""The `kaldi-doctor` command: one module for each subcommand, and the options that they share."""

import gc
import os
import sys

_WITHOUT_ARRAYS = ("explain",)
_MALLOC_SETTINGS = {-3: 32 << 20, -1: 1 << 30, -8: 1}
"""M_MMAP_THRESHOLD, M_TRIM_THRESHOLD and M_ARENA_MAX of glibc."""


def _reuse_freed_memory() -> None:
    """By default each large array is mapped afresh, and touching new pages takes a third of a large check."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting, value in _MALLOC_SETTINGS.items():
            mallopt(setting, value)


def main() -> None:
    """Most of a small check is the start and the end of the process, so both are kept short."""
    # No linear algebra is done here, and starting its threads costs more than checking a small directory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The data lives in arrays, so the search for cycles finds next to nothing.
    gc.set_threshold(200_000)
    if sys.argv[1:] and sys.argv[1][:1] != "-" and sys.argv[1] not in _WITHOUT_ARRAYS:
        import numpy  # noqa: F401 (at the end of a long chain of imports, it takes a third longer to load)

        _reuse_freed_memory()
    from kaldi_doctor.cli.group import cli

    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as with >&-
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    try:
        cli(prog_name="kaldi-doctor")
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        # Every file is closed and every worker has ended. Taking the modules apart would only cost time.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)
