"""`fix --convert-audio` writes pipes that work, and never loses speech over one of its own."""

import random
import shutil
from pathlib import Path

import pytest
from media_support import directory, kaldi_samples, measure, numbered, shell
from support import codes, need, write_wav

from kaldi_doctor import ReadSettings, RepairOptions, check, fix
from kaldi_doctor.media.faults import Fault

WITHOUT_LENGTH = [
    "ffmpeg -v error -i a.wav -f wav - |",
    "sox a.wav -t wav - speed 1.0 |",
    "streamed.wav",
    "zero.wav",
    "cat zero.wav |",
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    need("sox", "ffmpeg", "wav-copy")


def corpus(*entries):
    plain = [str(write_wav("plain.wav", 16000))] * (len(entries) + 1)
    utts = numbered([*entries, *plain])
    return directory({"wav.scp": utts, "text": dict.fromkeys(utts, "a word")})


def converted(level):
    result = fix("data", RepairOptions(convert_audio=True), settings=ReadSettings(level, cache=False))
    return result, [line.split(" ", 1)[1] for line in Path("data/wav.scp").read_text().splitlines()]


def write_second_of_audio(seed):
    rng = random.Random(seed)
    rate, channels, bits = rng.choice([8000, 22050, 44100, 48000]), rng.choice([1, 2]), rng.choice([16, 24])
    shell(f"sox {write_wav('noise.wav', rate, rate, channels)} -b {bits} a.wav")
    shell("ffmpeg -v error -i a.wav -f wav - > streamed.wav")
    head, name, rest = Path("a.wav").read_bytes().partition(b"data")
    Path("zero.wav").write_bytes(head + name + bytes(4) + rest[4:])


@pytest.mark.parametrize("level", ["tables", "headers", "full"])
@pytest.mark.parametrize("seed", range(3))
def test_audio_whose_header_gives_no_length_is_converted_whole(seed, level):
    write_second_of_audio(seed)
    corpus(*WITHOUT_LENGTH)
    result, entries = converted(level)
    assert result.ok and not result.dropped
    assert [kaldi_samples(entry) for entry in entries[: len(WITHOUT_LENGTH)]] == [16000] * len(WITHOUT_LENGTH)
    for audio in measure().audio, measure(level="full").audio:
        assert set(zip(audio.fault, audio.samples)) == {(Fault.NONE, 16000)}
    assert {float(line.split()[1]) for line in Path("data/reco2dur").read_text().splitlines()} == {1}


@pytest.mark.parametrize("seed", range(4))
def test_a_placeholder_that_sox_has_rescaled_is_no_sign_of_a_cut(seed):
    write_second_of_audio(seed)
    Path("cut.wav").write_bytes(Path("a.wav").read_bytes()[:9000])
    sources = [WITHOUT_LENGTH[0], "sox a.wav -t wav - speed 1.0 | tee /dev/null |", "cat cut.wav | tee /dev/null |"]
    corpus(*(f"{source} sox -t wav - -r 8000 -b 16 -c 1 -t wav - |" for source in sources))
    assert list(measure(level="full").audio.fault[:3]) == [Fault.NONE, Fault.NONE, Fault.CUT_SHORT]


@pytest.mark.parametrize("entry", ["cat deep.wav; true |", "cat 'deep&.wav' |", "cat deep.wav || cat other.wav |"])
def test_the_whole_command_is_converted(entry):
    shell(f"sox {write_wav('a.wav', 16000)} -b 24 deep.wav")
    shutil.copy("deep.wav", "deep&.wav")
    corpus(entry)
    result, entries = converted("full")
    assert result.ok and kaldi_samples(entries[0]) == 16000


def test_an_entry_stays_as_it_is_if_its_pipe_would_fail(monkeypatch):
    shell(f"sox {write_wav('a.wav', 16000)} -b 24 deep.wav; mkdir bin; echo 'exit 1' > bin/sox; chmod +x bin/sox")
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
    corpus("deep.wav")
    result, entries = converted("full")
    assert (result.outcome, entries[0], codes(result, "error")) == ("unchanged", "deep.wav", ["audio-format"])


@pytest.mark.parametrize("entry", ["wav-copy deep.wav - |", "deep.ark:2"])
def test_no_conversion_is_offered_where_a_pipe_cannot_help(entry):
    shell(f"sox {write_wav('a.wav', 16000)} -b 24 deep.wav; printf 'a ' | cat - deep.wav > deep.ark")
    (finding,) = [each for each in check(corpus(entry)).findings if each.code == "audio-format"]
    assert not finding.commands
    assert converted("headers")[0].outcome == "unchanged"
