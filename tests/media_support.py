"""What the tests of audio, features and lengths share."""

import shlex
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
from support import speaker_tables, write_tables

from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.runner import diagnose
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables import entries
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.repair.remedies import costs_its_utterances
from kaldi_doctor.tables.datadir import DataDir


def noise(samples, seed=0, channels=1):
    return np.random.default_rng([seed, samples]).integers(-3000, 3000, samples * channels).astype("<i2").tobytes()


def chunk(name, body, order="<"):
    return name + struct.pack(order + "I", len(body)) + body


def wav_bytes(body, rate=16000, channels=1, bits=16, code=1, declared=None, before=b"", after=b"", order="<", **odd):
    block = channels * bits // 8
    form = struct.pack(
        order + "HHIIHH", code, channels, rate, odd.get("byte_rate", rate * block), odd.get("block", block), bits
    )
    size = struct.pack(order + "I", len(body) if declared is None else declared)
    inner = b"WAVE" + chunk(b"fmt ", form + odd.get("extension", b""), order) + before + b"data" + size + body + after
    riff_size = struct.pack(order + "I", odd.get("riff_size", len(inner)))
    return (b"RIFF" if order == "<" else b"RIFX") + riff_size + inner


def directory(tables, folder="data"):
    """Write the tables, each a dict or lines, with the speaker tables that their ids imply."""
    lines = {
        name: [f"{key} {value}" for key, value in table.items()] if isinstance(table, dict) else table
        for name, table in tables.items()
    }
    listing = next(lines[name] for name in ("segments", "feats.scp", "wav.scp", "utt2dur") if name in lines)
    return write_tables(folder, speaker_tables([line.split()[0] for line in listing]) | lines)


def numbered(values):
    return {f"spk-{index:05d}": value for index, value in enumerate(values)}


def measure(folder="data", **settings):
    return Measurements(DataDir(folder), ReadSettings(**settings))


def faults(readings):
    return [Fault(fault) for fault in readings.fault]


def findings(folder="data", **settings):
    """Those about audio and features."""
    detectors = [entries.DETECTOR, *(detector for detector in DETECTORS if detector.level != "tables")]
    return diagnose(Subject(measure(folder, **settings), CheckOptions()), detectors)


def is_droppable(finding):
    return costs_its_utterances(finding, KALDI)


def is_plain_wav(audio):
    """For each entry, whether its format is the one that Kaldi reads."""
    formats, places = audio.formats()
    return np.array([not each.unlike_plain_wav for each in formats])[places]


def found(folder="data", **settings):
    """Each finding as (severity, code, ids)."""
    return [(finding.severity, finding.code, list(finding.ids)) for finding in findings(folder, **settings)]


def archive(name, matrices, **how):
    """Write an archive with kaldiio and return its scp entries by key."""
    import kaldiio

    kaldiio.save_ark(name, matrices, scp=f"{name}.scp", **how)
    return table(Path(f"{name}.scp").read_text())


def matrix(rows, columns=5, seed=0):
    return np.random.default_rng([seed, rows]).normal(size=(rows, columns)).astype(np.float32)


def shell(command, check=True):
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace")
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def table(text):
    return dict(line.strip().split(None, 1) for line in text.splitlines())


def numbers(text, kind=int):
    return {key: kind(value) for key, value in table(text).items()}


def kaldi_samples(entry):
    """The samples that Kaldi reads from an entry, counted in its copy; None if it reads none."""
    done = subprocess.run(f"wav-copy {shlex.quote(entry)} -", shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode or len(done.stdout) <= 44:
        return None
    return (len(done.stdout) - 44) // struct.unpack_from("<H", done.stdout, 32)[0]


def as_lists(readings):
    """Every field, in a form that compares equal even where it holds NaN."""
    return {name: list(map(str, values)) for name, values in vars(readings).items()}


def settle():
    """Nothing is remembered of a file that was written within the last tick of the clock."""
    time.sleep(0.03)
