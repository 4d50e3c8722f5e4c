"""The audio that stops ESPnet, in a dump and in a directory that asr.sh will convert."""

from pathlib import Path

import pytest
from support import speaker_tables, write_tables, write_wav

from kaldi_doctor import EspnetOptions, forecast_espnet

UTTS = ["s-0", "s-1", "s-2"]


@pytest.fixture(autouse=True)
def _recipe_with_audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav("a.wav", 16000)
    write_wav("stereo.wav", 16000, channels=2)
    write_wav("slow.wav", 16000, rate=8000)
    Path("empty.flac").touch()


def faults(entry, *, dump, usual="a.wav", more=(), **options):
    tables = {
        "wav.scp": [f"s-0 {usual}", f"s-1 {entry}", f"s-2 {usual}"],
        "text": [f"{utt} a" for utt in UTTS],
        "utt2num_samples": [f"{utt} 16000" for utt in UTTS],
    }
    data = write_tables("data", speaker_tables(UTTS) | tables | ({"feats_type": ["raw"]} if dump else {}) | dict(more))
    result = forecast_espnet(data, EspnetOptions(**options))
    return [(found.code, *found.ids) for found in result.findings if result.failed]


@pytest.mark.parametrize("dump", [False, True])
@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ("gone.wav", "loader-audio-unusable"),
        ("empty.flac", "loader-audio-unusable"),
        ("stereo.wav", "loader-audio-mixed"),
    ],
)
def test_what_stops_espnet_in_any_directory(entry, code, dump):
    assert faults(entry, dump=dump) == [(code, "s-1")]
    assert faults(entry, dump=dump, level="tables") == []


@pytest.mark.parametrize(
    ("entry", "code"), [("cat a.wav |", "loader-audio-unusable"), ("slow.wav", "loader-audio-mixed")]
)
def test_what_stops_it_only_in_a_dump(entry, code):
    assert faults(entry, dump=False) == []
    assert faults(entry, dump=True) == [(code, "s-1")]


def test_a_pipe_in_a_dump_is_found_without_opening_audio():
    assert faults("cat a.wav |", dump=True, level="tables") == [("loader-audio-unusable", "s-1")]


def test_channels_need_only_be_alike_within_a_category():
    assert faults("stereo.wav", dump=True, usual="stereo.wav") == []
    assert faults("stereo.wav", dump=True, more={"utt2category": ["s-0 one", "s-1 two", "s-2 one"]}) == []


def test_the_audio_of_what_a_dump_filters_out_is_never_loaded():
    assert faults("gone.wav", dump=True, more={"utt2num_samples": ["s-0 16000", "s-1 5", "s-2 16000"]}) == []


def test_a_category_for_an_id_that_the_shape_file_lacks():
    write_tables(".", {"shape": ["a 5"], "categories": ["a near", "b far"]})
    result = forecast_espnet("shape", EspnetOptions(utt2category_file=Path("categories")))
    assert (result.outcome, list(result.findings[0].ids)) == ("fails", ["b"])
