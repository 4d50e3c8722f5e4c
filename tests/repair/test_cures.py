"""Faults that cost no utterance, by default or with an option that the finding offers."""

import os
import shutil
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from cases_support import FRAMES, LAST_FILE, UTTS, as_packed, column, doctor, entry, features, healthy, scp, tables
from faults_support import contents
from media_support import matrix, table
from support import codes, need, run, write_tables

from kaldi_doctor import Criteria, DoctorError, ReadSettings, RepairOptions, check, filter_directory, fix, undo

HEADERS = ReadSettings("headers")


@pytest.fixture(autouse=True)
def data():
    return healthy()


def read(name, folder="data"):
    return table(Path(folder, name).read_text(encoding="utf-8"))


def follow_offers(*arguments):
    """Run the first command of the first error until none is left."""
    for _ in range(4):
        status, report = doctor("check", "data", *arguments)
        if status == 0:
            return
        doctor(*report["findings"][0]["commands"][0][1:])
    pytest.fail(str(report))


@pytest.mark.parametrize(
    "changes",
    [
        {"utt2spk": None, "spk2utt": None},
        {"utt2spk": None, "spk2utt": ["ann ann-1", "ann-2", "bob", "bob-1 bob-2"]},
        {"utt2spk": column("ann", "ann", "bob"), "spk2utt": ["ann ann-1 ann-2", "bob bob-1"]},
        {"text": [line.replace(" ", ".wav ") for line in column(*"abcd")]},
        {"text": ["ann-1 a", "ANN_2 b", "bob-1 c", "bob-2 d"]},
        {"text": ["#!/bin/bash", *column(*"abcd")]},
        {"text": "ann-1 a\x1aann-2 b\nbob-1 c\nbob-2 d\n"},
        {"text": "ann-1 a\nann-2 b\nbob-1 c\nbob-2 dann-1 a\n"},
        {"text": ["0 1", *column(*"abcd")], "utt2spk": ["0 1", *column("ann", "ann", "bob", "bob")]},
        {"text": [*column(*"abcd"), "id text"], "utt2spk": [*column("ann", "ann", "bob", "bob"), "id speaker"]},
        {"wav_scp": column(*(f"wav/wav/{utt}.wav" for utt in UTTS))},
        {"wav_scp": column(*(f"wav/{utt}.wav" for utt in UTTS[:2]), *(f"wav/wav/{utt}.wav" for utt in UTTS[2:]))},
    ],
    ids=str,
)
def test_following_the_offers_gives_the_healthy_directory(changes):
    if "wav_scp" in changes:
        changes = {"wav_scp": [line.replace(" ", f" {Path.cwd()}/") for line in changes["wav_scp"]]}
    expected = contents("data")
    tables(**changes)()
    follow_offers()
    found = contents("data")
    found["wav.scp"] = found["wav.scp"][0].replace(bytes(Path.cwd()) + b"/", b""), found["wav.scp"][1]
    assert found == expected


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (column("a\nmp3 b", *"bcd"), "line-wrapped"),
        (column("ni3\nhao3", "hao3", *"cd"), "line-wrapped"),
        ([*column(*"abc", "ddave-1 e"), "dave-2 f"], "lines-glued"),
        ("ann-1 a\nann-2 b\nbob-1 c\nbob-2 d ", "last-line-cut"),
        (["ann-1-a a", "ann-1-b a", *column(*"abcd")[1:]], "ids-differ"),
    ],
)
def test_a_doubt_changes_nothing(text, code):
    tables(text=text)()
    before, result = contents("data"), fix("data", RepairOptions(max_loss=1))
    assert codes(result, "error")[:2] == ["repair-refused", code]
    assert contents("data") == before


def test_lines_are_joined_only_on_request():
    tables(text=column("a\nz y\nx", *"bcd"))()
    assert fix("data", RepairOptions(join_lines=True)).ok
    assert read("text")["ann-1"] == "a z y x"


def test_a_last_line_without_a_newline_is_shown():
    tables(text="\n".join(column(*"abcd")))()
    assert codes(fix("data"), "note") == ["last-line-trusted"]


def test_a_repair_says_which_table_check_will_miss():
    tables(text=None, spk2utt=None)()
    assert codes(fix("data"), "note") == ["repaired-without-table"]


@pytest.mark.parametrize(("speakers", "expected"), [("each", UTTS), ("^(.)", [*"aabb"])])
def test_speakers(speakers, expected):
    tables(utt2spk=None, spk2utt=None)()
    assert fix("data", RepairOptions(speakers=speakers)).ok
    assert list(read("utt2spk").values()) == expected


@pytest.mark.parametrize(("pattern", "said"), [("^ann", "no group"), ("(", "regular expression"), ("^(a)", "'bob-1'")])
def test_a_pattern_that_gives_no_speaker_is_refused(pattern, said):
    tables(utt2spk=None, spk2utt=None)()
    with pytest.raises(DoctorError, match=said):
        fix("data", RepairOptions(speakers=pattern))


def test_relocation_takes_whole_parts_of_paths_in_files_and_pipes():
    entries = ["/old/a.wav", "sox /old/b.wav -t wav - |", "/older/c.wav", "f --in=/old/d '/old/e' /x/old/f |"]
    tables(wav_scp=column(*entries), feats_scp=column(*(f"/old/f.ark:{at}[0:9]" for at in range(4))))()
    assert fix("data", RepairOptions(relocate=("/old/", "/new"))).ok
    assert list(read("wav.scp").values()) == [
        "/new/a.wav",
        "sox /new/b.wav -t wav - |",
        "/older/c.wav",
        "f --in=/new/d '/new/e' /x/old/f |",
    ]
    assert read("feats.scp")["bob-2"] == "/new/f.ark:3[0:9]"


@pytest.mark.parametrize(("old", "said"), [("wav", "exists, but"), ("nowhere", "no path")])
def test_a_relocation_that_does_no_good_is_refused(old, said):
    with pytest.raises(DoctorError, match=said):
        fix("data", RepairOptions(relocate=(old, "elsewhere")))


def test_lost_offsets_come_from_the_archive():
    features()()
    expected = read("feats.scp")
    tables(feats_scp=column(*["feats.ark"] * 4))()
    follow_offers()
    assert read("feats.scp") == expected


def statistics_of(*frames):
    values = np.concatenate([matrix(count) for count in frames]).astype(float)
    return np.array([[*values.sum(axis=0), len(values)], [*np.square(values).sum(axis=0), 0]])


def test_missing_statistics_are_computed_as_the_others_were():
    features()()
    tables(cmvn_scp=scp("cmvn.ark", [statistics_of(*FRAMES[:2])], ["ann"]))()
    before = contents("data")
    assert codes(fix("data")) == []
    np.testing.assert_allclose(kaldiio.load_mat(read("cmvn.scp")["bob"]), statistics_of(*FRAMES[2:]))
    assert codes(check("data", settings=ReadSettings("full"))) == []
    assert undo("data").ok
    assert contents("data") == before


def test_statistics_that_were_made_otherwise_are_not_imitated():
    features()()
    tables(cmvn_scp=scp("cmvn.ark", [np.array([[0.0] * 5 + [1], [1] * 5 + [0]])], ["ann"]))()
    assert codes(fix("data")) == ["table-set-aside"]


@pytest.mark.parametrize(
    ("changes", "kept", "warned"),
    [
        ({"text": column(*"abca")}, UTTS[:3], []),
        ({}, UTTS[:3], ["audio-repeated"]),
        ({"utt2uniq": column(*UTTS[:3], "ann-1")}, UTTS, []),
    ],
)
def test_the_first_copy_of_some_audio_stays(changes, kept, warned):
    shutil.copy("wav/ann-1.wav", "wav/bob-2.wav")
    tables(**changes)()
    result = filter_directory("data", "out", Criteria(drop_repeats=True), settings=ReadSettings("full"))
    assert (list(read("utt2spk", "out")), codes(result)) == (kept, warned)


def test_only_the_same_stretch_of_another_recording_is_a_copy():
    segments = column("a 0 1", "a 0 1", "b 0.1 1", "b 1 1.5")
    tables(wav_scp=["a wav/ann-1.wav", "b wav/ann-1.wav"], segments=segments)()
    filter_directory("data", "out", Criteria(drop_repeats=True))
    assert list(read("utt2spk", "out")) == ["ann-1", "ann-2", "bob-2"]


@pytest.mark.parametrize(
    ("name", "lines", "left"),
    [
        ("ctm", ["ann-1 1 0 1 a", "bob-2 1 0 1 d"], 1),
        ("stm", [";; comment", "ann-1 A ann 0 1 a", "bob-2 A bob 0 1 d"], 2),
        ("rttm", ["SPEAKER ann-1 1 0 1 <NA> <NA> ann <NA>", "SPEAKER bob-2 1 0 1 <NA> <NA> bob <NA>"], 1),
        ("trials", ["ann ann-1 target", "ann bob-2 nontarget"], 1),
        ("trials", ["ann-1 ann-2 target", "bob-2 ann-1 nontarget"], 1),
    ],
)
def test_scoring_files_follow_a_drop(name, lines, left):
    tables(text=column(*"abc"), **{name: lines})()
    assert fix("data").ok
    assert Path("data", name).read_text().splitlines() == lines[:left]


def test_scoring_files_follow_a_renaming():
    tables(utt2spk=column(*"yyxx"), spk2utt=None, trials=["ann-1 bob-2 nontarget"], ctm=["bob-1 1 0 1 c"])()
    assert fix("data", RepairOptions(prefix_speakers=True)).ok
    assert Path("data/trials").read_text() == "y-ann-1 x-bob-2 nontarget\n"
    assert Path("data/ctm").read_text() == "x-bob-1 1 0 1 c\n"


def test_full_lists_and_links_to_absent_disks_are_left_alone():
    lists = {name: column(*"abcd") for name in ("text.all", "utt2spk_all", "wav_all.scp")}
    write_tables("data", lists | {"text": column(*"abc")})
    os.symlink("/no/such/disk/utt2dur", "data/utt2dur")
    before = contents("data")
    fix("data")
    assert all(contents("data")[name] == before[name] for name in (*lists, "utt2dur"))
    assert len(read("utt2spk")) == 3


def test_an_exclusion_list_that_matches_nothing_stops_filter():
    write_tables(".", {"bad": ["cy-1"]})
    done = run("filter", "data", "out", "--exclude-utt-list", "bad")
    assert done.returncode == 2 and "names no utterance" in done.stderr
    assert not Path("out").exists()


def test_an_utterance_named_like_a_column_is_no_header():
    for name, value in (("text", "words"), ("wav.scp", "wav/ann-1.wav"), ("utt2spk", "a"), ("spk2utt", None)):
        path = Path("data", name)
        path.write_text((f"Audio {value}\n" if value else "a Audio\n") + path.read_text())
    assert fix("data").outcome == "unchanged"


def test_audio_in_an_archive_of_kaldiio_is_never_dropped():
    as_packed()
    result = fix("data", RepairOptions(convert_audio=True), settings=HEADERS)
    assert (result.outcome, codes(result)) == ("unchanged", ["audio-packed"])


def test_a_table_cut_inside_its_first_line_is_not_taken_for_absent():
    tables(wav_scp="ann-1 wav/an")()
    assert fix("data").outcome == "refused"


@pytest.mark.parametrize("text", [["utt_id text", "x1 a"], "x1 a\nann"])
def test_a_text_with_no_known_id_is_refused(text):
    tables(text=text)()
    assert not check("data").ok
    assert fix("data").outcome == "refused"


def test_audio_that_ffmpeg_converts_gets_the_durations_that_kaldi_cannot_measure():
    need("ffmpeg")
    healthy()
    soundfile.write("a.mp3", soundfile.read(LAST_FILE)[0], 16000)
    entry("a.mp3")()
    assert doctor("fix", "data", "--level", "headers", "--convert-audio")[0] == 0
    for name in ("utt2dur", "reco2dur"):
        assert Path("data", name).read_text().splitlines() == column(1.6, 1.7, 1.8, 1.9)
