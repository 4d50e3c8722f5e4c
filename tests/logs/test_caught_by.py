"""Wherever `explain` says that a rule catches a fault before a run, a test builds that fault and sees the rule.

The faults that `check` finds are in `log_faults_support.py`. Those that `egs` and `batches` find are here.
"""

import gzip
import json
import shlex

import pytest
from cases_support import doctor
from chain_support import SMALL_RUN, lattice_bytes, lengths, network_config, write_data, write_matrices
from log_faults_support import FAULTS
from support import speaker_tables, write_tables, write_wav

from kaldi_doctor.logs.all_signatures import SIGNATURES
from kaldi_doctor.logs.phrases import rule_codes

FRAMES = lengths(700, median=300)
HALF = dict(list(FRAMES.items())[::2])
FEW_FRAMES = lengths(240, median=220)
SIZES = "--trainer.optimization.minibatch-size"
ONE_JOB = "--trainer.optimization.num-jobs-final 1"
XVECTOR = f"""xvector --egs.frames-per-eg 1 {ONE_JOB} {SIZES} 16 --num-heldout-utts 12 --num-repeats 8
    --min-frames-per-chunk 20 --max-frames-per-chunk 50 --frames-per-iter 20000"""
DNN = f"dnn --egs.opts '--num-utts-subset 10 --nj 3' {ONE_JOB}"
CHAIN2 = "chain2 --lat-nj 3 --left-context 2 --right-context 2"
LATS = "--lat-dir=lats"
SENSE_VOICE = "--dataset SenseVoiceDataset"


def egs(*options, files=dict):
    def build():
        write_data("data", FRAMES)
        write_tables(".", files())
        return ["egs", "data", *SMALL_RUN, *options]

    return build


def trainer(arguments, files=dict):
    def build():
        write_data("data", FEW_FRAMES)
        write_tables(".", files())
        return ["egs", "data", "--trainer-script", *shlex.split(arguments)]

    return build


def network(outputs, *variables):
    lines = ["model_left_context=0", "model_right_context=1", *variables]
    config = network_config(outputs, "Append(Offset(input, 1), input)")
    return lambda: {"exp/configs/vars": lines, "exp/configs/final.config": config}


def other_targets():
    return network(2, "num_targets=2")() | {"targets.scp": write_matrices("targets.ark", FEW_FRAMES, 3)}


def shorter_features():
    return {"data/feats.scp": write_matrices("feats.ark", {utt: frames // 2 for utt, frames in FEW_FRAMES.items()})}


def lattices(frames):
    return lambda: {"lats/num_jobs": [1], "lats/lat.1.gz": gzip.compress(lattice_bytes(frames))}


def features():
    return {"data/feats.scp": write_matrices("feats.ark", FRAMES)}


def half_the_ivectors():
    rows = {utt: frames // 10 for utt, frames in HALF.items()}
    return {"iv/ivector_online.scp": write_matrices("iv.ark", rows), "iv/ivector_period": [10]}


def batches(arguments, files):
    def build():
        write_wav("a.wav", 16000)
        write_tables(".", files)
        return ["batches", *arguments.split()]

    return build


def shapes(options, *frames):
    return batches(f"espnet shape {options}", {"shape": [f"u{row} {count}" for row, count in enumerate(frames)]})


def directory(arguments, words="a", **files):
    """Two utterances, of which the second has these words."""
    tables = {"text": ["s-0 a", f"s-1 {words}"], "wav.scp": ["s-0 a.wav", "s-1 a.wav"]}
    tables |= speaker_tables(["s-0", "s-1"])
    return batches(arguments, {f"data/{name}": lines for name, lines in tables.items()} | files)


def funasr(options, source_len, count=1):
    line = json.dumps({"source": "a.wav", "target": "a", "source_len": source_len})
    return batches(f"funasr m.jsonl {options}", {"m.jsonl": [line] * count})


def nslt(folder):
    return batches("nslt train.sign", {"train.sign": [folder], "train.de": ["a"], "video/0.png": b"no image"})


CTC = directory("espnet data --input-layer conv2d", words="a" * 30)
FORECASTS = {
    ("too-few-utterances", "too-few-for-subsets"): egs("--egs.opts=--num-utts-subset 351"),
    ("too-few-long-utterances", "too-few-for-subsets"): egs(
        "--egs.chunk-width=300", "--kaldi-date=2018-01-01", "--egs.opts=--nj 4"
    ),
    ("shorter-than-chunk", "too-short-for-chunk"): egs("--egs.chunk-width=150"),
    ("lattices-missing", "lattice-missing"): egs(LATS, files=lattices(HALF)),
    ("supervision-frame-rate", "lattice-length"): egs(LATS, files=lattices({u: n // 3 for u, n in FRAMES.items()})),
    ("supervision-length", "lattice-length"): egs(LATS, files=lattices({u: n + 30 for u, n in FRAMES.items()})),
    ("length-not-allowed", "length-not-allowed"): egs(
        "--trainer-script=e2e",
        "--egs.opts=--nj 3 --num-utts-subset 40",
        files=lambda: {"data/allowed_lengths.txt": [150, 300]},
    ),
    ("archive-without-egs", "archive-without-egs"): egs("--trainer.frames-per-iter=1000", "--egs.chunk-width=500"),
    ("subset-without-egs", "job-without-egs"): egs("--egs.chunk-width=3000"),
    ("combine-no-minibatch", "combine-without-minibatch"): egs("--egs.opts=--num-train-egs-combine 15"),
    ("no-minibatch", "training-without-minibatch"): egs("--trainer.num-chunk-per-minibatch=1024"),
    ("more-jobs-than-archives", "too-many-training-jobs"): egs("--trainer.optimization.num-jobs-final=30"),
    ("no-iterations", "no-iterations"): egs("--trainer.num-epochs=0.01"),
    ("egs-other-width", "egs-dir-mismatch"): egs("--egs.dir=egs", files=lambda: {"egs/info/frames_per_eg": [150]}),
    ("stage-skips-setup", "stage-skips-setup"): egs("--dir=exp", files=lambda: {"exp/tree": b""}),
    ("lattices-missing", "read-out-of-order"): egs(LATS, files=lattices(dict(reversed(FRAMES.items())))),
    ("allocation-option", "option-value"): trainer(f"{XVECTOR} --frames-per-iter-diagnostic 999"),
    ("allocation-stopped", "speaker-without-chunk"): trainer(f"{XVECTOR} --max-frames-per-chunk 300"),
    ("allocation-unfinished", "speaker-without-chunk"): trainer(f"{XVECTOR} --max-frames-per-chunk 300"),
    ("chunk-longer-than-features", "data-unfit-for-egs"): trainer(XVECTOR, shorter_features),
    ("output-dimension", "network-output"): trainer(f"{XVECTOR} --dir exp", network(11)),
    ("plain-no-minibatch", "training-without-minibatch"): trainer(f"{XVECTOR} {SIZES} 512"),
    ("too-few-for-nnet3", "too-few-for-subsets"): trainer(f"{DNN} --egs.opts '--num-utts-subset 60'"),
    ("combine-refuses-sizes", "combine-refuses-sizes"): trainer(f"{DNN} {SIZES} 64:256"),
    ("priors-no-minibatch", "priors-without-minibatch"): trainer(f"{DNN} --trainer.prior-subset-size 127"),
    ("shrink-too-large", "shrink-too-large"): trainer(f"{DNN} --trainer.optimization.proportional-shrink 9000"),
    ("egs-in-both-forms", "option-value"): trainer(
        f"raw-{DNN} --egs.opts '--num-utts-subset 10 --generate-egs-scp true'"
    ),
    ("targets-unfit", "targets-unfit"): trainer(f"raw-{DNN} --dir exp --targets-scp targets.scp", other_targets),
    ("chunks-not-counted", "chunks-not-counted"): trainer(f"{CHAIN2} --frames-per-chunk 60"),
    ("too-few-egs-to-split", "too-few-egs-to-split"): trainer(f"{CHAIN2} --process-nj 1000"),
    ("chain2-no-minibatch", "training-without-minibatch"): trainer(f"{CHAIN2} --minibatch-size 512"),
    ("chain2-combine-no-minibatch", "combine-without-minibatch"): trainer(f"{CHAIN2} --num-utts-subset 20"),
    ("nothing-to-combine", "nothing-to-combine"): trainer(f"{CHAIN2} --num-epochs 0.4"),
    ("nothing-to-combine", "no-iterations"): trainer(f"{CHAIN2} --num-epochs 0.1"),
    ("feature-pipe-failed", "cmvn-not-made"): egs(files=features),
    ("ivectors-mismatch", "ivector-unusable"): egs("--feat.online-ivector-dir=iv", files=half_the_ivectors),
    ("feature-dimension", "network-input"): egs(
        "--dir=exp", files=lambda: features() | {"exp/configs/final.config": ["input-node name=input dim=40"]}
    ),
    ("espnet-batch-below-world-size", "espnet-batch-below-world-size"): shapes("--world-size 2", 5),
    ("espnet-folded-leftover", "espnet-folded-leftover"): shapes("--batch-size 4 --world-size 2", *[5] * 5),
    ("espnet-set-empty", "loader-split-empty"): shapes(""),
    ("too-short-for-subsampling", "batch-too-short"): shapes("--input-layer conv2d", 700),
    ("ctc-target-too-long", "ctc-too-few-frames"): CTC,
    ("ctc-loss-infinite", "ctc-too-few-frames"): CTC,
    ("lhotse-too-few-cuts", "lhotse-buckets-refused"): directory("lhotse data --max-duration 10"),
    ("wenet-config-incomplete", "wenet-config-key-missing"): directory(
        "wenet data --config conf", conf="dataset_conf: {sort: false}"
    ),
    ("openspeech-empty-validation", "openspeech-manifest-short"): batches("openspeech m", {"m": ["a.wav\ta\t1"]}),
    ("openspeech-manifest-line", "loader-line-malformed"): batches("openspeech m", {"m": ["a.wav\ta"]}),
    ("openspeech-audio-invalid", "loader-audio-unusable"): batches(
        "openspeech m --dataset-path .", {"m": ["gone.wav\ta\t1"]}
    ),
    ("funasr-batch-halved", "funasr-batch-halved"): funasr(
        f"{SENSE_VOICE} --batch-sampler EspnetStyleBatchSampler --batch-type length --batch-size 200", 1, count=4
    ),
    ("funasr-batch-empty", "funasr-examples-replaced"): funasr(SENSE_VOICE, 100),
    ("manifest-not-json", "loader-line-malformed"): batches("funasr m.jsonl", {"m.jsonl": ['{"source": "a.w']}),
    ("fairseq-counts-differ", "parallel-counts-differ"): batches(
        "fairseq-lua train.de", {"train.de": ["a", "b"], "train.en": ["a"]}
    ),
    ("fairseq-source-too-long", "fairseq-source-too-long"): batches(
        "fairseq-lua train.de --model fconv", {"train.de": ["a " * 1022], "train.en": ["a"]}
    ),
    ("nslt-text-as-source", "nslt-text-as-source"): nslt("GUT ABEND"),
    ("nslt-folder-missing", "loader-file-missing"): nslt("gone/"),
    ("nslt-frames-unreadable", "nslt-frames-unreadable"): nslt("video/"),
}


def named_rules(signature):
    causes = [] if isinstance(signature.advice, str) else signature.advice
    return [rule for each in (signature, *causes) for rule in rule_codes(each.caught_by)]


def test_every_rule_that_a_signature_names_has_a_fault_that_shows_it():
    named = {(signature.name, rule) for signature in SIGNATURES for rule in named_rules(signature)}
    assert named == {*FORECASTS, *((fault.signature, fault.rule) for fault in FAULTS if fault.rule)}


@pytest.mark.parametrize(("signature", "rule"), FORECASTS)
def test_the_forecast_finds_the_fault(tmp_path, monkeypatch, signature, rule):
    monkeypatch.chdir(tmp_path)
    _, report = doctor(*FORECASTS[signature, rule]())
    assert rule in [finding["code"] for finding in report["findings"]]
