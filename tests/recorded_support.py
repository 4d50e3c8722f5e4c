"""Seeded directories, and what Kaldi's scripts make of them, as recorded in kaldi_results.json.

To record again:  KALDI_ROOT=~/kaldi .venv/bin/python scripts/record_kaldi.py
"""

import functools
import hashlib
import json
import os
import random
import subprocess
import sys
import wave
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from faults_support import FAULTS, ORDER_FAULTS, broken_directory, healthy_tables
from support import kaldi_recipe, need, speaker_tables, write_tables, write_wav

RECORDING = Path(__file__).with_name("kaldi_results.json")
LIVE = "KALDI_ROOT" in os.environ
ACCEPTS = "Successfully validated data-directory data"


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable
    """Writes the input into a recipe folder, and returns the script's "flags" and the "faults" that it made."""
    ask_kaldi: Callable
    """Runs Kaldi in that folder with those flags, and returns its result."""

    def input_in(self, folder):
        return self.write(folder) | {"input": digest(folder)}

    def record(self, folder):
        entry = self.input_in(folder)
        return entry | {"kaldi": self.ask_kaldi(kaldi_recipe(folder), entry["flags"])}

    def recorded(self, folder):
        """Write the input into the empty folder, and return its entry. With KALDI_ROOT, Kaldi must still agree."""
        entry = _recording()["cases"].get(self.name, {})
        made = self.input_in(folder)
        assert made == {key: entry.get(key) for key in made}, "the input has changed: run scripts/record_kaldi.py"
        if LIVE:
            (folder / "live").mkdir()
            assert self.record(folder / "live") == entry, "Kaldi's result has changed: run scripts/record_kaldi.py"
        return entry


@functools.cache
def _recording():
    return json.loads(RECORDING.read_text(encoding="utf-8"))


def digest(folder):
    """Of the files outside .backup. Audio counts by its size alone, as numpy may change the noise for a seed."""
    paths = [path for path in folder.rglob("*") if path.is_file() and ".backup" not in path.parts]
    files = {
        str(path.relative_to(folder)): path.stat().st_size if path.suffix == ".wav" else path.read_bytes()
        for path in paths
    }
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:12]


def shell(script, recipe):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    return subprocess.run(
        ["bash", "-ec", script], cwd=recipe, env=environment, capture_output=True, text=True, errors="replace"
    )


def _lines(path):
    return path.read_text(encoding="utf-8").splitlines()


# validate_data_dir.sh

_FURTHER_FAULTS = {
    "control character": lambda lines, rng: [*lines[:-1], f"{lines[-1]}\x07"],
    "reserved word": lambda lines, rng: [f"{lines[0]} {rng.choice(['<s>', '</s>', '#0'])}", *lines[1:]],
    "tilde": lambda lines, rng: [lines[0].replace(" ", " ~/", 1), *lines[1:]],
    "emptied": lambda lines, rng: [],
}
_FLAG_FOR = {"text": "--no-text", "wav.scp": "--no-wav", "feats.scp": "--no-feats"}
SPEAKERS_OUT_OF_ORDER = "utt2spk: speakers out of order"


def _write_for_validator(seed, folder):
    rng, data = random.Random(seed), folder / "data"
    if seed % 20 == 0:
        return _write_speakers_out_of_order(rng, data)
    if seed % 5 == 0:
        write_tables(data, healthy_tables(rng))
        faults = []
    elif seed % 5 == 1:
        faults = broken_directory(data, rng, _FURTHER_FAULTS, most=1, names=["text", "wav.scp"])
    else:
        faults = broken_directory(data, rng, FAULTS, most=2 if seed % 5 == 2 else 1)
    for name in ("text", "wav.scp"):
        if rng.random() < 0.2:
            (data / name).unlink()
            faults.append((name, "absent"))
    # An absent table mostly gets its flag, or few directories would reach the later checks.
    flags = [flag for name, flag in _FLAG_FOR.items() if rng.random() < (0.3 if (data / name).exists() else 0.9)]
    flags += [flag for flag in ("--no-spk-sort", "--non-print") if rng.random() < 0.3]
    return _described(flags, faults)


def _write_speakers_out_of_order(rng, data):
    tables = healthy_tables(rng)
    tables["utt2spk"] = [line.replace(" spk0", " spk9") for line in tables["utt2spk"]]
    for name in {"spk2utt", "cmvn.scp", "spk2gender"} & set(tables):
        tables[name] = sorted(line.replace("spk0 ", "spk9 ") for line in tables[name])
    write_tables(data, tables)
    return {"flags": rng.choice(["--no-feats", "--no-feats --no-spk-sort"]), "faults": [SPEAKERS_OUT_OF_ORDER]}


def _described(flags, faults):
    return {"flags": " ".join(flags), "faults": [f"{name}: {fault}" for name, fault in faults]}


@functools.cache
def _has_utf8_locale():
    return bool({"C.UTF-8", "en_US.utf8"} & set(subprocess.check_output(["locale", "-a"], text=True).split()))


def validator_says(recipe, flags):
    """The first thing that Kaldi's validator says of `data`. Its exit code would not do: a bad utt2spk gives 0."""
    if "--non-print" not in flags and not _has_utf8_locale():
        pytest.skip("Kaldi's validator needs the en_US.UTF-8 locale")
    done = shell(f"utils/validate_data_dir.sh {flags} data", recipe)
    if ACCEPTS in done.stdout:
        return ACCEPTS
    return (done.stdout or done.stderr).split("\n")[0].removeprefix("utils/validate_data_dir.sh: ").strip()


# fix_data_dir.sh

_MAIN_TABLES = ["utt2spk", "spk2utt", "text", "wav.scp", "segments", "feats.scp"]


def flags_for(data):
    """Those with which the validator asks for no more tables than the directory has."""
    return " ".join(["--non-print", *(flag for name, flag in _FLAG_FOR.items() if not (data / name).exists())])


def _write_for_fix(names, seed, folder):
    rng, data = random.Random(seed), folder / "data"
    faults = broken_directory(data, rng, ORDER_FAULTS, names=names)
    # Kaldi's script leaves side tables as they are, and ours keeps them in step.
    (data / "utt2emo").unlink(missing_ok=True)
    for name in ["text"] if (data / "segments").exists() else ["text", "wav.scp"]:
        if rng.random() < 0.15:
            (data / name).unlink()
            faults.append((name, "absent"))
    return _described([], faults)


def repaired(data):
    return {"utterances": len(_lines(data / "utt2spk")), "output": digest(data)}


def _kaldi_fixes(recipe, flags):
    shell(f"utils/fix_data_dir.sh {flags} data", recipe)
    return repaired(recipe / "data") | {"valid": validator_says(recipe, flags_for(recipe / "data")) == ACCEPTS}


# Feature extraction and speed perturbation


def random_audio(rng, rates, pipes, segmented, count=12, folder=Path()):
    """Write recordings, and return tables that name them from that folder, each a dict."""
    audio, segments = {}, {}
    for index in range(count):
        name, rate = f"{rng.choice(['ann', 'zed'])}-{index:02d}", rng.choice(rates)
        seconds = rng.uniform(0.4, 1.5) if segmented or rng.random() < 0.8 else rng.uniform(0.005, 0.05)
        write_wav(folder / f"{name}.wav", int(seconds * rate), rate)
        audio[name] = rng.choice(pipes).format(f"{name}.wav")
        for part in range(12):
            start = round(rng.uniform(0, seconds + 0.05), rng.choice([1, 2, 2, 4]))
            length = rng.choice([0.1, 0.11, rng.uniform(0.08, 0.3), rng.uniform(0.3, 1.2)])
            segments[f"{name}.{part:02d}"] = f"{name} {start} {round(start + length, rng.choice([2, 3]))}"
    tables = {"wav.scp": dict(sorted(audio.items()))}
    return tables | {"segments": dict(sorted(segments.items()))} if segmented else tables


def _write_with_speakers(folder, tables, config):
    lines = {name: [f"{key} {value}" for key, value in table.items()] for name, table in tables.items()}
    write_tables(folder / "data", speaker_tables(tables.get("segments", tables["wav.scp"])) | lines)
    write_tables(folder, {"mfcc.conf": config})
    return _described([], [])


def _seconds(path):
    with wave.open(str(path)) as wav:
        return wav.getnframes() / wav.getframerate()


def _write_for_perturbation(segmented, folder):
    """Every utterance is usable as it is, and some segments only just."""
    tables = random_audio(random.Random(7), [16000], ["{}", "cat {} |"], segmented, 8 if segmented else 16, folder)
    seconds = {name: _seconds(folder / f"{name}.wav") for name in tables["wav.scp"]}

    def usable(recording, start, end):
        return min(float(end), seconds[recording]) - float(start) > 0.101 and float(end) < seconds[recording] + 0.499

    if segmented:
        tables["segments"] = {utt: value for utt, value in tables["segments"].items() if usable(*value.split())}
    else:
        tables["wav.scp"] = {utt: entry for utt, entry in tables["wav.scp"].items() if seconds[utt] > 0.035}
    return _write_with_speakers(folder, tables, ["--dither=0"])


def _write_for_make_mfcc(folder):
    for index in range(9):
        write_wav(folder / f"{index}.wav", 4001 + 7919 * index)
    audio = {f"spk-{index}": f"{index}.wav" for index in range(9)}
    return _write_with_speakers(folder, {"wav.scp": audio}, ["--snip-edges=false", "--frame-shift=15"])


def _tables_after(script, names, recipe, flags):
    need("compute-mfcc-feats", "extract-segments", "wav-to-duration", "sox")
    done = shell(f". ./path.sh\n{script}", recipe)
    assert done.returncode == 0, done.stdout + done.stderr
    return {name: [line.strip() for line in _lines(recipe / "data" / name)] for name in names}


_MAKE_MFCC = "steps/make_mfcc.sh --nj 1 --mfcc-config mfcc.conf data"
# make_mfcc.sh fails when copies are too short to get features, and fix_data_dir.sh then drops those.
_PERTURB = f"""
mv data plain
utils/data/perturb_data_dir_speed_3way.sh plain data
{_MAKE_MFCC} || true
utils/fix_data_dir.sh data
"""
_LENGTHS = ["utt2num_frames", "utt2dur", "frame_shift"]


def _seeded(name, count, write, ask_kaldi):
    return [Case(f"{name}-{seed}", functools.partial(write, seed), ask_kaldi) for seed in range(count)]


VALIDATIONS = _seeded("validate", 400, _write_for_validator, validator_says)
REPAIRS = _seeded("fix", 60, functools.partial(_write_for_fix, _MAIN_TABLES), _kaldi_fixes)
REPAIRS_OF_ANY_TABLE = _seeded("fix-any", 100, functools.partial(_write_for_fix, None), _kaldi_fixes)
PERTURBATIONS = [
    Case(
        name,
        functools.partial(_write_for_perturbation, segmented),
        functools.partial(_tables_after, _PERTURB, [*_LENGTHS, "utt2spk", "utt2uniq"]),
    )
    for name, segmented in [("perturb-recordings", False), ("perturb-segments", True)]
]
MAKE_MFCC = Case("make-mfcc", _write_for_make_mfcc, functools.partial(_tables_after, _MAKE_MFCC, _LENGTHS))
CASES = [*VALIDATIONS, *REPAIRS, *REPAIRS_OF_ANY_TABLE, *PERTURBATIONS, MAKE_MFCC]
