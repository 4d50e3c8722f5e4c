"""Tokens, and the frames that CTC needs for them."""

import json
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from support import codes, speaker_tables, write_tables

import kaldi_doctor as kd
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.ctc import CONVOLUTIONS, Subsampling
from kaldi_doctor.toolkits.batching.tokens import (
    LEFT_OUT,
    SymbolTable,
    by_characters,
    by_tokens,
    by_words,
    count_labels,
)

ALPHABET = "abcdefghijklmnopqrstuvwxyz"


@pytest.fixture(autouse=True)
def _in_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    """Each of the two words is one piece, and there are 12 pieces."""
    with open("pieces.model", "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["AB CD"] * 9), model_writer=file, model_type="bpe", vocab_size=12, minloglevel=2
        )
    return Path("pieces.model")


@pytest.mark.parametrize(
    "table", [None, SymbolTable({"a": 1, "你": 2, " ": 3}, 9), SymbolTable({"a": 1, "": 2}, LEFT_OUT)]
)
@pytest.mark.parametrize(
    ("tokenizer", "split"),
    [
        (by_characters, list),
        (by_words, lambda text: text.split(" ")),
        (lambda table: by_tokens(lambda texts: list(map(str.split, texts)), table), str.split),
    ],
)
def test_counts_agree_with_a_plain_loop(table, tokenizer, split):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aab 你\udce9", k=rng.randint(0, 6))) for _ in range(5000)]
    labels = [[table.ids.get(token, table.unknown) if table else token for token in split(text)] for text in texts]
    labels = [[label for label in own if label != LEFT_OUT] for own in labels]
    counts = count_labels(texts, tokenizer(table))
    assert counts.labels.tolist() == list(map(len, labels))
    assert counts.repeats.tolist() == [sum(one == other for one, other in pairwise(own)) for own in labels]


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_frames_in_a_batch_agree_with_slicing_its_mask(name):
    frames = np.arange(15, 60)
    mask = np.arange(frames.max()) < frames[:, None]
    for kernel, stride in CONVOLUTIONS[name]:
        mask = mask[:, : 1 - kernel : stride]
    batch = Batches.of_size(np.arange(len(frames)), len(frames))
    assert Subsampling(name, CONVOLUTIONS[name]).frames_in_batches(frames, batch).tolist() == mask.sum(1).tolist()


def espnet(*texts, **options):
    """Each utterance has 101 frames, and 24 after conv2d."""
    utts = [f"s-{n}" for n in range(len(texts))]
    tables = {
        "text": [f"{utt} {text}" for utt, text in zip(utts, texts)],
        "utt2num_samples": [f"{utt} 16000" for utt in utts],
    }
    data = write_tables("data", speaker_tables(utts) | tables)
    return kd.forecast_espnet(data, kd.EspnetOptions(hop_length=160, **options))


def too_short(result):
    return [(found.severity, *found.ids) for found in result.findings if found.code == "ctc-too-few-frames"]


def test_espnet_needs_a_frame_for_each_label_and_repeat():
    texts = ALPHABET[:24], ALPHABET[:25], "a" + ALPHABET[:23]
    assert too_short(espnet(*texts, encoder="conformer")) == [("warning", "s-1", "s-2")]
    for harmless in ({"input_layer": "conv2d2"}, {"token_type": "word"}, {"ctc_weight": 0}, {"encoder": None}):
        assert not espnet(*texts, **{"encoder": "conformer", **harmless}).findings


@pytest.mark.parametrize("options", [{"ctc_weight": 1}, {"zero_infinity": False}])
def test_it_is_an_error_if_nothing_else_learns_from_the_utterance(options):
    assert too_short(espnet(ALPHABET, encoder="conformer", **options)) == [("error", "s-0")]


@pytest.mark.parametrize(
    "options", [{"encoder": "rnn"}, {"input_layer": "embed"}, {"encoder": "conformer", "frontend": "s3prl"}]
)
def test_a_model_that_is_not_known_is_said_to_be_unchecked(options):
    assert codes(espnet(ALPHABET, **options), "warning", "note") == ["batches-not-checked"]


def test_a_non_linguistic_symbol_is_one_character():
    symbols = write_tables(".", {"symbols": ["<noise>"]}) / "symbols"
    assert too_short(espnet("<noise> " * 5, encoder="conformer"))
    assert not too_short(espnet("<noise> " * 5, encoder="conformer", non_linguistic_symbols=symbols))


def test_shape_files_of_features_give_frames_and_labels():
    write_tables("stats", {"speech_shape": ["a 101,80", "b 101,80"], "text_shape.bpe": ["a 24,9", "b 25,9"]})
    assert too_short(kd.forecast_espnet("stats", kd.EspnetOptions(encoder="conformer"))) == [("warning", "b")]


def test_numel_counts_pieces_times_the_size_of_the_model(model):
    def batches(bins):
        return espnet("AB CD", "AB CD", batch_type="numel", batch_bins=bins, bpemodel=model).splits["train"].batches

    assert (batches(16000 + 2 * 12), batches(16000 + 2 * 12 - 1)) == ([1], [2])


def test_wenet_puts_the_text_into_capitals_and_takes_chinese_characters_singly(model):
    write_tables(".", {"data.list": [json.dumps({"key": "a", "wav": "a", "txt": "ab你好cd", "duration": 1})]})
    result = kd.forecast_wenet("data.list", kd.WenetOptions(level="tables", bpemodel=model, token_max_length=1))
    assert result.advice[0].args == ["--token-max-length", "4"]


@pytest.mark.parametrize("path", [None, "gone.model", "data/text", "data"])
def test_bpe_needs_a_model(path):
    with pytest.raises(kd.DoctorError, match=r"bpemodel|no such file|not a sentencepiece model"):
        espnet("a", token_type="bpe", bpemodel=path and Path(path))


def test_funasr_counts_labels_with_its_tokenizer(model):
    def short(target, **options):
        """The frontend makes 17 frames."""
        write_tables(
            ".", {"m.jsonl": [json.dumps({"key": "a", "source": "a.wav", "target": target, "source_len": 100})]}
        )
        return bool(
            too_short(kd.forecast_funasr("m.jsonl", kd.FunasrOptions(level="tables", input_layer="pe", **options)))
        )

    assert not short(" ".join(ALPHABET[:17])) and short(ALPHABET[:18])
    assert short("AB CD " * 8) and not short("AB CD " * 8, bpemodel=model)
    seg_dict = write_tables(".", {"seg_dict": ["ab ab", "cd c@@ d"]}) / "seg_dict"
    assert not short("AB CD " * 5, seg_dict=seg_dict) and short("AB CD " * 6, seg_dict=seg_dict)
