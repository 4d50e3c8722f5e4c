#!/usr/bin/env python3
"""Compare `batches wenet` with WeNet on random audio, transcripts, configs, world sizes and numbers of workers.

WeNet makes the list and builds the tokenizer and the datasets, and torch's DataLoader runs them in worker processes as
train.py sets it up. The two must agree on whether it fails, on the size and padding of every batch on every rank in
order, on the ids that reach no rank, and on those whose CTC loss is infinite. The best advice is tried with WeNet too.
With speed_perturb, only what does not depend on chance is compared.
Needs a WeNet checkout on PYTHONPATH, sox, and WeNet's requirements beside kaldi-doctor.
"""

import copy
import gc
import json
import random
import runpy
import subprocess
import sys
import warnings
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import wenet
import yaml
from compare_support import (
    advised_options,
    argument_parser,
    compare_setups,
    has_infinite_ctc_loss,
    require_batches,
    require_same,
    train_piece_model,
    write_lines,
    write_silence,
)
from torch.utils.data import DataLoader
from wenet.dataset import processor
from wenet.models.transformer.embedding import NoPositionalEncoding
from wenet.utils.class_utils import WENET_SUBSAMPLE_CLASSES
from wenet.utils.init_dataset import init_dataset
from wenet.utils.init_tokenizer import init_tokenizer

from kaldi_doctor import Finding, WenetOptions, forecast_wenet

WORDS = ["a", "all", "Hello", "see", "TOO", "bookkeeper", "<noise>", "[x]", "straße", "你好", "妈妈", "ok的"]
MEL_BINS = 16


class Loaded(NamedTuple):
    ranks: list[list[list[int]]]
    """For each rank, the frames of each example in each of its batches."""
    used: set[str]
    infinite: set[str]


def write_list(rng: random.Random, folder: Path) -> tuple[Path, list[str]]:
    """Gives the input of the forecast, which is the directory or its data.list, and the ids."""
    folder.mkdir()
    segmented, keys = rng.random() < 0.25, [f"{folder.name}{n}" for n in range(rng.randint(1, rng.choice([12, 70])))]
    shortest, tables = rng.choice([0.005, 0.09, 0.3, 0.3]), {"wav.scp": [], "text": [], "segments": []}
    for key in keys:
        rate, seconds = rng.choice([16000, 16000, 16000, 8000, 24000]), rng.uniform(shortest, 1.5)
        path = write_silence(
            folder / f"{key}.{rng.choice(['wav', 'flac'])}", int(seconds * rate), rate, rng.choice([1, 1, 2])
        )
        if rng.random() < 0.01:
            path.unlink() if rng.random() < 0.5 else path.write_text("no audio")
        start = rng.uniform(0, seconds / 3)
        tables["segments"].append(
            f"{key} {key} {start:.3f} {-1 if rng.random() < 0.02 else round(seconds * rng.uniform(0.7, 1.1), 3)}"
        )
        tables["wav.scp"].append(f"{key} {path}")
        tables["text"].append(f"{key} {' '.join(rng.choices(WORDS, k=rng.choice([0, *[1, 1, 2, 2, 3, 5] * 9])))}")
    if rng.random() < 0.04:
        tables["wav.scp"][0] = rng.choice(["", "other a.wav", f"{keys[0]} cat a.wav |"])
    for name in ("wav.scp", "text", "segments")[: 2 + segmented]:
        write_lines(folder / name, tables[name])
    words = [f"--segments={folder / 'segments'}"] * segmented + [str(folder / name) for name in ("wav.scp", "text")]
    listing = folder.with_suffix(".list")
    try:
        with mock.patch.object(sys, "argv", ["", *words, str(listing)]):
            runpy.run_path(str(Path(wenet.__file__).parents[1] / "tools/make_raw_list.py"), run_name="__main__")
    except (AssertionError, KeyError):
        listing.unlink(missing_ok=True)
        return folder, keys
    if rng.random() < 0.4:
        return folder, keys
    if rng.random() < 0.2:
        lines, place = listing.read_text().splitlines(), rng.randrange(len(keys))
        entry, absent = json.loads(lines[place]), rng.choice(["wav", "txt"])
        lines[place] = rng.choice(["", lines[place][:-1], json.dumps({k: v for k, v in entry.items() if k != absent})])
        write_lines(listing, lines)
        del keys[place]
    return listing, keys


def random_tokenizer(rng: random.Random, folder: Path) -> dict[str, Any]:
    kind = rng.choice(["char", "char", "bpe", "bpe", "paraformer"])
    units = rng.sample([*"abehklopstABEHKLOPST▁你好妈", "all", "▁ALL", "▁SEE", "<NOISE>"], 22)
    units += ["<unk>"] * (rng.random() < 0.8)
    conf = {
        "symbol_table_path": write_lines(
            folder / "units", (f"{unit} {n}" for n, unit in enumerate(["<blank>", *units]))
        ),
        "non_lang_syms_path": write_lines(folder / "symbols", ["<NOISE>"]) if rng.random() < 0.3 else None,
        "bpe_path": train_piece_model(folder, [word.upper() for word in WORDS[:8]]) if kind == "bpe" else None,
        "seg_dict_path": write_lines(folder / "seg_dict", ["all\ta l l", "see\ts e e", "ok\to k"]),
    }
    conf = {key: path and str(path) for key, path in conf.items()} | {"split_with_space": rng.random() < 0.2}
    return {"tokenizer": kind, "tokenizer_conf": conf}


def random_config(rng: random.Random, folder: Path) -> dict[str, Any]:
    """A key that is left out tests its default."""

    def some(share: float, **values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if rng.random() < share}

    batches = [
        {"batch_size": rng.randint(1, 9)},
        {"batch_type": "dynamic", **some(0.9, max_frames_in_batch=rng.choice([100, 400, 900]))},
        {"batch_type": "bucket", "bucket_boundaries": [50, 90], "bucket_batch_sizes": rng.choices(range(1, 7), k=3)},
    ]
    framing = some(0.2, frame_length=rng.choice([20, 32]), frame_shift=rng.choice([8, 12.5]))
    spectrum = some(0.3, n_fft=512, hop_length=128, padding=300, pad_or_trim=True) | {"max_duration": 1}
    features = [
        *[{"fbank_conf": {"num_mel_bins": MEL_BINS, **framing}}] * 4,
        {"feats_type": "mfcc", "mfcc_conf": {"num_mel_bins": MEL_BINS, "num_ceps": MEL_BINS, **framing}},
        {"feats_type": "log_mel_spectrogram", "log_mel_spectrogram_conf": {"num_mel_bins": MEL_BINS, **spectrum}},
    ]
    limits = some(0.2, min_length=rng.choice([0, 40]), max_length=rng.randint(90, 150), token_min_length=2)
    limits |= some(0.15, token_max_length=rng.randint(5, 30), min_output_input_ratio=0.02, max_output_input_ratio=0.3)
    dataset = {
        "filter_conf": limits,
        "shuffle_conf": {"shuffle_size": rng.choice([3, 10, 1500])},
        "sort_conf": {"sort_size": rng.choice([4, 15, 500])},
        "batch_conf": rng.choice(batches),
        **rng.choice(features),
        **some(0.25, list_shuffle=False, shuffle=False, sort=False, list_shuffle_conf={"shuffle_size": 7}),
        **some(0.1, resample_conf={"resample_rate": 8000}),
    }
    if rng.random() < 0.15:
        dataset["speed_perturb"], limits["min_length"] = True, 30  # so that chance cannot make the run fail
    encoder = {"encoder_conf": {"input_layer": rng.choice(["conv2d", "conv2d", "conv2d6", "conv2d8", "linear"])}}
    return {"dataset_conf": dataset, **encoder, **random_tokenizer(rng, folder)}


def plain_lists(batch: dict[str, Any]) -> tuple[list[str], list[int], list[list[int]]]:
    """The ids, frames and labels. Tensors are slow to pass between processes."""
    labels = [own[:count].tolist() for own, count in zip(batch["target"], batch["target_lengths"])]
    return batch["keys"], batch["feats_lengths"].tolist(), labels


def wenet_batches(listing: Path, name: str, config: dict[str, Any], world_size: int, workers: int) -> Loaded | None:
    """None if WeNet raises an exception, or could not make the list."""
    if not listing.exists():
        return None
    loaded, training = Loaded([], set(), set()), name == "train"
    subsample = WENET_SUBSAMPLE_CLASSES[config["encoder_conf"]["input_layer"]](
        MEL_BINS, 2, 0, NoPositionalEncoding(2, 0)
    )
    for rank in range(world_size if training else min(world_size, 2)):
        dataset = init_dataset(
            "asr", "raw", str(listing), init_tokenizer(config), config["dataset_conf"], training, name
        )
        loaded.ranks.append([])
        with mock.patch("torch.utils.data.dataloader._get_distributed_settings", return_value=(world_size, rank)):
            generator = torch.Generator().manual_seed(777)
            loader = DataLoader(
                dataset, None, num_workers=workers, persistent_workers=True, generator=generator, collate_fn=plain_lists
            )
            try:
                for keys, lengths, labels in loader:
                    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
                    frames = subsample(torch.zeros(*mask.shape, MEL_BINS), mask[:, None])[2].sum((1, 2)).tolist()
                    loaded.infinite.update(compress(keys, map(has_infinite_ctc_loss, labels, frames)))
                    loaded.used.update(keys)
                    loaded.ranks[-1].append(lengths)
            except (AssertionError, RuntimeError):
                return None
            finally:
                loader._iterator._shutdown_workers()
    loaded.ranks.extend(loaded.ranks[-1:] * (world_size - len(loaded.ranks)))
    return loaded if training or loaded.used else None


def with_sox(waveform: torch.Tensor, rate: int, effects: list[list[str]]) -> tuple[torch.Tensor, int]:
    """Stands in for torchaudio's sox effects, which many of its builds lack."""
    raw = ["-t", "f32", "-c", "1", "-r", str(rate), "-"]
    done = subprocess.check_output(["sox", *raw, *raw, *chain(*effects)], input=waveform.numpy().tobytes())
    return torch.frombuffer(bytearray(done), dtype=torch.float32)[None], rate


def ids_of(findings: list[Finding], keys: list[str], *codes: str) -> set[str]:
    return {key for found in findings if found.code in codes for key in found.ids}.intersection(keys)


def compare(rng: random.Random, folder: Path) -> str:
    sets = {name: write_list(rng, folder / name) for name in ("train", "valid")[: 1 + (rng.random() < 0.2)]}
    config, world_size, workers = random_config(rng, folder), rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2, 3])
    path = write_lines(folder / "train.yaml", [yaml.safe_dump(config)])
    valid = sets["valid"][0] if "valid" in sets else None
    options = WenetOptions.from_config(path, world_size=world_size, num_workers=workers, cv_data=valid)
    forecast = forecast_wenet(sets["train"][0], options)
    real = {name: wenet_batches(folder / f"{name}.list", name, config, world_size, workers) for name in sets}
    require_same("whether it fails", forecast.failed, None in real.values())
    for name, loaded in real.items():
        if loaded:
            keys, losses = sets[name][1], ("loader-filters-examples", "loader-audio-unusable", "sampler-drops-examples")
            require_same(f"{name} ids lost", ids_of(forecast.having("error"), keys, *losses), set(keys) - loaded.used)
            infinite = ids_of(forecast.findings, keys, "ctc-too-few-frames")
            if not forecast.splits[name].random:
                require_batches(name, forecast, loaded.ranks)
                require_same(f"{name} infinite losses", infinite, loaded.infinite)
                continue
            require_same("infinite losses that were not forecast", set(), loaded.infinite - infinite)
            if options.batch_type == "static":
                require_same("batches", forecast.splits[name].batches, list(map(len, loaded.ranks)))
    for advice in forecast.advice[:1]:
        changed = copy.deepcopy(config)
        changed["dataset_conf"]["filter_conf"] |= advised_options(advice)
        loaded = wenet_batches(folder / "train.list", "train", changed, world_size, workers)
        require_same(f"examples with {advice.args}", advice.examples_used, loaded and len(loaded.used))
        if not options.speed_perturb:
            require_same(f"batches with {advice.args}", advice.batches, max(map(len, loaded.ranks)))
    return forecast.outcome


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Guessing each transcript's language is slow, and changes no batch.
    processor.lid = mock.Mock(classify=lambda text: ("en", 1.0))
    processor.torchaudio.sox_effects.apply_effects_tensor = with_sox
    # These two spare each forked worker the slow first call of librosa, and a copy of the whole heap.
    processor.compute_log_mel_spectrogram({"key": "", "wav": torch.zeros(1, 800), "sample_rate": 16000})
    gc.freeze()
    compare_setups("WeNet", compare, argument_parser(__doc__).parse_args())
