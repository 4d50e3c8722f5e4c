#!/usr/bin/env python3
"""Compare `batches espnet --config` with the installed ESPnet on random dumps of real audio files and transcripts.

ESPnet reads the config, loads and tokenizes the dump, makes the batches of each rank, and takes them through its
frontend and subsampling. The two must agree on whether it fails, on the size of every batch on every rank, and on the
ids whose CTC loss is infinite. Some dumps have a missing, empty, stereo or 8 kHz file, or a pipe.
Needs espnet and torch beside kaldi-doctor.
"""

import importlib.metadata
import random
from argparse import Namespace
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import yaml
from compare_support import (
    argument_parser,
    as_rank,
    compare_setups,
    has_infinite_ctc_loss,
    require_same,
    train_piece_model,
    write_lines,
    write_silence,
)
from espnet.nets.pytorch_backend.transformer.subsampling import TooShortUttError
from espnet2.asr.encoder.conformer_encoder import ConformerEncoder
from espnet2.asr.frontend.default import DefaultFrontend
from espnet2.tasks.asr import ASRTask
from espnet2.train.distributed_utils import DistributedOption

from kaldi_doctor import EspnetOptions, forecast_espnet

WORDS = ["a", "all", "Hello", "see", "bookkeeper", "<noise>", "straße", "妈妈"]
RATE, MEL_BINS = 16000, 16


def write_dump(rng: random.Random, dump: Path) -> None:
    dump.mkdir()
    samples = {f"u{n:02}": rng.randint(1601, rng.choice([2500, RATE, RATE])) for n in range(rng.randint(4, 19))}
    audio = {key: write_silence(dump / f"{key}.flac", count, RATE) for key, count in samples.items()}
    odd, fault = rng.choice([*samples]), rng.choice(["missing", "empty", "stereo", "rate", "pipe", *["none"] * 15])
    if fault == "missing":
        audio[odd].unlink()
    elif fault == "empty":
        audio[odd].write_bytes(b"")
    elif fault in ("stereo", "rate"):
        write_silence(audio[odd], samples[odd], *((RATE, 2) if fault == "stereo" else (8000, 1)))
    scp = audio | ({odd: f"cat {audio[odd]} |"} if fault == "pipe" else {})
    texts = {key: " ".join(rng.choices(WORDS, k=rng.randint(1, 4))) for key in samples}
    for name, table in {"wav.scp": scp, "text": texts, "utt2num_samples": samples}.items():
        write_lines(dump / name, (f"{key} {value}" for key, value in table.items()))
    write_lines(dump / "feats_type", ["raw"])


def random_config(rng: random.Random, folder: Path) -> dict[str, Any]:
    return {
        "batch_type": rng.choice(["folded", "sorted", "length", "numel", "numel"]),
        "batch_bins": rng.choice([20_000, 50_000, 120_000]),
        "encoder": "conformer",
        "encoder_conf": {"input_layer": rng.choice(["conv2d", "conv2d1", "conv2d2", "conv2d6", "conv2d8", "linear"])},
        "frontend_conf": {"n_mels": MEL_BINS, **rng.choice([{}, {"hop_length": 160}, {"hop_length": 256}])},
        **rng.choice(
            [
                {"token_type": "char"},
                {"token_type": "char", "non_linguistic_symbols": str(write_lines(folder / "symbols", ["<noise>"]))},
                {"token_type": "word"},
                {"token_type": "bpe", "bpemodel": str(train_piece_model(folder, WORDS))},
            ]
        ),
    }


def write_token_list(dump: Path, args: Namespace) -> Path:
    """As asr.sh makes it."""
    if args.token_type == "bpe":
        model = sentencepiece.SentencePieceProcessor(args.bpemodel)
        tokens = [model.id_to_piece(label) for label in range(3, len(model))]
    else:
        tokenizer = ASRTask.build_preprocess_fn(Namespace(**vars(args) | {"token_list": ["<unk>"]}), True).tokenizer
        texts = [line.split(maxsplit=1)[1] for line in (dump / "text").read_text().splitlines()]
        tokens = sorted({token for text in texts for token in tokenizer.text2tokens(text)})
    return write_lines(dump / "tokens.txt", ["<blank>", "<unk>", *tokens, "<sos/eos>"])


def espnet_batches(dump: Path, config: Path, world_size: int) -> tuple[list[list[int]], set[str]]:
    """The sizes of each rank's batches, and the ids whose loss is infinite."""
    data = [(f"{dump}/wav.scp", "speech", "sound"), (f"{dump}/text", "text", "text")]
    words = [f"--config={config}", "--ngpu=0", "--num_workers=0", "--fold_length=80000", "--fold_length=150"]
    words += [f"--train_data_path_and_name_and_type={','.join(each)}" for each in data]
    args = ASRTask.get_parser().parse_args(words + [f"--train_shape_file={dump}/{name}_shape" for _, name, _ in data])
    args.token_list = write_token_list(dump, args).read_text().splitlines()
    preprocess, collate = ASRTask.build_preprocess_fn(args, False), ASRTask.build_collate_fn(args, False)
    [(keys, whole)] = ASRTask.build_streaming_iterator(data, preprocess, collate, batch_size=20, dtype="float32")
    for name, width in (("speech", ""), ("text", f",{len(args.token_list)}")):
        write_lines(dump / f"{name}_shape", (f"{key} {n}{width}" for key, n in zip(keys, whole[f"{name}_lengths"])))
    frontend = DefaultFrontend(**args.frontend_conf)
    encoder = ConformerEncoder(MEL_BINS, 4, num_blocks=1, linear_units=4, use_cnn_module=False, **args.encoder_conf)
    sizes, infinite = [[] for _ in range(world_size)], set()
    for rank in range(world_size):
        with as_rank(rank, world_size), torch.no_grad():
            factory = ASRTask.build_iter_factory(args, DistributedOption(distributed=world_size > 1), "train")
            for keys, batch in factory.build_iter(1):
                frames = encoder(*frontend(batch["speech"], batch["speech_lengths"]))[1].tolist()
                for key, labels, count, available in zip(keys, batch["text"], batch["text_lengths"], frames):
                    if has_infinite_ctc_loss(labels[:count].tolist(), available):
                        infinite.add(key)
                sizes[rank].append(len(keys))
    return sizes, infinite


def compare(rng: random.Random, folder: Path) -> str:
    write_dump(rng, folder / "dump")
    config = write_lines(folder / "train.yaml", [yaml.safe_dump(random_config(rng, folder))])
    world_size = rng.choice([1, 1, 2, 3])
    forecast = forecast_espnet(folder / "dump", EspnetOptions.from_config(config, world_size=world_size))
    try:
        sizes, infinite = espnet_batches(folder / "dump", config, world_size)
    except (RuntimeError, IndexError, TooShortUttError) as error:
        require_same(f"whether it fails, as with {error!r}", forecast.failed, True)
        return forecast.outcome
    require_same("whether it fails", forecast.failed, False)
    ours = [sorted(rank.batch_sizes.tolist()) for rank in forecast.splits["train"].ranks]
    require_same("batch sizes", ours, list(map(sorted, sizes)))
    named = {key for finding in forecast.findings if finding.code == "ctc-too-few-frames" for key in finding.ids}
    require_same("infinite losses", named, infinite)
    return f"{forecast.outcome} with an infinite loss" if named else forecast.outcome


if __name__ == "__main__":
    compare_setups(f"ESPnet {importlib.metadata.version('espnet')}", compare, argument_parser(__doc__).parse_args())
