"""Facts, then policy: a profile and --ignore change what is said, and never what is found or repaired."""

import random
import shutil
from pathlib import Path

import pytest
import soundfile
from cases_support import (
    LAST_FILE,
    UTTS,
    as_flac,
    audio,
    column,
    doctor,
    features,
    healthy,
    move,
    segments,
    tables,
    text,
)
from faults_support import broken_directory, contents
from media_support import noise, wav_bytes
from support import codes

from kaldi_doctor import (
    CheckOptions,
    Criteria,
    DoctorError,
    ReadSettings,
    check,
    filter_directory,
    fix,
    frames,
)
from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.core.findings import Cause, unfolded
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.profiles.kaldi import Kaldi
from kaldi_doctor.profiles.profile import Profile, Ruling
from kaldi_doctor.profiles.toolkits import PROFILES

HEADERS = ReadSettings("headers")


@pytest.fixture(autouse=True)
def _healthy(_in_scratch_directory):
    healthy()


class Lenient(Kaldi):
    name = "lenient"

    def ruling(self, finding, data, options):
        return Ruling("note")


class AnyAudio(Profile):
    name = "any-audio"

    def required_tables(self, data, options):
        return {"wav.scp"}


@pytest.fixture
def toolkits():
    PROFILES.extend([Lenient(), AnyAudio()])
    yield
    del PROFILES[-2:]


def test_a_lower_severity_drops_the_same_utterance(toolkits):
    LAST_FILE.unlink()
    lenient = CheckOptions(toolkit="lenient")
    assert check("data", lenient).ok
    assert fix("data", options=lenient, settings=HEADERS).dropped[0].ids == ["bob-2"]


@pytest.mark.parametrize("seed", range(40))
def test_no_severity_and_no_ignored_rule_changes_a_repair(seed, toolkits):
    broken_directory(Path("a"), random.Random(seed))
    for copy in "bc":
        shutil.copytree("a", copy)
    found = {finding.code for finding in unfolded(check("a", settings=ReadSettings("tables")).findings)}
    fix("a")
    fix("b", options=CheckOptions(toolkit="lenient"))
    doctor("fix", "c", "--ignore", ",".join([*found, "repair-refused"]))
    assert contents("a") == contents("b") == contents("c")


def test_a_toolkit_is_a_profile_and_a_line_in_the_list(toolkits):
    as_flac()
    tables(text=None, utt2dur=column(1.6, 1.7, 1.8, 9))()
    assert codes(check("data")) == ["table-missing", "audio-format", "utt2dur-stale"]
    result = check("data", CheckOptions(toolkit="any-audio"))
    assert (result.toolkit, codes(result)) == ("any-audio", ["utt2dur-stale"])
    assert result.findings[0].commands[0][3:5] == ["--toolkit", "any-audio"]
    with pytest.raises(DoctorError, match="no toolkit 'other'; choose from kaldi"):
        check("data", CheckOptions(toolkit="other"))


def test_a_rule_is_a_detector_and_a_line_in_the_list():
    rule = Rule("says-d", "warning", "A transcript is d.", effect="none", advice="say more")
    DETECTORS.append(
        TableDetector(
            (rule,), "tables", lambda _, table: [table.finding(rule, table.values.equals(b"d"), "d")], ("text",)
        )
    )
    try:
        assert codes(check("data")) == ["says-d"]
        assert filter_directory("data", "subset", Criteria(exclude_codes=["says-d"])).dropped[0].ids == ["bob-2"]
    finally:
        DETECTORS.pop()


def truncate_recording():
    Path("r.wav").write_bytes(Path("r.wav").read_bytes()[:100000])


SWAP = move("data/text", "x"), move("data/wav.scp", "data/text"), move("x", "data/wav.scp")


@pytest.mark.parametrize(
    ("changes", "cause", "table", "knock_on"),
    [
        ([tables(utt2spk=column("ann", "ann", "bob"))], "ids-missing", "utt2spk", "spk2utt-mismatch"),
        ([segments("3 4.5"), truncate_recording], "audio-cut-short", "wav.scp", "segment-past-end"),
        ([text("d " * 9), audio(wav_bytes(noise(30000))[:4000])], "audio-cut-short", "wav.scp", "too-many-words"),
        (SWAP, "text-holds-paths", "text", "files-elsewhere"),
        (
            [tables(text="ann-1 é\n".encode("latin-1") + "ann-2 b\u00a0c\nbob-1 c\nbob-2 d\n".encode())],
            "not-utf8",
            "text",
            "odd-space",
        ),
        (
            [tables(spk2utt=["ann ann-1 ann-2", "cy bob-1 bob-2"], spk2gender=["ann f", "cy m"])],
            "spk2utt-mismatch",
            "spk2utt",
            "ids-missing",
        ),
    ],
)
def test_a_knock_on_folds_under_its_cause_until_that_is_ignored(changes, cause, table, knock_on):
    for change in changes:
        change()
    result = check("data")
    assert codes(result) == [cause]
    follower = result.findings[0].knock_ons[0]
    assert (follower.code, follower.caused_by) == (knock_on, Cause(cause, f"data/{table}"))
    assert doctor("check", "data")[1]["findings"][0]["knock_ons"][0]["caused_by"] == {
        "code": cause,
        "file": f"data/{table}",
    }
    assert knock_on in codes(result.ignoring(cause)) and not result.ignoring(cause).ok
    assert (codes(result.ignoring(knock_on)), result.ignoring(knock_on).ignored) == ([cause], 1)


@pytest.mark.parametrize(
    ("changes", "ignored", "other"),
    [
        ([tables(text=b"ann-1 \xe9\nann-2 b\a\nbob-1 c\nbob-2 d\n")], "not-utf8", "non-printable"),
        ([tables(text=[f"{utt}\u3000你好" for utt in UTTS[:3]])], "odd-space", "ids-missing"),
        ([tables(text=column("a.wav", "b.wav", "c.wav", "<s> d"))], "text-holds-paths", "reserved-word"),
        (
            [segments("3 9"), lambda: soundfile.write("r.wav", [0.1] * 80000, 16000, format="FLAC")],
            "audio-format",
            "segment-past-end",
        ),
    ],
)
def test_ignoring_one_fault_hides_no_other(changes, ignored, other):
    for change in changes:
        change()
    status, report = doctor("check", "data", "--ignore", ignored)
    errors = [finding["code"] for finding in report["findings"] if finding["severity"] == "error"]
    assert (status, errors, report["ignored"]) == (1, [other], 1)


def test_what_an_ignored_fault_kept_from_being_checked_is_said():
    tables(text="ann-1 a\n".encode("utf-16"))()
    result = check("data").ignoring("table-utf16")
    assert (result.verdict, codes(result, "note")) == ("no errors, 1 note, 1 ignored", ["checks-skipped"])
    assert "the lines of text" in result.findings[0].message


def test_a_knock_on_costs_no_utterance():
    """The header can be mended, and then the segment fits."""
    segments("3 4.5")()
    Path("r.wav").write_bytes(wav_bytes(noise(80000), declared=100000))
    result = fix("data", settings=HEADERS)
    assert (result.outcome, codes(result)) == ("unchanged", ["audio-header-understates"])


def test_flac_has_a_length_though_kaldi_makes_no_frames_of_it():
    as_flac()
    assert check("data").summary.seconds["max"] == 1.9
    assert filter_directory("data", "long", Criteria(min_duration=1.85)).utterances_kept == 1
    assert frames("data").utts == UTTS[:3]


@pytest.mark.parametrize("level", ["tables", "headers"])
@pytest.mark.parametrize("segmented", [False, True])
@pytest.mark.parametrize("extracted", [False, True])
def test_every_command_takes_the_true_duration_over_a_stale_utt2dur(level, segmented, extracted):
    if segmented:
        segments("3 4.9", third="2 3.8")()
    if extracted:
        features()()
    tables(utt2dur=column(1.6, 1.7, 3, 1.9), utt2num_frames=column(158, 168, 178, 188))()
    result = filter_directory("data", "long", Criteria(min_duration=1.85), settings=ReadSettings(level))
    assert Path("long/utt2spk").read_text() == "bob-2 bob\n"
    if segmented or level == "headers":
        assert (
            result.hours_before == check("data", settings=ReadSettings(level)).summary.hours == pytest.approx(7 / 3600)
        )
