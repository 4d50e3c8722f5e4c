"""Advice from replaying the run that a log describes."""

import pytest
from chain_support import lengths, write_data
from logs_support import job, joined, kaldi, wrapped
from support import codes, speaker_tables, write_tables

from kaldi_doctor.forecasting.forecast import forecast
from kaldi_doctor.logs.explain import explain

UTTS = [f"s{number % 7}-{number:04}" for number in range(900)]
ARGS = ["--egs.chunk-width", "140,100,160", "--egs.opts", "--frames-overlap-per-eg 0", "--feat-dir", "data/train"]
ARGS += ["--trainer.optimization.num-jobs-final=1", "--trainer.num-chunk-per-minibatch"]
STARVED = kaldi("LOG", "Processed 300 egs of avg. size 130 into 0 minibatches, discarding 100% of egs.")


def failed_run(folder, size, combine_log, paste=str):
    frames = {"utt2num_frames": [f"{utt} 110" for utt in sorted(UTTS)]}
    write_tables(folder / "data/train", speaker_tables(UTTS) | frames)
    output = (
        f"2024-03-04 10:00:00,000 [train.py:35 - INFO ] Starting\n{['steps/nnet3/chain/train.py', *ARGS, size]}\n"
        "run.pl: job failed, log is in exp/log/combine.log\n"
    )
    write_tables(folder, {"exp/train.out": paste(output), "exp/log/combine.log": job(combine_log, 1)})
    return explain(folder / "exp/train.out")


@pytest.mark.parametrize("paste", [str, wrapped, joined])
def test_the_hint_is_a_change_that_makes_the_replay_finish(tmp_path, paste):
    result = failed_run(tmp_path, "512", f"nnet3-chain-combine\n{STARVED}", paste)
    change = result.advice[0]
    assert result.cause == "log-combine-no-minibatch"
    assert change.args[0] in result.findings[0].hint
    assert forecast(tmp_path / "data/train", [*ARGS, "512"]).fails_at == "combine"
    assert forecast(tmp_path / "data/train", [*ARGS, "512", *change.args]).outcome == "ok"


def test_a_replay_that_finishes_gives_no_advice(tmp_path):
    result = failed_run(tmp_path, "32", kaldi("ERROR", "Something new"))
    assert (result.cause, result.advice) == ("log-unknown-failure", [])
    assert codes(result, "note") == ["log-forecast"]
    assert result.having("note")[0].message.endswith("finds enough egs and minibatches for every job")


def test_advice_for_another_fault_does_not_replace_the_hint(tmp_path):
    result = failed_run(tmp_path, "512", "gzip: stdout: No space left on device")
    assert "df -h" in result.findings[0].hint


def test_arguments_that_cannot_be_read_leave_the_cause_standing(tmp_path):
    result = failed_run(tmp_path, "many", f"nnet3-chain-combine\n{STARVED}")
    assert codes(result) == ["log-combine-no-minibatch"]
    assert "could not be replayed" in result.having("note")[0].message


_XVECTOR_OUTPUT = """sid/nnet3/xvector/get_egs.sh --cmd queue.pl --mem 4G --nj 2 --max-frames-per-chunk 900 data exp/egs
sid/nnet3/xvector/get_egs.sh: Allocating training examples
run.pl: job failed, log is in exp/egs/log/allocate_examples_train.log
"""
_CHAIN2_OUTPUT = """steps/chain2/get_raw_egs.sh --cmvn-opts  --left-context 2 data exp lats exp/raw
steps/chain2/process_egs.sh exp/raw exp/processed
steps/chain2/randomize_egs.sh --frames-per-job 9000 exp/processed exp/egs
You are splitting into too many pieces! [reduce $nj (9) to be smaller than the number of lines (4) in train.1.scp]
"""
_DNN_OUTPUT = """['steps/nnet3/train_dnn.py', '--feat-dir', 'data', '--trainer.optimization.num-jobs-final=1']
steps/nnet3/get_egs.sh: number of utterances 500 in your training data is too small versus --num-utts-subset=300
"""


@pytest.mark.parametrize(
    ("output", "option"),
    [(_XVECTOR_OUTPUT, "--max-frames-per-chunk"), (_CHAIN2_OUTPUT, "--frames-per-job"), (_DNN_OUTPUT, "--egs.opts")],
)
def test_the_other_trainers_are_replayed_from_what_their_scripts_print(tmp_path, monkeypatch, output, option):
    monkeypatch.chdir(tmp_path)
    write_data("data", lengths(500))
    write_tables(".", {"run.log": output})
    assert option in explain("run.log").advice[0].args
