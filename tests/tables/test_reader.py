"""The table reader against a plain line-by-line one, and its refusals."""

import gzip
import random
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from media_support import archive, directory, matrix, numbered
from support import write_tables

from kaldi_doctor import ReadSettings, check
from kaldi_doctor.tables import datadir, excerpts, reader
from kaldi_doctor.tables.arrays import pieces
from kaldi_doctor.tables.characters import offsets_of, undecodable_rows, unusual_characters
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import UnreadableTable, parse_table, read_table

BOM = b"\xef\xbb\xbf"


def messy_content(rng):
    words = [b"a", b"utt-12", "语音".encode(), b"x\x07y", b"\xa0", b"1.5", b"w" * 300]
    lines = []
    for _ in range(rng.randint(0, 40)):
        fields = rng.choices(words, k=rng.choice([0, 1, 2, 2, 4, 9]))
        gaps = rng.choices([b" ", b" ", b"\t", b"  ", b" \t"], k=len(fields))
        line = b"".join(gap + field for gap, field in zip(gaps, fields))[rng.choice([0, 1, 1]) :]
        lines.append(rng.choice([b"", b"", BOM]) + line + rng.choice([b"", b"", b"\r", b"  "]))
    return b"\n".join(lines) + rng.choice([b"\n", b""])


@pytest.mark.parametrize("seed", range(60))
def test_reads_what_a_plain_reader_reads(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(reader, "_BLOCK", rng.choice([7, 100, 1 << 20]))
    content = messy_content(rng)
    (tmp_path / "t").write_bytes(content)
    table = read_table(tmp_path / "t", keep_words=seed % 2 == 0)

    lines = [(number, line) for number, line in enumerate(content.split(b"\n"), 1) if line.removeprefix(BOM).split()]
    assert len(table) == len(lines)
    for row, (number, line) in enumerate(lines):
        fields = line.removeprefix(BOM).split()
        assert table.line(row) == number
        assert table.lines.raw(row) == line
        assert table.values.raw(row) == b"".join(line.removeprefix(BOM).strip().split(None, 1)[1:])
        assert [table.field(index).raw(row) for index in range(4)] == [*fields, b"", b"", b""][:4]
    assert len(table.items()[0]) == sum(len(line.removeprefix(BOM).split()) - 1 for _, line in lines)


@pytest.mark.parametrize("width", [3, 9, 10, 11, 12, 13, 40])
def test_words_are_found_however_dense_the_spaces_are(width):
    words = [b"%0*d" % (width, number) for number in range(900)]
    lines = [b" ".join(words[at : at + width % 4 + 9]) + b"\n" for at in range(0, 900, width % 4 + 9)]
    assert parse_table(Path("t"), b"".join(lines)).words.raws() == words


@pytest.mark.parametrize("seed", range(60))
def test_an_excerpt_is_the_table_of_its_own_content(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(reader, "_BLOCK", rng.choice([7, 100, 1 << 20]))
    monkeypatch.setattr(excerpts, "pieces", partial(pieces, size=rng.choice([1, 3, 100])))
    lines = [rng.choice(["u{}", "u{} 1.5", "u{}\t7  x", "语{} y 2"]).format(number * 7) + "\n" for number in range(40)]
    source = parse_table(Path("t"), b"u 1\n" + (messy_content(rng) if seed % 3 == 0 else "".join(lines).encode()))
    source.numbers()
    rows = rng.sample(range(len(source)), rng.randint(1, len(source)))
    rows = sorted(rows) if seed % 2 else rows

    made = excerpts.excerpt(source, np.array(rows, rng.choice([np.int32, np.int64])))
    parsed = parse_table(Path("t"), bytes(made.content))
    assert parsed.lines.raws() == [source.lines.raw(row) for row in rows] and not parsed.lacks_final_newline
    assert (made.blocks, made.words) == (parsed.blocks, parsed.words)
    assert [part.tolist() for part in made.layout] == [part.tolist() for part in parsed.layout]
    assert np.array_equal(made.numbers(), parsed.numbers(), equal_nan=True)


def test_an_excerpt_keeps_the_words_of_rows_that_have_equally_many():
    source = parse_table(Path("segments"), b"a rec 0 1.5\nbb\tr  2 30\nccc other 4.25 5\n", keep_words=True)
    made = excerpts.excerpt(source, np.array([2, 1]))
    assert len(made.layout.word_starts) == 8
    assert made.words == ["ccc", "other", "4.25", "5", "bb", "r", "2", "30"]


@pytest.mark.parametrize("level", ["tables", "headers"])
def test_a_healthy_table_is_read_once_though_its_memory_is_freed(level, monkeypatch):
    entries = archive("a.ark", numbered(matrix(98) for _ in range(4)))
    same = {"text": "some words", "utt2dur": 1, "utt2num_frames": 98}
    scp = {"feats.scp": entries, "wav.scp": {utt: f"{utt}.wav" for utt in entries}}
    directory(scp | {name: dict.fromkeys(entries, value) for name, value in same.items()})
    read = []
    monkeypatch.setattr(datadir, "read_table", lambda path, **how: read.append(path.name) or read_table(path, **how))
    check("data", settings=ReadSettings(level))
    assert sorted(read) == sorted(["spk2utt", "utt2spk", *scp, *same])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("a b\n".encode("utf-16"), ":1: is saved as UTF-16"),
        (gzip.compress(b"a b\n"), ":1: holds NUL bytes"),
        (b"a b\n" * 50_000 + b"c \0\0\0\n", ":50001: holds NUL bytes"),
        (b"a b\rc d\r", ":1: ends its lines with a bare CR"),
        (b"a b\n" + b"k" * 5000 + b" v\n", ":2: has an id of 5,000 bytes"),
        (b"a b\nk " + b"v" * (20 << 20), ":2: has a line longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_line_and_cause(tmp_path, content, complaint):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(UnreadableTable, match=re.escape(f"text{complaint}")):
        read_table(tmp_path / "text")


def test_refuses_a_directory_and_a_broken_link(tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(UnreadableTable, match="is a directory"):
        read_table(tmp_path)
    with pytest.raises(UnreadableTable, match="broken link to nowhere"):
        read_table(tmp_path / "link")


def test_characters_are_counted_and_found(tmp_path):
    content = "\ufeffa é语\u00a0😀\nb \x07é\x7f\ufeff\n".encode()
    table = parse_table(tmp_path, content)
    assert unusual_characters(table) == {"\x07": 1, "\x7f": 1, "\u00a0": 1, "é": 2, "语": 1, "\ufeff": 2, "😀": 1}
    assert table.rows_at(offsets_of(table, "\u00a0\x7f\ufeff")).tolist() == [0, 1, 1]
    assert undecodable_rows(parse_table(tmp_path, content + b"\nc \xe9\nd e\n")).tolist() == [2]


def test_side_tables_belong_to_the_ids_that_fit_their_keys(tmp_path):
    tables = {
        "utt2spk": ["b-1 b", "a-1 a"],
        "segments": ["a-1 r1 0 1", "b-1 r2 0 1"],
        "utt2age": ["a 30", "b 40"],
        "reco2room": ["r1 hall"],
        "text.lc": ["a-1 x"],
        "text.bak": ["a-1 x"],
        "utt2other": ["z 1"],
    }
    data = DataDir(write_tables(tmp_path, tables))
    spaces = {name: getattr(data.spec(name), "space", None) for name in data.names[2:]}
    assert spaces == {"reco2room": "recording", "text.lc": "utterance", "utt2age": "speaker", "utt2other": None}
    assert data.utterances == ["a-1", "b-1"]
    assert data.rows("utt2spk").tolist() == [1, 0]
