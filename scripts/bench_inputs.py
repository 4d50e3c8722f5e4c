"""The benchmark's inputs that are no tables of a data directory: audio, manifests, logs and a dictionary."""

import json
import os
import subprocess
import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np

RATE, SHIFT = 8000, 80
LOG_BYTES = 100_000
DATE = "Mon Jan 1 12:00:00 UTC 2024"
ENTRIES = {
    "wav": "{file}.wav",
    "flac": "{file}.flac",
    "flac-pipes": "flac -c -d -s {file}.flac |",
    "mp3-pipes": "ffmpeg -v error -i {file}.mp3 -ar 8000 -f wav - |",
    "opus-pipes": "ffmpeg -v error -i {file}.opus -ar 8000 -f wav - |",
    "sox-pipes": "sox --vol {number} -t wav {file}.wav -t wav - speed 0.9 |",
    "reverb-pipes": "wav-reverberate --shift-output=true --additive-signals='wav-reverberate --duration={number} "
    "\"{noise}.wav\" - |,{noise}.wav' --start-times='0,0' --snrs='15,{number}' {file}.wav - |",
}
"""The kinds of wav.scp. Each entry of a sox or wav-reverberate pipe has arguments of its own."""

_MOST_ENCODED = 100
"""ffmpeg is slow to start, so further lossy files are links to these."""


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join([*lines, ""]).encode())


def write_audio(out: Path, utts: list[str], frames: list[int], kind: str) -> list[str]:
    (out / "audio").mkdir(exist_ok=True)
    files = [f"audio/{utt}" for utt in utts]
    noise = np.random.default_rng(0).integers(-2000, 2000, (max(frames) + 2) * SHIFT + len(utts)).astype("<i2")
    for place, (file, count) in enumerate(zip(files, frames)):
        with wave.open(str(out / f"{file}.wav"), "wb") as wav:
            wav.setparams((1, 2, RATE, 0, "NONE", ""))
            wav.writeframes(noise[place : place + (count + 2) * SHIFT].tobytes())
    suffix = kind.partition("-")[0]
    for first in range(0, len(files) if suffix == "flac" else 0, 1000):
        names = [f"{file}.wav" for file in files[first : first + 1000]]
        subprocess.run(["flac", "-s", "-0", "--delete-input-file", *names], cwd=out, check=True)
    for place, file in enumerate(files if suffix in ("mp3", "opus") else ()):
        if place < _MOST_ENCODED:
            subprocess.run(["ffmpeg", "-v", "error", "-i", f"{file}.wav", f"{file}.{suffix}"], cwd=out, check=True)
        else:
            os.link(out / f"{files[place % _MOST_ENCODED]}.{suffix}", out / f"{file}.{suffix}")
    entries = (
        ENTRIES[kind].format(file=file, noise=files[place * 7 % 500 % len(files)], number=f"{1 + place / 1e5:.5f}")
        for place, file in enumerate(files)
    )
    return list(map(" ".join, zip(utts, entries)))


def write_manifests(out: Path, text: list[str], frames: list[int]) -> None:
    """The same utterances as the input of the other toolkits, and of `import`. Their audio is not written."""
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
        "data.list": (
            json.dumps({"key": u, "wav": f"audio/{u}.wav", "txt": w}, ensure_ascii=False) for u, w, _ in rows
        ),
        "cuts.jsonl": (json.dumps(_cut(*row), ensure_ascii=False) for row in rows),
        "voice.tsv": ["client_id\tpath\tsentence", *(f"{u[:7] * 18}ab\tclip_{u}.mp3\t{w}" for u, w, _ in rows)],
        "train.de": (words for _, words, _ in rows),
        "train.en": (words.upper() for _, words, _ in rows),
    }
    for name, lines in manifests.items():
        write_lines(out / "manifests" / name, lines)


def _cut(utt: str, words: str, frames: int) -> dict[str, object]:
    span = {"id": utt, "start": 0, "duration": frames / 100, "channel": 0}
    source = {"type": "file", "channels": [0], "source": f"audio/{utt}.wav"}
    recording = {"id": utt, "sources": [source], "sampling_rate": RATE, "num_samples": frames * SHIFT}
    return span | {
        "supervisions": [span | {"recording_id": utt, "text": words}],
        "recording": recording | {"duration": frames / 100, "channel_ids": [0]},
        "type": "MonoCut",
    }


def write_logs(out: Path, count: int) -> None:
    """The logs of training jobs that succeed, as run.pl writes them."""
    progress = (
        "LOG (nnet3-chain-train[5.5]:PrintStatsForThisPhase():nnet-training.cc:311) Average objective function for "
        "'output' for minibatches {0}-{1} is -0.{0:06d} over 640000 frames."
    )
    body = [progress.format(100 * line, 100 * line + 99) for line in range(LOG_BYTES // len(progress))]
    for number in range(count):
        iteration, job = divmod(number, 10)
        header = [f"# nnet3-chain-train exp/{iteration}.raw exp/den.fst ark:- exp/{iteration + 1}.{job + 1}.raw"]
        trailer = ["# Accounting: time=60 threads=1", f"# Ended (code 0) at {DATE}, elapsed time 60 seconds"]
        lines = [*header, f"# Started at {DATE}", "#", *body, *trailer]
        write_lines(out / f"exp/log/train.{iteration}.{job + 1}.log", lines)


def write_failed_logs(out: Path, count: int) -> None:
    """The short logs of feature jobs that stop at a wrong sample rate."""
    for job in range(1, count + 1):
        lines = [
            f"# compute-mfcc-feats --config=conf/mfcc.conf scp,p:exp/wav.{job}.scp ark:-",
            f"# Started at {DATE}",
            "#",
            "ERROR (compute-mfcc-feats[5.5]:ComputeFeatures():feat/feature-common-inl.h:41) Waveform and config sample "
            "Frequency mismatch: 8000 .vs 16000 (use --allow-upsample=true option to allow upsampling the waveform).",
            f"WARNING (compute-mfcc-feats[5.5]:main():compute-mfcc-feats.cc:147) Failed to compute features for "
            f"utterance u{job}",
            "# Accounting: time=1 threads=1",
            f"# Ended (code 1) at {DATE}, elapsed time 1 seconds",
        ]
        write_lines(out / f"exp/log/make_mfcc.{job}.log", lines)


def write_dictionary(folder: Path, count: int, rng: np.random.Generator) -> None:
    """One word in fourteen has a second pronunciation."""
    phones = [f"p{number}" for number in range(40)]
    words = [f"{''.join(map(chr, letters))}{at}" for at, letters in enumerate(rng.integers(97, 123, (count, 4)))]
    entries = {" ".join([word, *rng.choice(phones, rng.integers(3, 11))]) for word in words + words[::14]}
    files = {"lexicon": ["<unk> spn", *sorted(entries)], "nonsilence_phones": phones, "silence_phones": ["sil", "spn"]}
    for name, lines in (files | {"optional_silence": ["sil"], "extra_questions": []}).items():
        write_lines(folder / f"{name}.txt", lines)
