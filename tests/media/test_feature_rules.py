import random
from pathlib import Path

import numpy as np
import pytest
from media_support import archive, directory, found, matrix, numbered, shell
from support import kaldi_recipe, need, write_wav

FRAMES = [48, 98, 148, 198]
LAST = ["spk-00003"]


def corpus(matrices=None, **tables):
    """Four utterances of 0.5 to 2 s in one recording, with features."""
    write_wav("a.wav", 80000)
    whole = {
        "wav.scp": {"rec": "a.wav"},
        "segments": numbered(f"rec {start} {end}" for start, end in ((0, 0.5), (0.5, 1.5), (1.5, 3), (3, 5))),
        "feats.scp": archive("a.ark", numbered(matrices or map(matrix, FRAMES))),
    }
    return directory(whole | {name.replace("_scp", ".scp"): table for name, table in tables.items()})


def statistics(count, columns=6):
    values = np.ones((2, columns))
    values[0, -1] = count
    return archive("cmvn.ark", {"spk": values})


@pytest.mark.parametrize(
    ("last", "code"),
    [
        (matrix(198, 4), "feature-dims"),
        (matrix(0), "matrix-empty"),
        (matrix(198) * np.nan, "matrix-not-finite"),
        (matrix(190), "features-stale"),
        (matrix(203), "features-stale"),
        (matrix(198)[:, 0], "matrix-format"),
    ],
)
def test_one_bad_matrix_gives_one_finding(last, code):
    corpus([*map(matrix, FRAMES[:3]), last], cmvn_scp=statistics(294 + len(last)))
    assert found(level="full") == [("error", code, LAST)]


def test_a_cut_archive_is_one_cause():
    corpus()
    Path("a.ark").write_bytes(Path("a.ark").read_bytes()[:2000])
    assert found() == [("error", "archive-cut-short", ["spk-00001", "spk-00002", *LAST])]


def test_a_rewritten_archive_is_told_from_renamed_and_repeated_ids():
    keys = ["spk-a1", "spk-a10", "spk-a2"]
    entries = archive("a.ark", {key: matrix(9) for key in keys}, compression_method=2)
    for renamed in ("x-{}", "{}-x", "{}x"):
        directory({"feats.scp": {renamed.format(key): entry for key, entry in entries.items()}})
        assert found() == []
    directory({"feats.scp": entries | {"spk-b1": entries["spk-a1"]}})
    assert found() == []
    directory({"feats.scp": dict(zip(keys, [entries["spk-a2"], entries["spk-a1"], entries["spk-a10"]]))})
    assert found() == [("error", "archive-rewritten", keys)]


@pytest.mark.parametrize("frames", [[50, 100, 150, 200], [46, 97, 146, 196], [16, 33, 50, 66], [24, 49, 74, 99]])
def test_other_windows_and_shifts_are_not_stale(frames):
    corpus(list(map(matrix, frames)))
    assert found() == []


def test_features_without_silence_are_a_warning():
    corpus(list(map(matrix, [11, 80, 60, 170])))
    assert [finding[:2] for finding in found()] == [("warning", "features-stale")]


@pytest.mark.parametrize(
    ("count", "columns", "expected"),
    [
        (492, 6, []),
        (1, 6, []),
        (492, 5, [("error", "cmvn-shape")]),
        (0, 6, [("error", "cmvn-no-count")]),
        (300, 6, [("warning", "cmvn-stale")]),
        (900, 6, [("note", "cmvn-stale")]),
    ],
)
def test_statistics_against_features(count, columns, expected):
    corpus(cmvn_scp=statistics(count, columns))
    assert [finding[:2] for finding in found(level="full")] == expected


@pytest.mark.parametrize("text", [False, True])
def test_voice_decisions_against_features(text):
    vectors = [np.ones(48, "f"), np.ones(98, "f"), np.zeros(148, "f"), np.ones(200, "f")]
    corpus(vad_scp=archive("vad.ark", numbered(vectors), text=text))
    assert found(level="full") == [("error", "vad-length", LAST), ("warning", "vad-no-speech", ["spk-00002"])]


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"utt2dur": numbered([0.495, 1.01, 1.5, 2.2])}, ("error", "utt2dur-stale", LAST)),
        ({"utt2num_frames": numbered([48, 98, 148, 199])}, ("error", "utt2num-frames-stale", LAST)),
        ({"reco2dur": {"rec": 5.1}}, ("warning", "reco2dur-stale", ["rec"])),
        ({"frame_shift": ["0.03"]}, ("warning", "frame-shift-stale", [])),
    ],
)
def test_stale_caches(tables, expected):
    corpus(**tables)
    assert (found(), found(level="tables")) == ([expected], [])


def test_a_changed_segment_is_one_cause_however_many_caches_follow_the_features():
    frames = [48, 98, 148, 98]
    corpus(list(map(matrix, frames)), utt2dur=numbered([0.5, 1, 1.5, 1]), utt2num_frames=numbered(frames))
    assert found() == [("error", "features-stale", LAST)]


def test_what_kaldis_scripts_make_raises_no_alarm(tmp_path):
    need("compute-mfcc-feats", "compute-vad", "sox")
    kaldi_recipe(tmp_path)
    rng = random.Random(8)
    audio = {f"spk-{index}": write_wav(f"{index}.wav", rng.randint(20000, 50000)) for index in range(6)}
    directory({"wav.scp": audio})
    Path("mfcc.conf").write_text("--dither=1\n")
    Path("pitch.conf").write_text("--sample-frequency=16000\n")
    shell(
        """set -e; . ./path.sh
        utils/data/perturb_data_dir_speed_3way.sh data sp; utils/data/perturb_data_dir_volume.sh sp
        steps/make_mfcc_pitch.sh --nj 1 --mfcc-config mfcc.conf --pitch-config pitch.conf sp
        steps/compute_cmvn_stats.sh sp; compute-vad scp:sp/feats.scp ark,scp:vad.ark,sp/vad.scp
        awk '{printf "%s-a %s 0.13 0.61\\n%s-b %s 0.61 %.2f\\n", $1, $1, $1, $1, $2}' sp/utt2dur > parts
        utils/data/subsegment_data_dir.sh sp parts cut; steps/compute_cmvn_stats.sh cut"""
    )
    assert found("sp", level="full") == found("cut", level="full", feat_config="mfcc.conf") == []
