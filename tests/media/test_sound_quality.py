"""The faults that only the samples show, with healthy audio that comes close to each."""

import random

import numpy as np
import pytest
import soundfile
from cases_support import LAST_FILE, healthy, low_passed, segments, sound
from support import codes, speaker_tables, write_tables

from kaldi_doctor import CheckOptions, ReadSettings, check
from kaldi_doctor.media.audio.levels import Levels

WIDE = low_passed(8000)
BEEP = np.sin(np.arange(4000) * np.pi / 8) / 2
MUFFLED = np.fft.irfft(np.fft.rfft(WIDE) * 10 ** (-np.fft.rfftfreq(30400, 1 / 16000) / 2000))


def checked():
    return check("data", CheckOptions(no_text=True), ReadSettings("full"))


@pytest.mark.parametrize(
    "samples",
    [
        *(MUFFLED, WIDE / 20, WIDE + 0.01, np.append(WIDE, np.zeros(40000))),
        *(np.concatenate([WIDE, np.zeros(99000), WIDE]), BEEP, low_passed(3800)[:4000]),
    ],
    ids=["muffled", "soft", "slight offset", "short pause", "pause inside", "beep", "one vowel"],
)
def test_near_misses_pass(samples):
    healthy()
    sound(samples)()
    assert codes(checked(), "error", "warning") == []


def test_a_corpus_of_telephone_speech_gets_a_note():
    healthy()
    for at, path in enumerate(sorted(LAST_FILE.parent.iterdir())):
        soundfile.write(path, low_passed(3800)[at:], 16000)
    assert (codes(checked()), "audio-narrowband" in codes(checked(), "note")) == ([], True)


def test_upsampling_by_straight_lines_is_found():
    healthy()
    telephone = low_passed(3700)[::2]
    soundfile.write(LAST_FILE, np.interp(np.arange(len(WIDE)) / 2, np.arange(len(telephone)), telephone), 16000)
    assert codes(checked()) == ["audio-narrowband"]


@pytest.mark.parametrize(("count", "found"), [(9, []), (12, ["audio-faint"])])
def test_faint_audio_is_judged_against_enough_others(count, found):
    utts = [f"s{at}-1" for at in range(10, 10 + count)]
    for at, utt in enumerate(utts):
        soundfile.write(f"{utt}.wav", WIDE[at:] / (1 if at else 50), 16000)
    write_tables("data", speaker_tables(utts) | {"wav.scp": [f"{utt} {utt}.wav" for utt in utts]})
    assert codes(checked()) == found


def test_silence_around_segments_is_no_padding():
    healthy()
    segments("3 4")()
    soundfile.write(checked().measured.audio.source[0], np.append(WIDE, np.zeros(200000)), 16000)
    assert codes(checked()) == []


@pytest.mark.parametrize("seed", range(10))
def test_the_exact_figures_do_not_depend_on_the_blocks(seed):
    draw = random.Random(seed)
    samples = np.pad(WIDE * draw.random(), draw.randrange(9000)).reshape(-1, 1)
    whole, parts = Levels(16000), Levels(16000)
    whole.add(samples)
    for part in np.array_split(samples, sorted(draw.sample(range(len(samples)), 5))):
        parts.add(part)
    assert whole.summary()._replace(cliff=0, flattened=0) == parts.summary()._replace(cliff=0, flattened=0)
