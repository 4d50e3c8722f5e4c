"""--config and FunASR's overrides."""

import json
from pathlib import Path

import pytest
from support import ask, run, write_tables

from kaldi_doctor import DoctorError, EspnetOptions, FunasrOptions, WenetOptions
from kaldi_doctor.toolkits.batching import config_file


@pytest.fixture(autouse=True)
def _in_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(text):
    return write_tables(".", {"train.yaml": text}) / "train.yaml"


def test_values_as_recipes_write_them():
    text = (
        "batch_bins: 4e6\nvalid_batch_bins: none\nfold_length: [800, 150]\nfrontend_conf: {fs: 8k}\nbpemodel: b.model"
    )
    options = EspnetOptions.from_config(config(text))
    assert (options.batch_bins, options.valid_batch_bins, options.fold_length) == (4_000_000, None, (800, 150))
    assert (options.fs, options.bpemodel) == (8000, Path("b.model"))


def test_a_byte_order_mark_crlf_and_merges():
    text = "\ufeffusual: &usual {hop_length: 160}\r\nfrontend_conf:\r\n  <<: *usual\r\n"
    assert EspnetOptions.from_config(config(text)).hop_length == 160


def test_an_option_wins_even_if_it_is_the_default():
    write_tables(".", {"shape": [f"u{n} 5" for n in range(40)], "train.yaml": "batch_type: sorted\nbatch_size: 5\n"})
    words = ["batches", "espnet", "shape", "--config", "train.yaml"]
    assert ask(*words)[1]["splits"]["train"]["batches"] == [8]
    assert ask(*words, "--batch-size", 20)[1]["splits"]["train"]["batches"] == [2]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("seed: 1\nbatch_type: catbel", "train.yaml:2: batch_type is 'catbel', not one of"),
        ("seed: 1\nfrontend_conf:\n  hop_length: 0", "train.yaml:3: hop_length is 0, outside"),
        ("batch_size: 1.5", "train.yaml:1: batch_size must be a whole number"),
        ("batch_size: .inf", "batch_size must be a whole number"),
        ("batch_size: [1]", "batch_size must be a whole number"),
        ("drop_last_iter: 2", "must be true or false"),
        ("iterator_type: chunk", "iterator_type is 'chunk'"),
        ("a: 1\n\tb: 2\n", "train.yaml:2: is not plain YAML"),
        ("a: 2020-13-45", "is not plain YAML"),
        ("a: !!python/object/apply:os.mkdir [made]", "is not plain YAML"),
        ("--batch-size=3", "is not a YAML config"),
        ("", "is not a YAML config"),
        ("a: 1".encode("utf-16"), "is not saved as UTF-8"),
        pytest.param("a: " + "[" * 1000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_config_is_refused_with_its_line(text, complaint):
    with pytest.raises(DoctorError, match=complaint):
        EspnetOptions.from_config(config(text))
    assert not Path("made").exists()


def test_merges_cannot_multiply_the_keys_without_limit(monkeypatch):
    monkeypatch.setattr(config_file, "_MOST_KEYS", 3)
    with pytest.raises(DoctorError, match="more than 3 keys"):
        EspnetOptions.from_config(config("a: &a {p: 1, q: 1}\nb: &b {r: 1, s: 1}\nc: {<<: [*a, *b]}\n"))


def test_a_value_that_an_option_replaces_is_not_judged():
    assert EspnetOptions.from_config(config("token_type: phn"), token_type="word").tokenizer == "word"


def test_wenet_refuses_a_misspelt_limit():
    with pytest.raises(DoctorError, match=r"train.yaml:3: .*did you mean max_length"):
        WenetOptions.from_config(config("dataset_conf:\n  filter_conf:\n    max_lenght: 9\n"))


def test_overrides_stand_between_the_config_and_the_options():
    path = config("n: 7\ndataset_conf:\n  batch_size: ${n}\n  sort_size: 2\n  shuffle: True\n  max_token_length: 3\n")
    overrides = ["++dataset_conf.sort_size=4", "+dataset_conf.shuffle=false", "++dataset_conf.max_token_length=5"]
    options = FunasrOptions.from_config(path, overrides, max_token_length=6)
    assert (options.batch_size, options.sort_size, options.shuffle, options.max_token_length) == (7, 4, False, 6)


@pytest.mark.parametrize("override", ["++dataset_conf.batch_size", "++dataset_conf.batch_size=a", "++dataset=${gone}"])
def test_a_bad_override_is_named(override):
    with pytest.raises(DoctorError, match=r"\+\+dataset"):
        FunasrOptions.from_config(None, [override])


def test_funasrs_command_line_can_be_pasted_and_its_hint_appended():
    write_tables(".", {"m.jsonl": [json.dumps({"source": "a.wav", "target": "a", "source_len": n}) for n in (9, 3000)]})
    words = [
        "batches",
        "funasr",
        "++model=iic/x",
        "++train_data_set_list=m.jsonl",
        "++output_dir={",
        "--level",
        "tables",
    ]
    status, report = ask(*words)
    assert (status, report["splits"]["train"]["filtered"]) == (1, 1)
    assert ask(*words, *report["findings"][0]["hint"].split("`")[1].split())[0] == 0
    assert run("batches", "funasr", "m.jsonl", "dataset_conf.batch_size=1").returncode == 2
    assert run("batches", "funasr", "++model=x").returncode == 2
