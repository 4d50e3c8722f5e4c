"""What the forecast reads from the lattice, tree, ivector and experiment directories."""

import gzip

import pytest
from chain_support import (
    SMALL_RUN,
    graph_bytes,
    lattice_bytes,
    lengths,
    network_config,
    text_model,
    write_data,
    write_matrices,
)
from support import codes, write_tables

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.forecast import forecast

FRAMES = lengths(1500, median=300)
WITHOUT_NJ = [arg for arg in SMALL_RUN if arg not in ("--nj", "4")]


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data(tmp_path / "data", FRAMES)


def write_lattices(*jobs):
    archives = {f"lat.{number}.gz": gzip.compress(lattice_bytes(job)) for number, job in enumerate(jobs, 1)}
    write_tables("lats", {"num_jobs": [len(jobs)], "final.mdl": text_model(), **archives})


def with_lattices(*args):
    return forecast("data", [*WITHOUT_NJ, "--lat-dir=lats", *args])


def part(start, stop=None, step=None):
    return dict(list(FRAMES.items())[start:stop:step])


def test_job_count_and_split_come_from_the_lattice_directory():
    write_tables("lats", {"num_jobs": b"\xef\xbb\xbf20\r\n"})
    assert codes(with_lattices(), "error") == ["more-jobs-than-speakers"]
    write_tables("lats", {"per_utt": ""})
    assert len(with_lattices().jobs) == 20
    write_tables("lats", {"num_jobs": "many\n"})
    with pytest.raises(DoctorError, match="num_jobs:1: expected a whole number"):
        with_lattices()


def test_full_lattices_change_nothing_and_missing_ones_are_named():
    write_lattices(FRAMES)
    assert with_lattices().archives == forecast("data", [*WITHOUT_NJ, "--nj=1"]).archives
    write_lattices(part(0, None, 2))
    result = with_lattices()
    (missing,) = (finding for finding in result.findings if finding.code == "lattice-missing")
    assert set(missing.ids) == set(part(1, None, 2)) - set(result.valid_utts)


def test_a_job_reads_only_its_own_lattice_archive():
    write_lattices(part(750), part(0, 750))
    write_tables("lats", {"per_utt": ""})
    result = with_lattices()
    assert (result.fails_at, codes(result, "error")) == ("get_egs", ["lattice-missing"])
    assert "another job's archive" in result.findings[0].message


def test_lattices_of_a_chain_model_need_alignment_factor_1():
    write_lattices({utt: -(-frames // 3) for utt, frames in FRAMES.items()})
    result = with_lattices()
    assert (codes(result), result.advice[0].args) == (["lattice-length"], ["--chain.alignment-subsampling-factor", "1"])
    assert codes(with_lattices(*result.advice[0].args)) == []


@pytest.mark.parametrize("damage", [lambda whole: whole[: len(whole) // 2], lambda whole: gzip.compress(b"a 0 1\n")])
def test_a_damaged_lattice_archive_is_named(tmp_path, damage):
    write_lattices(FRAMES)
    path = tmp_path / "lats/lat.1.gz"
    path.write_bytes(damage(path.read_bytes()))
    assert "lattices-unreadable" in codes(with_lattices())


def test_ivectors_that_are_missing_or_of_another_length_are_skipped(tmp_path):
    rows = {utt: frames // 10 for utt, frames in part(100).items()} | dict.fromkeys(part(100, 130), 500)
    write_tables("iv", {"ivector_online.scp": write_matrices(tmp_path / "iv.ark", rows), "ivector_period": [10]})
    args = [*SMALL_RUN, "--feat.online-ivector-dir=iv"]
    result = forecast("data", args)
    assert codes(result) == ["ivector-unusable"]
    assert set(result.findings[0].ids) == set(part(0, 130)) - set(result.valid_utts)
    (tmp_path / "iv.ark").unlink()
    assert codes(forecast("data", args), "error") == ["ivectors-unreadable"]


def test_the_context_comes_from_configs_vars():
    write_tables("exp/configs", {"vars": "model_left_context=29\r\nmodel_right_context = 7\r\n"})
    eg_type = forecast("data", [*SMALL_RUN, "--dir=exp"]).run.training.egs.types[0]
    assert eg_type == (141, 30, 8)


@pytest.mark.parametrize(
    ("inputs", "args", "complaint"),
    [
        (["input-node name=input dim=2"], [], None),
        (["input-node name=input dim=40"], [], "dimension 40, but they have 2"),
        (["input-node name=input dim=2"], ["--ivectors"], "no input named ivector"),
        (["input-node name=ivector dim=100", "input-node name=input dim=2"], [], "takes ivectors"),
    ],
)
def test_the_egs_must_fit_the_networks_inputs(tmp_path, inputs, args, complaint):
    write_tables("data", {"feats.scp": write_matrices(tmp_path / "feats.ark", FRAMES)})
    write_tables("exp/configs", {"final.config": inputs + network_config()[1:]})
    result = forecast("data", [*SMALL_RUN, "--dir=exp", *args])
    assert result.fails_at == ("train" if complaint else None)
    assert not complaint or complaint in result.findings[0].message


def test_alignments_in_place_of_lattices_fail_the_run():
    write_tables("lats", {"num_jobs": [1], "ali.1.gz": b""})
    result = with_lattices()
    assert (result.fails_at, codes(result), result.advice) == ("setup", ["alignments-for-lattices"], [])
    assert with_lattices("--egs.dir=egs").outcome == "ok"
    write_lattices(FRAMES)
    assert with_lattices().ok


@pytest.mark.parametrize("reuse", [["--egs.dir=exp/egs"], ["--dir=exp", "--stage=3"]])
@pytest.mark.parametrize("wrong", [{"frames_per_eg": ["150"]}, {"ivector_dim": [100]}, {"left_context": [9]}])
def test_egs_that_are_reused_must_fit_the_options(reuse, wrong):
    args = [*SMALL_RUN, "--egs.chunk-width=140,100", "--model-left-context=9", "--model-right-context=9", *reuse]
    write_tables("exp/egs/info", {"frames_per_eg": ["140,100"], "ivector_dim": [0], "left_context": [10]})
    assert forecast("data", args).ok
    write_tables("exp/egs/info", wrong)
    result = forecast("data", args)
    assert (result.outcome, codes(result, "error")) == ("fails", ["egs-dir-mismatch"])
    assert next(iter(wrong)) in result.verdict


def test_a_forecast_before_any_input_gives_its_counts_and_names_what_is_to_come():
    result = forecast(
        "data", [*SMALL_RUN, "--lat-dir=lats", "--dir=exp", "--stage=-10", "--cmd=run.pl", "--use-gpu=no"]
    )
    assert result.ok and result.jobs and not codes(result)
    assert result.headline == "The run can finish once 4 conditions are met"
    assert result.conditions[1:3] == ["--tree-dir holds the tree", "lats holds the lattices"]


def test_flat_start_skips_utterances_with_more_phones_than_frames():
    utts = list(part(0, 200))
    write_data("data", dict.fromkeys(utts, 30), **{"allowed_lengths.txt": [30]})
    archive = b"".join(f"{utt} ".encode() + graph_bytes(10 + (utt in utts[:7])) for utt in utts)
    write_tables("tree", {"num_jobs": [1], "fst.1.scp": [f"{utt} fst.1.ark:0" for utt in utts], "fst.1.ark": archive})
    result = forecast("data", ["--trainer-script=e2e", "--tree-dir=tree", "--egs.opts=--nj 1 --num-utts-subset 9"])
    assert [list(f.ids) for f in result.findings if f.code == "too-short-for-chunk"] == [utts[:7]]
