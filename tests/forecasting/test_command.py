"""`kaldi-doctor egs` as a user runs it."""

import re
import shlex
from pathlib import Path

import pytest
from chain_support import SMALL_RUN, lengths, shell, write_data
from support import ask, kaldi_recipe, need, run, write_tables

ROOT = Path(__file__).parents[2]


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data", lengths(1500, median=250))


def test_the_example_fails_at_combine_as_its_readme_says():
    readme = (ROOT / "egs/short_utts/README.md").read_text().replace("\\\n", "")
    args = shlex.split(re.search(r"^    kaldi-doctor (.*)", readme, re.MULTILINE)[1])
    done = run(*args, cwd=ROOT)
    assert done.returncode == 1 and done.stdout.startswith("The run will fail at combine")
    assert re.search(r"-101 +\d+ +x+ too short\n +102-", done.stdout)
    advice = shlex.split(re.search(r"^  1\. (.*)", done.stdout, re.MULTILINE)[1])
    assert run(*args, *advice, cwd=ROOT).returncode == 0


def test_the_directory_may_come_first_last_or_as_feat_dir(data):
    first = ask("egs", data, *SMALL_RUN)
    assert first[0] == 0 and first == ask("egs", *SMALL_RUN, data)
    assert first == ask("egs", "steps/nnet3/chain/train.py", *SMALL_RUN, "--feat-dir", data)


def test_untidy_tables_give_the_same_forecast(data):
    tidy = ask("egs", data, *SMALL_RUN)
    for path in data.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b" ", b" \t").replace(b"\n", b"\r\n\r\n"))
    assert ask("egs", data, *SMALL_RUN) == tidy


@pytest.mark.parametrize(
    ("args", "complaint"),
    [(["--formt", "json"], "did you mean --format"), (["other"], "one data directory"), (["--nj"], "needs a value")],
)
def test_usage_errors(data, args, complaint):
    done = run("egs", data, *args)
    assert done.returncode == 2 and complaint in done.stderr


def test_many_archives_become_a_range(data):
    lines = run("egs", data, *SMALL_RUN, "--trainer.frames-per-iter=3000", "--trainer.num-chunk-per-minibatch=1:8")
    assert re.search(r"archives 1-\d\d\d .*\n +worst: \d+", lines.stdout) and lines.stdout.count("\n") < 50


def test_shell_output(data):
    printed = run("egs", data, *SMALL_RUN, "--format=sh").stdout
    assert shell(f'{printed}echo "$outcome $valid_diagnostic_egs"', data).stdout == "ok 400\n"


def test_out_dir_holds_info_and_logs_and_can_be_renewed(data, tmp_path):
    out = tmp_path / "out"
    run("egs", data, *SMALL_RUN, "--nj=9", "--out-dir", out)
    _, result = ask("egs", data, *SMALL_RUN, "--out-dir", out)
    assert (out / "info/num_archives").read_text() == f"{result['num_archives']}\n"
    assert len((out / "too_short_uttlist").read_text().split()) == result["too_short"] > 0
    assert len(list(out.glob("log/get_egs.*.log"))) == 4
    combine = (out / "log/combine.log").read_text()
    assert "forecast" in combine.splitlines()[0] and f"into {result['combine']['minibatches']} minibatches" in combine


@pytest.mark.parametrize("forecast_first", [False, True])
def test_out_dir_never_overwrites_real_egs(data, tmp_path, forecast_first):
    out = tmp_path / "egs"
    if forecast_first:
        run("egs", data, *SMALL_RUN, "--out-dir", out)
    write_tables(out, {"cegs.1.ark": "egs", "info/num_archives": "77"})
    done = run("egs", data, *SMALL_RUN, "--out-dir", out)
    assert (done.returncode, (out / "info/num_archives").read_text()) == (2, "77")


def test_kaldi_counts_the_warnings_in_the_logs(data, tmp_path):
    need("perl")
    _, result = ask("egs", data, *SMALL_RUN, "--out-dir", kaldi_recipe(tmp_path) / "out")
    warnings = sum(job["too_short"] + 1 for job in result["jobs"])
    assert (
        f"{warnings} warnings in out/log/get_egs.*.log" in shell("utils/summarize_warnings.pl out/log", tmp_path).stdout
    )


def test_the_shell_format_counts_the_conditions(data):
    conditions = ask("egs", data, *SMALL_RUN)[1]["conditions"]
    assert (
        conditions and f"\nnum_conditions={len(conditions)}\n" in run("egs", data, *SMALL_RUN, "--format", "sh").stdout
    )


def test_too_many_jobs_are_cut_before_the_archives_are(data):
    advice = ask("egs", data, *SMALL_RUN, "--trainer.optimization.num-jobs-final", "300")[1]["advice"]
    assert "--trainer.optimization.num-jobs-final" in advice[0]["args"]
