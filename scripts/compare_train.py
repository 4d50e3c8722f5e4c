#!/usr/bin/env python3
"""Compare the forecast's verdict with the real trainer on seeded set-ups, and follow the first advice of each.

Needs kaldi-doctor and Kaldi's programs on PATH, and a Kaldi checkout in KALDI_ROOT. Exits with 1 if a verdict, an exact
count or an advice is wrong.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from train_corpus import build, shell
from train_setups import SHELL_FUNCTIONS, Setup, setup

FINISHES, CONDITIONAL, FAILS, REFUSED = "will finish", "can finish once ...", "will fail", "command line refused"
ADVICE = "first advice of a failing run"
WRONG = {(FINISHES, False), (FAILS, True), (REFUSED, True), (ADVICE, False)}


@contextmanager
def prepared(corpus: Path, damage: list[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(corpus, Path(name, "recipe"), symlinks=True)
        shell(folder, "\n".join([SHELL_FUNCTIONS, *damage]))
        yield folder


def forecast(folder: Path, command: list[str]) -> tuple[str, dict[str, Any]]:
    done = shell(folder, f"kaldi-doctor egs --format json {shlex.join(command)}", check=False)
    if done.returncode == 2:
        return REFUSED, {"verdict": done.stderr.strip()}
    result = json.loads(done.stdout)
    return FAILS if result["outcome"] == "fails" else CONDITIONAL if result["conditions"] else FINISHES, result


def wrong_counts(folder: Path, result: dict[str, Any]) -> bool:
    """For a run that finished."""
    args = result["trainer_args"]
    exp = folder / args[args.index("--dir") + 1]
    logs = [exp / f"egs/log/get_egs.{number}.log" for number in range(1, len(result["jobs"]) + 1)]
    egs = [int(re.findall(r"examples, wrote (\d+)", log.read_text())[-1]) for log in logs]
    # Only train.py records its iterations.
    iterations = int((exp / "num_iters").read_text()) if (exp / "num_iters").exists() else result["num_iters"]
    return (egs, iterations) != ([job["egs"] for job in result["jobs"]], result["num_iters"])


def compare(corpus: Path, case: Setup, label: str, row: str | None = None) -> Iterator[tuple[str, bool, bool]]:
    """For each real run: the row of the table, whether the run finished, and whether the forecast was wrong."""
    with prepared(corpus, case.damage) as folder:
        verdict, result = forecast(folder, case.command)
        real = shell(folder, shlex.join(case.command), check=False)
        finished = real.returncode == 0
        miscounted = finished and verdict != REFUSED and result["exact"] and wrong_counts(folder, result)
    # Advice promises no more than the forecast of the advised run does.
    row = row if row and verdict != CONDITIONAL else verdict
    is_wrong = (row, finished) in WRONG or miscounted
    outcome = "finished with other counts" if miscounted else "finished" if finished else "died"
    print(f"{label}: {'WRONG, ' if is_wrong else ''}{outcome}; {result['verdict']}", file=sys.stderr)
    if is_wrong:
        print(*case.damage, shlex.join(case.command), real.stderr[-600:], sep="\n", file=sys.stderr)
    yield row, finished, is_wrong
    # The trainer has no --lat-nj: such advice is to make the lattices again.
    if row == FAILS and result["advice"] and "--lat-nj" not in (args := result["advice"][0]["args"]):
        advised = case._replace(command=[*case.command, *args])
        yield from compare(corpus, advised, f"{label} with {shlex.join(args)}", ADVICE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=120, help="how many set-ups")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--corpus", type=Path, help="keep the tiny corpus here, and use it again")
    options = parser.parse_args()
    if "KALDI_ROOT" not in os.environ:
        parser.error("set KALDI_ROOT to a Kaldi checkout")
    table: Counter[tuple[str, bool]] = Counter()
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        if not (corpus := options.corpus or Path(scratch, "corpus")).exists():
            build(corpus, Path(os.environ["KALDI_ROOT"]))
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            for row, finished, is_wrong in compare(corpus, setup(seed), f"seed {seed}"):
                table[row, finished] += 1
                wrong += is_wrong
    print("| Forecast | Finished | Died |\n|---|---|---|")
    for row in (FINISHES, CONDITIONAL, FAILS, REFUSED, ADVICE):
        print(f"| {row} | {table[row, True]} | {table[row, False]} |")
    print(f"\nWrong verdicts, exact counts or advice: {wrong}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
