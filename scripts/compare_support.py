"""What compare_espnet.py and compare_funasr.py share: seeded set-ups, pretended ranks and the summary."""

import argparse
import logging
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import torch


class Disagreement(Exception):
    """The forecast differs from what the toolkit did."""


def require_same(what: str, ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise Disagreement(f"{what}: the forecast gives {ours}, the toolkit {theirs}")


def as_rank(rank: int, world_size: int) -> AbstractContextManager[Any]:
    """Stands in for the process group, so that the ranks can run one after another."""
    return mock.patch.multiple(torch.distributed, get_rank=lambda: rank, get_world_size=lambda: world_size)


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--setups", type=int, default=1000, help="how many random set-ups to compare")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first set-up; the others count up")
    return parser


def compare_setups(toolkit: str, compare: Callable[[random.Random, Path], str], args: argparse.Namespace) -> None:
    """`compare` writes one set-up to the folder, and returns its outcome or raises Disagreement."""
    logging.disable(logging.ERROR)
    torch.set_num_threads(1)
    outcomes: Counter[str] = Counter()
    for seed in range(args.seed, args.seed + args.setups):
        torch.manual_seed(seed)
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcomes[compare(random.Random(seed), Path(folder))] += 1
            except Disagreement as disagreement:
                print(f"seed {seed}: {disagreement}", flush=True)
    kinds = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
    print(f"{toolkit}, torch {torch.__version__}: {outcomes.total()} of {args.setups} set-ups agree ({kinds})")
    sys.exit(outcomes.total() < args.setups)
