"""Each rule of `batches` is raised by a small input, and the commands that its findings offer run."""

import json
import shlex
from pathlib import Path

import click
import pytest
from support import codes, run, speaker_tables, write_tables, write_wav

import kaldi_doctor as kd
from kaldi_doctor.render.batches import batch_lines
from kaldi_doctor.render.prose import wrapped
from kaldi_doctor.toolkits.rules import RULES

SENSE_VOICE = {"dataset": "SenseVoiceDataset", "batch_sampler": "EspnetStyleBatchSampler", "batch_type": "length"}
TWO_UTTERANCES = speaker_tables(["s-0", "s-1"]) | {"text": ["s-0 a", "s-1 a"], "wav.scp": ["s-0 a.wav", "s-1 a.wav"]}


@pytest.fixture(autouse=True)
def _recipe_with_one_second_of_audio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "a.wav", 16000)


def espnet(lengths, **options):
    write_tables(".", {"shape": [f"u{row} {length}" for row, length in enumerate(lengths)]})
    return kd.forecast_espnet("shape", kd.EspnetOptions(**options))


def funasr(lengths, source="a.wav", **options):
    write_tables(".", {"m.jsonl": [json.dumps({"source": source, "target": "a", "source_len": n}) for n in lengths]})
    return kd.forecast_funasr("m.jsonl", kd.FunasrOptions(**options))


def fairseq(source, target, **options):
    write_tables(".", {"train.de": source, "train.en": target})
    return kd.forecast_fairseq_lua("train.de", kd.FairseqLuaOptions(**options))


def nslt(folder, files=(), **options):
    write_tables(".", {"train.sign": [folder], "train.de": ["a"], "video/0.png": b"no image", **dict(files)})
    return kd.forecast_nslt("train.sign", kd.NsltOptions(**options))


def openspeech(content):
    return kd.forecast_openspeech(write_tables(".", {"m.txt": content}) / "m.txt")


def wenet(config):
    write_tables(".", {"data.list": ['{"key": "s-0", "wav": "a.wav", "txt": "a"}'], "train.yaml": [config]})
    return kd.forecast_wenet("data.list", kd.WenetOptions.from_config("train.yaml"))


def espnet_directory(tables, **options):
    write_wav(Path("stereo.wav"), 16000, channels=2)
    return kd.forecast_espnet(write_tables("data", TWO_UTTERANCES | tables), kd.EspnetOptions(**options))


FAULTY = {
    "batch-too-short": lambda: espnet([700], input_layer="conv2d"),
    "ctc-too-few-frames": lambda: espnet_directory({"text": ["s-0 a", f"s-1 {'a' * 20}"]}, input_layer="conv2d"),
    "lhotse-buckets-refused": lambda: kd.forecast_lhotse(
        write_tables("data", TWO_UTTERANCES), kd.LhotseOptions(max_duration=10)
    ),
    "loader-audio-mixed": lambda: espnet_directory({"wav.scp": ["s-0 a.wav", "s-1 stereo.wav"]}),
    "loader-conversion-fails": lambda: kd.forecast_wenet(
        write_tables("data", TWO_UTTERANCES | {"wav.scp": ["s-0 a.wav"]})
    ),
    "wenet-config-key-missing": lambda: wenet("dataset_conf: {sort: false}"),
    "batches-mostly-padding": lambda: espnet([1, 1, 100], batch_type="unsorted"),
    "batches-not-checked": lambda: fairseq(["a"], ["a"]),
    "espnet-batch-below-world-size": lambda: espnet([5], world_size=2),
    "espnet-folded-leftover": lambda: espnet([5] * 5, batch_size=4, world_size=2),
    "espnet-shapes-disagree": lambda: espnet([5], fold_length=(1, 2)),
    "fairseq-index-damaged": lambda: kd.forecast_fairseq_lua(
        write_tables("bin", {"train.de-en.de.idx": b"cut", "train.de-en.de.bin": b""})
    ),
    "fairseq-source-too-long": lambda: fairseq(["a " * 1022], ["a"], model="fconv"),
    "funasr-batch-halved": lambda: funasr([1] * 4, **SENSE_VOICE, batch_size=200),
    "funasr-drop-last-asserts": lambda: funasr([100] * 3, batch_size=2, drop_last=True),
    "funasr-empty-batch": lambda: funasr([100], batch_type="length", batch_size=50),
    "funasr-examples-replaced": lambda: funasr([100], dataset="SenseVoiceDataset"),
    "funasr-needs-audio-files": lambda: kd.forecast_funasr(
        write_tables("data", TWO_UTTERANCES | {"wav.scp": ["r a.wav"], "segments": ["s-0 r 0 0.5", "s-1 r 0.5 1"]})
    ),
    "funasr-ranks-uneven": lambda: funasr([100] * 3, batch_type="length", batch_size=100, world_size=2),
    "funasr-source-len-wrong": lambda: funasr([50]),
    "loader-audio-unusable": lambda: funasr([100], source="gone.wav"),
    "loader-file-missing": lambda: nslt("gone/"),
    "loader-filters-examples": lambda: funasr([100, 3000]),
    "loader-line-malformed": lambda: espnet(["long"]),
    "loader-split-empty": lambda: espnet([]),
    "loader-wrong-encoding": lambda: openspeech(b"a.wav\t\xe9\t1\n"),
    "nslt-frames-unreadable": lambda: nslt("video/"),
    "nslt-hparams-override": lambda: nslt("video/", {"out/hparams": '{"tgt_max_len": 9}'}, out_dir="out"),
    "nslt-src-max-len-fixed": lambda: nslt("video/", src_max_len=200),
    "nslt-text-as-source": lambda: nslt("GUT ABEND"),
    "openspeech-manifest-short": lambda: openspeech(["a.wav\ta\t1"]),
    "parallel-counts-differ": lambda: fairseq(["a", "b"], ["a"]),
    "sampler-drops-examples": lambda: espnet([5] * 3, batch_type="sorted", batch_size=2, drop_last_iter=True),
}


@pytest.mark.parametrize("code", [rule.code for rule in RULES])
def test_every_rule_is_raised(code):
    assert code in codes(FAULTY[code](), "error", "warning", "note")


@pytest.mark.parametrize("forecast", [kd.forecast_espnet, kd.forecast_funasr])
@pytest.mark.parametrize(
    ("fault", "table"), [({"text": ["s-0 a"]}, "text"), ({"wav.scp": ["s-0 a.wav", "s-1 gone.wav"]}, "wav.scp")]
)
def test_the_offered_check_names_the_cause(forecast, fault, table):
    data = write_tables("-my data", TWO_UTTERANCES | fault)
    ((program, *arguments),) = forecast(data).findings[0].commands
    done = run(*arguments)
    assert (program, done.returncode) == ("kaldi-doctor", 1)
    assert f"-my data/{table}" in done.stdout


def test_the_command_offered_for_unknown_durations_measures_them():
    data = write_tables("my data", TWO_UTTERANCES | {"wav.scp": [f"s-{n} cat a.wav | tee |" for n in range(2)]})
    refused = run("batches", "espnet", data)
    assert refused.returncode == 2
    assert run(*shlex.split(refused.stderr.split("`")[1])[1:]).returncode == 0
    assert kd.forecast_espnet(data).outcome == "ok"


def test_ignoring_the_cause_of_a_failure_does_not_hide_the_failure():
    result = FAULTY["espnet-batch-below-world-size"]().ignoring("espnet-batch-below-world-size")
    assert (result.findings, result.outcome, result.failed, result.ok) == ([], "fails", True, False)
    assert result.verdict == "ESPnet will fail: no other errors, 1 ignored"


def test_an_ignored_loss_passes_and_is_still_counted():
    result = FAULTY["sampler-drops-examples"]().ignoring("sampler-drops-examples")
    assert (result.outcome, result.failed, result.ok) == ("loses_data", False, True)
    assert result.verdict.startswith("ESPnet will run, but lose 1 of 3 examples")


def test_prose_is_wrapped_and_the_table_is_not():
    lines = list(batch_lines(funasr([1] * 5, **SENSE_VOICE, batch_size=240)))
    assert any(line.startswith("random") for line in lines) and any(line.startswith("assumed") for line in lines)
    printed = map(click.unstyle, wrapped(lines, 50))
    assert [line.split()[0] for line in printed if len(line) > 50] == ["examples", "train"]
