"""Every rule is raised by some directory, and every command that a finding offers makes the finding go."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from all_cases_support import CASES
from cases_support import doctor
from faults_support import broken_directory, contents
from support import kaldi_recipe, need, write_tables

from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.rules import RULES
from kaldi_doctor.checks.runner import detect
from kaldi_doctor.checks.subject import subject_of
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.tables.datadir import DataDir


def with_code(report, code):
    return [finding for finding in report["findings"] if finding["code"] == code]


def after(command, check):
    """Run an offered command, and give what is then said of the directory that it leaves."""
    if command[0] != "kaldi-doctor":
        if command[0].endswith(".sh"):
            need("compute-mfcc-feats")
            write_tables(
                kaldi_recipe(Path.cwd()),
                {"conf/mfcc.conf": "--dither=0\n", "conf/vad.conf": "--vad-energy-threshold=-9\n"},
            )
        subprocess.run(command, check=True)
        return doctor(*check)[1]
    report = doctor(*command[1:])[1]
    if command[1] == "check":
        return report
    return doctor("check", command[3] if command[1] == "filter" else check[1], *check[2:])[1]


def test_every_rule_has_a_case():
    assert {case.code for case in CASES} == {rule.code for rule in RULES}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.code)
def test_the_offered_command_makes_the_finding_go(case):
    check = case.build()
    (finding,) = with_code(doctor(*check)[1], case.code)
    assert not re.search(r"\bDIR\b|  # ", finding["hint"])
    if not case.offers:
        assert finding["commands"] == []
        return
    command = finding["commands"][0]
    assert command[: len(case.offers.split())] == case.offers.split()
    if "--convert-audio" in command:
        need("sox")
    assert with_code(after(command, check), case.code) == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.code)
def test_detectors_raise_only_their_own_rules_and_change_nothing(case):
    case.build()
    before, settings = contents("."), ReadSettings("full" if case.arguments == "--level full" else "headers")
    data = DataDir("data")
    subject = subject_of(data, CheckOptions(), settings, KALDI)
    everything = detect(subject)
    for detector in DETECTORS[::-1]:
        alone = detect(subject, [detector])
        usual = {rule.code: rule.severity for rule in detector.rules}
        assert all(usual[finding.code] == finding.severity for finding in alone)
        assert all(finding.space for finding in alone if len(finding.ids))
        assert {finding.message for finding in alone} <= {finding.message for finding in everything}
    assert contents(".") == before
    assert all(bytes(table.content) == table.path.read_bytes() for table in filter(None, map(data.get, data.names)))


@pytest.mark.parametrize("seed", range(200))
def test_an_offered_repair_mends_any_mix_of_faults_or_refuses(seed):
    faults = broken_directory(Path("saved"), random.Random(seed), most=3)
    check = ["check", "data", "--level", "tables"]
    shutil.copytree("saved", "data")
    for finding in doctor(*check)[1]["findings"]:
        for command in [words for words in finding["commands"] if words[:2] == ["kaldi-doctor", "fix"]]:
            shutil.rmtree("data")
            shutil.copytree("saved", "data")
            if doctor(*command[1:])[1]["outcome"] != "refused":
                left = with_code(doctor(*check)[1], finding["code"])
                assert finding["file"] not in [each["file"] for each in left if each["commands"] == [command]], faults


def test_an_offered_copy_overwrites_nothing_and_takes_any_name():
    (case,) = [case for case in CASES if case.code == "transcript-empty"]
    case.build()
    Path("data").rename("-it's $here")
    write_tables("-it's $here_clean", {"utt2spk": "mine\n"})
    (command,) = with_code(doctor("check", "./-it's $here")[1], case.code)[0]["commands"]
    assert doctor(*command[1:])[1]["utterances_kept"] == 3
    assert Path("-it's $here_clean/utt2spk").read_text() == "mine\n"
