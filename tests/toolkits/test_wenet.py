import json
import random
from pathlib import Path

import pytest
from support import ask, codes, write_tables, write_wav

from kaldi_doctor import DoctorError, WenetOptions, forecast_wenet

IN_ORDER = {"list_shuffle": False, "shuffle": False, "sort": False}


@pytest.fixture(autouse=True)
def _in_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entries(seconds, texts=None):
    texts = texts or ["ab"] * len(seconds)
    return [
        json.dumps({"key": f"u{n}", "wav": "a.wav", "txt": texts[n], "start": 0, "end": end})
        for n, end in enumerate(seconds)
    ]


def forecast(lines, **options):
    write_tables(".", {"data.list": lines})
    return forecast_wenet("data.list", WenetOptions(**{"level": "tables", **options}))


def sizes(result, name="train"):
    return [rank.batch_sizes.tolist() for rank in result.splits[name].ranks]


def seeded(count):
    rng = random.Random(0)
    return [round(rng.uniform(0.3, 3), 2) for _ in range(count)]


# The sizes are those that WeNet 0154699 gave under torch's DataLoader, with the seed of train.py.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"batch_type": "dynamic", "max_frames_in_batch": 1000}, [[4, 3, 4, 3, 5, 3, 3, 4, 3, 3, 3, 2]]),
        (
            {"batch_type": "dynamic", "max_frames_in_batch": 1000, "world_size": 2, "num_workers": 2},
            [[4, 3, 3, 3, 3, 4], [4, 5, 3, 3, 3, 2]],
        ),
        (
            {"batch_type": "dynamic", "max_frames_in_batch": 1000, "shuffle": False},
            [[3, 3, 4, 4, 3, 3, 3, 3, 3, 3, 3, 3, 2]],
        ),
        (
            {"batch_type": "dynamic", "max_frames_in_batch": 1000, "list_shuffle": False},
            [[4, 3, 4, 4, 3, 4, 3, 3, 3, 3, 3, 3]],
        ),
        (
            {"batch_type": "bucket", "bucket_boundaries": (100, 200), "bucket_batch_sizes": (6, 4, 3)},
            [[3, 3, 4, 4, 3, 4, 3, 3, 4, 3, 5, 1]],
        ),
    ],
)
def test_recorded_epochs(options, expected):
    assert sizes(forecast(entries(seeded(40)), shuffle_size=10, sort_size=6, **options)) == expected


@pytest.mark.parametrize(
    ("option", "kept_at", "lost_at"),
    [
        ("min_length", 200, 201),
        ("max_length", 200, 199),
        ("token_min_length", 4, 5),
        ("token_max_length", 4, 3),
        ("min_output_input_ratio", 0.02, 0.03),
        ("max_output_input_ratio", 0.02, 0.01),
    ],
)
def test_each_limit_is_inclusive_and_the_advice_is_the_tightest_that_keeps_all(option, kept_at, lost_at):
    lines = entries([2], ["a bc"])
    assert forecast(lines, **{option: kept_at}).outcome == "ok"
    result = forecast(lines, **{option: lost_at})
    assert option in result.findings[0].message
    assert result.advice[0].args == [f"--{option.replace('_', '-')}", str(kept_at)]


def test_no_advice_lets_in_what_cannot_be_trained_on():
    result = forecast(entries([0.02, 1, 1], ["a", "", "a"]))
    assert (result.splits["train"].filtered, result.advice) == (2, [])
    assert codes(forecast(entries([0.02]), min_length=0), "error") == ["batch-too-short"]


def test_the_advice_can_be_appended_to_the_command():
    config = ["dataset_conf: {filter_conf: {max_length: 200, min_length: 90}}"]
    write_tables(".", {"data.list": entries(seeded(30)), "train.yaml": config})
    words = ["batches", "wenet", "data.list", "--config", "train.yaml", "--level", "tables"]
    status, report = ask(*words)
    assert (status, [len(each["args"]) for each in report["advice"]]) == (1, [4, 2, 2])
    assert ask(*words, *report["advice"][0]["args"])[1]["outcome"] == "ok"


def test_each_worker_keeps_its_own_last_batch():
    assert sizes(forecast(entries([1] * 11), batch_size=2, world_size=2, num_workers=2)) == [[2, 2, 1, 1], [2, 2, 1]]


def test_dynamic_batches_count_the_frames_of_the_features():
    lines, options = entries([1] * 3), {"batch_type": "dynamic", **IN_ORDER}
    assert sizes(forecast(lines, max_frames_in_batch=3 * 98, **options)) == [[3]]
    assert sizes(forecast(lines, max_frames_in_batch=3 * 98 - 1, **options)) == [[2, 1]]


def test_only_torch_ddp_waits_for_a_rank_with_more_batches():
    lines, options = entries([1] * 5), {"batch_size": 2, "world_size": 2, **IN_ORDER}
    assert forecast(lines, **options).outcome == "ok"
    assert list(forecast(lines, train_engine="deepspeed", **options).findings[0].ids) == ["u4"]


def test_every_rank_goes_through_the_whole_validation_set():
    write_tables(".", {"cv.list": entries([1, 1, 1]), "short.list": entries([0.05])})
    options = {"batch_size": 2, "world_size": 2, "speed_perturb": True}
    result = forecast(entries([1] * 4), cv_data="cv.list", **options)
    assert sizes(result, "valid") == [[2, 1], [2, 1]]
    assert result.splits["train"].random and not result.splits["valid"].random
    assert forecast(entries([1] * 4), cv_data="short.list", **options).outcome == "fails"


def test_a_line_that_is_not_json_ends_the_epoch_of_its_worker():
    lines = entries([1] * 7)
    result = forecast([*lines[:2], "", *lines[3:]], num_workers=2, **IN_ORDER)
    assert [(found.line, list(found.ids)) for found in result.findings] == [(3, ["3"]), (5, ["u4", "u6"])]


@pytest.mark.parametrize(("absent", "outcome"), [("wav", "loses_data"), ("txt", "fails")])
def test_a_line_without_a_field(absent, outcome):
    lines = entries([1] * 3)
    lines[0] = json.dumps({key: value for key, value in json.loads(lines[0]).items() if key != absent})
    result = forecast(lines, **IN_ORDER)
    assert (result.outcome, result.findings[0].line, sizes(result)) == (outcome, 1, [[2]])


def labels(text, **options):
    """The number of labels, which the advice gives as the limit that keeps the text."""
    return int(
        forecast(entries([50], [text]), token_max_length=0, min_output_input_ratio=0, **options).advice[0].args[1]
    )


def test_tokenizers():
    write_tables(".", {"symbols": ["<NOISE>"], "units": ["<blank> 0", "a 1", "▁ 2"], "seg": ["all\ta l l"]})
    assert labels(" a <noise> b ") == 11
    assert labels("a <noise> b", non_lang_syms=Path("symbols")) == 3
    assert labels("ab cd  e", split_with_space=True) == 4
    assert labels("a b", symbol_table=Path("units")) == 2
    assert labels("all你好 ok", token_type="paraformer", seg_dict=Path("seg")) == 6


def test_whisper_tokens_are_not_counted_and_that_is_said():
    result = forecast(entries([1], ["a" * 300]), token_type="whisper")
    assert (result.outcome, codes(result, "note")) == ("ok", ["batches-not-checked"])


def test_ctc_counts_blanks_between_equal_labels_and_the_fastest_speed():
    write_tables(".", {"units": ["<unk> 1"]})

    def short(text, **options):
        return bool(forecast(entries([1], [text]), input_layer="conv2d", **options).findings)

    distinct = "abcdefghijklmnopqrstuvw"
    assert not short(distinct) and short(f"{distinct}x") and short(f"a{distinct[:-1]}")
    assert short(distinct, speed_perturb=True) and short(distinct, symbol_table=Path("units"))
    assert not short(f"{distinct}x", ctc_weight=0)


def directory(**tables):
    write_wav("a.wav", 16000)
    write_wav("b.wav", 8000, rate=8000, channels=2)
    whole = {"wav.scp": ["a a.wav", "b b.wav"], "text": ["a x", "b y"]}
    return write_tables("data", whole | {name.replace("_", "."): lines for name, lines in tables.items()})


def test_other_rates_and_channels_are_converted():
    result = forecast_wenet(directory())
    assert (result.findings, result.splits["train"].padding) == ([], 0)
    assert forecast_wenet("data", WenetOptions(channel=1)).outcome == "fails"


@pytest.mark.parametrize(
    ("tables", "outcome", "ids"),
    [
        ({"wav_scp": ["a a.wav", "b gone.wav"]}, "loses_data", ["b"]),
        ({"wav_scp": ["a a.wav", "b cat b.wav |"]}, "fails", ["b"]),
        ({"wav_scp": ["a a.wav"]}, "fails", ["b"]),
        ({"text": ["a x"]}, "ok", ["b"]),
        ({"text": ["a x", "b"]}, "loses_data", ["b"]),
        ({"segments": ["a a 0 1", "b gone 0 1"]}, "fails", ["b"]),
        ({"segments": ["a a 0 1", "b a 0.95 7"]}, "loses_data", ["b"]),
        ({"segments": ["a a 0 1", "b a 0.5 -1"]}, "ok", ["b"]),
        ({"data_list": ['{"key": "c", "wav": "gone.wav", "txt": "z"}']}, "loses_data", ["c"]),
    ],
)
def test_faults_of_a_directory(tables, outcome, ids):
    result = forecast_wenet(directory(**tables))
    assert (result.outcome, list(result.findings[0].ids)) == (outcome, ids)


def test_unopened_audio_takes_its_length_from_the_utt2dur_beside_the_list():
    data = directory(data_list=['{"key": "a", "wav": "a.wav", "txt": "z"}'])
    with pytest.raises(DoctorError, match="no utterance has a known duration"):
        forecast_wenet(data / "data.list", WenetOptions(level="tables"))
    write_tables(data, {"utt2dur": ["a 0.05"]})
    assert forecast_wenet(data / "data.list", WenetOptions(level="tables")).splits["train"].filtered == 1


def test_shards_are_not_opened():
    data = directory(data_list=["shards/shards_000000000.tar"])
    with pytest.raises(DoctorError, match="lists shards"):
        forecast_wenet(data / "data.list")
    assert any("shards" in assumption for assumption in forecast_wenet(data).assumed)
