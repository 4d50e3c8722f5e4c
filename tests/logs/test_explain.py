"""Causes across logs, losses, honesty, and the command."""

import gzip
import io
import random

import pytest
from logs_support import HEADER, explain_text, job, joined, kaldi, wrapped
from support import ask, codes, run, write_tables

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.logs import blocks
from kaldi_doctor.logs.explain import explain
from kaldi_doctor.logs.scanner import Scanner

MISSING = kaldi("WARNING", "Failed to open file audio/a-1.wav", "compute-mfcc-feats")
KNOCK_ON = kaldi("ERROR", "Failed to read token [started at file position -1], expected <Nnet3>")
DRIVER = (
    "run.pl: 2 / 2 failed, log is in exp/a/log/make.*.log\n"
    "Traceback (most recent call last):\nException: Command exited with status 1: run.pl\n"
)


def too_short(ids, total):
    lines = [kaldi("WARNING", f"Not producing egs for utterance {i} because it is too short: 50 frames.") for i in ids]
    return "\n".join([*lines, kaldi("LOG", f"Split {total} utts, with total length 900 frames")])


def unaligned(lost, done):
    lines = [kaldi("WARNING", f"Did not successfully decode file u{i}, len = 9") for i in range(lost)]
    return job("\n".join([*lines, kaldi("LOG", f"Done {done}, errors on {lost}")]))


@pytest.mark.parametrize("paste", [str, wrapped, joined])
def test_follows_pointers_and_folds_jobs(tmp_path, paste):
    logs = {f"exp/a/log/make.{number}.log": job(MISSING, 1) for number in (1, 2)}
    write_tables(tmp_path, logs | {"exp/a/train.out": paste("x" * 40 + " " + DRIVER)})
    result = explain(tmp_path / "exp/a/train.out")
    assert codes(result) == ["log-audio-missing"]
    cause = result.findings[0]
    assert (cause.file, cause.line, cause.count) == (str(tmp_path / "exp/a/log/make.1.log"), 4, 2)
    assert cause.evidence == [f"{cause.file}:4: {MISSING}"]
    assert (result.num_logs, result.num_failed) == (3, 3)


def test_a_pointer_to_a_missing_log_says_so(tmp_path):
    result = explain_text(tmp_path, DRIVER)
    assert codes(result) == ["log-cause-elsewhere"]
    assert "exp/a/log/make.*.log, which was not found" in result.findings[0].message


def test_a_failed_job_without_a_trailer_was_cut_off(tmp_path):
    write_tables(tmp_path, {"exp/a/log/make.1.log": HEADER + "make\n", "run.out": DRIVER})
    assert codes(explain(tmp_path), "error") == ["log-unfinished"]


def test_a_log_without_a_trailer_is_only_a_warning(tmp_path):
    result = explain_text(tmp_path, HEADER + kaldi("LOG", "Processed 10 utterances"))
    assert (result.ok, codes(result)) == (True, ["log-unfinished"])


@pytest.mark.parametrize(
    ("trailer", "ok"),
    [
        ("last words# Accounting: time=1 threads=1\n# Ended (code 0) at Mon, elapsed time 1 seconds", True),
        ("# Ended (code 3) at Mon, elapsed time 1 seconds", False),
        ("# Ended (code 0; signal 15) at Mon, elapsed time 1 seconds", False),
        ("# Finished at Mon Mar  4 10:00:09 UTC 2024 with status 0\nepilogue of the scheduler", True),
        ("# Accounting: end_time=9\n# Finished at Mon Mar  4 10:00:09 UTC 2024 with status 2", False),
    ],
)
def test_trailers(tmp_path, trailer, ok):
    assert codes(explain_text(tmp_path, HEADER + trailer)) == ([] if ok else ["log-unknown-failure"])


def test_an_unknown_error_is_shown_before_its_knock_on(tmp_path):
    error = kaldi("ERROR", "The flux capacitor is 3 short")
    write_tables(tmp_path, {f"x.{n}.log": job(f"{error.replace('3', str(n))}\n{KNOCK_ON}", 255) for n in (3, 4)})
    [finding] = explain(tmp_path).having("error")
    assert (finding.code, finding.line, finding.count) == ("log-unknown-failure", 4, 2)
    assert finding.message.endswith(error)


def test_an_error_in_a_pipeline_that_exited_0_counts(tmp_path):
    assert not explain_text(tmp_path, job(kaldi("ERROR", "Something new"))).ok


def test_an_unknown_traceback_shows_its_exception(tmp_path):
    result = explain_text(tmp_path, "Traceback (most recent call last):\n  File 'a.py'\nZeroDivisionError: by zero\n")
    assert codes(result) == ["log-unknown-failure"]
    assert result.findings[0].line == 3


@pytest.mark.parametrize(
    "text",
    [
        job("which: nvidia-smi: command not found"),
        job("rm: cannot remove 'exp/.error': No such file or directory"),
        "2024-03-04 10:00:00 (asr:1) WARNING: falling back after ImportError: no flash attention",
        "epoch 3 valid error: 12.5%\n",
        "utils/fix_data_dir.sh: file data/train/text is not in sorted order or not unique, sorting it",
        "utils/validate_data_dir.sh: file data/train/text is not sorted or has duplicates\n"
        "utils/validate_data_dir.sh: Successfully validated data-directory data/train",
        job(kaldi("WARNING", "Expected 2147479552 bytes of wave data, but read only 32000 bytes. Truncated file?")),
        job("a-1 The Man Who Killed Time"),
    ],
)
def test_near_misses_are_healthy(tmp_path, text):
    assert codes(explain_text(tmp_path, text)) == []


def test_a_later_step_folds_under_the_earlier_failure(tmp_path):
    later = job(kaldi("WARNING", "No features for utterance a-1"))
    write_tables(tmp_path, {"align.1.log": later, "make_mfcc.1.log": job(MISSING)})
    assert [finding.code for finding in explain(tmp_path).findings] == ["log-audio-missing", "log-knock-ons"]


def test_losses_are_totalled_over_all_jobs_of_a_step(tmp_path):
    jobs = {1: too_short(["a", "b"], 10), 2: too_short(["c"], 10), 3: too_short([], 10)}
    write_tables(tmp_path, {f"get_egs.{number}.log": job(text) for number, text in jobs.items()})
    result = explain(tmp_path)
    assert (result.ok, codes(result)) == (True, ["log-shorter-than-chunk"])
    assert result.findings[0].ids == ["a", "b", "c"]
    assert [(loss.lost, loss.total) for loss in result.losses] == [(3, 30)]


@pytest.mark.parametrize(("lost", "severity"), [(1, "note"), (10, "warning"), (40, "error")])
def test_the_share_decides_the_severity(tmp_path, lost, severity):
    [finding] = explain_text(tmp_path, unaligned(lost, 100 - lost)).findings
    assert (finding.severity, finding.count) == (severity, lost)


def test_passes_over_the_same_data_are_not_added_up(tmp_path):
    write_tables(tmp_path, {f"align.{number}.1.log": unaligned(2, 98) for number in range(1, 9)})
    assert explain(tmp_path).findings[0].count == 2


def test_a_small_loss_is_not_blamed_for_a_failure(tmp_path):
    assert codes(explain_text(tmp_path, job(too_short(["a"], 100), 1))) == ["log-unknown-failure"]


def test_discarded_egs_are_totalled(tmp_path):
    line = kaldi("LOG", "Processed 200 egs of avg. size 150 into 1 minibatches, discarding 36% of egs.")
    write_tables(tmp_path, {f"train.{iteration}.1.log": job(line) for iteration in range(3)})
    result = explain(tmp_path)
    assert codes(result) == ["log-egs-discarded"]
    assert [(loss.lost, loss.total) for loss in result.losses] == [(216, 600)]


@pytest.mark.parametrize("seed", range(6))
def test_block_borders_change_no_count_id_or_line(monkeypatch, seed):
    generator = random.Random(seed)
    ids = [f"u{number}" for number in range(generator.randrange(500, 900))]
    padding = generator.randrange(2000)
    text = "padding padding padding\n" * padding + too_short(ids, 1000)
    paste = (str, wrapped, joined)[seed % 3]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", generator.randrange(3000, 30000))
    log = Scanner().scan("log", io.BytesIO(paste(text).encode()))
    [sighting] = log.sightings.values()
    assert (sighting.count, list(sighting.ids)) == (len(ids), ids)
    assert sighting.quote.line == 1 if paste is joined else sighting.quote.line == padding + 1


def test_a_log_that_cannot_be_read_hides_no_other(tmp_path):
    write_tables(tmp_path, {"a.log": gzip.compress(b"text"), "b.log": job(MISSING, 1)})
    result = explain(tmp_path)
    assert codes(result) == ["log-audio-missing", "log-unreadable"]
    assert "a.log" in result.findings[1].message


def test_ignoring_the_cause_makes_the_next_error_the_cause(tmp_path):
    logs = {"a.log": job(MISSING, 1), "b.log": job("No space left on device", 1), "c.log": unaligned(10, 90)}
    whole = explain(write_tables(tmp_path, logs))
    result = whole.ignoring("log-audio-missing", "log-alignment-failed")
    assert (result.cause, result.caught_by, result.losses, result.ignored) == ("log-disk-full", {}, [], 2)
    assert result.verdict == "1 error, 2 ignored in 3 logs; start with log-disk-full"
    assert (whole.cause, len(whole.losses)) == ("log-audio-missing", 1)


def test_ignoring_every_error_does_not_hide_that_a_job_failed(tmp_path):
    result = explain_text(tmp_path, job(MISSING, 1)).ignoring("log-audio-missing")
    assert (result.ok, result.cause) == (True, None)
    assert result.verdict == "no errors, 1 ignored in 1 log; 1 log shows a failed job"


def test_the_command_reads_standard_input():
    status, report = ask("explain", "-", stdin=wrapped(job(MISSING, 1)))
    assert (status, report["cause"]) == (1, "log-audio-missing")
    assert "audio/a-1.wav" in report["findings"][0]["message"]
    assert list(report["caught_by"]) == ["log-audio-missing"]


def test_text_output_escapes_control_characters():
    done = run("explain", "-", stdin=kaldi("ERROR", "new \a\udcff"))
    assert r"new \x07\xff" in done.stdout


def test_what_cannot_be_read_is_refused(tmp_path):
    assert run("explain", tmp_path / "absent.log").returncode == 2
    assert run("explain", "-", stdin="\n").returncode == 2
    with pytest.raises(DoctorError, match="no readable log"):
        explain(tmp_path)
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(MISSING.encode()))
    with pytest.raises(DoctorError, match="compressed"):
        explain(tmp_path / "a.log.gz")
