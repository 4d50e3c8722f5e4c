"""Frame counts against the real feature extraction, and against the recorded results of Kaldi's scripts."""

import random
from pathlib import Path

import pytest
from media_support import directory, numbers, shell, table
from recorded_support import MAKE_MFCC, PERTURBATIONS, random_audio
from support import ask, codes, need, write_tables

from kaldi_doctor import ReadSettings, frames

PIPES = ["{}", "{}", "cat {} |", "sox -t wav {} -t wav - speed 0.9 |", "sox {} -r 8000 -t wav - speed 1.1 |"]


@pytest.mark.parametrize("seed", range(16))
def test_frames_equal_those_of_feature_extraction(seed):
    need("compute-mfcc-feats", "extract-segments", "feat-to-len", "sox")
    rng, segmented = random.Random(seed), seed % 2
    rate = rng.choice([8000, 10000, 16000, 22050, 44100])
    tables = random_audio(rng, [rate, rate, 8000, 11025, 16000], PIPES, segmented)
    options = {
        "sample-frequency": rate,
        "frame_shift": rng.choice([10, 10.2, 12.5, 7.3, 30]),
        "frame-length": rng.choice([25, 20, 32, 25.6]),
        "snip-edges": rng.choice(["true", "false"]),
        "allow-downsample": rng.choice(["true", "false"]),
        "allow-upsample": rng.choice(["true", "false"]),
        "min-duration": rng.choice([0, 0, 0.3]),
    }
    Path("mfcc.conf").write_text("".join(f"--{name}={value}  # why\n" for name, value in options.items()))
    settings = ReadSettings(feat_config="mfcc.conf")
    ours = frames(directory(tables), settings)
    audio = "'ark:extract-segments scp,p:data/wav.scp data/segments ark:- |'" if segmented else "scp,p:data/wav.scp"
    extraction = f"compute-mfcc-feats --config=mfcc.conf --write-utt2dur=ark,t:utt2dur {audio} ark:-"
    real = numbers(shell(f"{extraction} | feat-to-len ark:- ark,t:-"))
    assert real and dict(zip(ours.utts, ours.frames)) == real

    # Durations are written only for a directory in which every utterance has frames.
    listing = "segments" if segmented else "wav.scp"
    usable = {utt: tables[listing][utt] for utt in real if real[utt]}
    frames(directory(tables | {listing: usable}, "usable"), settings, write=True)
    durations = table(Path("utt2dur").read_text())
    assert table(Path("usable/utt2dur").read_text()) == {utt: durations[utt] for utt in usable}


@pytest.mark.parametrize("case", PERTURBATIONS, ids=lambda case: case.name)
def test_speed_perturbation_gives_the_frames_of_the_scripts(case, tmp_path):
    real = case.recorded(tmp_path)["kaldi"]
    ours = frames("data", ReadSettings(feat_config="mfcc.conf", speed_perturb=("0.9", "1.0", "1.1")))
    assert ours.exact
    assert [f"{utt} {count}" for utt, count in zip(ours.utts, ours.frames)] == real["utt2num_frames"]
    assert codes(ours) == (["perturbed-copy-skipped"] if Path("data/segments").exists() else [])


@pytest.mark.parametrize("case", PERTURBATIONS, ids=lambda case: case.name)
def test_a_forecast_with_speed_perturbation_is_that_of_the_perturbed_directory(case, tmp_path):
    """The speakers decide the jobs, utt2uniq the held-out utterances, and utt2dur the hours."""
    write_tables("perturbed", case.recorded(tmp_path)["kaldi"])
    chain = ["--egs.chunk-width", "20", "--lat-nj", "3", "--egs.opts", "--num-utts-subset 2"]
    _, ours = ask("egs", "data", "--feat-config", "mfcc.conf", "--speed-perturb", "0.9,1.0,1.1", *chain)
    _, real = ask("egs", "perturbed", *chain)
    assert real["valid_utts"]
    for about_the_input in ("findings", "length_source", "trainer_args"):
        del ours[about_the_input], real[about_the_input]
    assert ours == real


def test_written_tables_equal_those_of_make_mfcc(tmp_path):
    real = MAKE_MFCC.recorded(tmp_path)["kaldi"]
    frames("data", ReadSettings(feat_config="mfcc.conf"), write=True)
    assert {name: Path("data", name).read_text().splitlines() for name in real} == real
