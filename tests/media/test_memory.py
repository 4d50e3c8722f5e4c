"""What level full remembers is never wrong, and trouble with the cache only costs time."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from media_support import archive, as_lists, directory, matrix, measure, numbered, settle
from support import ask, need, run, write_wav

from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.memory import store
from kaldi_doctor.media.memory.store import Store, store_path


def corpus(*extra):
    files = [str(write_wav(f"{at}.wav", 2000 + 160 * at)) for at in range(4)]
    directory({"wav.scp": numbered([*files[:2], "cat 2.wav |", "cat < 3.wav |", *extra])})


def remembered(**settings):
    """How many entries were remembered. The readings are those of a run without the cache."""
    settle()
    measured = measure(level="full", **settings)
    assert as_lists(measured.audio) == as_lists(measure(level="full", cache=False).audio)
    return measured.reader.remembered


@pytest.mark.parametrize("workers", [1, 2])
def test_only_what_is_new_is_read(workers):
    corpus()
    assert [remembered(nj=workers), remembered(nj=workers), remembered(cache=False)] == [0, 4, 0]
    directory({"wav.scp": numbered(["0.wav", "cat 2.wav |", str(write_wav("new.wav", 700))])})
    assert remembered(nj=workers) == 2


def test_no_cache_writes_nothing():
    corpus()
    remembered(cache=False)
    assert not store_path().parent.exists()


def rewritten_with_the_same_times():
    before = os.stat("2.wav")
    write_wav("2.wav", 2320, seed=1)
    os.utime("2.wav", ns=(before.st_atime_ns, before.st_mtime_ns))


def other_program():
    Path("bin").mkdir()
    shutil.copy(shutil.which("cat"), "bin/cat")
    os.environ["PATH"] = f"{Path('bin').absolute()}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("change", "left"),
    [
        (rewritten_with_the_same_times, 3),
        (lambda: os.replace(write_wav("other.wav", 2480, seed=1), "3.wav"), 3),
        (lambda: (os.remove("0.wav"), os.symlink("1.wav", "0.wav")), 3),
        (lambda: os.remove("1.wav"), 3),
        (other_program, 2),
    ],
)
def test_a_changed_input_is_read_again(change, left, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])
    corpus()
    remembered()
    change()
    assert remembered() == left


@pytest.mark.parametrize(
    "entry",
    ["sh script |", "cat $NAME |", "cat 0.w?v |", "tail -c +1 0.wav |", "gone.wav", "script", "cat 0.wav; false |"],
)
def test_unknown_inputs_and_faults_are_never_remembered(entry, monkeypatch):
    monkeypatch.setenv("NAME", "0.wav")
    Path("script").write_text("cat 0.wav\n")
    corpus(entry)
    assert [remembered(), remembered()] == [0, 4]


def test_a_noise_inside_a_nested_pipe_is_an_input():
    need("wav-reverberate")
    write_wav("noise.wav", 3000)
    corpus("wav-reverberate --additive-signals='cat noise.wav |' --snrs=5 --start-times=0 0.wav - |")
    assert [remembered(), remembered()] == [0, 5]
    write_wav("noise.wav", 3000, seed=1)
    assert remembered() == 4


def test_features_are_remembered_with_their_ids():
    entries = list(archive("a.ark", numbered(matrix(11 + at) for at in range(4))).values())
    for order, count in ((entries, 0), (entries, 4), ([*entries[:2], entries[3], entries[2]], 2)):
        directory({"feats.scp": numbered(order)})
        settle()
        measured = measure(level="full")
        assert as_lists(measured.features) == as_lists(measure(level="full", cache=False).features)
        assert measured.reader.remembered == count


def test_a_new_utterance_with_a_longer_id_leaves_the_other_features_remembered():
    entries = archive("a.ark", numbered(matrix(11 + at) for at in range(4)))
    added = archive("b.ark", {f"spk-{'z' * 60}": matrix(9)})
    for table, count in ((entries, 0), (entries | added, 4), (entries, 4)):
        directory({"feats.scp": table})
        settle()
        measured = measure(level="full")
        assert as_lists(measured.features) == as_lists(measure(level="full", cache=False).features)
        assert measured.reader.remembered == count


def test_the_features_of_one_archive_are_remembered_across_shards_and_subsets():
    entries = archive("a.ark", numbered(matrix(1 + at % 9) for at in range(5000)))
    for step, count in ((2, 0), (1, 2500), (1, 5000), (7, 715)):
        directory({"feats.scp": dict(list(entries.items())[::step])})
        settle()
        measured = measure(level="full", nj=2)
        assert as_lists(measured.features) == as_lists(measure(level="full", cache=False).features)
        assert measured.reader.remembered == count
    archive("a.ark", numbered(matrix(1 + at % 9) for at in range(5000)))
    settle()
    assert (measured := measure(level="full")).features and measured.reader.remembered == 0


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_cache_gives_the_same_readings(seed):
    corpus()
    remembered()
    draw, content = random.Random(seed), bytearray(store_path().read_bytes())
    for place in draw.choices([at for at, byte in enumerate(content) if byte], k=1 + 3 * seed):
        content[place] = draw.randrange(256)
    store_path().write_bytes(content[: 5000 if seed % 4 == 3 else None])
    assert remembered() <= 4


def test_a_file_that_is_no_cache_is_made_again():
    corpus()
    store_path().parent.mkdir(parents=True)
    store_path().write_bytes(b"not a database" * 99)
    assert [remembered(), remembered()] == [0, 4]


def test_a_cache_that_cannot_be_made_or_is_locked_is_passed_over(monkeypatch):
    corpus()
    remembered()
    monkeypatch.setattr(store, "_SECONDS_TO_WAIT", 0.01)
    with closing(sqlite3.connect(store_path())) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert remembered() == 0
    assert remembered() == 4
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("0.wav").absolute()))
    assert [remembered(), remembered()] == [0, 0]


def test_the_oldest_are_forgotten_at_the_limit(monkeypatch):
    monkeypatch.setattr(store, "LARGEST", 1 << 16)
    kept = Store()
    for batch in range(200):
        kept.add({b"%d-%d" % (batch, at): bytes(200) for at in range(10)})
    assert (list(kept.values_of([b"0-0", b"199-9"])), store_path().stat().st_size < 1 << 17) == ([b"199-9"], True)


def test_two_runs_at_once_and_what_the_command_says():
    corpus()
    settle()
    words = [sys.executable, "-m", "kaldi_doctor", "frames", "data", "--level", "full"]
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert len({each.communicate()[0] for each in runs}) == 1
    assert "wav.scp: 4 of 4 entries remembered" in run(*words[3:]).stderr
    assert [ask("check", *words[4:], *more)[1]["remembered"] for more in ([], ["--no-cache"])] == [4, 0]


def test_a_pipe_is_run_again_once_its_log_cannot_be_written():
    Path("log").mkdir()
    corpus("cat 0.wav 2> log/errors |")
    assert [remembered(), remembered()] == [0, 5]
    shutil.rmtree("log")
    assert remembered() == 4
    assert measure().audio.fault[4] == Fault.UNCHECKED
    assert measure(level="full").audio.fault[4] == Fault.PIPE_FAILED
