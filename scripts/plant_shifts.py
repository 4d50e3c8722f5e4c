#!/usr/bin/env python3
"""Shift runs of transcripts in healthy data directories, and count how many `transcripts-shifted` finds and bounds.

Nothing is written. A run is bounded if it is found with its lag, and each end is within --tolerance utterances.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.content.shift_search import LAGS, ShiftedRun, find_shifted_runs
from kaldi_doctor.checks.content.speaking_rate import bytes_by_utterance
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.datadir import DataDir

COLUMNS = ("utterances", "alarms untouched", "planted", "found", "bounded", "alarms elsewhere")


def trial(sizes: Ints, seconds: Floats, planted: ShiftedRun, tolerance: int) -> dict[str, int]:
    shifted = sizes.copy()
    shifted[planted.start : planted.stop] = sizes[planted.start + planted.lag : planted.stop + planted.lag]
    runs = find_shifted_runs(shifted * (sizes > 0), seconds)
    hits = [run for run in runs if run.start < planted.stop and planted.start < run.stop]
    is_bounded = bool(hits) and all(run.lag == planted.lag for run in hits)
    is_bounded = is_bounded and max(abs(hits[0].start - planted.start), abs(hits[-1].stop - planted.stop)) <= tolerance
    return {"planted": 1, "found": int(bool(hits)), "bounded": is_bounded, "alarms elsewhere": len(runs) - len(hits)}


def score(directory: Path, args: argparse.Namespace) -> Counter[str]:
    data, rng, reach = DataDir(directory), np.random.default_rng(args.seed), max(LAGS)
    if not (text := data.get("text")):
        return Counter()
    seconds = Measurements(data, ReadSettings(args.level)).durations.seconds
    sizes = bytes_by_utterance(text, data.rows("text"), seconds)
    counts = Counter(utterances=int(np.count_nonzero(sizes)))
    counts["alarms untouched"] = len(find_shifted_runs(sizes, seconds))
    for _ in range(args.trials if counts["utterances"] > args.length + 2 * reach else 0):
        start = int(rng.integers(reach, len(sizes) - args.length - reach))
        planted = ShiftedRun(start, start + args.length, int(rng.choice(LAGS[1:])))
        counts.update(trial(sizes, seconds, planted, args.tolerance))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--length", type=int, default=200, help="of each planted run")
    parser.add_argument("--trials", type=int, default=20, help="for each directory")
    parser.add_argument("--tolerance", type=int, default=10)
    parser.add_argument("--level", choices=("tables", "headers"), default="tables")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    total: Counter[str] = Counter()
    print(*COLUMNS, "directory", sep="\t")
    for directory in args.directories:
        if (counts := score(directory, args))["utterances"]:
            total.update(counts)
            print(*(int(counts[column]) for column in COLUMNS), directory, sep="\t")
    print(*(int(total[column]) for column in COLUMNS), "total", sep="\t")


if __name__ == "__main__":
    main()
