import json

import numpy as np
import pytest
import soundfile
from support import ask, codes, speaker_tables, write_tables, write_wav

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.funasr.collator import halve
from kaldi_doctor.toolkits.funasr.forecast import forecast_funasr
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions
from kaldi_doctor.toolkits.funasr.samplers import SampledEpoch, torch_randperm

SENSE_VOICE = {"dataset": "SenseVoiceDataset", "batch_sampler": "EspnetStyleBatchSampler", "batch_type": "length"}
GOOD = '{"source": "a.wav", "target": "a"}'


def manifest(folder, declared, frames=None, name="m.jsonl"):
    """Audio is written only where its frames are given."""
    lines = []
    for row, length in enumerate(declared):
        source = write_wav(folder / f"{row}.wav", frames[row] * 160) if frames else "unopened.wav"
        entry = {"key": f"u{row}", "source": str(source), "target": "a b", "target_len": 2}
        lines.append(json.dumps(entry if length is None else entry | {"source_len": int(length)}))
    return write_tables(folder, {name: lines}) / name


def forecast(path, level="tables", **options):
    return forecast_funasr(path, FunasrOptions(level=level, **options))


def test_the_shuffle_is_torchs():
    assert torch_randperm(10, 0).tolist() == [4, 1, 7, 5, 3, 9, 0, 8, 6, 2]


def test_the_example_sampler_repeats_to_fill_every_rank(tmp_path):
    path = manifest(tmp_path, [10] * 10)
    split = forecast(path, batch_size=4, world_size=2).splits["train"]
    assert (split.batches, split.repeated, split.dropped) == ([2, 2], 6, 0)
    assert codes(forecast(path, batch_size=4, world_size=2, drop_last=True)) == ["funasr-drop-last-asserts"]
    assert forecast(path, batch_size=5, world_size=2, drop_last=True).outcome == "ok"


def test_token_batches_count_the_target(tmp_path):
    path, style = manifest(tmp_path, [10] * 12), {"batch_sampler": "EspnetStyleBatchSampler", "batch_size": 40}
    assert forecast(path, **style).splits["train"].batches == [4]
    assert forecast(path, **style, batch_type="length").splits["train"].batches == [3]
    assert forecast(path, **style, drop_last=True).splits["train"].dropped == 3


def test_only_current_code_caps_a_batch(tmp_path):
    path = manifest(tmp_path, [1] * 9)
    options = {"batch_type": "length", "sort_size": 100, "batch_size_sample_max": 4}
    assert forecast(path, **options).splits["train"].ranks[0].batch_sizes.tolist() == [3, 4, 2]
    assert forecast(path, **options, funasr_version="2024").splits["train"].batches == [1]


def test_uneven_ranks_hang_current_code_and_lose_data_in_2024(tmp_path):
    path, options = manifest(tmp_path, [10] * 5), {"batch_type": "length", "batch_size": 20, "world_size": 2}
    current, old = forecast(path, **options), forecast(path, **options, funasr_version="2024")
    assert (current.outcome, current.splits["train"].batches) == ("fails", [2, 1])
    assert (old.outcome, old.splits["train"].dropped) == ("loses_data", 1)
    assert forecast(path, **options, sort_size=1024).outcome == "ok"


def test_counts_that_vary_by_epoch_get_a_range(tmp_path):
    split = forecast(manifest(tmp_path, range(1, 100)), batch_type="length", batch_size=250).splits["train"]
    assert split.batches_range[0] <= split.batches[0] <= split.batches_range[1]
    assert "shuffled" in split.random


def test_an_example_over_budget_leaves_an_empty_batch(tmp_path):
    result = forecast(manifest(tmp_path, [50, 60]), batch_sampler="EspnetStyleBatchSampler", batch_size=40)
    assert (result.outcome, codes(result)) == ("fails", ["funasr-empty-batch"])
    assert "batch_size=62" in result.findings[0].hint


@pytest.mark.parametrize("seed", range(20))
def test_the_hints_of_the_filters_keep_everything(tmp_path, seed):
    path = manifest(tmp_path, np.random.default_rng(seed).integers(1, 2400, 30))
    options = {"batch_type": "length", "min_source_length": 200}
    before = forecast(path, **options)
    assert before.outcome == "loses_data"
    for word in (word for finding in before.having("error") for word in finding.hint.split("`")[1].split()):
        name, value = word.removeprefix("++dataset_conf.").split("=")
        options[name] = int(value)
    assert forecast(path, **options).outcome == "ok"


@pytest.mark.parametrize(("version", "dropped"), [("current", 4), ("2024", 6)])
def test_understated_lengths_halve_batches(tmp_path, version, dropped):
    path = manifest(tmp_path, [2] * 8, [12] * 8)
    result = forecast(path, "headers", **SENSE_VOICE, batch_size=40, funasr_version=version)
    assert (codes(result), result.splits["train"].dropped) == (["funasr-batch-halved"], dropped)
    assert "declares 2; the frontend makes 12" in result.findings[0].message
    assert not codes(forecast(manifest(tmp_path, [12] * 8, [12] * 8), "headers", **SENSE_VOICE, batch_size=40))


@pytest.mark.parametrize(("version", "dropped"), [("current", 4), ("2024", 7)])
def test_inputs_padded_to_30_seconds_are_not_replaced_and_current_code_trims_them(tmp_path, version, dropped):
    path = manifest(tmp_path, [100] * 8)
    result = forecast(path, **SENSE_VOICE, batch_size=2000, do_pad_trim=True, funasr_version=version)
    assert (codes(result), result.splits["train"].dropped) == (["funasr-batch-halved"], dropped)


@pytest.mark.parametrize("sampler", [{"batch_sampler": "EspnetStyleBatchSampler"}, {"sort_size": 100}])
def test_repeats_are_random_unless_the_shuffle_has_seeded_them(tmp_path, sampler):
    path, options = manifest(tmp_path, [10] * 5), {"batch_type": "length", "batch_size": 20, **sampler}
    splits = forecast(path, **options, world_size=2, valid_data_set_list=path).splits
    assert splits["train"].random is None and "repeated at random" in splits["valid"].random
    assert forecast(path, **options, world_size=3, shuffle=False).splits["train"].random is None


def test_an_odd_batch_gives_a_range(tmp_path):
    result = forecast(manifest(tmp_path, [None] * 5, [12] * 5), "headers", **SENSE_VOICE, batch_size=40)
    assert result.splits["train"].dropped_range == (2, 3)
    assert "random half" in result.splits["train"].random


@pytest.mark.parametrize("seed", range(40))
def test_halving_covers_every_random_choice(seed):
    rng = np.random.default_rng(seed)
    frames, budget, current = rng.integers(1, 40, rng.integers(1, 30)), int(rng.integers(20, 200)), seed % 2

    def survivors(batch, rounds):
        longest = max(batch, default=0) if current else frames.max()
        if not rounds or len(batch) * longest <= budget * (1.25 if current else 1) or (current and len(batch) < 2):
            return [len(batch)] * 2**rounds
        return survivors(batch[::2], rounds - 1) + survivors(batch[1::2], rounds - 1)

    lost = len(frames) - np.array(survivors(frames.tolist(), 10 if current else 3))
    epoch = SampledEpoch(Batches.cut(np.arange(len(frames)), [len(frames)]), [np.array([0])])
    options = FunasrOptions(batch_size=budget, funasr_version="current" if current else "2024")
    halving = halve(epoch, frames, frames, options, np.zeros(len(frames), bool))
    assert (halving.fewest_lost, halving.most_lost) == (lost.min(), lost.max())
    assert halving.expected_lost == pytest.approx(lost.mean())


def test_other_datasets_only_get_a_warning_and_may_count_in_their_own_frames(tmp_path):
    result = forecast(manifest(tmp_path, [120, 20, 60], [120] * 3), "headers", batch_type="length")
    assert (result.outcome, [list(finding.ids) for finding in result.having("warning")]) == ("ok", [["u2"]])


def test_sense_voice_rejects_audio_longer_than_an_example_count(tmp_path):
    path, options = manifest(tmp_path, [12] * 4), {"dataset": "SenseVoiceDataset", "batch_size": 4}
    assert codes(forecast(path, **options)) == ["funasr-examples-replaced"]
    assert forecast(path, **options, funasr_version="2024").outcome == "ok"


@pytest.mark.parametrize("content", [None, b"", b"not audio at all" * 9])
def test_unusable_audio_stops_one_dataset_and_is_replaced_by_another(tmp_path, content):
    path = manifest(tmp_path, [12] * 3, [12] * 3)
    (tmp_path / "1.wav").unlink() if content is None else (tmp_path / "1.wav").write_bytes(content)
    stops, swaps = forecast(path, "headers"), forecast(path, "headers", **SENSE_VOICE)
    assert (stops.outcome, stops.findings[0].line) == ("fails", 2)
    assert (swaps.outcome, swaps.splits["train"].dropped) == ("loses_data", 1)


@pytest.mark.parametrize(("name", "subtype"), [("a.flac", "PCM_16"), ("a.wav", "PCM_24"), ("a.wav", "FLOAT")])
def test_audio_that_kaldi_refuses_is_measured(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, np.zeros(8000), 8000, subtype)
    lines = [json.dumps({"source": str(tmp_path / name), "target": "a", "source_len": n}) for n in (100, 50)]
    result = forecast(write_tables(tmp_path, {"m.jsonl": lines}) / "m.jsonl", "headers")
    assert [(finding.code, finding.line) for finding in result.findings] == [("funasr-source-len-wrong", 2)]


@pytest.mark.parametrize("source", ["", "a\0.wav", "\ud800.wav", "~/gone.wav", "cat gone.wav", "cat gone.wav |"])
def test_a_source_that_names_no_file_is_missing(tmp_path, source):
    path = write_tables(tmp_path, {"m.jsonl": [json.dumps({"source": source, "target": "a"})]}) / "m.jsonl"
    (finding,) = forecast(path, "headers").findings
    assert (finding.code, "1 audio file missing" in finding.message) == ("loader-audio-unusable", True)


def test_a_windows_path_is_named_and_a_url_is_left_alone(tmp_path):
    lines = [json.dumps({"source": source, "target": "a"}) for source in ("D:\\data\\a.wav", "https://example/a.wav")]
    result = forecast(write_tables(tmp_path, {"m.jsonl": lines}) / "m.jsonl", "headers")
    assert [(finding.severity, finding.line) for finding in result.findings] == [("error", 1), ("note", 2)]
    assert "Windows path" in result.findings[0].message


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b"", "blank"),
        (b"\xef\xbb\xbf" + GOOD.encode(), "byte order mark"),
        (rb'{"source": "D:\data\a.wav"}', "Windows path"),
        (GOOD.encode() + b",", "Extra data"),
        (b"[" * 100_000, "not JSON"),
        (b"5", "not a JSON object"),
        (b'{"source": "a.wav"}', "target"),
        (b'{"source": "a.wav", "text": "a"}', "bare string"),
        (b'{"source": "a.wav", "target": "a", "source_len": "12"}', "number"),
        (b'{"source": "a.wav", "target": "a", "source_len": NaN}', "number"),
        (b'{"source": "a.wav", "target": "\xe9"}', "0xe9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_lines_are_named(tmp_path, line, said):
    result = forecast(write_tables(tmp_path, {"m.jsonl": GOOD.encode() + b"\r\n" + line + b"\r\n"}) / "m.jsonl")
    assert result.outcome == "fails"
    assert [(finding.line, said in finding.message) for finding in result.findings] == [(2, True)]


def test_utf16_is_refused(tmp_path):
    with pytest.raises(DoctorError, match="UTF-16"):
        forecast(write_tables(tmp_path, {"m.jsonl": GOOD.encode("utf-16")}) / "m.jsonl")


def test_a_list_of_manifests(tmp_path):
    parts = [manifest(tmp_path, [5, 5], name="a.jsonl"), manifest(tmp_path, [5, 3000], name="b.jsonl")]
    result = forecast(write_tables(tmp_path, {"all.list": parts}) / "all.list")
    assert [(finding.file, finding.line) for finding in result.findings] == [(str(parts[1]), 2)]
    assert (
        codes(forecast(write_tables(tmp_path, {"all.list": [*parts, "gone"]}) / "all.list"))[0] == "loader-file-missing"
    )
    assert ".jsonl" in forecast(manifest(tmp_path, [5], name="m.txt")).findings[0].hint


def test_a_data_directory_is_counted_as_scp2jsonl_would(tmp_path):
    utts = ["s-0", "s-1", "s-2"]
    scp = [f"{utt} {write_wav(tmp_path / f'{utt}.wav', samples)}" for utt, samples in zip(utts, [1759, 1760, 1600])]
    text = ["s-0 one two three", "s-1 a", "s-2 四个汉字"]
    data = write_tables(tmp_path / "d", speaker_tables(utts) | {"wav.scp": scp, "text": text})
    status, report = ask("batches", "funasr", data, "--max-source-length", 10, "--max_target_length=3")
    assert (status, [finding["ids"] for finding in report["findings"]]) == (1, [["s-1"], ["s-2"]])


@pytest.mark.parametrize(
    ("change", "outcome", "ids"),
    [
        ({"wav.scp": ["s-0 a.wav", "s-1 cat a.wav |"]}, "loses_data", ["s-1"]),
        ({"wav.scp": ["s-0 a.wav", "s-1 gone.wav"]}, "loses_data", ["s-1"]),
        ({"wav.scp": ["s-0 a.wav", "s-1 d/text"]}, "fails", ["s-1"]),
        ({"wav.scp": ["s-0 a.wav", "s-1 empty.wav"]}, "fails", ["s-1"]),
        ({"text": ["s-0 a"]}, "fails", ["s-1"]),
        ({"wav.scp": ["r a.wav"], "segments": ["s-0 r 0 0.5", "s-1 r 0.5 1"]}, "fails", []),
        ({"wav.scp": ["s-0 a.wav", "s-1 a.wav", "s-2 a.wav"]}, "fails", ["s-2"]),
        ({"utt2spk": ["s-0 s"]}, "ok", []),
    ],
)
def test_what_scp2jsonl_makes_of_a_faulty_directory(tmp_path, monkeypatch, change, outcome, ids):
    monkeypatch.chdir(tmp_path)
    write_wav("a.wav", 16000)
    (tmp_path / "empty.wav").touch()
    tables = speaker_tables(["s-0", "s-1"]) | {"wav.scp": ["s-0 a.wav", "s-1 a.wav"], "text": ["s-0 a", "s-1 b"]}
    report = ask("batches", "funasr", write_tables("d", tables | change))[1]
    assert (report["outcome"], [each for finding in report["findings"] for each in finding["ids"]]) == (outcome, ids)


def test_a_json_array_is_one_fault(tmp_path):
    result = forecast(write_tables(tmp_path, {"m.json": ["[", f"{GOOD},", GOOD, "]"]}) / "m.json")
    assert [(finding.line, finding.count) for finding in result.findings] == [(1, 3)]
