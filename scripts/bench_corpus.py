#!/usr/bin/env python3
"""Write a synthetic recipe directory for benchmarks: tables in OUT/data, with paths relative to OUT."""

import argparse
import struct
import subprocess
import wave
from pathlib import Path

import numpy as np

SHAPES = ("plain", "uneven-ids", "chinese", "own-speaker", "own-archive", "all-faulty")
RATE, SHIFT = 8000, 80
PER_SPEAKER, PER_RECORDING, ARCHIVES = 150, 15, 20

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
        (args.out / "data" / name).write_bytes("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main()
