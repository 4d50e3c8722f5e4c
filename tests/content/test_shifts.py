"""Runs of transcripts that belong to neighbouring utterances."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from content_support import SCRIPTS, found, named, scrambled, shifted, speech, write_speech
from support import write_tables

from kaldi_doctor.checks.content.shift_search import LAGS, find_shifted_runs

CODE = "transcripts-shifted"


def runs_in(corpus):
    sizes, seconds = zip(*((len(words.encode()), seconds) for words, seconds in corpus.values()))
    return find_shifted_runs(np.array(sizes), np.array(seconds))


@pytest.mark.parametrize("seed", range(24))
def test_a_planted_run_is_found_and_bounded(seed):
    rng = random.Random(seed)
    corpus, start, lag = speech(600, rng.choice(list(SCRIPTS)), seed), rng.randrange(10, 390), rng.choice(LAGS[1:])
    assert runs_in(corpus) == []
    (run,) = runs_in(shifted(corpus, start, start + (length := rng.randrange(40, 200)), lag))
    assert run.lag == lag
    assert max(abs(run.start - start), abs(run.stop - start - length)) <= 5


@pytest.mark.parametrize("lag", [1, -1, 3])
@pytest.mark.parametrize("count", [40, 551])
def test_a_wholly_shifted_directory_is_one_finding(count, lag):
    corpus = speech(count)
    finding, *knock_ons = found(write_speech("data", shifted(corpus, 0, count, lag)))
    assert (finding.code, list(finding.ids)) == (CODE, list(corpus))
    assert all(part in finding.message for part in (min(corpus), max(corpus), f"lag {lag:+}"))
    assert all(each.caused_by == finding.as_cause for each in knock_ons)


@pytest.mark.parametrize("seed", range(6))
def test_other_misfits_do_not_hide_a_run(seed):
    corpus = speech(400, seed=seed)
    corpus |= dict.fromkeys(list(corpus)[::25], ("yes", 40))
    assert runs_in(corpus) == []
    (run,) = runs_in(shifted(corpus, 200, 300, 1))
    assert run.lag == 1 and max(abs(run.start - 200), abs(run.stop - 300)) <= 5


def test_transcripts_in_no_order_at_all_are_noted():
    corpus = scrambled(speech())
    assert named(write_speech("data", corpus))["transcripts-unrelated"] == set(corpus)
    windows = {utt: (words, 10) for utt, (words, _) in corpus.items()}
    assert "transcripts-unrelated" not in named(write_speech("windows", windows))


def test_several_uncut_recordings_do_not_hide_each_other():
    corpus = speech(100)
    uncut = dict.fromkeys(list(corpus)[::20], ("spoke " * 1500, 600))
    assert named(write_speech("data", corpus | uncut))["utterance-very-long"] == set(uncut)


def test_a_lag_that_grows_gives_a_run_for_each_step():
    corpus = speech(600)
    corpus = shifted(shifted(corpus, 100, 300, 1), 300, 600, 2)
    assert [run.lag for run in runs_in(corpus)] == [1, 2]
    finding = found(write_speech("data", corpus))[0]
    assert "in 2 runs" in finding.message and "lag +2" in finding.evidence[0]


def test_unknown_lengths_and_missing_transcripts_do_not_break_a_run():
    corpus = shifted(speech(), 100, 250, -1)
    folder = write_speech("data", corpus)
    for name, step in (("text", 17), ("utt2dur", 23)):
        lines = (folder / name).read_text(encoding="utf-8").splitlines()
        write_tables(folder, {name: [line for at, line in enumerate(lines) if at % step]})
    assert len(named(folder)[CODE] ^ set(list(corpus)[100:250])) < 15


def test_a_shift_is_found_in_numerical_order():
    corpus = shifted(speech(1200, name="u{number}-1"), 300, 500, 1)
    assert len(named(write_speech("data", corpus))[CODE] ^ set(list(corpus)[300:500])) <= 5


def test_a_shift_is_found_in_the_order_of_an_unsorted_file():
    items = list(speech().items())
    random.Random(0).shuffle(items)
    corpus = shifted(dict(items), 100, 200, 1)
    folder = write_tables(write_speech("data", corpus), {"text": [f"{utt} {corpus[utt][0]}" for utt in corpus]})
    assert len(named(folder)[CODE] ^ set(list(corpus)[100:200])) <= 5


def test_a_short_list_of_words_read_many_times_raises_no_alarm():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        sizes, typical = rng.integers(3, 6, words := rng.integers(5, 20)), rng.uniform(0.3, 0.8, words)
        assert find_shifted_runs(np.tile(sizes, 40), np.tile(typical, 40) * rng.lognormal(0, 0.1, words * 40)) == []


def test_the_harness_counts_planted_runs():
    script = Path(__file__).parents[2] / "scripts/plant_shifts.py"
    command = [sys.executable, script, write_speech("data", speech()), "--trials", "3"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1].split() == ["300", "0", "3", "3", "3", "0", "total"]
