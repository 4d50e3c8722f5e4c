"""What the comparisons of `batches` with a toolkit share: seeded set-ups, pretended ranks and the summary."""

import argparse
import json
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

import numpy as np
import sentencepiece
import soundfile
import torch

from kaldi_doctor import BatchForecast
from kaldi_doctor.toolkits.batching.batch_forecast import BatchAdvice


class Disagreement(Exception):
    """The forecast differs from what the toolkit did."""


def require_same(what: str, ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise Disagreement(f"{what}: the forecast gives {ours}, the toolkit {theirs}")


def require_batches(name: str, forecast: BatchForecast, ranks: list[list[list[float]]]) -> None:
    """`ranks` gives for each rank the lengths in each of its batches, in order."""
    split = forecast.splits[name]
    require_same(f"{name} batches", split.batches, [len(batches) for batches in ranks])
    for rank, batches in zip(split.ranks, ranks):
        require_same(f"{name} batch sizes", rank.batch_sizes.tolist(), [len(batch) for batch in batches])
        padding = [1 - sum(batch) / (len(batch) * max(batch)) for batch in batches]
        if batches and not np.allclose(rank.batch_padding, padding, rtol=0, atol=0.00006):  # it has four decimals
            require_same(f"{name} padding", rank.batch_padding.tolist(), padding)


def advised_options(advice: BatchAdvice) -> dict[str, Any]:
    return {name[2:].replace("-", "_"): json.loads(value) for name, value in zip(advice.args[::2], advice.args[1::2])}


def has_infinite_ctc_loss(labels: list[int], frames: int) -> bool:
    if not labels or not frames:
        return bool(labels)
    scores, targets = torch.zeros(frames, max(labels) + 2).log_softmax(1), torch.tensor(labels) + 1
    return bool(torch.nn.functional.ctc_loss(scores, targets, [frames], [len(labels)]).isinf())


def write_silence(path: Path, samples: int, rate: int, channels: int = 1) -> Path:
    soundfile.write(path, np.zeros((samples, channels), np.int16), rate)
    return path


def train_piece_model(folder: Path, words: list[str]) -> Path:
    with (folder / "pieces.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(words * 3),
            model_writer=model,
            model_type="bpe",
            vocab_size=len(set("".join(words))) + 14,
            num_threads=1,
            minloglevel=2,
        )
    return folder / "pieces.model"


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
