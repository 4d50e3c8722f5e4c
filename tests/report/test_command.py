"""The command's exit codes, and the files that --out may and may not replace."""

import os

import pytest
from chain_support import SMALL_RUN
from report_support import DOOMED_RUN, Page, report_on, write_corpus
from support import ask, run

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.render.html.write import write_report


@pytest.mark.parametrize(("chain", "status"), [([], 0), (SMALL_RUN, 0), (DOOMED_RUN, 1)])
def test_the_findings_and_exit_code_are_those_of_check(tmp_path, chain, status):
    write_corpus(tmp_path / "data")
    args = ["data", "--no-wav", *(word.replace("--nj", "--lat-nj") for word in chain)]
    code, report = ask("report", *args, "--out", "new/page.html", cwd=tmp_path)
    checked = ask("check", *args, cwd=tmp_path)[1]
    assert code == status and {name: report[name] for name in checked} == checked
    assert "kaldi-doctor report data --no-wav" in Page(tmp_path / report["out"]).text


def test_out_dir_gets_the_forecast(tmp_path):
    write_corpus(tmp_path / "data")
    done = run("report", "--feat-dir", "data", "--no-wav", *SMALL_RUN, "--out-dir", "forecast", cwd=tmp_path)
    assert "the report is in report.html" in done.stdout
    assert (tmp_path / "forecast/too_short_uttlist").read_text()
    assert run("report", "data", "--out-dir", "forecast", cwd=tmp_path).returncode == 2


def test_out_never_replaces_or_becomes_a_table(tmp_path):
    data = write_corpus(tmp_path / "data")
    write_corpus(tmp_path / "other")
    (data / "spk2gender").touch()
    (tmp_path / "alias").symlink_to("data")
    os.mkfifo(tmp_path / "pipe.html")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    tables = ["data/text", "data/segments", "data/spk2gender", "data/text.html", "data/split2/1/text", "alias/wav.scp"]
    for out in [*tables, "other/text", "missing/../other/text", "pipe.html", "data/text/report.html"]:
        with pytest.raises(DoctorError, match=out):
            write_report(data, tmp_path / out)
    done = run("report", "data", "--out", "data/utt2spk", cwd=tmp_path)
    assert done.returncode == 2 and "table" in done.stderr
    assert files() == before


def test_a_link_is_replaced_and_its_table_kept(tmp_path):
    data = write_corpus(tmp_path / "data")
    before = (data / "text").read_bytes()
    (tmp_path / "report.html").symlink_to(data / "text")
    assert "No errors" in report_on(data)[1].text
    assert (data / "text").read_bytes() == before


@pytest.mark.parametrize("name", ["page", "data/report.html"])
def test_an_empty_file_or_an_earlier_report_is_replaced(tmp_path, name):
    data = write_corpus(tmp_path / "data")
    (tmp_path / name).touch()
    write_report(data, tmp_path / name)
    write_report(data, tmp_path / name, chain=DOOMED_RUN)
    assert "The run will fail" in Page(tmp_path / name).text
