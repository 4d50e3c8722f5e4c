"""What each toolkit minds. The verdicts are those of its own list maker and loader on the same directories."""

import json
import random
from pathlib import Path

import pytest
from cases_support import (
    LAST_FILE,
    UTTS,
    audio,
    column,
    data_list,
    doctor,
    entry,
    features,
    healthy,
    segments,
    tables,
    text,
)
from faults_support import broken_directory, contents
from media_support import noise, wav_bytes
from support import run, write_tables

from kaldi_doctor import CheckOptions, ReadSettings, check, fix

TOOLKITS = ("wenet", "funasr", "wespeaker", "lhotse", "espnet")
FAULTS = {
    "stereo": (audio(wav_bytes(noise(30000, channels=2), channels=2)), "espnet"),
    "8 kHz": (audio(wav_bytes(noise(15000), rate=8000)), "lhotse"),
    "pipe": (entry(f"cat {LAST_FILE} |"), "wenet funasr"),
    "space": (lambda: entry(LAST_FILE.rename("b c.wav"))(), "wenet"),
    "missing": (LAST_FILE.unlink, "wenet funasr wespeaker lhotse espnet"),
    "unsorted": (tables(text=column(*"abcd")[::-1]), "espnet"),
    "blank line in text": (text("d\n"), "wenet funasr lhotse espnet"),
    "empty transcript": (text(""), "lhotse"),
    "text lacks one": (tables(text=column(*"abc")), "funasr lhotse espnet"),
    "text has one more": (text("d\ncy-1 e"), "wenet espnet"),
    "utt2spk lacks one": (tables(utt2spk=column("ann", "ann", "bob")), "lhotse espnet"),
    "no speakers": (tables(utt2spk=None, spk2utt=None), "wespeaker lhotse espnet"),
    "no spk2utt": (tables(spk2utt=None), "espnet"),
    "short segment": (segments("3 3.05"), "funasr wespeaker"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_who_minds(name):
    healthy()
    change, minding = FAULTS[name]
    change()
    assert [each for each in TOOLKITS if not check("data", CheckOptions(toolkit=each)).ok] == minding.split()


@pytest.mark.parametrize(
    ("toolkit", "unused"),
    [
        ("wenet", tables(utt2spk=column("ann", "ann", "bob"))),
        ("wenet", tables(feats_scp=["ann-1 gone.ark:6"])),
        ("wespeaker", tables(text=column(*"abc"))),
        ("wespeaker", tables(text="")),
        ("lhotse", segments("3 3.05")),
    ],
)
def test_a_repair_drops_nothing_for_what_the_toolkit_does_not_need(toolkit, unused):
    healthy()
    unused()
    status, report = doctor("fix", "data", "--toolkit", toolkit, "--level", "headers")
    assert (status, report["utterances_kept"]) == (0, 4)


@pytest.mark.parametrize(
    "damage",
    [
        tables(text=column("a\nd", *"bcd")),
        tables(text="ann-1 a d\nann-2 bbob-1 c\nbob-2 d\n"),
        lambda: write_tables("data", {"wav.scp": Path("data/wav.scp").read_text().replace("\nbob-1", "bob-1")}),
        tables(text=["utt text", *column("a d", *"bcd")]),
    ],
)
def test_damaged_lines_are_mended_without_utt2spk(damage):
    healthy()
    tables(utt2spk=None, spk2utt=None, text=column("a d", *"bcd"))()
    before = contents("data")
    damage()
    assert doctor("fix", "data", "--toolkit", "wenet", "--join-lines")[0] == 0
    assert {name: contents("data")[name] for name in before} == before


def test_no_pipe_is_written_for_a_toolkit_that_runs_none():
    write_tables(healthy(), {"feats_type": "raw\n"})
    audio(wav_bytes(noise(15000), rate=8000))()
    done = run("fix", "data", "--convert-audio")
    assert (done.returncode, "convert the files themselves" in done.stderr) == (2, True)
    assert "|" not in Path("data/wav.scp").read_text()


@pytest.mark.parametrize("seed", range(60))
def test_a_repair_passes_its_own_check_and_can_be_undone(seed):
    toolkit = TOOLKITS[seed % len(TOOLKITS)]
    faults = broken_directory(Path("data"), random.Random(seed), most=3)
    before, options = contents("data"), CheckOptions(toolkit=toolkit, no_text=True)
    result = fix("data", options=options)
    if result.outcome != "refused":
        assert check("data", options, ReadSettings("tables")).ok == result.ok, faults
        assert fix("data", options=options).outcome == "unchanged", faults
    if result.outcome == "repaired":
        doctor("undo", "data")
    assert contents("data") == before


def listed():
    return [json.loads(line) for line in Path("data/data.list").read_text().splitlines()]


def test_a_list_follows_drops_and_is_restored_by_undo():
    healthy()
    data_list(*UTTS)()
    LAST_FILE.unlink()
    before = contents("data")
    assert doctor("filter", "data", "copy", "--max-duration", "1.65", "--level", "headers")[0] == 0
    assert [json.loads(line)["key"] for line in Path("copy/data.list").read_text().splitlines()] == UTTS[:1]
    assert doctor("fix", "data", "--level", "headers")[0] == 0
    assert [line["key"] for line in listed()] == UTTS[:3]
    doctor("undo", "data")
    assert contents("data") == before


def test_a_list_follows_new_paths_and_ids_and_keeps_its_own_words():
    healthy()
    data_list(*UTTS)()
    tables(text=column(*"abcD"), utt2spk=column(*"yyxx"), spk2utt=None)()
    Path("wav").rename("moved")
    assert doctor("fix", "data", "--relocate", "wav", "moved", "--prefix-speakers")[0] == 0
    assert listed()[-1] == {"key": "x-bob-2", "wav": "moved/bob-2.wav", "txt": "d"}


def test_the_list_of_another_set_is_left_and_reported():
    healthy()
    data_list("ann-1", "x-1", "x-2", "x-3")()
    status, report = doctor("fix", "data")
    assert (status, report["findings"][0]["ids"], len(listed())) == (1, ["x-1", "x-2", "x-3"], 4)


@pytest.mark.parametrize(("end", "ok"), [(4.0, True), (4, True), (4.5, False), (None, False)])
def test_the_times_of_a_list_are_those_of_segments(end, ok):
    healthy()
    segments("3 4")()
    rows = [line.split() for line in Path("data/segments").read_text().splitlines()]
    wav = Path("data/wav.scp").read_text().split()[1]
    lines = [
        {"key": u, "wav": wav, "txt": t, "start": float(a), "end": float(b)} for (u, _, a, b), t in zip(rows, "abcd")
    ]
    lines[-1]["end"] = end
    write_tables("data", {"data.list": list(map(json.dumps, lines))})
    assert check("data").ok == ok


@pytest.mark.parametrize(
    "line", ["", "[1]", '{"key": 7}', '{"key": "\\ud800", "wav": 1}', "{}, {}", "[" * 9000, "\ufeff{}"]
)
def test_a_bad_line_of_a_list_is_named_and_kept(line):
    healthy()
    data_list(*UTTS, extra=[line])()
    first = doctor("check", "data")[1]["findings"][0]
    assert (first["code"], first["line"]) == ("list-malformed", 5)


def test_measures_are_completed_and_mended():
    write_tables(healthy(), {"feats_type": "raw\n", "utt2num_samples": column(25600, "x", 7)})
    assert doctor("fix", "data", "--level", "headers")[0] == 0
    assert Path("data/utt2num_samples").read_text().splitlines() == column(25600, 27200, 28800, 30400)


def test_shapes_are_held_against_the_features():
    healthy()
    features()()
    tables(feats_type="fbank\n", feats_dim="80\n", feats_shape=column("158,5", "168,5", "178,5", "188,80"))()
    found = [
        (each["code"], each["table"]) for each in doctor("check", "data")[1]["findings"] if each["severity"] == "error"
    ]
    assert found == [("measure-stale", "feats_shape"), ("measure-stale", "feats_dim")]
    doctor("fix", "data", "--level", "headers")
    assert Path("data/feats_shape").read_text().endswith("bob-2 188,5\n")


@pytest.mark.parametrize("words", [{}, {"txt": None}, {"text": "d"}])
def test_a_line_of_a_list_without_its_transcript_is_an_error(words):
    healthy()
    data_list(*UTTS[:3], extra=[json.dumps({"key": UTTS[3], "wav": str(LAST_FILE)} | words)])()
    assert [(each.code, each.line) for each in check("data").having("error")] == [("list-malformed", 4)]


def test_a_count_of_samples_is_a_whole_number():
    write_tables(healthy(), {"feats_type": "raw\n", "utt2num_samples": column(25600, 27200, 28800, 1.9)})
    assert [each.code for each in check("data", settings=ReadSettings("tables")).having("error")] == ["measure-stale"]


def test_lhotse_is_warned_of_channels_that_it_does_not_declare():
    healthy()
    FAULTS["stereo"][0]()
    for toolkit, found in (("lhotse", ["warning"]), ("wenet", [])):
        findings = check("data", CheckOptions(toolkit=toolkit)).findings
        assert [each.severity for each in findings if each.code == "audio-channels"] == found


@pytest.mark.parametrize(("feats_type", "errors"), [(None, []), ("raw\n", ["reference-length"])])
def test_a_reference_of_a_dump_has_the_rate_of_its_mixture(feats_type, errors):
    healthy()
    Path("slow.wav").write_bytes(wav_bytes(noise(15200), rate=8000))
    tables(spk1_scp=column(*(f"wav/{utt}.wav" for utt in UTTS[:3]), "slow.wav"))()
    write_tables("data", {"feats_type": feats_type} if feats_type else {})
    assert [each.code for each in check("data", CheckOptions(toolkit="espnet")).having("error")] == errors


@pytest.mark.parametrize(("toolkit", "kept"), [("espnet", 3), ("kaldi", 4)])
@pytest.mark.parametrize("name", ["spk1.scp", "text_spk2"])
def test_espnet_cannot_train_on_a_mixture_without_its_target(name, toolkit, kept):
    write_tables(healthy(), {name: column(*(f"wav/{utt}.wav" for utt in UTTS[:3]))})
    status, report = doctor("fix", "data", "--toolkit", toolkit)
    assert (status, report["utterances_kept"]) == (0, kept)


def test_the_input_of_stage_4_gets_its_lengths():
    write_tables(healthy(), {"feats_type": "raw\n"})
    Path("org").mkdir()
    assert check("data").ok
    dump = Path("data").rename("org/train")
    assert [each.code for each in check(dump).having("error")] == ["measure-stale"]
    assert doctor("fix", str(dump), "--level", "headers")[0] == 0
    assert (dump / "utt2num_samples").read_text().splitlines() == column(25600, 27200, 28800, 30400)
