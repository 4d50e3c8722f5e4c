"""Reading train.py's command line."""

import shlex
from pathlib import Path

import pytest

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.command_line import (
    fewest_frames_for_eg,
    parse_chain_args,
    split_command_line,
    trainer_args,
)
from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule


def parse(text):
    return parse_chain_args(shlex.split(text))


def test_a_recipes_whole_command_line():
    options = parse(
        """steps/nnet3/chain/train.py --stage -10 --cmd "queue.pl --mem 4G" --feat.cmvn-opts "--norm-means=false"
        --chain.lm-opts=--num-extra-lm-states=2000 --egs.dir "" --reporting.email= --egs.chunk-width=140,100,160
        --egs.opts "--frames-overlap-per-eg 0 --constrained false" --trainer.num-epochs 2.5 --feat-dir data/train"""
    )
    assert (options.stage, options.egs_dir, options.feat_dir) == (-10, None, Path("data/train"))
    assert (options.rounded_widths, fewest_frames_for_eg(options)) == ((141, 102, 162), 102)
    assert (options.num_epochs, options.constrained, options.trainer_name) == (2.5, False, "chain")


def test_the_last_option_wins_even_of_egs_opts():
    options = parse(
        "--egs.chunk_width 90 --egs.chunk-width=150 "
        "--egs.opts '--num_utts_subset 50 --frames-overlap-per-eg 3' --egs.opts '--num-utts-subset 70'"
    )
    assert (options.chunk_widths, options.num_utts_subset, options.overlap) == ((150,), 70, 0)


def test_trainer_args_are_what_the_script_itself_takes():
    options = parse("--stage 1 --nj 4 --egs.chunk-w=90 --stage -10 --feat.cmvn-opts=--norm-means=false")
    assert trainer_args(options) == ["--egs.chunk-width", "90", "--stage", "-10", "--feat.cmvn-opts=--norm-means=false"]


def test_an_unambiguous_prefix_names_an_option():
    options = parse("--trainer.num-ep 0.5 --lat exp/lats --egs.chunk-w=90")
    assert (options.num_epochs, options.lat_dir, options.chunk_widths) == (0.5, Path("exp/lats"), (90,))


def test_paths_may_stand_anywhere():
    paths, args = split_command_line(["--ivectors", "a", "--nj", "4", "b", "--per-utt", "false", "e2e/train_e2e.py"])
    options = parse_chain_args(args)
    assert (paths, options.ivectors, options.per_utt, options.nj, options.trainer_name) == (
        ["a", "b"],
        True,
        False,
        4,
        "e2e",
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("--egs.chunk-widht 150", "did you mean --egs.chunk-width"),
        ("--chunk-width 150", "did you mean --egs.chunk-width"),
        ("--num-utts-subset 50", "inside --egs.opts"),
        ("--egs.opts '--num-utt-subset 5'", "did you mean --num-utts-subset"),
        ("--egs.opts --num-utts-subset=5", "write '--num-utts-subset 5'"),
        ("--egs.opts --constrained", "needs a value"),
        ("--egs.chunk-width --ivectors", "needs a value"),
        ("--egs.chunk-width 1000000000", "from 1 to 10,000"),
        ("--egs.chunk-width '140, 100'", "without spaces"),
        ("--trainer.num-chunk-per-minibatch '32, 16'", "without spaces"),
        ("--trainer.num 3", "no such option"),
        ("--egs.chunk-width 150,", "whole number"),
        ("--egs.chunk-width 30 --egs.opts '--frames-overlap-per-eg 30'", "below the first chunk width"),
        ("--trainer.num-chunk-per-minibatch 64/32", "expected sizes"),
        ("--trainer.num-chunk-per-minibatch 9=4/9=2", "differ"),
        ("--trainer.num-chunk-per-minibatch 8:4", "ranges must rise"),
        ("--trainer.num-epochs nan", "expected a number"),
        ("steps/nnet3/chain/train_tdnn.sh", "train_tdnn.sh' is not modelled"),
        ("--kaldi-date yesterday", "--kaldi-date"),
    ],
)
def test_mistakes_are_named(text, complaint):
    with pytest.raises(DoctorError, match=complaint):
        parse(text)


def test_minibatch_rules():
    rule = MinibatchRule.parse("100=128,3:9/200=1")
    assert (str(rule), str(rule.halved())) == ("100=128,3:9/200=1", "100=64,1:4/200=1")
    assert str(rule.with_smaller_size()) == "100=128,3:9,1/200=1"
    assert [rule.smallest_for(size) for size in (150, 151)] == [3, 1]
