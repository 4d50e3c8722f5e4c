import os
import subprocess
import sys
from pathlib import Path

import pytest
from media_support import archive, directory, matrix, measure, numbered, numbers, table
from support import ask, codes, run, write_wav

from kaldi_doctor import frames
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.framing import read_framing
from kaldi_doctor.media.settings import ReadSettings


def audio(*samples):
    return {"wav.scp": numbered(write_wav(f"{index}.wav", count) for index, count in enumerate(samples))}


def test_each_source_serves_only_when_the_better_ones_are_gone():
    features = {"feats.scp": archive("a.ark", numbered([matrix(11)]))}
    directory(audio(3440) | features | {"utt2num_frames": numbered([30]), "utt2dur": numbered([0.415])})
    seen = []
    for lost in ("a.ark", "0.wav", "data/utt2num_frames", "data/utt2dur"):
        result = frames("data")
        seen.append((result.source, int(result.frames[0]), result.exact, result.ok))
        os.remove(lost)
    assert seen == [
        ("features", 11, True, True),
        ("audio", 20, False, True),
        ("utt2num_frames", 30, True, True),
        ("utt2dur", 40, False, True),
    ]
    assert codes(frames("data")) == ["frames-unknown"]


def test_segments_outrank_a_leftover_cache_that_contradicts_them():
    directory({"segments": numbered(["r 0 1", "r 1 3"]), "utt2num_frames": numbered([100, 50])})
    assert list(frames("data").frames) == [100, 198]


@pytest.mark.filterwarnings("error")
def test_absurd_times_give_no_count():
    directory({"segments": numbered(["r 0 1e308", "r -1e308 3", "r 0 1"]), "utt2dur": numbered([1e308, "N/A", 1])})
    assert list(measure(speed_perturb=("0.9", "1.0")).lengths.frames) == [-1, -1, 109, -1, -1, 98]


def test_audio_that_kaldi_skips_has_no_count_whatever_the_caches_say():
    directory(audio(3440, 3440) | {"utt2dur": numbered([0.215] * 2)})
    Path("1.wav").write_text("not audio")
    done = run("frames", "data")
    assert (done.returncode, done.stdout) == (1, "spk-00000 20\n")
    assert "spk-00001" in done.stderr


def test_level_tables_opens_and_imports_no_media():
    os.mkfifo("never")
    directory({"wav.scp": numbered(["never"]), "feats.scp": numbered(["never:5"]), "utt2num_frames": numbered([7])})
    script = (
        "import sys; from kaldi_doctor import ReadSettings, frames;"
        "print(frames('data', ReadSettings('tables')).verdict);"
        "print({'soundfile', 'kaldiio', 'tqdm', 'multiprocessing', 'kaldi_doctor.media.files'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed == "7 frames in 1 utterance, counted from utt2num_frames\nset()\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "  ").replace("\n", " \n\n"),
        lambda text: "".join(reversed(text.splitlines(keepends=True))).rstrip(),
    ],
)
def test_tables_as_people_save_them(saved):
    write_wav("a.wav", 16000, 8000)
    tables = {"wav.scp": {"a": "a.wav", "b": "cat a.wav |"}, "segments": numbered(["a 0 0.5", "b 0.5 2.3"])}
    directory(tables | {"mfcc.conf": ["--sample-frequency=8000 # low", "--snip-edges=false"]})
    for path in Path("data").iterdir():
        path.write_bytes(saved(path.read_text()).encode())
    result = frames("data", ReadSettings(feat_config="data/mfcc.conf"))
    assert dict(zip(result.utts, result.frames)) == numbered([50, 150])
    # Kaldi stops at a byte order mark in a config.
    assert [each.code for each in result.findings] == (["config-refused"] if saved("").startswith("\ufeff") else [])


def test_write_stores_three_tables_and_leaves_a_linked_one_alone():
    directory(audio(3440, 16001))
    Path("shared").write_text("theirs\n")
    Path("data/utt2dur").symlink_to("../shared")
    status, result = ask("frames", "data", "--write")
    assert (status, result["frames"], result["written"]) == (0, [20, 98], ["utt2num_frames", "utt2dur", "frame_shift"])
    assert numbers(Path("data/utt2num_frames").read_text()) == numbered([20, 98])
    assert table(Path("data/utt2dur").read_text()) == numbered(["0.215", "1.000062"])
    assert (Path("data/frame_shift").read_text(), Path("shared").read_text()) == ("0.01\n", "theirs\n")


def test_write_finds_the_shift_of_the_features():
    directory(audio(16000, 48000) | {"feats.scp": archive("a.ark", numbered([matrix(33), matrix(100)]))})
    frames("data", write=True)
    assert Path("data/frame_shift").read_text() == "0.03\n"


def test_write_is_all_or_nothing():
    directory(audio(3440, 100))
    assert codes(frames("data", write=True)) == ["frames-not-written", "no-frames"]
    assert sorted(os.listdir("data")) == ["spk2utt", "utt2spk", "wav.scp"]


def test_write_puts_no_estimate_beside_features():
    directory(audio(3440) | {"feats.scp": numbered(["gone.ark:5"]), "utt2num_frames": numbered([22])})
    assert codes(frames("data", write=True)) == ["frames-not-written"]
    assert numbers(Path("data/utt2num_frames").read_text()) == numbered([22])


def test_cache_values_keep_what_cannot_be_measured():
    tables = {
        "wav.scp": {"a": write_wav("a.wav", 8000), "b": "gone.wav", "c": "gone.wav"},
        "reco2dur": {"a": 9, "b": 7},
    }
    directory(tables | {"segments": numbered(["a 0.1 0.7", "b 0.1 0.7", "c 0 -1"])})
    measured = measure()
    assert list(cache_values(measured, "reco2dur")) == ["0.5", "7", ""]
    assert list(cache_values(measured, "utt2dur")) == ["0.4", "0.6", ""]
    assert list(cache_values(measured, "utt2num_frames")) == ["38", "58", ""]


def test_perturbation_without_audio_is_an_estimate_from_the_durations():
    samples = [16000 + 777 * index for index in range(40)]
    directory(audio(*samples))
    settings = ReadSettings(speed_perturb=(0.9, 1.0, 1.1))
    exact = frames("data", settings)
    frames("data", write=True)
    Path("data/wav.scp").unlink()
    estimate = frames("data", settings)
    assert (exact.exact, estimate.exact) == (True, False)
    assert (estimate.utts, list(estimate.frames)) == (exact.utts, list(exact.frames))


def test_perturbing_twice_is_refused():
    directory({"utt2dur": {"a-1": 1, "sp0.9-a-1": 1.1}})
    with pytest.raises(DoctorError, match="speed-perturbed already"):
        frames("data", ReadSettings(speed_perturb=("0.9", "1.0")))


@pytest.mark.parametrize(
    "line",
    [
        "frame-shift=10",
        "--frame-shift 10",
        "--frame-shift=0",
        "--sample-frequency=16k",
        "--snip-edges=no",
        "--sample-rate=8000",
    ],
)
def test_a_bad_config_names_its_line(line):
    Path("mfcc.conf").write_text(f"# comment\n\n--use-energy=false\n{line}\n")
    with pytest.raises(DoctorError, match=r"mfcc\.conf:4: "):
        read_framing("mfcc.conf")


@pytest.mark.parametrize(
    "options",
    [
        ["--speed-perturb", "0.9,fast"],
        ["--speed-perturb", "0.9,0.90"],
        ["--speed-perturb", "0.9", "--write"],
        ["--nj", "0"],
        ["--feat-config", "gone.conf"],
    ],
)
def test_bad_options_exit_with_2(options):
    assert run("frames", directory(audio(3440)), *options).returncode == 2


def test_counts_say_when_they_are_second_hand_and_what_they_assume():
    result = frames(directory({"wav.scp": {"spk-1": "gone.wav"}, "utt2dur": {"spk-1": 1}}))
    assert [finding.code for finding in result.findings] == ["frames-second-hand", "framing-assumed"]
    assert (list(result.frames), result.exact) == ([98], False)


def test_perturbation_warns_where_its_prefix_would_break_the_order_of_speakers():
    directory(
        {"utt2dur": {"a-1": 1, "z-1": 1}, "utt2spk": {"a-1": "x", "z-1": "y"}, "spk2utt": {"x": "a-1", "y": "z-1"}}
    )
    result = frames("data", ReadSettings(speed_perturb=("0.9", "1.0")))
    assert "perturbed-speaker-order" in [finding.code for finding in result.findings]
