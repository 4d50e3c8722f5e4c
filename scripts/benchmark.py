#!/usr/bin/env python3
"""Run Kaldi's tool and kaldi-doctor in turn, as whole processes, and print ratios and peak memory as a table.

Needs KALDI_ROOT, Kaldi's binaries and flac on PATH, and an en_US.UTF-8 locale, without which Kaldi's validator
rejects non-ASCII text. Corpora are written to WORK on first use; all of them take about 10 GB.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

VALIDATE = "utils/validate_data_dir.sh data"
TABLES = "kaldi-doctor check data --level tables"
FRAMES = "kaldi-doctor frames data"
DURATIONS = "utils/data/get_utt2dur.sh --nj 2 copy"
FRESH_COPY = "rm -rf copy subset && cp -r data copy && sync"
CHAIN = "--lat-nj 40 --egs.chunk-width 140,100,160 --trainer.frames-per-iter 1500000"
API = (
    f'{shlex.quote(sys.executable)} -c \'import kaldi_doctor as k; k.check("data", settings=k.ReadSettings("tables"))\''
)


class Row(NamedTuple):
    name: str
    corpus: str
    kaldi: str
    ours: str
    status: int = 0
    """The exit code that kaldi-doctor should give."""


ROWS = [
    Row("check tables, 1M", "1000000", VALIDATE, TABLES),
    Row("check tables, 30,000", "30000", VALIDATE, TABLES),
    Row("check tables, 2,000", "2000", VALIDATE, TABLES),
    Row("fix, 1M messy", "1000000 --messy", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row("frames, 1M feature headers", "1000000 --feats", "feat-to-len scp:data/feats.scp ark,t:-", FRAMES),
    Row("frames, 20,000 WAV files", "20000 --audio", DURATIONS, FRAMES),
    Row("frames, 2,000 flac pipes", "2000 --flac", DURATIONS, FRAMES),
    Row("egs, 1M, 40 jobs", "1000000 --feats", VALIDATE, f"kaldi-doctor egs data {CHAIN}"),
    Row(
        "check full, 50,000 compressed 40-dim",
        "50000 --feats --dim 40",
        "copy-feats scp:data/feats.scp ark:/dev/null",
        "kaldi-doctor check data --level full",
    ),
    Row("check headers, 1M", "1000000 --feats", VALIDATE, "kaldi-doctor check data"),
    Row("check tables, 1M, Python API", "1000000", VALIDATE, API),
    Row("check tables, 1M, uneven ids", "1000000 --shape uneven-ids", VALIDATE, TABLES),
    Row("check tables, 1M, Chinese", "1000000 --shape chinese", VALIDATE, TABLES),
    Row("check tables, 1M speakers", "1000000 --shape own-speaker", VALIDATE, TABLES),
    Row("check tables, 1M, every line faulty", "1000000 --shape all-faulty", "", TABLES, status=1),
    Row(
        "frames, 50,000 archives", "50000 --feats --shape own-archive", "feat-to-len scp:data/feats.scp ark,t:-", FRAMES
    ),
    Row("fix, 1M healthy", "1000000", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row("fix, 2,000 messy", "2000 --messy", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row(
        "filter, half of 1M",
        "1000000",
        "awk '$2 >= 320' data/utt2num_frames > list && utils/subset_data_dir.sh --utt-list list data subset",
        "kaldi-doctor filter data subset --min-frames 320",
    ),
    Row(
        "egs with advice, 1M",
        "1000000 --feats",
        VALIDATE,
        f"kaldi-doctor egs data {CHAIN} --trainer.num-chunk-per-minibatch 2048",
        status=1,
    ),
]


def prepare(work: Path, corpus: str, generator: Path) -> Path:
    recipe = work / corpus.replace(" --", "_").replace(" ", "")
    if not (recipe / "path.sh").exists():
        subprocess.run(["rm", "-rf", recipe], check=True)
        subprocess.run([sys.executable, generator, recipe, *corpus.split()], check=True)
        for name in ("utils", "steps"):
            (recipe / name).symlink_to(Path(os.environ["KALDI_ROOT"], "egs/wsj/s5", name).resolve())
        (recipe / "path.sh").write_text("export LC_ALL=C\n")
    return recipe


def measure(command: str, recipe: Path, status: int) -> tuple[float, float]:
    """Seconds of wall time, and the MB of the largest process."""
    if "copy" in command.split() or "subset" in command.split():
        subprocess.run(FRESH_COPY, shell=True, cwd=recipe, check=True)
    environment = os.environ | {"PATH": f"{recipe.resolve() / 'utils'}:{os.environ['PATH']}"}
    with (recipe / "output").open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, shell=True, cwd=recipe, env=environment, stdout=output, stderr=output)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        sys.exit(f"`{command}` exited with {process.returncode}; see {recipe / 'output'}")
    return seconds, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "-k", default="", metavar="PATTERNS", help="only rows whose name holds one of these, split by |"
    )
    parser.add_argument("--runs", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--generator", type=Path, default=Path(__file__).with_name("bench_corpus.py"))
    args = parser.parse_args()

    print("| Work | Kaldi, s | kaldi-doctor, s | Ratio | Kaldi, MB | kaldi-doctor, MB |\n|---|--:|--:|--:|--:|--:|")
    for row in ROWS:
        if any(pattern in row.name for pattern in args.k.split("|")):
            recipe = prepare(args.work, row.corpus, args.generator)
            runs = [
                (*(measure(row.kaldi, recipe, 0) if row.kaldi else (0, 0)), *measure(row.ours, recipe, row.status))
                for _ in range(args.runs)
            ]
            theirs, their_peak, ours, our_peak = map(statistics.median, zip(*runs))
            kaldi = (f"{theirs:.2f}", f"{theirs / ours:.1f}x", f"{their_peak:.0f}") if row.kaldi else ("", "", "")
            print(f"| {row.name} | {kaldi[0]} | {ours:.2f} | {kaldi[1]} | {kaldi[2]} | {our_peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
