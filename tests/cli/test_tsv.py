"""--format tsv: every id has its row, and users' text comes back as text."""

import csv
import io
import random
import re
import subprocess

import numpy as np
import pytest
from support import ask, run, speaker_tables, write_tables

from kaldi_doctor.render.tsv import TsvWriter
from kaldi_doctor.tables.column import Column

UTTS = [f"s-{number}" for number in range(1, 7)]


def written(raw=False, **columns):
    stream = io.BytesIO()
    TsvWriter(stream, raw=raw).table(columns)
    return stream.getvalue()


def parsed(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter="\t"))


@pytest.fixture
def data(tmp_path):
    text = "s-1 yes\n\ns-2\ns-3 no\ns-4\n"
    return write_tables(tmp_path / "=da\tta", speaker_tables(UTTS) | {"text": text})


def test_each_id_has_a_row_with_its_own_line(data):
    done = run("check", data.name, "--format", "tsv", cwd=data.parent)
    rows = parsed(done.stdout)
    assert list(rows[0]) == ["code", "severity", "file", "line", "id", "message"]
    empty = [(row["file"], row["line"], row["id"]) for row in rows if row["code"] == "transcript-empty"]
    assert empty == [("'=da\\tta/text", "3", "s-2"), ("'=da\\tta/text", "5", "s-4")]
    assert [row["id"] for row in rows if row["code"] == "ids-missing"] == ["s-5", "s-6"]
    assert done.returncode == 1 and "apostrophe" in done.stderr and " errors, " in done.stderr


def test_a_repeated_id_has_the_line_of_its_repeat(tmp_path):
    write_tables(tmp_path, speaker_tables(UTTS[:2]) | {"text": ["s-1 a", "s-1 b", "s-2 c"]})
    rows = parsed(run("check", tmp_path, "--format", "tsv").stdout)
    assert [row["line"] for row in rows if row["code"] == "conflicting-lines"] == ["2"]


@pytest.mark.parametrize(
    "args",
    [
        ["check", "d"],
        ["check", "d", "--ignore", "ids-missing"],
        ["frames", "d"],
        ["egs", "d"],
        ["fix", "d", "--dry-run"],
        ["filter", "d", "new", "--min-duration", "99"],
        ["report", "d"],
        ["explain", "job.log"],
    ],
)
def test_the_rows_are_the_findings_of_the_json(tmp_path, args):
    tables = {"text": ["s-1 yes", "s-2"], "utt2dur": [f"{utt} 0.5" for utt in UTTS]}
    write_tables(tmp_path / "d", speaker_tables(UTTS) | tables)
    write_tables(tmp_path, {"job.log": "bash: line 1: sox: command not found\n"})
    status, result = ask(*args, cwd=tmp_path)
    findings = [each for finding in result["findings"] for each in (finding, *finding["knock_ons"])]
    done = run(*args, "--format", "tsv", cwd=tmp_path)
    assert done.returncode == status and findings
    assert [(row["code"], row["id"]) for row in parsed(done.stdout)] == [
        (finding["code"], name) for finding in findings for name in finding["ids"] or [""]
    ]


def test_rules_are_a_table():
    assert [row["severity"] for row in parsed(run("rules", "crlf", "--format", "tsv").stdout)] == ["error"]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_keeps_its_row_and_is_no_formula(seed):
    rng = random.Random(seed)
    pieces = [*"ab é語=+-@\uff1d'\",;\t\r\x1b\u2028", "\udce9"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(2000)]
    content = written(first=Column.of(texts), number=np.arange(len(texts)), last=texts)
    rows = parsed(content.decode())
    assert [row["number"] for row in rows] == list(map(str, range(len(texts))))
    escapes = str.maketrans({"\t": "\\t", "\r": "\\r", "\x1b": "\\x1b", "\udce9": "\\xe9"})
    for text, row in zip(texts, rows):
        assert row["first"] == row["last"] and not re.search('(^|[,;])"*[-=+@\uff1d]', row["first"])
        assert re.sub("(^|[,;])'(?=['\"]*[-=+@\uff1d])", r"\1", row["first"]) == text.translate(escapes)
    widths = subprocess.check_output(["awk", "-F\t", "NF != 3"], input=content)
    assert not widths
    raw = written(raw=True, only=Column.of(texts)).decode(errors="surrogateescape").split("\n")[1:-1]
    assert raw == [text.replace("\t", "\\t").replace("\r", "\\r") for text in texts]


def test_numbers_are_plain_decimals():
    rng = np.random.default_rng(0)
    values = np.append(
        [0, 10, 0.0000625, -0.5, 0.99999999, 1e12], rng.normal(size=40_000) * 10.0 ** rng.integers(-8, 6)
    )
    values = np.append(values, rng.uniform(0, 9000, 5000).round(3))
    cells = written(value=np.ma.masked_equal(values, 10)).decode().split("\n")[1:-1]
    assert cells[:6] == ["0", "", "0.0000625", "-0.5", "1", "1000000000000"]
    assert np.allclose(np.array(cells[6:], float), values[6:], rtol=0, atol=6e-8)
    assert cells[-5000:] == [f"{value:.3f}".rstrip("0").rstrip(".") for value in values[-5000:]]
