"""What directories share, and the filter that takes it out."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from cases_support import doctor
from content_support import found, named, shifted, speech, write_speech
from support import run, speaker_tables, write_tables, write_wav

from kaldi_doctor import Criteria, filter_directory
from kaldi_doctor.checks.leaks.matching import Pool

NOISE = '--additive-signals=\'wav-reverberate --duration=3 "n.wav" - |\' --impulse-response="sox rir.wav -t wav - |"'


def directory(name, entries, **tables):
    """A directory whose utterances are `name`-0, `name`-1 and so on. Each table is a list of values."""
    utts = [f"{name}-{number}" for number in range(len(tables.get("segments", entries)))]
    keys = [f"rec{number}" for number in range(len(entries))] if "segments" in tables else utts
    lines = {table: list(map(" ".join, zip(utts, values))) for table, values in ({"text": utts} | tables).items()}
    return write_tables(name, speaker_tables(utts) | lines | {"wav.scp": list(map(" ".join, zip(keys, entries)))})


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("a/x.wav", "./a/../a/x.wav", True),
        ("a/x", "./a/x", True),
        ("a/x.wav", "sox -t wav a/x.wav -t wav - speed 0.9 |", True),
        ("a/x y.wav", "/usr/bin/sox 'a/x y.wav' -t wav - remix 1 |", True),
        ("a/x.wav", f"wav-reverberate {NOISE} a/x.wav - |", True),
        ("flac -cds x.flac |", f'wav-reverberate {NOISE} "flac -c -d -s x.flac |" - |', True),
        ("x.mp3", "ffmpeg -i x.mp3 -ar 16000 -ac 1 -f wav - | sox --vol 0.5 -t wav - -t wav - |", True),
        ("w.ark:12", "wav-copy w.ark:12 - | sox -t wav - -t wav - speed 1.1 |", True),
        ("sph2pipe -f wav -c 2 x.sph |", "sph2pipe -f wav -p -c 2 x.sph | sox -t wav - -t wav - speed 1.1 |", True),
        ("a/x.wav", "sox a/x.wav -t wav - speed 0.9 2> gone/log |", True),
        ("fetch 17 |", "fetch 17 |", True),
        ("a/x.wav", "b/x.wav", False),
        ("x.wav", "sox x.wav -t wav - speed 0 |", False),
        ("w.ark:12", "wav-copy w.ark:120 - |", False),
        ("sph2pipe -f wav -c 1 x.sph |", "sph2pipe -f wav -c 2 x.sph |", False),
        ("sox x.wav -t wav - remix 1 |", "sox x.wav -t wav - remix 2 |", False),
        ("sox x.wav -t wav - trim 0 5 |", "sox x.wav -t wav - trim 5 5 |", False),
        ("ffmpeg -ss 0 -t 5 -i x.mp3 -f wav - |", "ffmpeg -ss 00:05 -t 5 -i x.mp3 -f wav - |", False),
        ("ffmpeg -i x.wav -af 'pan=mono|c0=c0' -f wav - |", "ffmpeg -i x.wav -af 'pan=mono|c0=c1' -f wav - |", False),
        (f"wav-reverberate {NOISE} x.wav - |", f"wav-reverberate {NOISE} y.wav - |", False),
        ("sox -m noise.wav x.wav -t wav - |", "sox -m noise.wav y.wav -t wav - |", False),
        ("unzip -p a.zip x.wav |", "unzip -p b.zip x.wav |", False),
        ("cd a && cat x.wav |", "cd b && cat x.wav |", False),
    ],
)
def test_audio_is_the_same_if_its_source_is(first, second, is_same):
    folders = directory("train", ["other.wav", first]), directory("test", [second])
    assert named(*folders) == ({"shared-audio": {"test-0"}} if is_same else {})
    assert named(*folders[::-1]) == ({"shared-audio": {"train-1"}} if is_same else {})


@pytest.mark.parametrize("entries", [["dummy"] * 3, ["", ""]])
def test_placeholders_are_not_audio(entries):
    assert "shared-audio" not in named(directory("train", entries), directory("test", entries))


def test_perturbed_segments_are_compared_in_the_time_of_their_source():
    train = directory("train", ["sox x.wav -t wav - speed 0.5 |"], segments=["rec0 20 24"])
    test = directory("test", ["x.wav"], segments=["rec0 11 13", "rec0 12 20", "rec0 20 24"])
    assert named(train, test) == {"shared-audio": {"test-0"}}


def test_copies_are_known_by_utt2uniq_and_by_the_prefix_of_a_speed():
    test = directory("test", ["a.wav", "b.wav", "c.wav"])
    train = directory("train", ["d.wav", "e.wav"], utt2uniq=["test-1", "train-1"])
    fast = write_tables("fast", speaker_tables(["sp1.1-test-2"]) | {"text": ["sp1.1-test-2 x"]})
    assert named(train, test) == {"shared-audio": {"test-1"}}
    assert named(fast, test) == {"shared-audio": {"test-2"}, "shared-speakers": {"test"}}


def test_equal_samples_are_found_at_level_full():
    train = directory("train", [write_wav("a.wav", 30000), write_wav("b.wav", 31000)])
    test = directory("test", [write_wav("copy.wav", 31000)])
    assert found(train, test, level="headers") == []
    (finding,) = found(train, test, level="full")
    assert doctor(*finding.commands[0][1:])[1]["utterances_kept"] == 1


@pytest.mark.parametrize("script", ["latin", "chinese"])
def test_only_a_good_share_of_long_sentences_is_a_leak(script):
    train, test = speech(script=script), speech(100, script, seed=1, name="t{speaker}-{number:02d}")
    by_length = sorted(train.values(), key=lambda each: len(each[0]))
    write_speech("train", train)
    assert named("train", write_speech("short", test | dict(zip(test, by_length[:50])))) == {}
    assert named("train", write_speech("few", test | dict(zip(test, by_length[-4:])))) == {}
    leaked = dict(zip(test, by_length[-30:]))
    assert named("train", write_speech("many", test | leaked)) == {"shared-sentences": set(leaked)}
    criteria = Criteria(exclude_codes=["shared-sentences"], against=["many"])
    assert filter_directory("train", "clean", criteria).utterances_kept == 270


def test_case_spaces_and_punctuation_do_not_hide_a_sentence():
    train = speech(100, "cyrillic") | {"s09-x": ("we met at the station before noon", 3)}
    test = {"t-1": ("We met, at the  STATION before noon.", 3), "t-2": ("no", 1)}
    assert named(write_speech("train", train), write_speech("test", test)) == {"shared-sentences": {"t-1"}}


@pytest.mark.parametrize("entry", ["linked/x.wav", "copies/x.wav", "sox linked/x.wav -t wav - speed 0.9 |"])
def test_symbolic_links_lead_to_the_same_audio(entry):
    for folder in ("corpus", "copies"):
        Path(folder).mkdir()
    Path("linked").symlink_to("corpus")
    Path("copies/x.wav").symlink_to("../corpus/x.wav")
    assert named(directory("train", [entry]), directory("test", ["corpus/x.wav"])) == {"shared-audio": {"test-0"}}


def test_many_directories_give_one_finding_each():
    folders = [write_speech(f"set{number}", speech(20)) for number in range(9)]
    findings = [each for each in found(*folders) if not each.caused_by]
    assert [(each.code, each.count) for each in findings] == [("shared-utterances", 20)] * 8


@pytest.mark.parametrize("seed", range(40))
def test_overlaps_are_those_that_comparing_every_pair_gives(seed):
    rng = np.random.default_rng(seed)
    pool = Pool(rng.integers(0, 12, random.Random(seed).randint(2, 11)))
    count = len(pool.owners)
    codes, starts = rng.integers(-1, 5, count), rng.integers(0, 20, count).astype(float)
    ends, (asking, offering) = starts + rng.integers(1, 6, count), rng.random((2, count)) < 0.8
    for item, partner in enumerate(pool.overlapping(codes, (starts, ends), asking, offering)):
        fits = (codes == codes[item]) & (codes >= 0) & (starts < ends[item]) & (ends > starts[item])
        fits &= offering & asking[item] & (pool.owners < pool.owners[item])
        assert fits[partner] if partner >= 0 else not fits.any()


@pytest.mark.parametrize("options", [["--exclude-code", "shared-audio"], ["--against", "train"]])
def test_half_a_request_is_refused(options):
    done = run("filter", directory("train", ["a.wav"]), "clean", *options)
    assert done.returncode == 2 and "needs" in done.stderr


def test_a_filter_on_lengths_reads_the_headers_that_it_needs():
    corpus = shifted(speech(120), 40, 100, 1)
    entries = [f"{utt} {write_wav(f'wav/{utt}.wav', int(corpus[utt][1] * 1000), 1000)}" for utt in corpus]
    (write_tables(write_speech("data", corpus), {"wav.scp": entries}) / "utt2dur").unlink()
    result = filter_directory("data", "clean", Criteria(exclude_codes=["transcripts-shifted"]))
    assert abs(result.utterances_kept - 60) < 4


def test_a_leak_shows_beside_sets_that_are_copies_of_each_other():
    files = [f"a/{number}.wav" for number in range(3)]
    train, test = directory("train", files), directory("test", ["b/9.wav", "sox ./a/1.wav -t wav - speed 1.1 |"])
    shutil.copytree(train, "hires")
    found_ids = named(train, Path("hires"), test)
    assert found_ids["shared-audio"] == {"test-1"}
    assert found_ids["shared-utterances"] == {"train-0", "train-1", "train-2"}
