#!/usr/bin/env python3
"""Copy a folder of cases with its logs as they arrive when pasted: hard-wrapped, or joined into one line."""

import argparse
import shutil
from pathlib import Path


def wrapped(text: bytes, width: int) -> bytes:
    lines = text.split(b"\n")
    return b"\n".join(line[start : start + width] for line in lines for start in range(0, len(line) or 1, width))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder that holds logs/")
    parser.add_argument("copy", type=Path, help="a folder to create")
    parser.add_argument("--width", type=int, default=80)
    parser.add_argument("--join", action="store_true", help="join all lines instead of wrapping them")
    args = parser.parse_args()
    for source in (args.cases / "logs").rglob("*"):
        if source.is_file():
            target = args.copy / source.relative_to(args.cases)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            if source.suffix in (".log", ".out", ".txt"):
                text = source.read_bytes()
                target.write_bytes(text.replace(b"\n", b" ") if args.join else wrapped(text, args.width))


if __name__ == "__main__":
    main()
