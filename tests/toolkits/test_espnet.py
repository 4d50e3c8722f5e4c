import numpy as np
import pytest
import soundfile
from support import ask, codes, run, speaker_tables, write_tables, write_wav

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions
from kaldi_doctor.toolkits.espnet.forecast import forecast_espnet


def shape_file(folder, lengths, name="speech_shape", tail=""):
    return write_tables(folder, {name: [f"u{row} {length}{tail}" for row, length in enumerate(lengths)]}) / name


def directory(folder, samples, texts=None):
    utts = [f"s-{row:03}" for row in range(len(samples))]
    tables = {
        "utt2num_samples": [f"{utt} {count}" for utt, count in zip(utts, samples)],
        "text": [f"{utt} {text}" for utt, text in zip(utts, texts or ["a b"] * len(utts))],
    }
    return write_tables(folder, speaker_tables(utts) | tables)


def forecast(path, **options):
    return forecast_espnet(path, EspnetOptions(**options))


def sizes(result, rank=0):
    return result.splits["train"].ranks[rank].batch_sizes.tolist()


@pytest.mark.parametrize(
    ("options", "expected", "lost"),
    [
        ({"batch_type": "unsorted", "batch_size": 4}, [5, 5], []),
        ({"batch_type": "unsorted", "batch_size": 4, "drop_last_iter": True}, [4, 4], ["u8", "u9"]),
        ({"batch_type": "sorted", "batch_size": 4, "drop_last_iter": True}, [4, 4], ["u0", "u1"]),
        ({"batch_size": 4, "fold_length": (50,)}, [4, 2, 2, 2], []),
        ({"batch_size": 3, "fold_length": (500,), "drop_last_iter": True}, [3, 3, 3, 1], []),
        ({"batch_size": 3, "fold_length": (500,), "min_batch_size": 2}, [3, 4, 3], []),
        ({"batch_type": "length", "batch_bins": 150}, [4, 3, 2, 1], []),
        ({"batch_type": "length", "batch_bins": 150, "min_batch_size": 2}, [4, 3, 3], []),
        ({"batch_type": "numel", "batch_bins": 300, "drop_last_iter": True}, [4, 3, 2], ["u9"]),
    ],
)
def test_samplers(tmp_path, options, expected, lost):
    result = forecast(shape_file(tmp_path, range(10, 101, 10), tail=",2"), **options)
    assert sizes(result) == expected
    assert [utt for finding in result.having("error") for utt in finding.ids] == lost
    assert result.outcome == ("loses_data" if lost else "ok")


def test_duration_limits_are_exclusive_and_their_hints_cure_them(tmp_path):
    data = directory(tmp_path, [1600, 1601, 319_999, 320_000, 8000], ["a", "a", "a", "a", ""])
    short, long, empty = forecast(data).findings
    assert [(f.line, list(f.ids)) for f in (short, long, empty)] == [(1, ["s-000"]), (4, ["s-003"]), (5, ["s-004"])]
    assert "--min_wav_duration 0.099" in short.hint and "--max_wav_duration 21" in long.hint
    assert forecast(data, min_wav_duration=0.099, max_wav_duration=21).splits["train"].filtered == 1


def test_utterances_missing_from_any_table_are_filtered(tmp_path):
    data = directory(tmp_path, [8000] * 3)
    write_tables(data, {"text": ["s-000 a", "s-002 a", "s-009 a"], "utt2num_samples": ["s-000 8000", "s-001 8000"]})
    result = forecast(data)
    assert (result.splits["train"].examples, result.splits["train"].filtered) == (4, 3)
    assert [list(finding.ids) for finding in result.findings] == [["s-009"], ["s-001"], ["s-002"]]


def test_lengths_come_from_the_audio_at_the_recipes_rate(tmp_path):
    scp = [f"s-{n} {write_wav(tmp_path / f'{n}.wav', samples, 8000)}" for n, samples in enumerate([800, 801])]
    data = write_tables(tmp_path / "d", speaker_tables(["s-0", "s-1"]) | {"wav.scp": scp, "text": ["s-0 a", "s-1 a"]})
    assert [list(finding.ids) for finding in forecast(data).having("error")] == [["s-0"]]


def test_flac_and_segments_are_measured_and_missing_audio_is_fatal(tmp_path):
    soundfile.write(tmp_path / "r.flac", np.zeros(22 * 8000), 8000)
    tables = {"wav.scp": [f"r {tmp_path}/r.flac"], "segments": ["s-0 r 0 1", "s-1 r 1 -1", "s-2 r 21.95 22.3"]}
    data = write_tables(tmp_path / "d", speaker_tables(["s-0", "s-1", "s-2"]) | tables)
    write_tables(data, {"text": ["s-0 a", "s-1 a", "s-2 a"]})
    assert [list(finding.ids) for finding in forecast(data).having("error")] == [["s-2"], ["s-1"]]
    (tmp_path / "r.flac").unlink()
    assert (forecast(data).outcome, codes(forecast(data))) == ("fails", ["loader-audio-unusable"])


@pytest.mark.parametrize(("times", "kept"), [("1 90", True), ("1 1", False), ("3 4", False), ("3 -1", False)])
def test_a_segment_that_kaldi_refuses_has_the_audio_that_is_there(tmp_path, times, kept):
    tables = {"wav.scp": [f"r {write_wav(tmp_path / 'r.wav', 32000)}"], "segments": ["s-0 r 0 1", f"s-1 r {times}"]}
    stale = {"text": ["s-0 a", "s-1 a"], "utt2dur": ["s-0 50", "s-1 5"]}
    result = forecast(write_tables(tmp_path / "d", speaker_tables(["s-0", "s-1"]) | tables | stale))
    assert [list(finding.ids) for finding in result.findings] == ([] if kept else [["s-1"]])


def test_pipes_are_not_run_so_their_durations_come_from_utt2dur(tmp_path):
    data = write_tables(tmp_path, speaker_tables(["s-0"]) | {"wav.scp": ["s-0 echo |"], "text": ["s-0 a"]})
    with pytest.raises(DoctorError, match=r"frames .* --write"):
        forecast(data)
    assert "too long" in forecast(write_tables(data, {"utt2dur": ["s-0 25"]})).findings[0].message


def test_text_is_counted_in_characters_not_bytes(tmp_path):
    assert sizes(forecast(directory(tmp_path, [8000] * 4, ["語" * 149] * 4), batch_size=4)) == [4]
    assert sizes(forecast(directory(tmp_path, [8000] * 4, ["語" * 150] * 4), batch_size=4)) == [2, 2]


def test_categories_are_batched_apart(tmp_path):
    data = write_tables(directory(tmp_path, [8000] * 5), {"utt2category": [f"s-00{n} {n % 2}" for n in range(5)]})
    assert sizes(forecast(data)) == [3, 2]


@pytest.mark.parametrize("seed", range(60))
def test_every_hint_cures_its_failure(tmp_path, seed):
    rng = np.random.default_rng(seed)
    path = shape_file(tmp_path, rng.integers(1, 100, rng.integers(1, 20)))
    options = {"batch_type": ["sorted", "folded", "length"][seed % 3], "world_size": 4, "batch_size": seed % 5 + 1}
    for _ in range(2):
        for finding in forecast(path, **options).having("error"):
            words = finding.hint.split("`")[1].replace("--ngpu", "--world_size").split()
            options |= {name[2:]: int(text) if text.isdigit() else text for name, text in zip(words[::2], words[1::2])}
    result = forecast(path, **options)
    assert result.outcome == "ok"
    assert sum(rank.examples for rank in result.splits["train"].ranks) == result.splits["train"].examples


def test_failures(tmp_path):
    path = shape_file(tmp_path, [5] * 5)
    assert codes(forecast(path, batch_size=4, world_size=2)) == ["espnet-folded-leftover"]
    assert codes(forecast(path, batch_type="sorted", batch_size=2, world_size=4)) == ["espnet-batch-below-world-size"]
    assert codes(forecast(path, fold_length=(1, 2))) == ["espnet-shapes-disagree"]
    assert codes(forecast(shape_file(tmp_path, []))) == ["loader-split-empty"]


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ("a 1\n\nb 2\n", 2, "blank"),
        ("\ufeffa 1\n", 1, "byte order mark"),
        ("a 1\na 2\n", 2, "twice"),
        ("a 1\nb 2.5\n", 2, "whole numbers"),
        ("a 1,2\nb 2,x\n", 2, "whole numbers"),
        ("a 1\nb\n", 2, "whole numbers"),
        ("a 1,2\nb 1,2\nc 2,3\n", 3, "dimensions differ"),
    ],
)
def test_bad_shape_lines_are_named(tmp_path, content, line, said):
    result = forecast(write_tables(tmp_path, {"shape": content}) / "shape", batch_type="numel")
    assert result.outcome == "fails"
    assert [(finding.line, said in finding.message) for finding in result.findings] == [(line, True)]


def test_crlf_tabs_and_commas_in_ids_change_nothing(tmp_path):
    write_tables(tmp_path, {"shape": "a,1\t10,2\r\nb 30,2\r\nc 20,2"})
    assert sizes(forecast(tmp_path / "shape", batch_type="numel", batch_bins=79)) == [2, 1]


def test_a_statistics_folder_gives_both_sets_and_mismatched_keys(tmp_path):
    for name, texts in (("train", 4), ("valid", 3)):
        shape_file(tmp_path / name, [100] * 4)
        shape_file(tmp_path / name, [10] * texts, "text_shape.bpe", ",30")
    result = forecast(tmp_path)
    assert [split.batches for split in result.splits.values()] == [[1], [0]]
    assert [(finding.line, list(finding.ids)) for finding in result.findings] == [(4, ["u3"])]


def test_command(tmp_path):
    data = directory(tmp_path, [8000] * 8)
    args = ("batches", "espnet", data, "--valid_set", data, "--fs=16k", "--batch_size", 4, "--ngpu", 2)
    status, report = ask(*args, "--valid-batch-size", 8, "--num-iters-per-epoch", 7)
    assert (status, report["outcome"]) == (0, "ok")
    assert [split["batches"] for split in report["splits"].values()] == [[7, 7], [1, 1]]
    assert "rank 1" in run(*args).stdout
    assert "splits_train_examples=8" in run(*args, "--format", "sh").stdout
    assert run(*args, "--batch-size", 0).returncode == run("batches", "espnet", tmp_path / "absent").returncode == 2


def test_the_api_checks_its_options():
    with pytest.raises(DoctorError, match="batch_type"):
        EspnetOptions(batch_type="catbel")


def test_a_directory_is_not_validated_and_the_forecast_says_so(tmp_path):
    result = forecast(directory(tmp_path / "data", [16000] * 4))
    assert any(f"kaldi-doctor check {tmp_path / 'data'} --toolkit espnet" in each for each in result.assumed)
