"""--ignore and kaldi-doctor.toml."""

import json
from pathlib import Path

import pytest
from cases_support import LAST_FILE, column, doctor, healthy, tables
from support import run

SETTINGS = Path("kaldi-doctor.toml")


@pytest.fixture(autouse=True)
def _with_a_file_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    healthy()
    LAST_FILE.unlink()


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("text", "ignored 1 finding: file-missing"),
        ("log", "ignored 1 finding: file-missing"),
        ("sh", "ignored=1"),
        ("json", '"ignored": 1'),
    ],
)
def test_an_ignored_finding_leaves_the_output_and_the_exit_code_and_is_counted(form, said):
    done = run("check", "data", "--ignore", "unsorted,file-missing", "--ignore", "crlf", "--strict", "--format", form)
    assert (done.returncode, said in done.stdout, "bob-2" in done.stdout) == (0, True, False)


def test_the_report_says_what_it_ignored():
    assert run("report", "data", "--ignore", "file-missing").returncode == 0
    page = Path("report.html").read_text()
    assert "Ignored 1 finding: file-missing" in page and "No errors found" not in page and "bob-2.wav" not in page


def test_frames_keeps_its_table_clean():
    done = run("frames", "data", "--ignore", "frames-unknown")
    assert (done.returncode, len(done.stdout.splitlines()), "ignored 1 finding" in done.stderr) == (0, 3, True)


@pytest.mark.parametrize(
    "command",
    [
        "fix data --level headers --max-loss 0",
        "filter data subset --min-duration 99 --level headers",
        "frames data --write",
        "egs data --egs.chunk-width 150",
        "check data --egs.chunk-width 150",
        "report data --egs.chunk-width 150",
    ],
)
def test_a_refusal_or_a_failing_run_cannot_be_ignored_into_success(command):
    everything = ",".join(
        finding["code"] for finding in json.loads(run(*command.split(), "--format=json").stdout)["findings"]
    )
    done = run(*command.split(), "--ignore", everything)
    assert done.returncode == 1
    assert "no errors" not in done.stdout


def test_a_misspelt_code_gets_a_suggestion():
    done = run("check", "data", "--ignore", "file-mising")
    assert (done.returncode, "did you mean file-missing" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "content",
    [
        'ignore = ["file-missing"]',
        'ignore = "crlf,file-missing"',
        '\ufeff# ours\r\n\r\nlevel\t=\t"tables"\r\ntoolkit = "kaldi"\r\n',
    ],
)
def test_settings_give_defaults(content):
    SETTINGS.write_bytes(content.encode())
    assert doctor("check", "data")[0] == 0
    assert doctor("check", "data", "--no-settings")[0] == 1


def test_the_command_line_wins():
    SETTINGS.write_text('level = "tables"\nignore = ["file-missing"]\nrequire_feats = true\nspeed-perturb = [0.9, 1.0]')
    status, report = doctor("check", "data")
    assert (status, report["findings"][0]["code"], report["summary"]["utterances"]) == (1, "table-missing", 8)
    assert doctor("check", "data", "--no-feats", "--level", "headers")[1]["ignored"] == 1
    assert doctor("check", "data", "--no-feats", "--level", "headers", "--ignore", "")[0] == 1


def test_a_setting_for_one_command_does_not_trouble_the_others():
    SETTINGS.write_text("max-loss = 1\nno-text = true\nnj = 1\nno-feats = true")
    tables(text=column("a"))()
    assert doctor("rules", "crlf")[0] == 0
    assert doctor("fix", "data")[1]["utterances_kept"] == 1


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'\nignor = ["crlf"]', "toml:2: there is no setting 'ignor'; did you mean ignore?"),
        (b'ignore = ["file-mising"]', "toml:1: there is no rule 'file-mising'; did you mean file-missing"),
        (b'cmd = "touch ran"', "toml:1: --cmd runs programs"),
        (b'level = "full"', "toml:1: --level full runs programs"),
        (b'level = "FULL"', "toml:1: level: 'FULL' is not one of"),
        (b'level = ["full"]', "toml:1: level must be text"),
        (b'log = "ran"', "toml:1: there is no setting 'log'"),
        (b'strict = "no"', "toml:1: strict must be true or false"),
        (b'[check]\nlevel = "full"', "toml:1: there is no setting 'check'"),
        (b"\nignore = [crlf]", "line 2"),
        ('level = "tables"'.encode("utf-16"), "is not saved as UTF-8"),
        (b"#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_stop_the_command_and_run_nothing(content, said):
    tables(**{"wav.scp": column(*["touch ran |"] * 4)})()
    SETTINGS.write_bytes(content)
    done = run("check", "data")
    assert (done.returncode, Path("ran").exists()) == (2, False)
    assert said in done.stderr


def test_the_stand_ins_take_no_settings():
    SETTINGS.write_text('ignore = ["unsorted"]')
    tables(text=column(*"abcd")[::-1])()
    assert run("validate-data-dir", "--no-feats", "data").returncode == 1
