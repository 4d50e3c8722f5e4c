"""Manifests as programs and people write them."""

import csv
import gzip
import io
import json
import random

import pytest
from importing_support import imported, left_out, table
from support import codes

from kaldi_doctor import DoctorError

CLEAN = "path,text,speaker\na.wav,one two,ann\nb.wav,thrée,bob\n"
TEXT = {"ann-a": "one two", "bob-b": "thrée"}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Recordings of the audio, May\n\n" + CLEAN,
        'File Name,Transcription,Speaker ID\n"a.wav","one\r\n two ",ann\n\nb.wav, "thrée",bob\n',
        '"path"\t"text"\t"speaker"\n"a.wav"\t"one\u00a0two"\t"ann"\n"b.wav"\t"thrée"\t"bob"\n',
        ",path,text,speaker\n0,a.wav,one two,ann\n\ufeff,path,text,speaker\n1,./b.wav,thrée,bob\n",
        '{"wav": "a.wav", "txt": "one\\ttwo", "spk": "ann"}\n\n{"spk": "bob", "txt": "thr\\u00e9e", "wav": "b.wav"}',
        '{"audio": {"path": "a.wav"}, "text": "one two", "speaker": "ann"}\r\n'
        '\ufeff{"audio": "b.wav", "text": "thrée", "speaker": "bob", "offset": null}\r\n',
    ],
)
def test_every_form_gives_the_same_directory(content):
    result = imported(content)
    assert (table("text"), result.rows, result.left_out) == (TEXT, 2, [])


def test_gzip_and_other_encodings():
    imported(gzip.compress(CLEAN.encode("utf-16")), "list.csv.gz", encoding="utf-16")
    assert table("text") == TEXT


def test_a_title_is_noted():
    assert "title-skipped" in codes(imported("May\n" + CLEAN), "note")


@pytest.mark.parametrize(
    "sentences",
    [['"Bako dimu.', "gori", 'lepi?"'], ['"Pira" sotu', "b", "c"], ['"All of it"', "b", 'say "c"'], ["a", "b", '"c']],
)
def test_quotation_marks_in_an_unquoted_tsv_are_text(sentences):
    imported("path\tsentence\tage\n" + "".join(f"{n}.wav\t{text}\t\n" for n, text in enumerate(sentences)))
    assert list(table("text").values()) == sentences


@pytest.mark.parametrize("seed", range(40))
def test_what_a_csv_or_json_writer_wrote_comes_back(seed):
    rng = random.Random(seed)
    delimiter = rng.choice(",;\t|{")
    pieces = ["a", "é", "红", '"', "'", ",", ";", "|", " ", "\t", "$(x)", "\\", *["\n"] * (delimiter in ",;{")]
    rows = [[f"{n:02d}.wav", "".join(rng.choices(pieces, k=rng.randint(0, 6))) + "z"] for n in range(rng.randint(1, 9))]
    out = io.StringIO()
    if delimiter == "{":
        out.writelines(json.dumps({"path": path, "text": text}) + "\n" for path, text in rows)
    else:
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(out, delimiter=delimiter, quoting=quoting).writerows([["path", "text"], *rows])
    imported(out.getvalue())
    assert table("text") == {path[:2]: " ".join(text.split()) for path, text in rows}


def test_columns_by_name_and_number():
    imported(
        "Datei;Satz;Wer\na.wav;one two;ann\nb.wav;thrée;bob\n",
        audio_column="datei",
        text_column="Satz",
        speaker_column=3,
    )
    assert table("text") == TEXT
    imported("Datei;Satz;Wer\na.wav;one two;ann\nb.wav;thrée;bob\n", audio_column=1, text_column=2, speaker_column=3)
    assert table("text") == TEXT
    imported("a,file\nb,audio\n", audio_column=1, text_column=2)
    assert table("text") == {"a": "file", "b": "audio"}
    imported('a|1|"One\nb|2|Two\n', audio_column=1, text_column=3)
    assert table("text") == {"a": '"One', "b": "Two"}


def test_a_key_that_appears_late_is_used():
    rows = [{"wav": f"{n}.wav", "txt": "a", "duration": 2} for n in range(1500)]
    rows[-1]["offset"] = 7
    imported("\n".join(map(json.dumps, rows)))
    assert table("segments")["1499-00007000-00009000"] == "1499 7.00 9.00"
    assert table("segments")["0"] == "0 0.00 2.00"


def test_lines_are_counted_through_line_breaks_and_blocks():
    rows = "".join(f'{n}.wav,"a\nb"\n\n' for n in range(1100))
    result = imported(f"path,text\n{rows}x.wav,a,b\ny.wav\n,b\nz.wav,\n")
    assert left_out(result) == {"row-malformed": [3302, 3303], "row-no-audio": [3304], "row-no-text": [3305]}
    assert result.record.read_text().splitlines()[:2] == ["line\tcode", "3302\trow-malformed"]


def test_bad_json_lines_are_reported():
    good = "".join(f'{{"wav": "{n}.wav", "txt": "a"}}\n' for n in range(5))
    bad = ['{"wav": "x.wav", "tx', "[1]", '{"wav": "y.wav", "txt": ["a"]}', '{"wav": "z.wav", "txt": "\\ud800\\u0000"}']
    assert left_out(imported(good + "\n".join(bad))) == {"row-malformed": [6, 7, 8, 9]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("path,text\n", "has no rows"),
        (CLEAN.encode("cp1252"), r"list.csv:3: is not utf-8.*--encoding"),
        (CLEAN.encode("utf-16"), r"list.csv:1: is not utf-8"),
        ("path,text\n".encode("utf-16-le"), r"list.csv:1: is not utf-8"),
        ("a.wav,file\nb.wav,text\n", r"list.csv:1: no header.*--audio-column 1"),
        ("path,text,sentence\na.wav,b,c\n", r"'text' \(column 2\) or 'sentence'.*--text-column"),
        ("path,Satz\na.wav,b\n", "Satz with --text-column"),
        ('path,text\na.wav,b\nb.wav,"c\nc.wav,d\n', "list.csv:3: has a quoted cell"),
        ('path,text\na.wav,"b\nb.wav,c\nc.wav,d"\n', "list.csv:2: .*enclose the following rows"),
        ('path,text\na,"b\nb,c\nc,d"\n', "list.csv:2: .*enclose the following rows"),
        ("\n" * 30 + "a,b", "list.csv:31: no header"),
        ('[\n {"wav": "a.wav",\n "txt": "b"}\n]\n', "is not JSON Lines"),
        ('{"id": "a", "supervisions": []}\n', "--audio-column; the columns are id, supervisions"),
        ("path,text\na.wav," + "b" * 200_000, "list.csv:2: is longer than the limit"),
        ("path,text,channel\na.wav,b,0\na.wav,c,1\n", "list.csv:3: asks for channel '1'"),
        ('path,text,start,end\na.wav,b,0,"1,250"\n', "list.csv:2: .*decimals or thousands"),
        ("path,text,start,bis\na.wav,b,0,1\na.wav,c,1,2\n", "--end-column or --duration-column"),
        ("path,text,von,end\na.wav,b,0,1\n", "--start-column"),
        ("wav,wrd,start,stop,duration\na.wav,b,0,48000,3.0\n", "list.csv:2: .*--time-unit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_doubtful_file_gets_a_message(content, message, tmp_path):
    with pytest.raises(DoctorError, match=message):
        imported(content)
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


def test_a_cut_gzip_file_is_refused():
    with pytest.raises(DoctorError, match="not a whole gzip"):
        imported(gzip.compress(CLEAN.encode())[:-9], "list.gz")


@pytest.mark.parametrize(
    ("header", "cells", "reading"),
    [
        ("start;end", "61,25;63,5", {}),
        ("onset;offset", "61.25;63.5", {}),
        ("offset;duration", "61.25;2.25", {}),
        ("begin;stop", "1:01.25;00:01:03,500", {}),
        ("Start (ms);duration_ms", "61250;2250", {}),
        ("start;end", "61250;63500", {"time_unit": "ms"}),
    ],
)
def test_times(header, cells, reading):
    imported(f"path;text;{header}\na.wav;b;{cells}\n", **reading)
    assert table("segments") == {"a-00061250-00063500": "a 61.25 63.50"}


def test_bad_times_are_reported():
    rows = ["0,1", "soon,2", "-3,2", "4,", "5,4", "6,6.05", ",8"]
    result = imported("path,text,start,end\n" + "".join(f"a.wav,b,{row}\n" for row in rows), max_loss=1)
    lines = {(each.code, line) for each in result.left_out for line in each.lines}
    assert lines == {
        *(("row-bad-time", line) for line in (3, 4, 5, 8)),
        ("segment-backwards", 6),
        ("segment-too-short", 7),
    }
