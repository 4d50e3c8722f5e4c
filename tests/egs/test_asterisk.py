"""The Asterisk recipe as far as it goes without Kaldi, and its comparison of logs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from chain_support import SMALL_RUN, lengths, write_data
from support import ask, run

RECIPE = Path(__file__).parents[2] / "egs/asterisk"
LANGUAGES = ("en", "es", "fr", "it", "ru")


@pytest.fixture
def recipe(tmp_path):
    return shutil.copytree(RECIPE, tmp_path / "s5", ignore=shutil.ignore_patterns("data", "exp", "steps", "utils"))


def run_sh(recipe, *args):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env.pop("KALDI_ROOT", None)
    return subprocess.run(["./run.sh", *args], cwd=recipe, env=env, capture_output=True, text=True)


def need_prompts():
    files = (
        "/usr/share/asterisk/sounds/{0}/vm-intro.wav",
        "/usr/share/doc/asterisk-core-sounds-{0}/core-sounds-{0}.txt.gz",
    )
    if not all(Path(file.format(language)).is_file() for file in files for language in LANGUAGES):
        give_up = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
        give_up("needs Debian's asterisk-core-sounds-{en,es,fr,it,ru}{,-wav}, with their files in /usr/share/doc")


def test_without_kaldi_it_repairs_forecasts_and_ends_cleanly(recipe):
    need_prompts()
    done = run_sh(recipe)
    assert (done.returncode, done.stderr) == (0, "")
    story = ["ERROR unsorted", "repaired: kept", "The run will fail at train", "Advice", "set KALDI_ROOT"]
    assert sorted(story, key=done.stdout.index) == story
    assert "The run will fail at train" in (recipe / "exp/report.html").read_text()
    advice = json.loads((recipe / "exp/report.json").read_text())["forecast"]["advice"]
    assert (recipe / "exp/advice").read_text().splitlines() == advice[0]["args"]
    assert ask("check", "data/train", "--feat-config", "conf/mfcc.conf", "--strict", cwd=recipe)[0] == 0

    again = run_sh(recipe, "--stage", "2", "--stop-stage", "2")
    assert again.returncode == 0 and again.stdout.count("== Stage") == 1


@pytest.mark.parametrize(
    ("args", "said"),
    [(["--prefix", "nowhere"], "install asterisk-core-sounds-en"), (["--stage", "x"], "a number"), (["-h"], "usage")],
)
def test_it_says_why_it_cannot_start(recipe, args, said):
    done = run_sh(recipe, *args)
    assert done.returncode == 1 and said in done.stderr


def test_the_comparison_marks_jobs_that_differ_or_never_ran(tmp_path):
    run("egs", write_data(tmp_path / "data", lengths()), *SMALL_RUN, "--out-dir", tmp_path / "forecast")
    logs = shutil.copytree(tmp_path / "forecast", tmp_path / "real") / "log"

    def differing():
        command = [sys.executable, RECIPE / "local/compare_jobs.py", "forecast", "real"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, [line.split()[0] for line in done.stdout.splitlines() if "DIFFERS" in line]

    assert differing() == (0, [])
    (logs / "combine.log").unlink()
    (logs / "train.1.1.log").write_text((logs / "train.1.1.log").read_text().replace(" into ", " into 1"))
    assert differing() == (1, ["train.1.1", "combine"])
