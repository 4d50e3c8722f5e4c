#!/usr/bin/env python3
"""Write a synthetic recipe directory for benchmarks: tables in OUT/data, with paths relative to OUT."""

import argparse
import struct
from pathlib import Path

import numpy as np
from bench_inputs import (
    ENTRIES,
    write_audio,
    write_dictionary,
    write_failed_logs,
    write_lines,
    write_logs,
    write_manifests,
)

SHAPES = ("plain", "uneven-ids", "chinese", "own-speaker", "own-archive", "all-faulty", "long-wav")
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


def make_tables(args: argparse.Namespace, rng: np.random.Generator) -> Tables:
    utts, speakers, recordings = make_ids(args.utterances, args.shape, rng)
    shortest = 500 if args.shape == "long-wav" else 30
    frames = (shortest + rng.gamma(3, 110, len(utts))).clip(max=2500).astype(int).tolist()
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
    if args.audio:
        return tables | {"wav.scp": write_audio(args.out, utts, frames, args.audio)}
    entry = "corpus/{}.wav" if args.shape == "long-wav" else "flac -c -d -s corpus/{}.flac |"
    starts = [26 * (place % PER_RECORDING) for place in range(len(utts))]
    per_archive = 1 if args.shape == "own-archive" else -(-len(utts) // ARCHIVES)
    unwritten = (f"{utt} feats/{place // per_archive + 1}.ark:{place * 800 + 25}" for place, utt in enumerate(utts))
    return tables | {
        "segments": [f"{u} {r} {s}.00 {s + (n + 2) / 100:.2f}" for u, r, s, n in zip(utts, recordings, starts, frames)],
        "wav.scp": [f"{name} {entry.format(name)}" for name in recordings[::PER_RECORDING]],
        "feats.scp": write_features(args.out, utts, frames, args.dim, per_archive) if args.feats else list(unwritten),
        "utt2dur": [f"{utt} {(count + 2) / 100:g}" for utt, count in zip(utts, frames)],
        "utt2num_frames": [f"{utt} {count}" for utt, count in zip(utts, frames)],
        "frame_shift": ["0.01"],
    }


def part_of(lines: list[str], number: int, parts: int) -> list[str]:
    """The parts of the tables fit together if each holds whole speakers. A file of one line is in all of them."""
    return lines[len(lines) * number // parts : len(lines) * (number + 1) // parts] if len(lines) > 1 else lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("utterances", type=int)
    parser.add_argument("--shape", choices=SHAPES, default="plain")
    parser.add_argument("--messy", action="store_true", help="shuffle three tables, lose 1%% of them and repeat 0.1%%")
    parser.add_argument("--feats", action="store_true", help="write the feature archives too")
    parser.add_argument("--dim", type=int, default=2, help="of those features")
    parser.add_argument("--audio", choices=ENTRIES, help="one audio file for each utterance, and no features")
    parser.add_argument("--sets", type=int, default=0, help="also cut the tables into this many, in OUT/sets")
    parser.add_argument("--words", type=int, default=0, help="also a dictionary of this size, in OUT/dict")
    parser.add_argument("--failed-logs", type=int, default=0, help="also this many short logs of failed jobs")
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
        for number in range(args.sets):
            write_lines(args.out / f"sets/{number}/{name}", part_of(lines, number, args.sets))
    write_logs(args.out, args.logs)
    write_failed_logs(args.out, args.failed_logs)
    if args.words:
        write_dictionary(args.out / "dict", args.words, rng)


if __name__ == "__main__":
    main()
