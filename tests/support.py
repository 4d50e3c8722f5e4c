"""What tests share: running the command, writing directories, and finding real programs."""

import json
import os
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest


def run(*args, cwd=None, stdin=None, env=None):
    """Run kaldi-doctor as a user would. No input may end in a traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "kaldi_doctor", *map(str, args)],
        cwd=cwd,
        input=stdin,
        env=env,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def ask(*args, **how):
    """The exit code and the JSON of a command."""
    done = run(*args, "--format", "json", **how)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout)


def codes(result, *severities):
    """The codes of a result's errors and warnings, or of the given severities."""
    return [f.code for f in result.findings if f.severity in (severities or ("error", "warning"))]


def write_tables(folder, tables):
    """Write each table, given as bytes, as text or as a list of lines."""
    folder = Path(folder)
    for name, content in tables.items():
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def speaker_tables(utts):
    """utt2spk and spk2utt for ids of the form speaker-number."""
    by_speaker = {}
    for utt in sorted(utts):
        by_speaker.setdefault(utt.rsplit("-", 1)[0], []).append(utt)
    return {
        "utt2spk": [f"{utt} {utt.rsplit('-', 1)[0]}" for utt in sorted(utts)],
        "spk2utt": [" ".join([speaker, *by_speaker[speaker]]) for speaker in sorted(by_speaker)],
    }


def write_wav(path, samples, rate=16000, channels=1, seed=0):
    """Write seeded noise as 16-bit PCM."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng([seed, samples]).integers(-3000, 3000, samples * channels).astype("<i2")
    with wave.open(str(path), "wb") as wav:
        wav.setparams((channels, 2, rate, 0, "NONE", ""))
        wav.writeframes(noise.tobytes())
    return path


def need(*programs):
    """Skip unless the programs are installed. CI installs them all, so there a missing one fails."""
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"needs {', '.join(missing)} on PATH")


def kaldi_recipe(folder):
    """Make the folder a recipe directory with Kaldi's utils/ and steps/, or skip without a Kaldi checkout."""
    if "KALDI_ROOT" not in os.environ:
        pytest.skip("needs KALDI_ROOT, a Kaldi checkout, for its scripts")
    for name in ("utils", "steps"):
        Path(folder, name).symlink_to(Path(os.environ["KALDI_ROOT"], "egs/wsj/s5", name))
    Path(folder, "path.sh").write_text("export PATH=$PWD/utils:$PATH LC_ALL=C\n")
    return Path(folder)
