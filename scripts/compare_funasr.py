#!/usr/bin/env python3
"""Compare `batches funasr` with the installed FunASR on random manifests, options and world sizes.

FunASR's own dataset, frontend, sampler and collator run on real WAV files; the tokenizer is a stand-in. The two must
agree on whether it fails, on the examples filtered out or replaced, on the size of every batch on every rank, and on
the range of batches over ten epochs. The loss in every run of the collator must be within the forecast's range.
Needs funasr, openai-whisper, torch and torchaudio beside kaldi-doctor.
"""

import functools
import json
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import funasr
import numpy as np
import soundfile
from compare_support import Disagreement, argument_parser, as_rank, compare_setups, require_same, write_lines
from funasr.datasets.audio_datasets import datasets as audio_datasets
from funasr.datasets.sense_voice_datasets import datasets as sense_voice_datasets
from funasr.register import tables

from kaldi_doctor import BatchForecast, FunasrOptions, forecast_funasr

EPOCHS, COLLATOR_RUNS = 10, 6
EXAMPLE_TOKENS = range(1000, 2000)

RankBatches = list[list[list[int]]]
"""For each rank, the dataset's indexes in each of its batches."""


class NumberTokenizer:
    """Each transcript is its example's token, which tells what is left of a batch after the collator."""

    def encode(self, text: str, **_: Any) -> list[int]:
        return [int(text) if text.isdigit() else 1]


def write_audio(folder: Path) -> dict[str, int]:
    """The files that all set-ups share, with the length of each in 10 ms frames."""
    rng, frames = np.random.default_rng(0), {}
    for samples in rng.integers(1600, 40_000, 40).tolist():
        path = str(folder / f"{samples}.wav")
        soundfile.write(path, rng.uniform(-0.1, 0.1, samples), 16000)
        frames[path] = samples // 160
    return frames


def write_manifest(rng: random.Random, path: Path, audio: dict[str, int]) -> int:
    """In some manifests source_len is too small or absent. Returns the number of lines."""
    scale, entries = rng.choice([1, 1, 1, 0.5, 0.2, 10, None]), []
    for token in EXAMPLE_TOKENS[: rng.randint(1, 60)]:
        source = rng.choice([*audio])
        entries.append({"key": str(token), "source": source, "target": str(token), "target_len": rng.randint(0, 40)})
        if scale:
            entries[-1]["source_len"] = int(audio[source] * scale)
    write_lines(path, map(json.dumps, entries))
    return len(entries)


def random_dataset_conf(rng: random.Random) -> dict[str, Any]:
    """An option that is left out tests its default."""
    batch_type = rng.choice(["example", "length", "length", "token"])
    optional = {
        "sort_size": rng.choice([3, 10, 1024]),
        "batch_size_sample_max": rng.randint(1, 8),
        "shuffle": rng.random() < 0.5,
        "drop_last": rng.random() < 0.7,
        "min_source_length": rng.randint(0, 40),
        "max_source_length": rng.randint(100, 3000),
        "min_target_length": rng.randint(0, 5),
        "max_target_length": rng.randint(25, 50),
        "max_token_length": rng.randint(150, 3000),
    }
    return {
        "batch_sampler": rng.choice(["BatchSampler", "EspnetStyleBatchSampler"]),
        "batch_type": batch_type,
        "batch_size": rng.randint(1, 8) if batch_type == "example" else int(10 ** rng.uniform(2.2, 4)),
    } | {name: value for name, value in optional.items() if rng.random() < (0.5 if name == "sort_size" else 0.2)}


@functools.cache
def frontend(dataset: str, do_pad_trim: bool) -> Any:
    if dataset == "SenseVoiceDataset":
        return tables.frontend_classes["WhisperFrontend"](do_pad_trim=do_pad_trim, n_mels=80)
    return tables.frontend_classes["WavFrontend"](n_mels=8, lfr_m=1, lfr_n=6)


def sampled(dataset: Any, conf: dict[str, Any], world_size: int, training: bool, epoch: int) -> RankBatches:
    ranks = []
    for rank in range(world_size):
        with as_rank(rank, world_size):
            made = tables.batch_sampler_classes[conf["batch_sampler"]](dataset, is_training=training, **conf)
        made["batch_sampler"].set_epoch(epoch)
        # A sampler that does not shuffle sets no seed before it repeats batches. The forecast assumes this one.
        random.seed(0)
        ranks.append([list(batch) for batch in iter(made["batch_sampler"])])
    return ranks


def tokens_in(loaded: dict[str, Any] | None) -> set[int]:
    return set() if loaded is None else set(loaded["text"].flatten().tolist()).intersection(EXAMPLE_TOKENS)


@dataclass
class Setup:
    conf: dict[str, Any]
    """FunASR's dataset_conf."""
    options: FunasrOptions
    forecast: BatchForecast

    def compare_set(self, name: str, path: Path, lines: int) -> bool:
        """Returns whether FunASR fails on this set."""
        options, split, training = self.options, self.forecast.splits[name], name == "train"
        dataset = tables.dataset_classes[options.dataset](
            str(path),
            index_ds="IndexDSJsonl",
            frontend=frontend(options.dataset, options.do_pad_trim),
            tokenizer=NumberTokenizer(),
            is_training=training,
            **self.conf,
        )
        require_same(f"{name} examples filtered", split.filtered, lines - len(dataset))
        try:
            epochs = [sampled(dataset, self.conf, options.world_size, training, epoch) for epoch in range(EPOCHS)]
        except (AssertionError, IndexError):
            require_same(f"{name} batches when the sampler fails", split.ranks, [])
            return True
        counts = [[len(batches) for batches in ranks] for ranks in epochs]
        require_same(f"{name} batches", split.batches, counts[0])
        span = split.batches_range or (min(split.batches), max(split.batches))
        require_same(f"{name} range of batches", span, (min(map(min, counts)), max(map(max, counts))))
        if not len(dataset):
            return False
        # The trainer is not run. By its source, unequal ranks hang in current training, and otherwise stop together.
        hangs = options.current and training and min(counts[0]) < max(counts[0])
        ranks = epochs[0] if hangs else [batches[: min(counts[0])] for batches in epochs[0]]
        sizes = [[len(batch) for batch in batches] for batches in ranks]
        require_same(f"{name} batch sizes", [rank.batch_sizes.tolist() for rank in split.ranks], sizes)
        try:
            self.compare_loss(name, dataset, [batch for batches in ranks for batch in batches])
            for batches in epochs[0]:
                for batch in batches[min(counts[0]) :][:1]:  # a rank loads one more batch before it learns to stop
                    tokens_in(dataset.collator([dataset[index] for index in batch]))
        except KeyError:  # an empty batch has no "speech" for the collator, and no "text" for the model
            return True
        return hangs

    def compare_loss(self, name: str, dataset: Any, batches: list[list[int]]) -> None:
        items = [dataset[index] for index in range(len(dataset))]
        tokens = [int(dataset.index_ds[index]["target"]) for index in range(len(dataset))]
        replaced = {str(token) for token, item in zip(tokens, items) if tokens_in(item) != {token}}
        named = {
            key
            for finding in self.forecast.findings
            if finding.code == "funasr-examples-replaced" and Path(finding.file).stem == name
            for key in finding.ids
        }
        require_same(f"{name} examples replaced", named, replaced)
        losses = []
        for _ in range(COLLATOR_RUNS):
            collated = [dataset.collator([items[index] for index in batch]) for batch in batches]
            losses.append(len(dataset) - len(set().union(*map(tokens_in, collated))))
        split = self.forecast.splits[name]
        fewest, most = split.dropped_range or (split.dropped, split.dropped)
        # With replaced examples the loss depends on which others are drawn, and the forecast only estimates it.
        if not replaced and not fewest <= min(losses) <= max(losses) <= most:
            raise Disagreement(f"{name} examples lost: the forecast gives {fewest} to {most}, the toolkit {losses}")


def compare(version: str, audio: dict[str, int], rng: random.Random, folder: Path) -> str:
    paths = {name: folder / f"{name}.jsonl" for name in ("train", "valid")}
    lines = {name: write_manifest(rng, path, audio) for name, path in paths.items()}
    conf, datasets = random_dataset_conf(rng), ["AudioDataset", "SenseVoiceDataset", "SenseVoiceDataset"]
    dataset = rng.choice([*datasets, "SenseVoiceCTCDataset"] if version == "current" else datasets)
    options = FunasrOptions(
        **conf,
        funasr_version=version,
        dataset=dataset,
        do_pad_trim=dataset == "SenseVoiceDataset" and rng.random() < 0.15,
        world_size=rng.choice([1, 1, 2, 3, 4]),
        max_epoch=EPOCHS,
        valid_data_set_list=paths["valid"],
    )
    setup = Setup(conf, options, forecast_funasr(paths["train"], options))
    try:
        failures = [setup.compare_set(name, path, lines[name]) for name, path in paths.items()]
        require_same("whether it fails", setup.forecast.failed, any(failures))
    except Disagreement as disagreement:
        raise Disagreement(f"{disagreement}; {dataset}, do_pad_trim {options.do_pad_trim}, {conf}") from None
    return setup.forecast.outcome


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--funasr-version", choices=["current", "2024"], default="current", help="which forecast to compare it with"
    )
    args = parser.parse_args()
    # The set-ups share their audio, so each file is loaded and analysed only once.
    for module in (audio_datasets, sense_voice_datasets):
        module.load_audio_text_image_video = functools.cache(module.load_audio_text_image_video)
        module.extract_fbank = functools.cache(module.extract_fbank)
    with tempfile.TemporaryDirectory() as folder:
        compare_one = functools.partial(compare, args.funasr_version, write_audio(Path(folder)))
        compare_setups(f"FunASR {funasr.__version__}", compare_one, args)


if __name__ == "__main__":
    main()
