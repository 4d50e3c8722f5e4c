import numpy as np
import pytest
from support import ask, codes, write_tables

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.fairseq_lua.fairseq_lua_options import FairseqLuaOptions
from kaldi_doctor.toolkits.fairseq_lua.forecast import forecast_fairseq_lua
from kaldi_doctor.toolkits.fairseq_lua.inputs import text_lengths


def texts(folder, source, target, name="train"):
    sides = {f"{name}.de": source, f"{name}.en": target}
    return write_tables(folder, {file: ["w " * n for n in words] for file, words in sides.items()}) / "train.de"


def binarized(folder, source, target):
    for language, lengths in (("fr", source), ("en", target)):
        count = len(lengths)
        numbers = [1, 4, 4, count, count, *range(count + 1), 0, *np.cumsum(lengths), *lengths]
        write_tables(folder, {f"dict.{language}.th7": b"dictionary"})
        for stem in (f"{name}.fr-en.{language}" for name in ("train", "valid", "test")):
            index = b"TNTIDX\0\0" + np.array(numbers, "<i8").tobytes()
            write_tables(folder, {f"{stem}.idx": index, f"{stem}.bin": bytes(4 * sum(lengths))})
    return folder


def forecast(path, **options):
    return forecast_fairseq_lua(path, FairseqLuaOptions(**options))


def sizes(result, name="train"):
    return [rank.batch_sizes.tolist() for rank in result.splits[name].ranks]


def test_lines_and_words_are_those_of_the_tokenizer(tmp_path):
    write_tables(tmp_path, {"t": "a b\r\n\na\tb  c\na\rb\u2028c\u0085d\n last"})
    assert text_lengths(tmp_path / "t").tolist() == [3, 1, 3, 3, 2]


def test_training_is_sorted_but_validation_is_batched_by_length(tmp_path):
    result = forecast(binarized(tmp_path, [2, 3, 2, 2, 3, 4, 2], [2] * 7), batchsize=3)
    assert (result.outcome, sizes(result), sizes(result, "valid")) == ("ok", [[3, 3, 1]], [[3, 1, 2, 1]])


def test_a_small_batch_leaves_gpus_idle(tmp_path):
    assert sizes(forecast(texts(tmp_path, [1] * 8, [1] * 8), batchsize=2, world_size=3)) == [[2, 1], [2, 1], [2]]


def test_maxbatch_packs_or_halves_by_commit(tmp_path):
    path = texts(tmp_path, [4] * 8, [9] * 8)
    assert sizes(forecast(path, maxbatch=30)) == [[3, 3, 2]]
    assert sizes(forecast(path, maxbatch=30, commit="b08530a")) == [[2, 2, 2, 2]]
    assert sizes(forecast(path, maxbatch=5)) == [[1] * 8]


def test_maxsourcelen_counts_the_end_token_and_spares_validation(tmp_path):
    texts(tmp_path, [9], [1], "valid")
    status, report = ask("batches", "fairseq-lua", texts(tmp_path, [4, 5], [1, 1]), "-maxsourcelen", 5)
    assert (status, [split["filtered"] for split in report["splits"].values()]) == (1, [1, 0])
    assert (report["findings"][0]["line"], report["findings"][0]["hint"]) == (2, "train with `-maxsourcelen 6`")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("extra", [1, 3])
def test_an_extra_line_is_located(tmp_path, seed, extra):
    rng = np.random.default_rng(seed)
    target, place = rng.integers(3, 50, 400), int(rng.integers(20, 300))
    source = np.insert(target + rng.integers(0, 3, 400), place + 30 * np.arange(extra), 7)
    (finding,) = forecast(texts(tmp_path, source, target)).having("error")
    assert f"{400 + extra} sentences but train.en has 400" in finding.message
    assert abs(finding.line - place - 1) <= 5


def test_a_blank_target_stops_training(tmp_path):
    result = forecast(texts(tmp_path, [0, 2], [2, 0]))
    assert (result.outcome, [(f.file[-2:], f.line) for f in result.having("error")]) == ("fails", [("en", 2)])


def test_long_sources_depend_on_the_model(tmp_path):
    path = texts(tmp_path, [1021, 1022], [1, 1])
    result = forecast(path, model="fconv")
    assert (result.outcome, list(result.findings[0].ids)) == ("fails", ["2"])
    assert codes(forecast(path), "warning") == ["fairseq-source-too-long"]
    assert not codes(forecast(path, model="blstm"))


@pytest.mark.parametrize(("name", "keep"), [("idx", 0), ("idx", 20), ("idx", 70), ("bin", 4)])
def test_a_truncated_file_is_named(tmp_path, name, keep):
    path = binarized(tmp_path, [2, 3], [2, 2]) / f"valid.fr-en.fr.{name}"
    path.write_bytes(path.read_bytes()[:keep])
    assert [(f.code, f.file) for f in forecast(tmp_path).findings] == [("fairseq-index-damaged", str(path))]


def test_missing_files_and_wrong_languages(tmp_path):
    (binarized(tmp_path, [2], [2]) / "dict.en.th7").unlink()
    assert codes(forecast(tmp_path)) == ["loader-file-missing"]
    with pytest.raises(DoctorError, match="holds fr-en, not de-en"):
        forecast(tmp_path, sourcelang="de")


def test_blank_lines_at_the_end_of_one_side_are_named(tmp_path):
    (finding,) = forecast(texts(tmp_path, [2, 2, 0], [2, 2])).having("error")
    assert (finding.line, "blank" in finding.message) == (3, True)
