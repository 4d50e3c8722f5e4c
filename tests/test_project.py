"""The manual says what the code does."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lang_support import write_dictionary
from recipes_support import write_recipe
from support import run, speaker_tables, write_tables, write_wav

import kaldi_doctor

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/README.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_shows_the_real_output():
    command, _, shown = blocks("README.md", "console")[0].replace("\\\n", "").partition("\n")
    printed = run(*shlex.split(command)[2:], cwd=ROOT).stdout
    assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), printed, re.DOTALL), printed


def test_the_readmes_commands_run(tmp_path):
    utts = [f"spk{number // 100}-{number:03d}" for number in range(800)]
    recording = write_wav(tmp_path / "long.wav", 16000 * 8)
    segments = [f"{utt} rec 0 {1 + number % 60 / 10}" for number, utt in enumerate(utts)]
    tables = {"text": [f"{utt} yes" for utt in utts[::-1]], "wav.scp": [f"rec {recording}"], "segments": segments}
    write_tables(tmp_path / "data/train", speaker_tables(utts) | tables)
    write_tables(tmp_path, {"exp/chain/tdnn/log/a.log": ["# true", "# Ended (code 0) at noon, elapsed time 0 seconds"]})
    write_recipe(tmp_path)
    write_dictionary(tmp_path / "data/local/dict")
    write_tables(tmp_path, {"new.csv": ["path,text", f"{recording},yes"]})
    commands = [shlex.split(line, comments=True)[1:] for line in blocks("README.md", "bash")[1].splitlines()]
    statuses = [run(*command, cwd=tmp_path).returncode for command in commands]
    # The transcripts are unsorted until `fix`, and again after `undo`.
    assert statuses[:5] == [1, 0, 0, 0, 0]
    assert 2 not in statuses and statuses[-3:] == [0, 0, 0]
    assert (tmp_path / "report.html").exists()


def test_the_api_example_runs(tmp_path):
    shutil.copytree(ROOT / "egs/short_utts", tmp_path / "egs/short_utts")
    printed = subprocess.check_output(
        [sys.executable, "-c", blocks("docs/api.md", "python")[0]], cwd=tmp_path, text=True
    )
    assert "fails combine" in printed
    assert all(hasattr(kaldi_doctor, name) for name in kaldi_doctor.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
