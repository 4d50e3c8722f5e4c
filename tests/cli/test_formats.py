"""Formats, exit codes and option spellings, which every command shares."""

import os
import re
import subprocess

import pytest
from support import ask, kaldi_recipe, run, speaker_tables, write_tables

from kaldi_doctor.cli.group import COMMANDS

HOSTILE = "it's $(touch hacked) \x1b[31m\n"


@pytest.fixture
def data(tmp_path):
    """One warning and no error."""
    return write_tables(tmp_path / HOSTILE, speaker_tables(["ann-1", "bob-1"]) | {"text": ["ann-1 yes", "bob-1"]})


def test_exit_codes(data):
    assert run("check", data, "--no-wav").returncode == 0
    assert run("check", data, "--no_wav", "--strict").returncode == 1
    assert run("check", data).returncode == 1
    done = run("check", data / "nowhere")
    assert (done.returncode, done.stdout, "no such directory" in done.stderr) == (2, "", True)
    assert run("check").returncode == run("check", data, "--levle=full").returncode == 2


def test_json(data):
    _, report = ask("check", data, "--no-wav", "--level", "full", "--level=tables")
    assert report["level"] == "tables"
    assert report["findings"][0] | {"message": "", "effect": "", "hint": ""} == {
        "code": "transcript-empty",
        "severity": "warning",
        "file": f"{data}/text",
        "line": 2,
        "count": 1,
        "ids": ["bob-1"],
        "message": "",
        "effect": "",
        "hint": "",
        "commands": [["kaldi-doctor", "filter", str(data), f"{data}_clean", "--exclude-code", "transcript-empty"]],
        "evidence": [],
        "table": "text",
        "space": "utterance",
        "caused_by": None,
        "knock_ons": [],
    }


def test_sh_is_safe_to_eval(data, tmp_path):
    assignments = run("check", data, "--format", "sh").stdout
    script = 'eval "$1"; printf %s "$num_errors $summary_utterances $summary_directory"'
    done = subprocess.run(["bash", "-euc", script, "-", assignments], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"1 2 {data}"
    assert not (tmp_path / "hacked").exists()


def test_text_shows_control_characters_and_has_no_colour_in_a_pipe(data):
    printed = run("check", data).stdout
    assert "\x1b" not in printed
    assert "\\x1b[31m\\n/text:2: WARNING transcript-empty" in printed


def test_the_log_is_in_kaldis_form(data, tmp_path):
    done = run("check", data, "--format", "log", "--log", tmp_path / "log/check.log")
    levels = [re.match(r"(\w+) \(kaldi-doctor\[[\d.]+\]:\S+\) ", line)[1] for line in done.stdout.splitlines()]
    assert levels == ["ERROR", "WARNING", "LOG"]
    log = (tmp_path / "log/check.log").read_text().splitlines()
    assert log[3:-2] == done.stdout.splitlines()
    assert log[1].startswith("# Started at ")
    assert log[-1].startswith("# Ended (code 1) at ")
    summary = subprocess.check_output(["utils/summarize_warnings.pl", "log"], cwd=kaldi_recipe(tmp_path), text=True)
    assert summary.startswith("1 warnings")


def test_the_log_says_why_a_command_could_not_run(tmp_path):
    run("check", tmp_path / "nowhere", "--log", tmp_path / "check.log")
    assert re.search(r"^ERROR .*no such directory\n.*\n# Ended \(code 2\)", (tmp_path / "check.log").read_text(), re.M)


def test_the_log_replaces_only_an_earlier_one(data, tmp_path):
    assert run("check", data, "--log", data / "text").returncode == 2
    assert (data / "text").read_text().startswith("ann-1")
    assert [run("check", data, "--log", tmp_path / "a.log").returncode for _ in range(2)] == [1, 1]


def test_rules():
    assert "extract-segments" in run("rules", "segment-too-short").stdout
    assert "did you mean speaker-order" in run("rules", "speaker-odrer").stderr
    assert {"crlf", "repair-refused"} < {rule["code"] for rule in ask("rules")[1]["rules"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert re.search(rf"Examples?:\s+kaldi-doctor {command}", run(command, "--help").stdout)


def test_version_and_completion():
    assert run("--version").stdout.startswith("kaldi-doctor, version ")
    asking = {"_KALDI_DOCTOR_COMPLETE": "bash_complete", "COMP_WORDS": "kaldi-doctor fix --dry", "COMP_CWORD": "2"}
    assert run(env=os.environ | asking).stdout == "plain,--dry-run\n"
