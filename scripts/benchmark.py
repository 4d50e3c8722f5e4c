#!/usr/bin/env python3
"""Run Kaldi's tool and kaldi-doctor in turn, as whole processes, and print ratios and peak memory as a table.

Needs KALDI_ROOT, Kaldi's binaries, flac, sox and ffmpeg on PATH, and an en_US.UTF-8 locale, without which Kaldi's
validator rejects non-ASCII text. Corpora are written to WORK on first use; all of them take about 20 GB.
"""

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from bench_rows import API_START, GROWTH, GROWTH_SIZES, ROWS, Row

OURS = "kaldi-doctor"
COLD = "Cold"
"""Our run that comes straight after Kaldi's, and so has to get all its memory afresh."""
FRESH_COPY = "rm -rf copy subset && cp -r data copy && sync"


class Figures(NamedTuple):
    seconds: float
    """Of wall time."""
    megabytes: float
    """Of the largest process."""


def prepare(work: Path, corpus: str, generator: Path) -> Path:
    recipe = work / corpus.replace(" --", "_").replace(" ", "")
    if not (recipe / "path.sh").exists():
        subprocess.run(["rm", "-rf", recipe], check=True)
        subprocess.run([sys.executable, generator, recipe, *corpus.split()], check=True)
        (recipe / "path.sh").write_text("export LC_ALL=C\n")
    return recipe.resolve()


def link_kaldi_scripts(recipe: Path) -> None:
    for name in ("utils", "steps"):
        (recipe / name).unlink(missing_ok=True)
        (recipe / name).symlink_to(Path(os.environ["KALDI_ROOT"], "egs/wsj/s5", name).resolve())


def measure(command: str, recipe: Path, programs: Path, statuses: Container[int], before: str = "") -> Figures:
    """Run the command once, with the folder of `programs` first on PATH, and with nothing remembered."""
    shutil.rmtree(recipe / "cache", ignore_errors=True)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(recipe / "cache")}
    subprocess.run(before, shell=True, cwd=recipe, env=environment, check=True)
    if re.search(r"\b(copy|subset)\b(?!-)", command):
        subprocess.run(FRESH_COPY, shell=True, cwd=recipe, check=True)
    with (recipe / "output").open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, shell=True, cwd=recipe, env=environment, stdout=output, stderr=output)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode not in statuses:
        sys.exit(f"`{command}` from {programs} exited with {process.returncode}; see {recipe / 'output'}")
    return Figures(seconds, usage.ru_maxrss / 1024)


def measure_row(row: Row, args: argparse.Namespace) -> dict[str, Figures]:
    """The medians of each side. The sides take turns, so that a busy spell of the machine slows them all.

    Some virtual machines take back memory that lies idle, and are slow to hand it out again. Every side but the cold
    one starts with the memory that the run before it has just freed.
    """
    recipe = prepare(args.work, row.corpus, args.generator)
    sides = {}
    if row.kaldi and "KALDI_ROOT" in os.environ:
        link_kaldi_scripts(recipe)
    if row.kaldi and not args.no_kaldi:
        sides["Kaldi"] = (row.kaldi, recipe, recipe / "utils", [0], row.before)
    ours = (row.ours, recipe, Path(sys.executable).parent, [row.status], row.before)
    if sides:
        sides[COLD] = ours
    if args.baseline:
        sides["Baseline"] = (row.ours, recipe, args.baseline, [row.status], row.before)
    sides[OURS] = ours
    runs = [{side: measure(*how) for side, how in sides.items()} for _ in range(args.runs)]
    return {side: median_of([run[side] for run in runs]) for side in sides}


def median_of(runs: list[Figures]) -> Figures:
    return Figures(*map(statistics.median, zip(*runs)))


def print_growth(args: argparse.Namespace) -> None:
    """Each cell has the seconds of the command line, then those of the Python API."""
    sizes = " | ".join(f"{size:,}" for size in GROWTH_SIZES)
    print(f"| Command | {sizes} | MB | Time, last step | Memory, last step |\n|---|{'--:|' * (len(GROWTH_SIZES) + 3)}")
    for name, (corpus, arguments, call) in GROWTH.items():
        if is_chosen(name, args.k):
            commands = f"{OURS} {arguments}", shlex.join(["python3", "-c", f"{API_START}; {call}"])
            figures = []
            for size in GROWTH_SIZES:
                recipe, programs = prepare(args.work, f"{size} {corpus}".strip(), args.generator), Path(sys.executable)
                runs = ([measure(each, recipe, programs.parent, (0, 1)) for _ in range(args.runs)] for each in commands)
                figures.append(list(map(median_of, runs)))
            times = " | ".join(f"{line.seconds:.2f} / {api.seconds:.2f}" for line, api in figures)
            (before, _), (last, _) = figures[-2:]
            growth = f"{last.seconds / before.seconds:.1f}x | {last.megabytes / before.megabytes:.1f}x"
            print(f"| {name} | {times} | {last.megabytes:.0f} | {growth} |", flush=True)


def is_chosen(name: str, patterns: str) -> bool:
    return any(pattern in name for pattern in patterns.split("|"))


def cells(figures: dict[str, Figures], others: list[str]) -> list[str]:
    """A ratio above 1 means that this kaldi-doctor is the faster one."""
    sides = [*others, OURS]
    return [
        *(f"{figures[side].seconds:.2f}" if side in figures else "" for side in sides),
        *(f"{figures[side].seconds / figures[OURS].seconds:.2f}x" if side in figures else "" for side in others),
        *(f"{figures[side].megabytes:.0f}" if side in figures else "" for side in sides),
        f"{figures['Kaldi'].seconds / figures[COLD].seconds:.2f}x" if COLD in figures else "",
    ]


def bin_folder(text: str) -> Path:
    folder = Path(text).absolute()
    if not all((folder / program).exists() for program in ("kaldi-doctor", "python3")):
        raise argparse.ArgumentTypeError(f"{text} must hold kaldi-doctor and python3, as the bin of a venv does")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "-k", default="", metavar="PATTERNS", help="only rows whose name holds one of these, split by |"
    )
    parser.add_argument("--runs", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--generator", type=Path, default=Path(__file__).with_name("bench_corpus.py"))
    parser.add_argument(
        "--baseline", type=bin_folder, metavar="PATH", help="also time the kaldi-doctor in this bin folder"
    )
    parser.add_argument("--no-kaldi", action="store_true", help="do not run Kaldi's tools")
    parser.add_argument("--growth", action="store_true", help="time each command at three sizes instead")
    args = parser.parse_args()
    if args.growth:
        print_growth(args)
        return

    others = [side for side, wanted in (("Kaldi", not args.no_kaldi), ("Baseline", args.baseline)) if wanted]
    headings = [
        *(f"{side}, s" for side in [*others, OURS]),
        *(f"{side} / {OURS}" for side in others),
        *(f"{side}, MB" for side in [*others, OURS]),
        "Ratio when cold",
    ]
    print(f"| Work | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for row in ROWS:
        if is_chosen(row.name, args.k):
            print(f"| {row.name} | {' | '.join(cells(measure_row(row, args), others))} |", flush=True)


if __name__ == "__main__":
    main()
