"""Where a dead run can go on, and which of its jobs is to blame."""

from pathlib import Path

import pytest
from chain_support import SOUND_RUN, write_sound_run, write_stopped_run
from logs_support import job, kaldi
from support import write_tables

from kaldi_doctor import explain, forecast

ERROR = job(kaldi("ERROR", "Something new"), 1)
STARVED = kaldi("LOG", "Processed 12 egs of avg. size 63 into 0 minibatches, discarding 100% of egs.")


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sound_run()
    write_stopped_run()


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("log/train.4.2.log", 4),
        ("log/train.6.1.log", 4),
        ("log/train.2.1.log", -1),
        ("log/combine.log", 4),
        ("log/get_lda_stats.3.log", -2),
        ("egs/log/shuffle.1.log", -3),
        ("log/make_phone_lm.log", -6),
        ("decode/log/decode.1.log", None),
    ],
)
def test_the_stage_follows_from_the_job_and_the_models_that_are_left(name, stage):
    result = explain(write_tables("exp", {name: ERROR}))
    assert result.resume_stage == stage
    assert (f"--stage {stage}`" in result.findings[0].hint) == (stage is not None)


def test_a_run_whose_egs_are_gone_has_to_make_them_again(tmp_path):
    for archive in tmp_path.glob("exp/egs/cegs.*.ark"):
        archive.unlink()
    assert explain(write_tables("exp", {"log/train.4.1.log": ERROR})).resume_stage == -3


def test_advice_that_keeps_the_egs_keeps_the_models():
    args = [
        *SOUND_RUN,
        "--feat-dir=data",
        "--stage=-1",
        "--trainer.num-epochs=0.7",
        "--trainer.num-chunk-per-minibatch=16",
    ]
    output = f"{['steps/nnet3/chain/train.py', *args]}\nrun.pl: job failed, log is in exp/log/combine.log\n"
    write_tables("exp", {"train.out": output, "log/combine.log": job(f"nnet3-chain-combine\n{STARVED}", 1)})
    change = explain("exp").advice[0]
    assert change.args == ["--trainer.num-chunk-per-minibatch", "16,8", "--stage", "4"]
    assert forecast(None, args + change.args).headline == "The run will finish"


@pytest.mark.parametrize("last_words", ["double free or corruption (out)", kaldi("ERROR", "Something new")])
def test_a_crashed_job_is_blamed_before_the_file_that_it_did_not_write(last_words):
    missing = job(kaldi("ERROR", "Error opening input stream exp/5.1.raw"), 255)
    result = explain(write_tables("exp", {"log/train.4.1.log": job(last_words, 134), "log/select.4.log": missing}))
    assert [finding.file for finding in result.having("error")] == ["exp/log/train.4.1.log"]


@pytest.mark.parametrize(
    ("files", "name", "stage"),
    [
        (["0.raw", "3.raw", "4.1.raw"], "train.3.1.log", 3),
        (["0.raw", "3.mdl", "tree"], "get_post.combined.1.log", 3),
        (["3.raw", "4.raw", "0_trans.mdl", "init/info.txt"], "combine.log", 3),
    ],
)
def test_the_other_trainers_go_on_from_their_own_models(files, name, stage):
    folder = write_tables("other", {**dict.fromkeys(files, "model"), f"log/{name}": ERROR})
    assert explain(folder).resume_stage == stage


def test_the_earliest_of_many_failed_jobs_decides_and_the_models_are_listed_once(monkeypatch):
    logs = {f"log/train.{iteration}.{number}.log": ERROR for iteration in range(4, 30) for number in (1, 2)}
    patterns, glob = [], Path.glob
    monkeypatch.setattr(Path, "glob", lambda folder, pattern: patterns.append(pattern) or glob(folder, pattern))
    assert explain(write_tables("exp", logs)).resume_stage == 4
    assert patterns.count("*.mdl") == 1
