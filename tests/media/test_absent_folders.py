"""Entries in a folder that does not exist are told many at a time, with the readings that each gets alone."""

import os
import random

import pytest
from media_support import as_lists, directory, faults, measure, numbered
from support import write_wav

from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.running import workers

FORMS = [
    "{}",
    "{}:44",
    "cat {} |",
    "flac -c -d -s {} |",
    "sox -D '{}' -t wav - speed 0.9 |",
    "ffmpeg -i {} -f wav - |",
    "wav-reverberate --impulse-response=gone/rir.wav {} - |",
    "no-such-program {} |",
]
ODD_PATHS = [
    "here/a.wav",
    "here/b.wav",
    "here/a.wav/c.wav",
    "gone/a.wav here/a.wav",
    "gone/../here/a.wav",
    "gone/a*.wav",
    "gone/a.wav | cat here/a.wav",
    "gone/a.raw",
    "gone/a",
    "gone/.wav",
    "gone/é.wav",
    "gone/" + "x" * 300 + ".wav",
    "gonex/a.wav",
    "lost/a.wav",
]


@pytest.mark.parametrize("seed", range(40))
def test_the_readings_are_those_of_one_entry_at_a_time(seed, monkeypatch):
    rng = random.Random(seed)
    os.mkdir("here")
    write_wav("here/a.wav", 800)
    forms, level = rng.sample(FORMS, rng.randint(1, 3)), "full" if seed % 4 == 0 else "headers"
    paths = [f"gone/{at % 3}/{at}.wav" for at in range(110)]
    for path in rng.sample(ODD_PATHS, 9):
        paths.insert(rng.choice([0, *range(10, 100, 3)]), path)
    directory({"wav.scp": numbered(rng.choice(forms).format(path) for path in paths)})
    together = as_lists(measure(level=level, nj=1, cache=False).audio)
    monkeypatch.setattr(workers, "_FEW_ENTRIES", 10**9)
    assert together == as_lists(measure(level=level, nj=1, cache=False).audio)


def test_only_one_file_of_each_form_is_looked_for(monkeypatch):
    directory({"wav.scp": numbered(form.format(f"gone/{at}.wav") for at in range(200) for form in FORMS[2:5])})
    measured, opened, real_open = measure(nj=1), [], os.open
    monkeypatch.setattr(os, "open", lambda path, *how: opened.append(path) or real_open(path, *how))
    assert faults(measured.audio) == [Fault.MISSING] * 600
    assert measured.audio.source[599] == "gone/199.wav"
    assert opened == ["gone/0.wav"] * 3
