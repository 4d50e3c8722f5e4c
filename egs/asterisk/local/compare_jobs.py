#!/usr/bin/env python3
"""Print each job's forecast counts beside those in its real log. Exits with 1 if any differ without a cause.

Usage: local/compare_jobs.py FORECAST_DIR CHAIN_DIR

FORECAST_DIR is the --out-dir of `kaldi-doctor egs`, whose logs have the names and lines of Kaldi's.
"""

import re
import sys
from pathlib import Path

STEPS = ("create", "get_egs", "shuffle", "train", "compute_prob", "combine")
# The first pattern that a log matches describes its job.
COUNTS = {
    r"Processed (\d+) egs of avg\. size \S+ into (\d+) minibatches": "{} egs, {} minibatches",
    r"Split (\d+) utts, .* into (\d+) chunks": "{} utterances, {} egs",
    r"Shuffled order of (\d+) ": "{} egs",
}


def counts(log):
    text = log.read_text(errors="replace") if log.is_file() else ""
    for pattern, form in COUNTS.items():
        if found := re.search(pattern, text):
            return form.format(*found.groups())
    return None


def egs_in(described):
    return int(re.search(r"(\d+) egs", described)[1])


def rejected_egs(chain_dir):
    """Normalization drops an eg whose lattice is too large, which no forecast can know."""
    logs = "".join(log.read_text(errors="replace") for log in Path(chain_dir, "egs/log").glob("*.log"))
    return sum(map(int, re.findall(r"Added normalization to \d+ egs; had errors on (\d+)", logs)))


def running_order(log):
    name, *numbers = log.stem.split(".")
    return [name.startswith(step) for step in STEPS].index(True), name, list(map(int, numbers))


def main(forecast_dir, chain_dir):
    logs = sorted(Path(forecast_dir, "log").glob("*.log"), key=running_order)
    if not logs:
        sys.exit(f"{sys.argv[0]}: no forecast in {forecast_dir}")
    print(f"{'job':22}{'forecast':>28}{'actual':>28}")
    agreeing, short, rejected = 0, 0, rejected_egs(chain_dir)
    for log in logs:
        forecast = counts(log)
        actual = counts(Path(chain_dir, "egs/log", log.name)) or counts(Path(chain_dir, "log", log.name))
        is_short = bool(actual) and 0 < egs_in(forecast) - egs_in(actual) <= rejected
        agreeing, short = agreeing + (forecast == actual), short + is_short
        remark = "" if forecast == actual else "  less rejected egs" if is_short else "  DIFFERS"
        print(f"{log.stem:22}{forecast:>28}{actual or 'no counts':>28}{remark}")
    print(f"{agreeing} of {len(logs)} jobs ran as forecast")
    if short:
        print(f"{short} more lack only what normalization rejected: {rejected} of the egs")
    sys.exit(agreeing + short != len(logs))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
