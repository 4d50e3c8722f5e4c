#!/usr/bin/env python3
"""Compare `batches espnet` with the installed ESPnet on random shape files, options and world sizes.

ESPnet parses the options and builds the batches of each rank, for a training and a validation set. The two must agree
on whether it fails, on the size and padding of every batch on every rank, and on the ids that reach no rank.
Needs espnet and torch beside kaldi-doctor.
"""

import importlib.metadata
import random
from pathlib import Path
from typing import Any

import numpy as np
from compare_support import argument_parser, as_rank, compare_setups, require_same, write_lines
from espnet2.tasks.abs_task import AbsTask
from espnet2.train.distributed_utils import DistributedOption

from kaldi_doctor import BatchForecast, EspnetOptions, forecast_espnet

BATCH_TYPES = ("unsorted", "sorted", "folded", "length", "numel")
SHAPE_FILES = ("speech_shape", "text_shape")

RankBatches = list[list[tuple[str, ...]]]
"""For each rank, the ids in each of its batches."""


class BatchingTask(AbsTask):
    """A task with no model, which is enough to build the batches."""

    @classmethod
    def add_task_arguments(cls, parser: Any) -> None:
        """It has no options of its own."""

    @classmethod
    def build_collate_fn(cls, args: Any, train: bool) -> Any:
        return list

    @classmethod
    def build_preprocess_fn(cls, args: Any, train: bool) -> None:
        return None

    @classmethod
    def required_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return ("text",)

    @classmethod
    def optional_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return ()


PARSER = BatchingTask.get_parser()


def write_set(rng: random.Random, folder: Path) -> dict[str, int]:
    """Write the files of one set, and return each id's speech length."""
    count, longest = rng.randint(1, rng.choice([12, 60, 300])), rng.choice([8, 2000])
    lengths = {f"u{number}": rng.randint(1, longest) for number in rng.sample(range(1000), count)}
    dimension = rng.choice(["", ",80"])
    write_lines(folder / "speech_shape", (f"{key} {length}{dimension}" for key, length in lengths.items()))
    write_lines(folder / "text_shape", (f"{key} {rng.randint(1, 300)},30" for key in rng.sample([*lengths], count)))
    write_lines(folder / "text", (f"{key} a" for key in lengths))
    if rng.random() < 0.25:
        write_lines(folder / "utt2category", (f"{key} {rng.choice('abc')}" for key in lengths))
    return lengths


def random_options(rng: random.Random) -> dict[str, Any]:
    """An option that is left out tests its default."""
    optional = {
        "batch_type": rng.choice(BATCH_TYPES),
        "batch_size": rng.randint(1, 32),
        "batch_bins": int(10 ** rng.uniform(2, 6.5)),
        "min_batch_size": rng.randint(1, 4),
        "sort_in_batch": rng.choice(["ascending", "descending"]),
        "drop_last_iter": rng.random() < 0.5,
    }
    for_validation = {
        "valid_batch_type": rng.choice(BATCH_TYPES),
        "valid_batch_size": rng.randint(1, 32),
        "valid_batch_bins": int(10 ** rng.uniform(2, 6.5)),
    }
    return (
        {"fold_length": (rng.choice([3, 200, 800, 80000]), rng.choice([50, 150]))}
        | {name: value for name, value in optional.items() if rng.random() < 0.85}
        | {name: value for name, value in for_validation.items() if rng.random() < 0.3}
    )


def espnet_batches(folder: Path, name: str, options: dict[str, Any], world_size: int) -> RankBatches | None:
    """None if ESPnet raises an exception."""
    words = [f"--{name}_data_path_and_name_and_type={folder / name / 'text'},text,text"]
    words += [f"--{name}_shape_file={folder / name / file}" for file in SHAPE_FILES]
    for option, given in options.items():
        words += [f"--{option}={value}" for value in (given if isinstance(given, tuple) else [given])]
    args, distributed = PARSER.parse_args(words), DistributedOption(distributed=world_size > 1)
    ranks = []
    for rank in range(world_size):
        with as_rank(rank, world_size):
            try:
                ranks.append(list(BatchingTask.build_iter_factory(args, distributed, name).sampler))
            except (RuntimeError, IndexError):
                return None
    return ranks


def size_and_padding(lengths: list[int]) -> tuple[int, float]:
    padded = len(lengths) * max(lengths)
    return len(lengths), float(np.round((padded - sum(lengths)) / padded, 4))


def compare_set(forecast: BatchForecast, name: str, ranks: RankBatches, lengths: dict[str, int]) -> None:
    for rank, batches in zip(forecast.splits[name].ranks, ranks, strict=True):
        speech = [[lengths[key] for key in batch] for batch in batches]
        # ESPnet shuffles the batches in every epoch, so their order is not compared.
        ours = sorted(zip(rank.batch_sizes.tolist(), rank.batch_padding.tolist()))
        require_same(f"{name} batch sizes and padding", ours, sorted(map(size_and_padding, speech)))
    named = {
        key
        for finding in forecast.findings
        if finding.code == "sampler-drops-examples" and Path(finding.file).parent.name == name
        for key in finding.ids
    }
    used = {key for batches in ranks for batch in batches for key in batch}
    require_same(f"{name} ids lost", named, lengths.keys() - used)


def compare(rng: random.Random, folder: Path) -> str:
    lengths = {name: write_set(rng, folder / name) for name in ("train", "valid")}
    options, world_size = random_options(rng), rng.choice([1, 1, 2, 3, 4, 8])
    forecast = forecast_espnet(folder, EspnetOptions(**options, world_size=world_size))
    real = {name: espnet_batches(folder, name, options, world_size) for name in lengths}
    for name, ranks in real.items():
        require_same(f"whether {name} fails with {options}", not forecast.splits[name].ranks, ranks is None)
        if ranks is not None:
            compare_set(forecast, name, ranks, lengths[name])
    require_same("whether it fails", forecast.failed, None in real.values())
    return forecast.outcome


if __name__ == "__main__":
    compare_setups(f"ESPnet {importlib.metadata.version('espnet')}", compare, argument_parser(__doc__).parse_args())
