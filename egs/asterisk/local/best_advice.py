#!/usr/bin/env python3
"""Print the options of the first advice, one word on each line.

Usage: local/best_advice.py REPORT_JSON
"""

import json
import sys
from pathlib import Path


def main(report):
    forecast = json.loads(Path(report).read_text(encoding="utf-8"))["forecast"]
    if forecast and forecast["advice"]:
        print(*forecast["advice"][0]["args"], sep="\n")
    elif not forecast or forecast["outcome"] == "fails":
        sys.exit(f"{sys.argv[0]}: no change of train.py's options makes this run finish; see the findings above")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
