#!/usr/bin/env python3
"""Write a synthetic recipe directory for benchmarks: tables in OUT/data, with paths relative to OUT."""

import argparse
import json
import struct
import subprocess
import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np

SHAPES = ("plain", "uneven-ids", "chinese", "own-speaker", "own-archive", "all-faulty")
RATE, SHIFT = 8000, 80
PER_SPEAKER, PER_RECORDING, ARCHIVES = 150, 15, 20
LOG_BYTES = 100_000

Tables = dict[str, list[str]]


def make_ids(size: int, shape: str, rng: np.random.Generator) -> tuple[list[str], list[str], list[str]]:
    """Each utterance's id, speaker and recording, in byte order."""
    tails = ["x" * length for length in rng.integers(0, 40, size // PER_SPEAKER + 1) * (shape == "uneven-ids")]
    speakers = [f"s{i // PER_SPEAKER:06d}{tails[i // PER_SPEAKER]}" for i in range(size)]
    recordings = [f"{speakers[i]}-take{i // PER_RECORDING:07d}" for i in range(size)]
    marks = rng.integers(0, 20, size) * (shape == "uneven-ids")
    utts = [f"{recordings[i]}-{i % PER_RECORDING:03d}{'y' * marks[i]}" for i in range(size)]
    return utts, utts if shape == "own-speaker" else speakers, recordings


def make_text(utts: list[str], frames: list[int], shape: str, rng: np.random.Generator) -> list[str]:
    letters = range(0x4E00, 0x6000) if shape == "chinese" else [*range(97, 123)] * 5 + [0xE9, 0xFC]
    longest = 3 if shape == "chinese" else 9
    lexicon = ["".join(map(chr, rng.choice(letters, rng.integers(2, longest + 1)))) for _ in range(5000)]
    words = [lexicon[index] for index in rng.integers(0, len(lexicon), 200_000)]
    firsts = rng.integers(0, len(words) - 100, len(utts)).tolist()
    return [" ".join([utt, *words[at : at + 1 + count // 35]]) for utt, at, count in zip(utts, firsts, frames)]


def write_features(out: Path, utts: list[str], frames: list[int], dim: int, per_archive: int) -> list[str]:
    """Compressed matrices, as make_mfcc.sh writes them."""
    (out / "feats").mkdir(exist_ok=True)
    body = struct.pack("<4H", 0, 15000, 45000, 65535) * dim + np.random.default_rng(0).bytes(max(frames) * dim)
    lines = []
    for first in range(0, len(utts), per_archive):
        name = f"feats/{first // per_archive + 1}.ark"
        with (out / name).open("wb") as archive:
            for utt, count in zip(utts[first : first + per_archive], frames[first : first + per_archive]):
                archive.write(f"{utt} ".encode())
                lines.append(f"{utt} {name}:{archive.tell()}")
                archive.write(b"\0BCM " + struct.pack("<ffii", -30, 60, count, dim) + body[: (8 + count) * dim])
    return lines


def write_audio(out: Path, utts: list[str], frames: list[int], as_flac: bool) -> list[str]:
    (out / "audio").mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(-2000, 2000, (max(frames) + 2) * SHIFT + len(utts)).astype("<i2")
    for place, (utt, count) in enumerate(zip(utts, frames)):
        with wave.open(str(out / f"audio/{utt}.wav"), "wb") as wav:
            wav.setparams((1, 2, RATE, 0, "NONE", ""))
            wav.writeframes(noise[place : place + (count + 2) * SHIFT].tobytes())
    if not as_flac:
        return [f"{utt} audio/{utt}.wav" for utt in utts]
    subprocess.run(
        ["flac", "-s", "-0", "--delete-input-file", *(f"audio/{utt}.wav" for utt in utts)], cwd=out, check=True
    )
    return [f"{utt} flac -c -d -s audio/{utt}.flac |" for utt in utts]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join([*lines, ""]).encode())


def write_manifests(out: Path, text: list[str], frames: list[int]) -> None:
    """The same utterances as the input of ESPnet, FunASR, OpenSpeech and Lua fairseq. Their audio is not written."""
    rows = [(*line.split(" ", 1), count) for line, count in zip(text, frames)]
    entries = (
        {"key": utt, "source": f"audio/{utt}.wav", "source_len": count, "target": words, "target_len": 1 + count // 35}
        for utt, words, count in rows
    )
    manifests = {
        "speech_shape": (f"{utt} {count},80" for utt, _, count in rows),
        "text_shape": (f"{utt} {len(words)},5000" for utt, words, _ in rows),
        "funasr.jsonl": (json.dumps(entry, ensure_ascii=False) for entry in entries),
        "openspeech.txt": (f"{utt}.pcm\t{words}\t{'123 ' * (count // 35)}2" for utt, words, count in rows),
        "train.de": (words for _, words, _ in rows),
        "train.en": (words.upper() for _, words, _ in rows),
    }
    for name, lines in manifests.items():
        write_lines(out / "manifests" / name, lines)


def write_logs(out: Path, count: int) -> None:
    """The logs of training jobs that succeed, as run.pl writes them."""
    date = "Mon Jan 1 12:00:00 UTC 2024"
    progress = (
        "LOG (nnet3-chain-train[5.5]:PrintStatsForThisPhase():nnet-training.cc:311) Average objective function for "
        "'output' for minibatches {0}-{1} is -0.{0:06d} over 640000 frames."
    )
    body = [progress.format(100 * line, 100 * line + 99) for line in range(LOG_BYTES // len(progress))]
    for number in range(count):
        iteration, job = divmod(number, 10)
        header = [f"# nnet3-chain-train exp/{iteration}.raw exp/den.fst ark:- exp/{iteration + 1}.{job + 1}.raw"]
        trailer = ["# Accounting: time=60 threads=1", f"# Ended (code 0) at {date}, elapsed time 60 seconds"]
        lines = [*header, f"# Started at {date}", "#", *body, *trailer]
        write_lines(out / f"exp/log/train.{iteration}.{job + 1}.log", lines)


def make_tables(args: argparse.Namespace, rng: np.random.Generator) -> Tables:
    utts, speakers, recordings = make_ids(args.utterances, args.shape, rng)
    frames = (30 + rng.gamma(3, 110, len(utts))).clip(max=2500).astype(int).tolist()
    by_speaker: Tables = {}
    for utt, speaker in zip(utts, speakers):
        by_speaker.setdefault(speaker, []).append(utt)
    tables = {
        "utt2spk": list(map(" ".join, zip(utts, speakers))),
        "spk2utt": [" ".join([speaker, *own]) for speaker, own in by_speaker.items()],
        "text": make_text(utts, frames, args.shape, rng),
    }
    if args.manifests:
        write_manifests(args.out, tables["text"], frames)
        return {}
    if args.audio or args.flac:
        return tables | {"wav.scp": write_audio(args.out, utts, frames, args.flac)}
    starts = [26 * (place % PER_RECORDING) for place in range(len(utts))]
    per_archive = 1 if args.shape == "own-archive" else -(-len(utts) // ARCHIVES)
    unwritten = (f"{utt} feats/{place // per_archive + 1}.ark:{place * 800 + 25}" for place, utt in enumerate(utts))
    return tables | {
        "segments": [f"{u} {r} {s}.00 {s + (n + 2) / 100:.2f}" for u, r, s, n in zip(utts, recordings, starts, frames)],
        "wav.scp": [f"{name} flac -c -d -s corpus/{name}.flac |" for name in recordings[::PER_RECORDING]],
        "feats.scp": write_features(args.out, utts, frames, args.dim, per_archive) if args.feats else list(unwritten),
        "utt2dur": [f"{utt} {(count + 2) / 100:g}" for utt, count in zip(utts, frames)],
        "utt2num_frames": [f"{utt} {count}" for utt, count in zip(utts, frames)],
        "frame_shift": ["0.01"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("utterances", type=int)
    parser.add_argument("--shape", choices=SHAPES, default="plain")
    parser.add_argument("--messy", action="store_true", help="shuffle three tables, lose 1%% of them and repeat 0.1%%")
    parser.add_argument("--feats", action="store_true", help="write the feature archives too")
    parser.add_argument("--dim", type=int, default=2, help="of those features")
    parser.add_argument("--audio", action="store_true", help="one WAV file for each utterance, and no features")
    parser.add_argument("--flac", action="store_true", help="the same behind flac pipes")
    parser.add_argument("--manifests", action="store_true", help="other toolkits' inputs in OUT/manifests, no tables")
    parser.add_argument("--logs", type=int, default=0, help="also this many training logs of 100 KB, in OUT/exp/log")
    args = parser.parse_args()

    rng = np.random.default_rng(1)
    (args.out / "data").mkdir(parents=True)
    for name, lines in make_tables(args, rng).items():
        if args.messy and name in ("text", "segments", "feats.scp"):
            rows = rng.permutation(len(lines))[: len(lines) * 99 // 100].tolist()
            lines = [lines[row] for row in rows + rows[::1000]]
        if args.shape == "all-faulty":
            spoil = {"segments": (".", ","), "text": (" ", ".wav\u00a0"), "utt2dur": (" ", " N/A")}.get(name, ("", ""))
            lines = [line.replace(*spoil, 1) + "\r" for line in reversed(lines)]
        write_lines(args.out / "data" / name, lines)
    write_logs(args.out, args.logs)


if __name__ == "__main__":
    main()
