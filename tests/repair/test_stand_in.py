"""What recipes may rely on once fix_data_dir.sh is the stand-in. scripts/compare_fix_data_dir.py asks Kaldi itself."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from media_support import archive, matrix
from support import speaker_tables, write_tables, write_wav

from kaldi_doctor.cli.group import cli

UTTS = ["ann-1", "ann-2", "bob-1", "bob-2"]
DATA = Path("data")
DROPPED, KEPT = "dropped-by-stand-in", "kept-by-stand-in"


def scp(name, values):
    return [f"{key} {entry}" for key, entry in archive(name, values).items()]


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """Those of a healthy directory whose audio and archives exist."""
    monkeypatch.chdir(tmp_path)
    return speaker_tables(UTTS) | {
        "text": [f"{utt} yes no" for utt in UTTS],
        "wav.scp": [f"{utt} {write_wav(f'{utt}.wav', 8000)}" for utt in UTTS],
        "feats.scp": scp("feats.ark", dict.fromkeys(UTTS, matrix(48))),
        "cmvn.scp": scp("cmvn.ark", dict.fromkeys(["ann", "bob"], np.ones((2, 6)))),
        "vad.scp": scp("vad.ark", dict.fromkeys(UTTS, np.ones(48, np.float32))),
        "utt2dur": [f"{utt} 0.5" for utt in UTTS],
        "utt2num_frames": [f"{utt} 48" for utt in UTTS],
    }


def fixed(tables, *flags):
    """The output of the stand-in, which must succeed and leave every table, valid."""
    write_tables(DATA, tables)
    done = CliRunner().invoke(cli, ["fix-data-dir", *flags, str(DATA)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert {path.name for path in DATA.iterdir()} == {*tables, ".backup"}
    validated = CliRunner().invoke(cli, ["validate-data-dir", "--no-feats", str(DATA)], catch_exceptions=False)
    assert validated.exit_code == 0, validated.output
    return done.output


def lines(name):
    return (DATA / name).read_text(encoding="utf-8").splitlines()


def kept():
    return [line.split()[0] for line in lines("utt2spk")]


def test_a_healthy_directory_gets_a_backup_folder_and_no_warning(tables):
    output = fixed(tables)
    assert (DATA / ".backup").is_dir()
    assert {name: lines(name) for name in tables} == tables
    assert "WARNING" not in output and KEPT not in output


@pytest.mark.parametrize("name", ["text", "wav.scp", "feats.scp", "cmvn.scp", "utt2dur", "utt2spk", "utt2emo", "lc"])
def test_the_first_of_conflicting_lines_is_kept(tables, name):
    tables |= {"utt2emo": [f"{utt} calm" for utt in UTTS], "lc": tables["text"]}
    output = fixed(tables | {name: [*tables[name], f"{tables[name][0]}0"]}, "--utt_extra_files", "lc")
    assert {name: lines(name) for name in tables} == tables
    assert f"data/{name}: WARNING {DROPPED}: dropped 1 line (conflicting-lines)" in output


@pytest.mark.parametrize(("name", "remaining"), [("cmvn.scp", UTTS[2:]), ("vad.scp", UTTS[1:]), ("text", UTTS[1:])])
def test_a_gap_drops_the_utterances_and_keeps_the_table(tables, name, remaining):
    output = fixed(tables | {name: tables[name][1:]})
    assert kept() == remaining
    assert output.count(DROPPED) == 1


def test_unused_lines_get_a_warning_even_if_utterances_are_dropped_too(tables):
    output = fixed(tables | {"text": tables["text"][1:], "cmvn.scp": [*tables["cmvn.scp"], "cy cmvn.ark:4"]})
    assert f"data/cmvn.scp: WARNING {DROPPED}: dropped 1 line (ids-unused)" in output


def test_an_utterance_of_no_frames_is_dropped(tables):
    tables["feats.scp"][:1] = scp("empty.ark", {"ann-1": np.zeros((0, 0), np.float32)})
    tables["utt2num_frames"][0] = "ann-1 0"
    assert DROPPED in fixed(tables)
    assert kept() == UTTS[1:]


@pytest.mark.parametrize("name", ["utt2dur", "utt2num_frames"])
@pytest.mark.parametrize("first", [[], ["ann-1 0"]])
def test_a_cache_is_completed_and_the_output_says_so(tables, name, first):
    output = fixed(tables | {name: [*first, *tables[name][1:]]})
    assert lines(name) == tables[name]
    assert f"data/{name}: NOTE {KEPT}" in output and DROPPED not in output


@pytest.mark.parametrize("name", ["utt2dur", "utt2num_frames"])
def test_what_a_cache_lacks_is_dropped_if_it_cannot_be_measured(tables, name):
    Path("ann-1.wav").unlink()
    Path("feats.ark").unlink()
    other = "utt2dur" if name == "utt2num_frames" else "utt2num_frames"
    del tables[other]
    output = fixed(tables | {name: tables[name][1:]})
    assert kept() == UTTS[1:]
    assert DROPPED in output and KEPT not in output


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("feats.scp", ["ann-1 gone.ark:6"]),
        ("feats.scp", ["ann-1 empty.ark:6"]),
        ("text", ["ann-1 <s> yes"]),
        ("text", ["ann-1 yes\x07"]),
        ("wav.scp", ["ann-1 ~/no/such.wav"]),
        ("utt2warp", []),
        ("reco2file_and_channel", ["ann-1 ann-1 left"]),
    ],
)
def test_what_a_cache_lacks_is_dropped_if_it_has_another_fault(tables, name, first):
    archive("empty.ark", {"ann-1": np.zeros((0, 0), np.float32)})
    tables["utt2warp"] = [f"{utt} 1.0" for utt in UTTS]
    tables["reco2file_and_channel"] = [f"{utt} {utt} A" for utt in UTTS]
    output = fixed(tables | {"utt2dur": tables["utt2dur"][1:], name: [*first, *tables[name][1:]]})
    assert kept() == UTTS[1:]
    assert DROPPED in output and KEPT not in output


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("text", "ann-1", "\ufeffann-1"),
        ("text", "ann-1 ", "ann-1\u00a0"),
        ("text", "\nann-2", "ann-2"),
        ("wav.scp", "\nann-2", "\rann-2"),
        ("cmvn.scp", "\nbob", "bob"),
        ("utt2dur", " 0.5", "\n0.5"),
    ],
)
def test_a_mended_line_keeps_its_utterance_and_the_output_says_so(tables, name, old, new):
    output = fixed(tables | {name: "".join(f"{line}\n" for line in tables[name]).replace(old, new, 1)})
    assert {name: lines(name) for name in tables} == tables
    assert f"data/{name}: NOTE {KEPT}: mended 1 line" in output and DROPPED not in output


def test_damage_with_several_readings_is_a_warning(tables):
    output = fixed(tables | {"text": ["perhaps", *tables["text"]]})
    assert kept() == UTTS
    assert "WARNING line-wrapped" in output


def test_a_fifth_field_of_segments_is_removed(tables):
    segments = [f"{utt} {utt} 0 0.5" for utt in UTTS]
    output = fixed(tables | {"segments": [f"{line} 1" for line in segments]})
    assert lines("segments") == segments
    assert f"data/segments: WARNING {DROPPED}" in output


def test_a_table_that_kaldi_would_leave_invalid_costs_no_utterance(tables):
    """shift_and_combine_feats.sh makes such a table, which lacks every shifted copy."""
    write_tables(DATA, tables | {"reco2file_and_channel": ["ann-1 ann-1 A"]})
    done = CliRunner().invoke(cli, ["fix-data-dir", str(DATA)], catch_exceptions=False)
    assert (done.exit_code, kept()) == (0, UTTS)
    assert "WARNING table-set-aside" in done.output


def test_the_backup_folder_can_be_removed_between_calls(tables):
    fixed(tables | {"text": tables["text"][::-1]})
    shutil.rmtree(DATA / ".backup")
    fixed(tables)


def test_tabs_become_spaces_for_the_steps_that_cut_at_a_space(tables):
    fixed(tables | {"utt2spk": [line.replace(" ", "\t") for line in tables["utt2spk"]]})
    assert lines("utt2spk") == tables["utt2spk"]


def test_an_utterance_may_have_the_name_of_a_column(tables):
    fixed(
        {"utt2spk": ["audio a", "b-1 b"], "spk2utt": ["a audio", "b b-1"], "text": ["audio yes", "b-1 no"]}
        | {"wav.scp": ["audio ann-1.wav", "b-1 bob-1.wav"]}
    )
    assert kept() == ["audio", "b-1"]
