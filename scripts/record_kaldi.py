#!/usr/bin/env python3
"""Run Kaldi's scripts on the seeded directories of the tests, and write their results to tests/kaldi_results.json.

    KALDI_ROOT=~/kaldi .venv/bin/python scripts/record_kaldi.py

It needs the test extra, a git checkout of Kaldi, Kaldi's binaries and sox on PATH, and the en_US.UTF-8 locale.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from recorded_support import CASES, LIVE, RECORDING, Case


def line_of(case: Case) -> str:
    """One line for each case, so that a diff of the recording shows which cases changed."""
    with tempfile.TemporaryDirectory() as folder:
        return f"{json.dumps(case.name)}: {json.dumps(case.record(Path(folder)))}"


def main() -> None:
    if not LIVE:
        sys.exit("set KALDI_ROOT to a git checkout of Kaldi")
    commit = subprocess.check_output(["git", "-C", os.environ["KALDI_ROOT"], "rev-parse", "HEAD"], text=True).strip()
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            lines = ",\n".join(pool.map(line_of, CASES))
    except pytest.skip.Exception as lack:
        sys.exit(f"nothing was recorded: {lack}")
    head = f'"made_by": "scripts/record_kaldi.py", "kaldi_commit": "{commit}"'
    RECORDING.write_text(f'{{{head}, "cases": {{\n{lines}\n}}}}\n', encoding="utf-8")
    print(f"recorded {len(CASES)} cases with Kaldi {commit[:9]}")


if __name__ == "__main__":
    main()
