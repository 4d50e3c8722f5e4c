"""Break a recipe in one way: `check` finds the fault, and `explain` names it in what the real program prints."""

import shlex
import shutil
import subprocess

import pytest
from cases_support import doctor
from lang_support import write_dictionary, write_lang
from log_faults_support import FAULTS, PREPARE, UTTS
from logs_support import explain_text, joined, wrapped
from support import codes, kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor.logs.explain import explain

ARPA = ["\\data\\", "ngram 1=4", "", "\\1-grams:", "-1 fish", "-1 moon", "-99 <s>", "-1 </s>", "", "\\end\\"]
VECTORS = ["a-1 [ 1 2 ]", "a-2 [ 2 2.5 ]", "b-1 [ 5 1 ]", "b-2 [ 6 0.2 ]"]
JOB = """job() {
  { echo "# $*"; echo "# Started at $(date)"; "$@"; echo "# Ended (code $?) at $(date)"; } > job.log 2>&1
}"""


def shell(script, folder):
    line = f"export LC_ALL=C; {JOB}; exec > run.out 2>&1; {script}"
    return subprocess.run(["bash", "-c", line], cwd=folder).returncode


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    need("compute-mfcc-feats", "gmm-init-mono", "fstcompile", "sox", "flac")
    folder = tmp_path_factory.mktemp("recipe")
    for seed, utt in enumerate(UTTS):
        write_wav(folder / f"{utt}.wav", 16000, seed=seed)
    tables = {"wav.scp": [f"{utt} {utt}.wav" for utt in UTTS], "text": [f"{utt} fish moon" for utt in UTTS]}
    write_tables(folder / "data/train", speaker_tables(UTTS) | tables)
    write_dictionary(folder / "data/dict")
    write_lang(folder / "data/lang")
    write_tables(folder, {"conf/mfcc.conf": "", "lm.arpa": ARPA, "vectors": VECTORS})
    assert shell(PREPARE, folder) == 0, (folder / "run.out").read_text()
    (folder / "job.log").unlink()
    return folder


def reported(arguments):
    findings = doctor(*shlex.split(arguments))[1]["findings"]
    return {each["code"] for finding in findings for each in (finding, *finding["knock_ons"])}


def test_the_healthy_recipe_has_none_of_the_faults(healthy, monkeypatch):
    monkeypatch.chdir(healthy)
    assert explain("run.out").ok
    for arguments in {fault.doctor for fault in FAULTS}:
        assert not reported(arguments) & {fault.rule for fault in FAULTS if fault.doctor == arguments}, arguments


def test_a_healthy_training_run_gets_no_error(healthy, tmp_path):
    folder = kaldi_recipe(shutil.copytree(healthy, tmp_path / "recipe"))
    script = "utils/prepare_lang.sh data/dict '<unk>' data/tmp lang && steps/train_mono.sh --nj 1 --num-iters 2"
    assert shell(f". ./path.sh; {script} --totgauss 60 data/train lang exp/mono", folder) == 0
    result = explain(folder)
    assert result.ok
    assert result.num_logs > 8


@pytest.mark.parametrize("case", FAULTS, ids=[f"{case.signature}:{case.rule}" for case in FAULTS])
def test_the_rule_finds_the_fault_and_the_log_names_it(healthy, tmp_path, monkeypatch, case):
    folder = shutil.copytree(healthy, tmp_path / "recipe")
    monkeypatch.chdir(folder)
    shell(case.fault, folder)
    if case.rule:
        assert case.rule in reported(case.doctor)
    if not case.step:
        return
    if "utils/" in case.step:
        kaldi_recipe(folder)
    shell(case.step, folder)
    logs = [path for path in (folder / "run.out", folder / "job.log") if path.exists()]
    result = explain(*logs)
    assert codes(result)[:1] == [f"log-{case.signature}"], logs[-1].read_text(errors="replace")
    assert len(result.having("error")) <= 1
    assert case.rule in result.findings[0].hint
    text = "".join(path.read_text(errors="surrogateescape") for path in logs)
    for pasted in (wrapped(text), joined(text)):
        assert codes(explain_text(folder, pasted))[:1] == [f"log-{case.signature}"]
