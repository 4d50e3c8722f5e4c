"""Every rule of the forecast is raised, and the commands that it offers run as they are."""

import gzip
import re
import subprocess
from pathlib import Path

import pytest
from chain_support import SMALL_RUN, lattice_bytes, lengths, write_data, write_matrices
from support import codes, kaldi_recipe, need, run, write_tables, write_wav

from kaldi_doctor import forecast
from kaldi_doctor.forecasting.rules import RULES

FRAMES = lengths(1500, median=300)
HALF = dict(list(FRAMES.items())[::2])
FLAT_START = ["--trainer-script=e2e", "--egs.opts=--nj 3 --num-utts-subset 40"]
IVECTORS = ["--feat.online-ivector-dir=iv"]


def features(frames):
    return {"data/feats.scp": write_matrices("feats.ark", frames)}


def ivectors(lines):
    return {"iv/ivector_online.scp": lines, "iv/ivector_period": [10]}


def nowhere():
    return [f"{utt} gone.ark:9" for utt in FRAMES]


def lattices(archive):
    return {"lats/num_jobs": [1], "lats/lat.1.gz": gzip.compress(archive)}


# For each rule, the options that raise it and the files that it needs, if any.
CASES = {
    "alignments-for-lattices": (["--lat-dir=lats"], lambda: {"lats/ali.1.gz": b""}),
    "archive-without-egs": (["--trainer.frames-per-iter=2000", "--egs.chunk-width=500"], dict),
    "cmvn-not-made": ([], lambda: features(FRAMES)),
    "combine-without-minibatch": (["--egs.opts=--num-train-egs-combine 15"], dict),
    "egs-dir-mismatch": (["--egs.dir=egs"], lambda: {"egs/info/frames_per_eg": [150]}),
    "egs-without-features": ([], lambda: features(HALF)),
    "features-not-at-hand": ([], lambda: {"data/feats.scp": nowhere()}),
    "ivector-unusable": (IVECTORS, lambda: ivectors(write_matrices("iv.ark", {u: n // 10 for u, n in HALF.items()}))),
    "ivectors-unreadable": (IVECTORS, lambda: ivectors(nowhere())),
    "job-without-egs": (["--egs.chunk-width=3000"], dict),
    "lattice-length": (["--chain.frame-subsampling-factor=4"], dict),
    "lattice-missing": (["--lat-dir=lats"], lambda: lattices(lattice_bytes(HALF))),
    "lattices-unreadable": (["--lat-dir=lats"], lambda: lattices(b"a 0 1\n")),
    "length-not-allowed": (FLAT_START, lambda: {"data/allowed_lengths.txt": [150, 300]}),
    "more-jobs-than-speakers": (["--nj=13"], dict),
    "network-input": (["--dir=exp", "--ivectors"], lambda: {"exp/configs/final.config": ["input name=input dim=2"]}),
    "no-allowed-lengths": (FLAT_START, dict),
    "no-iterations": (["--trainer.num-epochs=0.01"], dict),
    "option-not-modelled": (["--egs.opts=--config egs.conf"], dict),
    "option-without-effect": (["--egs.opts=--frames-per-eg 50"], dict),
    "speech-wasted": (["--egs.chunk-width=300"], dict),
    "stage-skips-setup": (["--dir=exp"], lambda: {"exp/tree": b""}),
    "too-few-for-subsets": (["--egs.opts=--num-utts-subset 751"], dict),
    "too-many-training-jobs": (["--trainer.optimization.num-jobs-final=30"], dict),
    "too-short-for-chunk": (["--egs.chunk-width=150"], dict),
    "training-without-minibatch": (["--trainer.num-chunk-per-minibatch=512"], dict),
}


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path / "data", FRAMES)


def raised(code):
    args, files = CASES[code]
    write_tables(".", files())
    return next(finding for finding in forecast("data", [*SMALL_RUN, *args]).findings if finding.code == code)


def test_every_rule_has_a_case_here_or_among_the_ways_to_stop():
    others = Path(__file__).with_name("test_promise.py").read_text()
    others += Path(__file__).with_name("test_other_trainers.py").read_text()
    others += (Path(__file__).parent.parent / "recipes/test_recipe_forecast.py").read_text()
    assert [rule.code for rule in RULES if rule.code not in CASES and f'"{rule.code}"' not in others] == []


@pytest.mark.parametrize("code", CASES)
def test_the_rule_is_raised_and_its_prose_holds_no_command(code):
    assert not re.search(r"#|\bDIR\b|kaldi-doctor", raised(code).next_step.text)


@pytest.mark.parametrize(
    ("code", "cause"), [("egs-without-features", "feats.scp"), ("features-not-at-hand", "gone.ark")]
)
def test_the_offered_check_names_the_cause(code, cause):
    ((program, *args),) = raised(code).commands
    done = run(*args)
    assert (program, done.returncode) == ("kaldi-doctor", 1) and cause in done.stdout


def follow(finding):
    """Run the offered Kaldi script, and return its last argument, the directory to go on with."""
    (command,) = finding.commands
    kaldi_recipe(Path.cwd())
    done = subprocess.run(["bash", "-c", '. ./path.sh; "$@"', "-", *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return command[-1]


@pytest.mark.parametrize(
    ("code", "args"),
    [
        ("cmvn-not-made", []),
        ("speech-wasted", ["--egs.chunk-width=300"]),
        ("more-jobs-than-speakers", ["--nj=13"]),
    ],
)
def test_the_offered_script_removes_the_finding(code, args):
    need("compute-cmvn-stats", "perl")
    write_tables(".", features(FRAMES) | {"data/text": [f"{utt} yes" for utt in FRAMES]})
    write_tables("data", {"wav.scp": [f"{utt} {utt}.wav" for utt in FRAMES]})
    (finding,) = (found for found in forecast("data", [*SMALL_RUN, *args]).findings if found.code == code)
    assert code not in codes(forecast(follow(finding), [*SMALL_RUN, *args]))


def test_the_offered_script_prepares_data_for_flat_start():
    frames = lengths(12, median=150, speakers=3)
    audio = [f"{utt} {write_wav(f'{utt}.wav', 160 * n)}" for utt, n in frames.items()]
    write_data("small", frames, **{"wav.scp": audio, "text": [f"{utt} yes" for utt in frames]})
    result = forecast("small", FLAT_START)
    assert codes(result) == ["no-allowed-lengths"]
    assert "no-allowed-lengths" not in codes(forecast(follow(result.findings[0]), FLAT_START))
