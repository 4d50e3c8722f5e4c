"""Outcomes, advice and accounting, without Kaldi."""

import random
from pathlib import Path

import numpy as np
import pytest
from chain_support import SMALL_RUN, lengths, write_data
from support import codes, write_tables, write_wav

from kaldi_doctor import ReadSettings
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.forecast import forecast
from kaldi_doctor.forecasting.replay.generators import rand, shuffled_head
from kaldi_doctor.render.data import as_json
from kaldi_doctor.render.forecast import forecast_lines
from kaldi_doctor.render.forecast_dir import write_forecast

MINIBATCH = "--trainer.num-chunk-per-minibatch"
E2E = [*SMALL_RUN[:8], "--trainer-script=e2e", "--egs.opts=--nj 3 --num-utts-subset 40", MINIBATCH, "8,4"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("data"), lengths(1500))


def test_generators_give_the_known_sequences():
    words = rand(0, 5000).tolist()
    assert words[:2] == [1804289383, 846930886]
    assert all((words[n] - words[n - 3] - words[n - 31]) % 2**31 in (0, 1) for n in range(31, 5000))
    assert (shuffled_head(10, 10) + 1).tolist() == [3, 1, 8, 5, 7, 10, 2, 6, 4, 9]


def test_a_healthy_run_gets_no_warning_and_no_advice(data):
    result = forecast(data, SMALL_RUN)
    assert (result.outcome, result.exact, codes(result), result.advice) == ("ok", True, [], [])
    assert len(result.valid_utts) == 300
    assert sum(job.egs for job in result.jobs) == sum(archive.egs for archive in result.archives)


@pytest.mark.parametrize(
    ("args", "stage", "code"),
    [
        (["--nj=13"], "get_egs", "more-jobs-than-speakers"),
        (["--egs.nj=13"], "setup", "more-jobs-than-speakers"),
        (["--egs.opts=--num-utts-subset 751"], "get_egs", "too-few-for-subsets"),
        (["--egs.chunk-width=3000"], "get_egs", "job-without-egs"),
        (["--egs.opts=--num-egs-diagnostic 0"], "get_egs", "job-without-egs"),
        (["--chain.frame-subsampling-factor=4"], "get_egs", "lattice-length"),
        (["--trainer.frames-per-iter=2000", "--egs.chunk-width=700"], "get_egs", "archive-without-egs"),
        (["--trainer.optimization.num-jobs-final=30"], "setup", "too-many-training-jobs"),
        ([MINIBATCH, "512"], "train", "training-without-minibatch"),
        (["--egs.opts=--num-train-egs-combine 15"], "combine", "combine-without-minibatch"),
        (["--trainer.num-epochs=0.01"], "train", "no-iterations"),
    ],
)
def test_each_failure_is_named_and_cured(data, args, stage, code):
    result = forecast(data, [*SMALL_RUN, *args])
    assert (result.outcome, result.fails_at, result.findings[0].code, result.ok) == ("fails", stage, code, False)
    assert 1 <= len(result.advice) <= 3
    for advice in result.advice:
        cured = forecast(data, [*SMALL_RUN, *args, *advice.args])
        assert (cured.outcome, cured.num_minibatches) == ("ok", advice.minibatches)


def test_ignoring_its_findings_does_not_make_a_failing_run_ok(data):
    result = forecast(data, [*SMALL_RUN, MINIBATCH, "512"]).ignoring(
        "training-without-minibatch", "combine-without-minibatch"
    )
    assert (codes(result, "error"), result.failed, result.ok) == ([], True, False)


def test_iteration_0_survives_on_its_halved_minibatch(data):
    args = [*SMALL_RUN, MINIBATCH, "512"]
    assert "iteration 1" in forecast(data, args).reason
    assert forecast(data, [*args, "--exit-stage=1"]).outcome == "ok"


def test_a_run_without_combine_cannot_fail_there(data):
    args = ["--egs.opts=--num-train-egs-combine 15", "--trainer.optimization.do-final-combination=false"]
    result = forecast(data, [*SMALL_RUN, *args])
    assert (result.outcome, result.combine) == ("ok", None)


def test_advice_allows_no_smaller_minibatch_than_combine_needs(data):
    result = forecast(data, [*SMALL_RUN, "--egs.opts=--num-train-egs-combine 15"])
    assert result.advice[0].args == [MINIBATCH, "32,16,8"]


def test_advice_keeps_the_users_egs_opts(data):
    result = forecast(data, [*SMALL_RUN, "--egs.opts=--constrained false --num-utts-subset 900"])
    assert result.advice[0].args == ["--egs.opts", "--constrained false --num-utts-subset 150"]


def test_advice_admits_what_it_leaves_unused(tmp_path):
    result = forecast(write_data(tmp_path, lengths(6000, median=70)), [*SMALL_RUN, MINIBATCH, "128"])
    first, last = result.advice[0], result.advice[-1]
    assert first.speech_kept > 0.7 and "--egs.chunk-width" in first.args
    assert last.args[0] == MINIBATCH and "Most of the speech still goes unused" in last.message
    assert "combine_short_segments.sh" in result.having("warning")[0].hint


def test_too_many_jobs_are_cured_by_fewer_jobs_on_smaller_archives(tmp_path):
    jobs = ["--trainer.optimization.num-jobs-initial=3", "--trainer.optimization.num-jobs-final=16"]
    args = [*SMALL_RUN, *jobs, "--trainer.frames-per-iter=1500000", "--trainer.num-epochs=4", MINIBATCH, "128,64"]
    first = forecast(write_data(tmp_path, lengths(4000)), args).advice[0]
    assert {"--trainer.optimization.num-jobs-final", "--trainer.frames-per-iter"} <= set(first.args)
    assert first.num_iters >= 12


@pytest.mark.parametrize("seed", range(12))
def test_the_first_advice_keeps_nearly_the_most_speech_and_holds_out_no_more(tmp_path, seed):
    rng = random.Random(seed)
    data = write_data(tmp_path, lengths(rng.choice([900, 3000]), rng.choice([60, 90, 200]), seed=seed))
    args = [*SMALL_RUN, MINIBATCH, rng.choice(["256", "512,256"]), f"--egs.chunk-width={rng.choice([150, 240])}"]
    result = forecast(data, args)
    assert result.advice[0].speech_kept >= 0.93 * max(advice.speech_kept for advice in result.advice)
    assert all(len(forecast(data, args + advice.args).valid_utts) <= 300 for advice in result.advice)


def test_counts_that_rest_on_a_guess_are_estimates(data):
    result = forecast(data, ["--egs.chunk-width=150"])
    assert (result.exact, result.jobs[0].exact, result.combine.exact) == (False, False, True)
    assert any("--lat-nj" in assumption for assumption in result.assumed)


@pytest.mark.parametrize(
    ("option", "code"),
    [
        ("--egs.opts=--deriv-weights-scp w.scp", "option-not-modelled"),
        ("--egs.opts=--frames-per-eg 50", "option-without-effect"),
    ],
)
def test_no_option_is_ignored_in_silence(data, option, code):
    assert codes(forecast(data, [*SMALL_RUN, option])) == [code]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--trainer.frames-per-iter=1"], "archives; the limit"),
        (["--egs.chunk-width=3,9000"], "too many ways"),
        (["--egs.opts=--nj 4"], "get_egs.sh has no option --nj"),
        (["--trainer-script=e2e", "--egs.opts=--constrained false"], "get_egs_e2e.sh has no option"),
    ],
)
def test_refusals(data, args, complaint):
    with pytest.raises(DoctorError, match=complaint):
        forecast(data, args)


def test_each_kaldi_holds_out_in_its_own_way(tmp_path):
    frames = lengths(6000, median=150)
    groups = {utt: number % 2000 for number, utt in enumerate(frames)}
    write_data(tmp_path, frames, utt2uniq=[f"{utt} {group}" for utt, group in groups.items()])

    def held_out(day):
        return forecast(tmp_path, [*SMALL_RUN, "--egs.chunk-width=150", f"--kaldi-date={day}"]).valid_utts

    assert len(held_out("2024-01-01")) == 300
    assert {groups[utt] for utt in held_out("2019-03-25")} == set(range(100))
    assert 800 < len(held_out("2019-01-01")) <= 900
    old = held_out("2018-06-01")
    assert {groups[utt] for utt in old} == {groups[utt] for utt in old if frames[utt] >= 148}


def test_before_march_2018_the_script_sets_the_job_count(data):
    args = [*SMALL_RUN, "--kaldi-date=2018-01-01"]
    assert "15 jobs" in forecast(data, args).reason
    assert len(forecast(data, [*args, "--egs.opts=--nj 5"]).jobs) == 5


@pytest.mark.parametrize(("day", "exact"), [("2020-01-01", True), ("2024-01-01", False)])
def test_over_508_archives_are_dealt_in_two_steps(data, day, exact):
    args = ["--egs.chunk-width=30,21", "--trainer.frames-per-iter=1000", MINIBATCH, "2", f"--kaldi-date={day}"]
    result = forecast(data, [*SMALL_RUN, *args])
    sizes = [archive.egs for archive in result.archives]
    assert len(sizes) > 508 and {one - other for one, other in zip(sizes[::2], sizes[1::2])} == {0, 1}
    assert (sum(sizes), result.exact) == (sum(job.egs for job in result.jobs), exact)


def test_flat_start_needs_prepared_lengths(tmp_path):
    frames = lengths(900)
    write_data(tmp_path, frames)
    assert codes(forecast(tmp_path, E2E))[0] == "no-allowed-lengths"

    write_tables(tmp_path, {"allowed_lengths.txt": sorted(set(frames.values()))})
    unprepared = forecast(tmp_path, E2E)
    assert unprepared.speech.kept < 0.2 and unprepared.speech.discarded > 0.5 * unprepared.speech.total

    allowed = np.arange(150, 2000, 150)
    write_tables(tmp_path, {"allowed_lengths.txt": allowed.tolist()})
    assert codes(forecast(tmp_path, E2E)) == ["length-not-allowed"]

    write_data(tmp_path, {utt: allowed[np.abs(allowed - n).argmin()] for utt, n in frames.items()})
    prepared = forecast(tmp_path, E2E)
    assert (prepared.outcome, sum(job.egs for job in prepared.jobs)) == ("ok", 860) and prepared.speech.kept > 0.75


def test_a_flat_start_job_loses_all_after_one_odd_length(tmp_path):
    frames = dict.fromkeys(lengths(900), 300)
    plain = forecast(write_data(tmp_path, frames, **{"allowed_lengths.txt": [300]}), E2E)
    job = plain.run.training.egs.jobs[0].utts
    place = next(place for place in range(10, 99) if job[place] not in plain.run.held.train_subset)
    result = forecast(write_data(tmp_path, frames | {list(frames)[job[place]]: 305}), E2E)
    assert (result.outcome, result.ok, result.jobs[0].egs) == ("ok", False, place)


def test_speed_perturbation_from_audio_alone(tmp_path):
    utts = lengths(60, speakers=3)
    audio = [f"{utt} {write_wav(tmp_path / f'{utt}.wav', 80 * n, 8000)}" for utt, n in utts.items()]
    write_tables(tmp_path, {"wav.scp": audio, "utt2spk": [f"{utt} {utt[:4]}" for utt in utts]})
    result = forecast(
        tmp_path, [*SMALL_RUN, "--egs.opts=--num-utts-subset 10"], ReadSettings(speed_perturb=["0.9", "1.0", "1.1"])
    )
    assert (result.num_utts, result.exact, len(result.valid_utts)) == (180, True, 12)
    assert len({utt[-10:] for utt in result.valid_utts}) == 4


@pytest.mark.parametrize("seed", range(60))
def test_any_corpus_and_options_give_a_consistent_forecast(tmp_path, seed):
    rng = random.Random(seed)
    frames = lengths(rng.choice([1, 5, 80, 700]), rng.choice([1, 60, 300]), rng.choice([1, 4, 30]), seed)
    frames |= dict.fromkeys(rng.sample(sorted(frames), len(frames) // 20), rng.choice([0, 1, 5000]))
    data = write_data(tmp_path / "data", frames, **{"allowed_lengths.txt": list(range(9, 700, rng.choice([6, 9, 50])))})
    args = [
        f"--trainer-script={rng.choice(['chain', 'chain', 'e2e'])}",
        f"--egs.chunk-width={rng.choice(['150', '140,100,160', '20', '1', '340,300,200,100'])}",
        f"{MINIBATCH}={rng.choice(['128', '1:64', '8,4', '150=16/300=4'])}",
        f"--trainer.frames-per-iter={rng.choice([400, 20_000, 1_500_000])}",
        f"--trainer.num-epochs={rng.choice([0, 0.5, 4])}",
        f"--egs.opts=--num-utts-subset {rng.choice([1, 20, 300])}",
        f"--nj={rng.choice([1, 3, 20])}",
        f"--per-utt={rng.choice(['true', 'false'])}",
        f"--stage={rng.choice([-10, -10, 2])}",
        f"--chain.frame-subsampling-factor={rng.choice([3, 3, 3, 1, 4])}",
        f"--kaldi-date={rng.choice(['2018-01-01', '2019-01-01', '2025-01-01'])}",
    ]
    result = forecast(data, args)
    assert (result.outcome == "ok") == (result.fails_at is None) and (result.outcome == "ok" or not result.ok)
    assert result.verdict in next(forecast_lines(result)) and list(forecast_lines(result)) and as_json(result)
    write_forecast(result, tmp_path / "out")
    if speech := result.speech:
        parts = speech.held_out + speech.skipped + speech.too_short + speech.gaps + speech.discarded + speech.trained
        assert parts == pytest.approx(speech.total) == pytest.approx((sum(frames.values()) + 2 * len(frames)) / 360_000)
    for advice in result.advice:
        assert forecast(data, [*args, *advice.args]).outcome == "ok"


def test_the_default_stage_skips_the_denominator_graph(tmp_path):
    example = Path(__file__).parents[2] / "egs/short_utts"
    options = ["--dir", str(tmp_path), "--egs.chunk-width", "50"]
    assert "stage-skips-setup" in codes(forecast(example, options))
    assert "stage-skips-setup" not in codes(forecast(example, [*options, "--stage=-10"]))
