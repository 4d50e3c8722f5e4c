import json
import struct
import subprocess

import pytest
from support import ask, codes, need, write_tables

from kaldi_doctor.toolkits.nslt.forecast import forecast_nslt
from kaldi_doctor.toolkits.nslt.nslt_options import NsltOptions


def png(width=227, height=227):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


def jpeg(width, height):
    return b"\xff\xd8\xff\xe0\0\x04JF\xff\xc0\0\x11\x08" + struct.pack(">HH", height, width)


def corpus(folder, frames=(1, 2), words=(3, 3), end="\n"):
    for video, count in enumerate(frames):
        (folder / f"v{video}").mkdir(exist_ok=True)
        write_tables(folder, {f"v{video}/{frame}.png": png() for frame in range(count)})
    lists = {
        "train.sign": "".join(f"{folder}/v{video}/{end}" for video in range(len(frames))),
        "train.de": "".join("w " * count + end for count in words),
    }
    return write_tables(folder, lists) / "train.sign"


def forecast(path, **options):
    return forecast_nslt(path, NsltOptions(**options))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_limits_are_exclusive_and_the_surplus_is_ignored(tmp_path, end):
    result = forecast(corpus(tmp_path, [0, 299, 300, 1, 1, 1], [1, 49, 1, 50, 0], end))
    split = result.splits["train"]
    assert (result.outcome, split.examples, split.filtered, split.batches, split.dropped) == (
        "loses_data",
        6,
        4,
        [1],
        1,
    )
    assert sorted(finding.line for finding in result.having("error")) == [1, 3, 4, 5, 6]


def test_the_test_set_is_filtered_by_frames_alone(tmp_path):
    result = forecast(corpus(tmp_path, words=[3, 60]), test_prefix=str(tmp_path / "train"))
    assert [split.filtered for split in result.splits.values()] == [1, 0]


def test_transcripts_as_the_source(tmp_path):
    corpus(tmp_path)
    status, report = ask(
        "batches", "nslt", write_tables(tmp_path, {"train.gloss": ["SONNE", "GUT ABEND"]}) / "train.gloss"
    )
    assert (status, report["outcome"], report["findings"][0]["code"]) == (1, "fails", "nslt-text-as-source")


@pytest.mark.parametrize(
    ("line", "said"),
    [("<PATH_TO_FRAMES>/a/", "placeholder"), ("D:\\frames\\a\\", "Windows"), ("", "blank"), ("gone/", "not exist")],
)
def test_a_folder_that_cannot_be_listed(tmp_path, line, said):
    path = write_tables(corpus(tmp_path).parent, {"train.sign": [f"{tmp_path}/v0/", line]}) / "train.sign"
    assert [(finding.line, said in finding.message) for finding in forecast(path).having("error")] == [(2, True)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "", "\n\n", "\r\n\r\n"])
def test_the_offered_command_adds_missing_slashes(tmp_path, end):
    need("perl")
    folder = tmp_path / "it's here"
    folder.mkdir()
    path = write_tables(corpus(folder).parent, {"train.sign": f"{folder}/v0/\n{folder}/v1{end}"}) / "train.sign"
    (finding,) = forecast(path).having("error")
    assert (finding.code, finding.line) == ("nslt-frames-unreadable", 2)
    subprocess.run(finding.commands[0], check=True)
    assert forecast(path).outcome == "ok"


@pytest.mark.parametrize(
    ("content", "said"),
    [(png(210, 260), "is 210x260"), (jpeg(210, 260), "is 210x260"), (b"", "not an image"), (jpeg(227, 227), None)],
)
def test_every_file_must_be_a_frame(tmp_path, content, said):
    path = corpus(tmp_path)
    write_tables(tmp_path, {"v1/extra": content})
    assert [said in finding.message for finding in forecast(path).having("error")] == [True] * bool(said)
    assert forecast(path, level="tables").outcome == "ok"


def test_settings_that_stop_it(tmp_path):
    path = corpus(tmp_path)
    assert codes(forecast(path, src_max_len=200)) == ["nslt-src-max-len-fixed"]
    assert codes(forecast(path, vocab_prefix=str(tmp_path / "vocab"))) == ["loader-file-missing"]


def test_saved_hparams_win(tmp_path):
    write_tables(tmp_path, {"train.gloss": ["A B", "C D"], "out/hparams": json.dumps({"src": "gloss", "tgt": "de"})})
    assert codes(forecast(corpus(tmp_path), out_dir=tmp_path / "out")) == [
        "nslt-text-as-source",
        "nslt-hparams-override",
    ]


@pytest.mark.parametrize("name", ["train.sign", "train.de"])
def test_a_surplus_of_blank_lines_loses_nothing(tmp_path, name):
    path = corpus(tmp_path)
    write_tables(tmp_path, {name: (tmp_path / name).read_text() + "\n\n"})
    assert forecast(path).outcome == "ok"
