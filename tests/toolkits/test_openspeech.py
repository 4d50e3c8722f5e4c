import pytest
from support import ask, codes, write_tables, write_wav

from kaldi_doctor.toolkits.openspeech.forecast import forecast_openspeech
from kaldi_doctor.toolkits.openspeech.openspeech_options import OpenspeechOptions


def corpus(folder, count=8, end="\n"):
    audio = {f"{row}.pcm": bytes(320 * (row + 1)) for row in range(count)}
    return write_tables(folder, audio | {"m.txt": "".join(f"{name}\t안녕\t4 5{end}" for name in audio)}) / "m.txt"


def forecast(path, **options):
    edited = {"ksponspeech_train_num": 5, "ksponspeech_valid_num": 2, "batch_size": 4, "dataset_path": path.parent}
    return forecast_openspeech(path, OpenspeechOptions(**edited | options))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_split_is_by_position_and_spec_augment_doubles_training(tmp_path, end):
    result = forecast(corpus(tmp_path, end=end))
    assert not codes(result)
    assert [(split.examples, split.batches) for split in result.splits.values()] == [(5, [3]), (2, [1]), (1, [1])]
    assert forecast(corpus(tmp_path), apply_spec_augment=False).splits["train"].batches == [2]


def test_one_line_past_the_training_count_is_enough(tmp_path):
    assert forecast(corpus(tmp_path, 5)).outcome == "fails"
    result = forecast(corpus(tmp_path, 6))
    assert (result.outcome, codes(result, "warning")) == ("ok", ["openspeech-manifest-short"])


def test_the_default_counts_fail_a_small_corpus(tmp_path):
    status, report = ask("batches", "openspeech", corpus(tmp_path, 40), "--dataset", "aishell")
    assert (status, report["splits"]["valid"]["batches"]) == (1, [0])
    assert "AISHELL_TRAIN_NUM = 36 and AISHELL_VALID_NUM = 2" in report["findings"][0]["hint"]


@pytest.mark.parametrize("content", [None, b"", b"odd"])
def test_unusable_pcm_becomes_zeros_or_stops_the_smart_sampler(tmp_path, content):
    path = corpus(tmp_path)
    (tmp_path / "2.pcm").unlink() if content is None else (tmp_path / "2.pcm").write_bytes(content)
    result = forecast(path)
    assert (result.outcome, result.findings[0].line, list(result.findings[0].ids)) == ("loses_data", 3, ["2.pcm"])
    assert forecast(path, sampler="smart").outcome == "fails"


def test_the_smart_sampler_pads_least(tmp_path):
    result = forecast(corpus(tmp_path), sampler="smart", batch_size=2)
    assert result.splits["train"].padding == 0


def test_librispeech_has_a_subfolder_and_other_formats_are_not_loaded(tmp_path):
    write_wav(tmp_path / "LibriSpeech/a.wav", 1600)
    write_tables(tmp_path, {"m.txt": ["a.wav\ta\t1", "a.mp3\ta\t1", "a.wav\ta\t1", "a.wav\ta\t1"]})
    result = forecast(tmp_path / "m.txt", dataset="librispeech", librispeech_train_num=2, librispeech_valid_num=1)
    assert [list(finding.ids) for finding in result.having("error")] == [["a.mp3"]]


@pytest.mark.parametrize(
    ("line", "outcome", "said"),
    [
        ("", "fails", "blank"),
        ("0.pcm\t4 5", "fails", "too few"),
        ("0.pcm\ta\t", "fails", "empty"),
        ("0.pcm\ta\t4 5 ", "fails", "single spaces"),
        ("\ufeff0.pcm\ta\t4", "loses_data", "byte order mark"),
        ("part\\0.pcm\ta\t4", "loses_data", "Windows path"),
    ],
)
def test_bad_lines_are_named(tmp_path, line, outcome, said):
    path = corpus(tmp_path)
    path.write_bytes(f"{line}\n".encode() + path.read_bytes())
    result = forecast(path)
    assert result.outcome == outcome
    assert [(finding.line, said in finding.message) for finding in result.having("error")] == [(1, True)]


def test_the_grapheme_tokenizer_reads_cp949(tmp_path):
    path = corpus(tmp_path)
    path.write_bytes(path.read_bytes().decode().encode("cp949"))
    assert codes(forecast(path)) == ["loader-wrong-encoding"]
    assert not codes(forecast(path, unit="kspon_grapheme"))
