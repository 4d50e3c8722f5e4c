import gzip
import json
import random

import numpy as np
import pytest
from support import ask, codes, run, write_tables, write_wav

from kaldi_doctor import DoctorError, LhotseOptions, forecast_lhotse
from kaldi_doctor.toolkits.lhotse import sampler


@pytest.fixture(autouse=True)
def _in_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cut(number, seconds, **more):
    return json.dumps({"id": f"c{number}", "start": 0, "duration": seconds, "channel": 0, "type": "MonoCut", **more})


def manifest(durations):
    return write_tables(".", {"cuts.jsonl": [cut(*each) for each in enumerate(durations)]}) / "cuts.jsonl"


def seeded(count, seed=0):
    rng = random.Random(seed)
    return [round(rng.uniform(1, 20), 2) for _ in range(count)]


def forecast(source, **options):
    return forecast_lhotse(source, LhotseOptions(**{"max_duration": 10, "num_buckets": 2, **options}))


def sizes(result):
    return [rank.batch_sizes.tolist() for rank in result.splits["train"].ranks]


# The figures are those of lhotse 1.33.0 itself.
@pytest.mark.parametrize(
    ("options", "batches", "dropped"),
    [
        ({}, [89], 0),
        ({"drop_last": True}, [84], 16),
        ({"drop_last": True, "shuffle": True}, [84], 16),
        ({"drop_last": True, "shuffle": True, "seed": 5, "world_size": 3}, [28, 28, 28], 18),
        ({"drop_last": True, "buffer_size": 40}, [84], 16),
        ({"quadratic_duration": 15, "max_cuts": 6, "world_size": 2}, [97, 97], 0),
        ({"sync_buckets": False, "shuffle": True}, [87], 4),
    ],
)
def test_recorded_epochs(options, batches, dropped):
    split = forecast(manifest(seeded(400)), **{"max_duration": 60, "num_buckets": 10, **options}).splits["train"]
    assert (split.batches, split.dropped) == (batches, dropped)


def test_a_batch_closes_after_the_cut_that_takes_it_over_the_limit():
    assert sizes(forecast(manifest([2, 2, 2, 9, 2]), duration_bins=[30])) == [[4, 1]]


def test_a_last_round_of_too_few_cuts_is_filled_with_repeats():
    result = forecast(manifest([1, 1]), duration_bins=[30], world_size=3)
    assert (sizes(result), result.splits["train"].repeated, result.outcome) == ([[1], [1], [1]], 1, "ok")


@pytest.mark.parametrize("seed", range(25))
def test_every_cut_is_used_or_named_and_the_advice_holds(seed):
    rng, source = random.Random(seed), manifest(seeded(150, seed))
    options = {
        "max_duration": rng.choice([25, 100]),
        "num_buckets": rng.randint(2, 20),
        "buffer_size": rng.choice([20, 1000]),
        "world_size": rng.randint(1, 4),
        "shuffle": rng.random() < 0.5,
        "drop_last": rng.random() < 0.7,
        "sync_buckets": rng.random() < 0.8,
    }
    result = forecast(source, **options)
    split = result.splits["train"]
    lost = [name for finding in result.findings for name in finding.ids]
    assert len(lost) + sum(map(sum, sizes(result))) - split.repeated == 150
    assert len(set(split.batches)) == 1 and bool(result.advice) == bool(lost)
    for advice in result.advice:
        changes = {name[2:].replace("-", "_"): json.loads(value) for name, value in zip(*[iter(advice.args)] * 2)}
        assert 150 - forecast(source, **options | changes).splits["train"].dropped == advice.examples_used > split.used


def test_the_best_advice_can_be_appended_to_the_command():
    words = [
        "batches",
        "lhotse",
        manifest(seeded(300)),
        "--max-duration",
        200,
        "--num-buckets",
        30,
        "--drop-last",
        "True",
    ]
    status, report = ask(*words)
    assert (status, report["outcome"]) == (1, "loses_data")
    assert "1. --drop-last false" in run(*words).stdout
    assert ask(*words, *report["advice"][0]["args"])[0] == 0


def test_a_small_buffer_is_named_as_the_cause():
    result = forecast(manifest(seeded(400)), max_duration=200, num_buckets=10, buffer_size=30, drop_last=True)
    assert "370 are never read" in result.findings[0].message and "buffer_size" in result.findings[0].hint


def test_a_shuffle_too_slow_to_replay_is_drawn_and_said_to_be(monkeypatch):
    source, options = manifest(seeded(400)), {"max_duration": 60, "shuffle": True, "drop_last": True}
    exact = forecast(source, **options)
    monkeypatch.setattr(sampler, "MOST_SHUFFLE_STEPS", 10)
    drawn = forecast(source, **options)
    assert drawn.splits["train"].random and not exact.splits["train"].random and not drawn.findings[0].ids
    assert drawn.splits["train"].batches[0] == pytest.approx(exact.splits["train"].batches[0], abs=4)
    assert sizes(forecast(source, **options, exact_shuffle=True)) == sizes(exact)


def test_too_few_cuts_for_the_buckets():
    result = forecast(manifest([1, 2, 3]), num_buckets=10)
    assert (result.outcome, result.advice[0].args) == ("fails", ["--num-buckets", "3"])


def test_the_recipes_filter():
    result = forecast(manifest([0.5, 1, 20, 21]), min_cut_duration=1, max_cut_duration=20)
    assert [list(finding.ids) for finding in result.findings] == [["c0"], ["c3"]]


def test_a_size_is_required():
    with pytest.raises(DoctorError, match="--max-duration"):
        LhotseOptions()


def test_a_mixed_cut_ends_with_its_last_audible_track():
    tracks = [{"cut": {"duration": 2}, "offset": 3}, {"cut": {"duration": 9}, "mute": True}]
    write_tables(".", {"cuts.jsonl": [json.dumps({"id": "m", "tracks": tracks, "type": "MixedCut"}), cut(1, 4)]})
    assert forecast("cuts.jsonl", duration_bins=[30], max_duration=99).splits["train"].padding == 0.1


@pytest.mark.parametrize(
    ("line", "cause"),
    [("", "blank"), ("{", "not JSON"), (cut(9, "3"), "duration"), (cut(9, -1), "duration"), ('{"id": "r"}', "type")],
)
def test_a_bad_line_is_named(line, cause):
    write_tables(".", {"cuts.jsonl": [cut(0, 1), line, cut(1, 2)]})
    result = forecast("cuts.jsonl")
    assert (result.outcome, result.findings[0].line, result.splits["train"].filtered) == ("fails", 2, 1)
    assert cause in result.findings[0].message


def test_gzip_whole_and_cut():
    packed = gzip.compress(manifest(seeded(50)).read_bytes())
    write_tables(".", {"a.jsonl.gz": packed, "cut.jsonl.gz": packed[:-20], "plain.jsonl.gz": [cut(0, 1)]})
    assert sizes(forecast("a.jsonl.gz")) == sizes(forecast("cuts.jsonl"))
    for name in ("cut.jsonl.gz", "plain.jsonl.gz"):
        with pytest.raises(DoctorError, match="not a whole gzip"):
            forecast(name)


@pytest.mark.parametrize(
    "needing",
    [
        lambda path: {"recording": {"sources": [{"type": "file", "source": path}]}},
        lambda path: {"features": {"storage_path": path}},
    ],
)
def test_one_missing_file_fails_and_none_at_hand_is_a_warning(needing):
    write_tables(".", {"cuts.jsonl": [cut(n, 1, **needing(f"{n}.wav")) for n in range(2)]})
    assert codes(forecast("cuts.jsonl"), "warning") == ["batches-not-checked"]
    write_wav("0.wav", 16000)
    result = forecast("cuts.jsonl")
    assert (result.outcome, list(result.findings[0].ids)) == ("fails", ["c1"])
    assert forecast("cuts.jsonl", level="tables").outcome == "ok"


def directory(**tables):
    write_wav("a.wav", 32015)
    write_wav("b.wav", 48000)
    whole = {"wav.scp": ["a a.wav", "b b.wav"], "utt2spk": ["a s", "b s"], "text": ["a x", "b y"]}
    return write_tables("data", whole | {name.replace("_", "."): lines for name, lines in tables.items()})


def test_the_import_trusts_reco2dur_and_else_cuts_the_audio_to_milliseconds():
    def padding(**tables):
        return forecast(directory(**tables), duration_bins=[30]).splits["train"].padding

    assert padding(utt2dur=["a 1", "b 1"]) == np.round(1 / 6, 4)
    assert padding(reco2dur=["a 1", "b 2"]) == 0.25


@pytest.mark.parametrize(
    "tables",
    [
        {"text": ["a x", "b"]},
        {"text": ["a x"]},
        {"text": ["a x", "", "b y"]},
        {"text": ["\ufeffa x", "b y"]},
        {"text": b"a \xe9\nb y\n"},
        {"utt2spk": ["a s"]},
        {"reco2dur": ["a 2"]},
        {"reco2dur": ["a 2", "b long"]},
        {"wav_scp": ["a a.wav", "b gone.wav"]},
        {"wav_scp": []},
        {"segments": ["a a 0 1", "b b 1 3.1"]},
        {"segments": ["a a 0 1", "b b 1 1"]},
        {"segments": ["a a 0 1", "b b 1"]},
        {"segments": ["a a 0 1", "b b 0 1"], "text": ["a x", "b\ty"]},
    ],
)
def test_what_stops_the_import(tables):
    assert forecast(directory(**tables)).outcome == "fails"


def test_segments_may_lack_a_transcript_and_are_lost_without_a_recording():
    data = directory(
        segments=["a a 0 -1", "b b 0 1", "c gone 0 1"], text=["a", "b y", "c z"], utt2spk=["a s", "b s", "c s"]
    )
    result = forecast(data)
    assert (result.outcome, list(result.findings[0].ids)) == ("loses_data", ["c"])


@pytest.mark.parametrize("how", [{"rate": 8000}, {"channels": 2}])
def test_the_import_declares_one_rate_and_one_channel(how):
    data = directory()
    write_wav("b.wav", 48000, **how)
    assert [(found.code, list(found.ids)) for found in forecast(data).findings] == [("loader-audio-mixed", ["b"])]
