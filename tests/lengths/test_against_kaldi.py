"""Frame counts against the real feature extraction and speed perturbation."""

import random
from pathlib import Path

import pytest
from media_support import directory, measure, numbers, shell, table
from support import kaldi_recipe, need, write_wav

from kaldi_doctor.lengths.frames import frames
from kaldi_doctor.media.settings import ReadSettings

PIPES = ["{}", "{}", "cat {} |", "sox -t wav {} -t wav - speed 0.9 |", "sox {} -r 8000 -t wav - speed 1.1 |"]


def random_tables(rng, rates, pipes, segmented, count=12):
    audio, segments = {}, {}
    for index in range(count):
        name, rate = f"{rng.choice(['ann', 'zed'])}-{index:02d}", rng.choice(rates)
        seconds = rng.uniform(0.4, 1.5) if segmented or rng.random() < 0.8 else rng.uniform(0.005, 0.05)
        audio[name] = rng.choice(pipes).format(write_wav(f"{name}.wav", int(seconds * rate), rate))
        for part in range(12):
            start = round(rng.uniform(0, seconds + 0.05), rng.choice([1, 2, 2, 4]))
            length = rng.choice([0.1, 0.11, rng.uniform(0.08, 0.3), rng.uniform(0.3, 1.2)])
            segments[f"{name}.{part:02d}"] = f"{name} {start} {round(start + length, rng.choice([2, 3]))}"
    tables = {"wav.scp": dict(sorted(audio.items()))}
    return tables | {"segments": dict(sorted(segments.items()))} if segmented else tables


@pytest.mark.parametrize("seed", range(16))
def test_frames_equal_those_of_feature_extraction(seed):
    need("compute-mfcc-feats", "extract-segments", "feat-to-len", "sox")
    rng, segmented = random.Random(seed), seed % 2
    rate = rng.choice([8000, 10000, 16000, 22050, 44100])
    directory(random_tables(rng, [rate, rate, 8000, 11025, 16000], PIPES, segmented))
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
    audio = "'ark:extract-segments scp,p:data/wav.scp data/segments ark:- |'" if segmented else "scp,p:data/wav.scp"
    extraction = f"compute-mfcc-feats --config=mfcc.conf --write-utt2dur=ark,t:utt2dur {audio} ark:-"
    real = numbers(shell(f"{extraction} | feat-to-len ark:- ark,t:-"))
    lengths = measure(feat_config="mfcc.conf").lengths
    assert real and {utt: count for utt, count in zip(lengths.utts, lengths.frames) if count >= 0} == real
    durations = {utt: seconds for utt, seconds in zip(lengths.utts, lengths.durations) if utt in real}
    assert durations == pytest.approx(numbers(Path("utt2dur").read_text(), float), rel=1e-12)


@pytest.mark.parametrize("segmented", [False, True])
def test_speed_perturbation_equals_that_of_the_scripts(segmented, tmp_path):
    need("compute-mfcc-feats", "extract-segments", "wav-to-duration", "sox")
    kaldi_recipe(tmp_path)
    tables = random_tables(random.Random(7), [16000], ["{}", "cat {} |"], segmented, count=16)
    directory(tables)
    Path("mfcc.conf").write_text("--dither=0\n")
    plain = measure().lengths
    name = "segments" if segmented else "wav.scp"
    usable = {utt: tables[name][utt] for utt, count in zip(plain.utts, plain.frames) if count > 1}
    directory(tables | {name: usable})
    forecast = measure(speed_perturb=("0.9", "1.0", "1.1")).lengths
    shell(
        ". ./path.sh; utils/data/perturb_data_dir_speed_3way.sh data sp && "
        "{ steps/make_mfcc.sh --nj 1 --mfcc-config mfcc.conf sp; utils/fix_data_dir.sh sp; }"
    )
    real = {name: Path("sp", name).read_text() for name in ("utt2num_frames", "utt2spk", "utt2uniq", "utt2dur")}
    assert forecast.exact
    assert list(zip(forecast.utts, forecast.frames)) == list(numbers(real["utt2num_frames"]).items())
    assert list(forecast.speakers.take(forecast.speaker_of)) == list(table(real["utt2spk"]).values())
    assert list(forecast.uniq) == list(table(real["utt2uniq"]).values())
    assert list(forecast.durations) == pytest.approx(list(numbers(real["utt2dur"], float).values()), rel=1e-12)
    assert [finding.code for finding in forecast.findings if finding.severity != "note"] == (
        ["perturbed-copy-skipped"] if segmented else []
    )


def test_written_tables_equal_those_of_make_mfcc(tmp_path):
    need("compute-mfcc-feats")
    kaldi_recipe(tmp_path)
    audio = {f"spk-{index}": write_wav(f"{index}.wav", 4001 + 7919 * index) for index in range(9)}
    Path("mfcc.conf").write_text("--snip-edges=false\n--frame-shift=15\n")
    frames(directory({"wav.scp": audio}, "ours"), ReadSettings(feat_config="mfcc.conf"), write=True)
    shell(f". ./path.sh; steps/make_mfcc.sh --nj 1 --mfcc-config mfcc.conf {directory({'wav.scp': audio})}")
    for name in ("utt2num_frames", "utt2dur", "frame_shift"):
        assert Path("ours", name).read_text().split() == Path("data", name).read_text().split()
