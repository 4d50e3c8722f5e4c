#!/usr/bin/env python3
"""Compare the models of pipes with the real programs on seeded random command lines, sound and faulty.

    .venv/bin/python scripts/compare_pipes.py --count 1000 sox ffmpeg

The judge is what Kaldi's wav-copy reads from each pipe. It needs the test extra, and wav-copy, sox, ffmpeg and the
programs to compare on PATH. The exit code is 1 if a model said something that is not so.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from random_pipes_support import FAMILIES, RandomPipes, compare


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", default=FAMILIES, help=f"any of {', '.join(FAMILIES)}")
    parser.add_argument("--count", type=int, default=300, help="command lines of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", default="wrong", help="the verdicts whose lines are printed, with commas between")
    options, wrong = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for family in options.families:
            pipes, verdicts = RandomPipes(options.seed), Counter[str]()
            for _ in range(options.count):
                verdict, told, real = compare(command := pipes.command(family))
                verdicts[verdict] += 1
                if verdict in options.show.split(","):
                    print(f"{verdict}: {command}\n    told {told}, real {real}", flush=True)
            print(
                f"{family}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}", flush=True
            )
            wrong += verdicts["wrong"]
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
