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
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from other_setups import FAMILIES, other_setup, real_commands
from train_corpus import build, shell
from train_setups import SHELL_FUNCTIONS, Setup, chain_setup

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


def _logged(log: Path, pattern: str) -> int:
    return int(re.findall(pattern, log.read_text(errors="replace"))[-1])


def wrong_counts(folder: Path, result: dict[str, Any], old_logs: list[Path]) -> bool:
    """For a run that finished: the egs of each job and archive, the iterations and the minibatches."""
    args = result["trainer_args"]
    exp = folder / args[args.index("--dir") + 1]
    egs = folder / args[args.index("--egs.dir") + 1] if "--egs.dir" in args else exp / "egs"
    jobs, archives = (range(1, len(result[name]) + 1) for name in ("jobs", "archives"))
    expected = {name: [each["egs"] for each in result[name]] for name in ("jobs", "archives")}
    if (exp / "raw_egs").exists():
        real = {
            "jobs": [_logged(exp / f"raw_egs/log/get_egs.{job}.log", r"into (\d+) chunks") for job in jobs],
            "archives": [len(path.read_bytes().splitlines()) for path in sorted(egs.glob("train.*.scp"), key=_number)],
        }
    else:
        name = "train_create_examples" if (egs / "pdf2num").exists() else "get_egs"
        real = {
            "jobs": [_logged(egs / f"log/{name}.{job}.log", r"wrote (\d+)") for job in jobs],
            "archives": [_logged(egs / f"log/shuffle.{archive}.log", r"order of (\d+)") for archive in archives],
        }
    if not result["speech"]:  # An earlier run has removed the archives that its logs count.
        del real["archives"], expected["archives"]
    if (lengths := egs / "temp/archive_chunk_lengths").exists():
        real["widths"] = list(map(int, lengths.read_text().split()[1::2]))
        expected["widths"] = [archive["width"] for archive in result["archives"]]
    # A resumed run has the logs of the earlier one too.
    if not any(log.parent.parent == exp for log in old_logs):
        logs, merged = list(exp.glob("log/train.*.log")), r"into (\d+) minibatches"
        real["minibatches"] = [sum(_logged(log, merged) for log in logs)]
        expected["minibatches"] = [result["num_minibatches"]]
        if "--exit-stage" not in args:
            real["iterations"], expected["iterations"] = [len(set(map(_number, logs)))], [result["num_iters"]]
        if result["combine"]:
            real["combine"] = [_logged(exp / "log/combine.log", each) for each in (r"Processed (\d+)", merged)]
            expected["combine"] = [result["combine"]["egs"], result["combine"]["minibatches"]]
    if (exp / "den.fst").exists():  # Chain normalizes its egs after the jobs, which rejects one now and then.
        real = {name: counts for name, counts in real.items() if name in ("jobs", "iterations")}
        expected = {name: expected[name] for name in real}
    if real != expected:
        print(f"real {real}, forecast {expected}", file=sys.stderr)
    return real != expected


def _number(path: Path) -> int:
    return int(path.name.split(".")[1])


def compare(
    corpus: Path, case: Setup, label: str, kept: Path | None, row: str | None = None
) -> Iterator[tuple[str, bool, bool]]:
    """For each real run: the row of the table, whether the run finished, and whether the forecast was wrong."""
    with prepared(corpus, case.damage) as folder:
        verdict, result = forecast(folder, case.command)
        old_logs = list(folder.glob("exp/*/log/train.0.1.log"))
        real = shell(folder, real_commands(case.command), check=False)
        finished = real.returncode == 0
        miscounted = finished and verdict != REFUSED and result["exact"] and wrong_counts(folder, result, old_logs)
        if kept and not finished:
            (folder / "run.log").write_text(real.stdout + real.stderr)
            kept.mkdir(parents=True, exist_ok=True)
            copy = tempfile.mkdtemp(prefix=re.sub(r"\W+", "-", f"{label[:80]} "), dir=kept)
            shutil.copytree(folder, copy, symlinks=True, dirs_exist_ok=True)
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
        yield from compare(corpus, advised, f"{label} with {shlex.join(args)}", kept, ADVICE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=["chain", *FAMILIES], default="chain", help="which trainers")
    parser.add_argument("--keep-failed", type=Path, help="copy the directory of each run that dies into this folder")
    parser.add_argument("--seeds", type=int, default=120, help="how many set-ups")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--corpus", type=Path, help="keep the tiny corpus here, and use it again")
    options = parser.parse_args()
    if "KALDI_ROOT" not in os.environ:
        parser.error("set KALDI_ROOT to a Kaldi checkout")
    # The trainers stop at a failed job by interrupting themselves. A background job would inherit that this is ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    table: Counter[tuple[str, bool]] = Counter()
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        if not (corpus := options.corpus or Path(scratch, "corpus")).exists():
            build(corpus, Path(os.environ["KALDI_ROOT"]))
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            case = chain_setup(seed) if options.family == "chain" else other_setup(options.family, seed)
            for row, finished, is_wrong in compare(corpus, case, f"{options.family} {seed}", options.keep_failed):
                table[row, finished] += 1
                wrong += is_wrong
    print("| Forecast | Finished | Died |\n|---|---|---|")
    for row in (FINISHES, CONDITIONAL, FAILS, REFUSED, ADVICE):
        print(f"| {row} | {table[row, True]} | {table[row, False]} |")
    print(f"\nWrong verdicts, exact counts or advice: {wrong}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
