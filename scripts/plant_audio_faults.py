#!/usr/bin/env python3
"""Plant each fault of the audio into files of a healthy 16 kHz corpus, and count what `check --level full` finds.

One file in ten gets the fault. Needs sox and ffmpeg.
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from kaldi_doctor import CheckOptions, ReadSettings, check

RULES = ("audio-narrowband", "audio-clipped", "audio-faint", "audio-offset", "audio-padded")
BY_SOX = 'sox -V0 -R "$0" -t wav - {} | sox -V0 -R -t wav - -b 16 "$1" {}'
FAULTS = {
    "8 kHz, then sox": ("audio-narrowband", BY_SOX.format("rate 8k", "rate 16k")),
    "8 kHz mu-law, then ffmpeg": (
        "audio-narrowband",
        'sox -V0 -R "$0" -e mu-law -r 8k -t wav - | ffmpeg -v error -f wav -i - -ar 16000 "$1"',
    ),
    "20 dB too loud, then 10 dB down": ("audio-clipped", BY_SOX.format("gain -n 20", "gain -10")),
    "40 dB down": ("audio-faint", BY_SOX.format("gain -40", "")),
    "offset of 10%": ("audio-offset", BY_SOX.format("gain -3", "dcshift 0.1")),
    "padded to 30 s": ("audio-padded", BY_SOX.format("pad 0 30", "trim 0 30")),
}


def found(files: list[Path], folder: Path) -> dict[str, set[int]]:
    """By rule, the places of the files that it names."""
    for name, values in (("wav.scp", files), ("utt2spk", ["speaker"] * len(files))):
        (folder / name).write_text("".join(f"{at:07d} {value}\n" for at, value in enumerate(values)))
    findings = check(folder, CheckOptions(no_text=True), ReadSettings("full")).findings
    return {code: {int(utt) for each in findings if each.code == code for utt in each.ids} for code in RULES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with WAV files below it")
    files = sorted(parser.parse_args().corpus.resolve().rglob("*.wav"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        healthy = found(files, folder)
        for code, places in healthy.items():
            print(f"{code}: {len(places)} of {len(files)} as they are", *(files[at].name for at in sorted(places)[:8]))
        for number, (name, (code, command)) in enumerate(FAULTS.items()):
            planted, changed = set(random.Random(number).sample(range(len(files)), len(files) // 10)), list(files)
            for at in planted:
                changed[at] = folder / f"{number}-{at}.wav"
                subprocess.run(["sh", "-c", command, files[at], changed[at]], check=True, stdin=subprocess.DEVNULL)
            print(f"{name}: {code} found {len(found(changed, folder)[code] & planted)} of {len(planted)}")


if __name__ == "__main__":
    main()
