#!/usr/bin/env python3
"""Run Kaldi's tool and kaldi-doctor in turn, as whole processes, and print ratios and peak memory as a table.

Needs KALDI_ROOT, Kaldi's binaries and flac on PATH, and an en_US.UTF-8 locale, without which Kaldi's validator
rejects non-ASCII text. With --no-kaldi it needs only flac. Corpora are written to WORK on first use; all of them take
about 12 GB.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

OURS = "kaldi-doctor"
VALIDATE = "utils/validate_data_dir.sh data"
TABLES = "kaldi-doctor check data --level tables"
FRAMES = "kaldi-doctor frames data"
DURATIONS = "utils/data/get_utt2dur.sh --nj 2 copy"
FRESH_COPY = "rm -rf copy subset && cp -r data copy && sync"
CHAIN = "--lat-nj 40 --egs.chunk-width 140,100,160 --trainer.frames-per-iter 1500000"
API = """python3 -c 'import kaldi_doctor as k; k.check("data", settings=k.ReadSettings("tables"))'"""
WITH_FORECAST = "data --level tables --lat-nj 200 --egs.chunk-width 140,100,160"
BATCHES = "kaldi-doctor batches"
MANIFESTS = "1000000 --manifests"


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
    Row("check tables, 10M", "10000000", "", TABLES),
    Row("check tables with a forecast, 1M", "1000000", "", f"kaldi-doctor check {WITH_FORECAST}"),
    Row("report with a forecast, 1M", "1000000", "", f"kaldi-doctor report {WITH_FORECAST}"),
    Row("explain, 1 GB in 10,000 logs", "2000 --logs 10000", "", "kaldi-doctor explain exp"),
    Row(
        "batches espnet, 1M in two shape files, numel on 8 ranks",
        MANIFESTS,
        "",
        f"{BATCHES} espnet manifests --batch-type numel --batch-bins 40000000 --world-size 8",
    ),
    Row(
        "batches espnet, 1M in a data directory, folded",
        "1000000",
        "",
        f"{BATCHES} espnet data --level tables --max-wav-duration 30",
    ),
    Row(
        "batches funasr, 1M, EspnetStyleBatchSampler on 8 ranks",
        MANIFESTS,
        "",
        f"{BATCHES} funasr manifests/funasr.jsonl --level tables --batch-sampler EspnetStyleBatchSampler "
        "--world-size 8 --max-source-length 3000 --max-token-length 3000",
    ),
    Row("batches openspeech, 1M", MANIFESTS, "", f"{BATCHES} openspeech manifests/openspeech.txt --level tables"),
    Row("batches fairseq-lua, 1M", MANIFESTS, "", f"{BATCHES} fairseq-lua manifests/train.de -maxbatch 1200"),
]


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


def measure(command: str, recipe: Path, programs: Path, status: int) -> Figures:
    """Run the command once, with the folder of `programs` first on PATH."""
    if "copy" in command.split() or "subset" in command.split():
        subprocess.run(FRESH_COPY, shell=True, cwd=recipe, check=True)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    with (recipe / "output").open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, shell=True, cwd=recipe, env=environment, stdout=output, stderr=output)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        sys.exit(f"`{command}` from {programs} exited with {process.returncode}; see {recipe / 'output'}")
    return Figures(seconds, usage.ru_maxrss / 1024)


def measure_row(row: Row, args: argparse.Namespace) -> dict[str, Figures]:
    """The medians of each side. The sides take turns, so that a busy spell of the machine slows them all."""
    recipe = prepare(args.work, row.corpus, args.generator)
    sides = {}
    if row.kaldi and not args.no_kaldi:
        link_kaldi_scripts(recipe)
        sides["Kaldi"] = (row.kaldi, recipe, recipe / "utils", 0)
    if args.baseline:
        sides["Baseline"] = (row.ours, recipe, args.baseline, row.status)
    sides[OURS] = (row.ours, recipe, Path(sys.executable).parent, row.status)
    runs = [{side: measure(*how) for side, how in sides.items()} for _ in range(args.runs)]
    return {side: Figures(*map(statistics.median, zip(*(run[side] for run in runs)))) for side in sides}


def cells(figures: dict[str, Figures], others: list[str]) -> list[str]:
    """A ratio above 1 means that this kaldi-doctor is the faster one."""
    sides = [*others, OURS]
    return [
        *(f"{figures[side].seconds:.2f}" if side in figures else "" for side in sides),
        *(f"{figures[side].seconds / figures[OURS].seconds:.2f}x" if side in figures else "" for side in others),
        *(f"{figures[side].megabytes:.0f}" if side in figures else "" for side in sides),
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
    args = parser.parse_args()

    others = [side for side, wanted in (("Kaldi", not args.no_kaldi), ("Baseline", args.baseline)) if wanted]
    headings = [
        *(f"{side}, s" for side in [*others, OURS]),
        *(f"{side} / {OURS}" for side in others),
        *(f"{side}, MB" for side in [*others, OURS]),
    ]
    print(f"| Work | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for row in ROWS:
        if any(pattern in row.name for pattern in args.k.split("|")):
            print(f"| {row.name} | {' | '.join(cells(measure_row(row, args), others))} |", flush=True)


if __name__ == "__main__":
    main()
