"""The models of pipes on random command lines, and on the faults that they name."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from media_support import archive, directory, faults, found, matrix, measure, numbered
from random_pipes_support import FAMILIES, RandomPipes, compare
from support import need, write_wav

from kaldi_doctor import check
from kaldi_doctor.media.faults import Fault


def read(*commands):
    directory({"wav.scp": numbered(f"{command} |" for command in commands)})
    return measure().audio


def stand_in(name, content=b""):
    """A program that is only looked at."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    os.chmod(name, 0o755)


@pytest.mark.parametrize("family", FAMILIES)
def test_what_a_model_says_of_a_random_line_is_so(family):
    if family == "sph2pipe" and not shutil.which(family):
        pytest.skip("needs sph2pipe on PATH, which is built from source")
    need("wav-copy", "sox", "ffmpeg", *([] if family == "chain" else [family]))
    pipes = RandomPipes(1, variants=1)
    results = {command: compare(command) for command in (pipes.command(family) for _ in range(16))}
    assert {command: result for command, result in results.items() if result.verdict == "wrong"} == {}
    assert Counter(result.verdict for result in results.values())["works"] > 0


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sox a.wav -t wav - sinc 300-4000", "sinc at 4000 Hz"),
        ("sox a.wav -t wav - rate 4k highpass 3k", "rate is 4000 Hz there"),
        ("sox a.wav -t wav - remix 1,2", "channel 2"),
        ("sox a.wav -t wav - trim 0.3 =0.2", "ends before it starts"),
        ("sox a.wav -t wav -v 0.5 -", "-v only before its input"),
        ("sox a.wav -t wav - -r 16000", "'-r' after"),
        ("sox a.wav -", "-t wav"),
        ("sox -t aiff a.wav -t wav -", "to read aiff"),
        ("sox a.wav -r 16000 b.wav", "writes the file 'b.wav'"),
        ("ffmpeg -i a.wav -", "-f wav"),
        ("ffmpeg -i a.wav -ar 16000 b.wav", "writes the file 'b.wav'"),
        ("ffmpeg -i a.wav -f wav", "no output"),
        ("ffmpeg -i a.wav -f wav /dev/stdout", "overwrite"),
        ("ffmpeg -ar 16000 -i a.wav -f wav -", "-ar before -i"),
        ("ffmpeg -i a.wav -ss 0.3 -to 0.2 -f wav -", "-to"),
        ("flac -d a.wav", "without -c"),
        ("sph2pipe -f wav -p -c a.wav", "1 or 2"),
        ("sph2pipe -f wav -p", "needs an input"),
        ("wav-reverberate --snr=3 a.wav -", "no option '--snr'"),
        ("wav-reverberate a.wav - --duration=1", "gets 3 words"),
        ("wav-reverberate --additive-signals=a.wav a.wav -", "needs --snrs"),
        ("wav-reverberate --additive-signals=a.wav,a.wav --snrs=1 --start-times=0,0 a.wav -", "1 value for 2 noises"),
        ("wav-reverberate --additive-signals=fast.wav --snrs=1 --start-times=0 a.wav -", "16000 Hz"),
        ("wav-reverberate --impulse-response=a.wav --rir-channel=1 a.wav -", "--rir-channel=1"),
    ],
)
def test_a_sure_failure_has_its_reason(command, reason):
    write_wav("a.wav", 4000, 8000)
    write_wav("fast.wav", 4000, 16000)
    stand_in(f"bin/{command.split()[0]}")
    audio = read(f"bin/{command}")
    assert faults(audio) == [Fault.PIPE_FAILED]
    assert reason in audio.detail[0]


def test_ffmpeg_ignores_options_after_its_output():
    write_wav("a.wav", 4410, 44100)
    stand_in("bin/ffmpeg")
    audio = read("bin/ffmpeg -i a.wav -f wav - -ar 16000 -t 0.05", "bin/ffmpeg -i a.wav -f wav -ar 16000 -t 0.05 -")
    assert (list(audio.rate), list(audio.samples)) == ([44100, 16000], [4410, 800])


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("bin/ffmpeg -y -i a.wav -f wav /dev/stdout", Fault.NONE),
        ("bin/ffmpeg -i a.wav -f wav /dev/fd/1", Fault.UNCHECKED),
        ("bin/sox a.wav -t wav /dev/stdout", Fault.UNCHECKED),
        ("bin/sox a.wav b.wav | cat b.wav", Fault.UNCHECKED),
        ("bin/ffmpeg -i a.wav b.wav | bin/sox -t wav - -t wav -", Fault.PIPE_FAILED),
        ("bin/ffmpeg -i a.wav -f s16le - | bin/sox -t wav - -t wav -", Fault.PIPE_FAILED),
        ("bin/ffmpeg -i a.wav -f s16le - | bin/ffmpeg -i - -f wav -", Fault.UNCHECKED),
    ],
)
def test_only_an_output_that_is_sure_to_be_lost_is_a_failure(command, fault):
    write_wav("a.wav", 4000)
    stand_in("bin/sox"), stand_in("bin/ffmpeg")
    assert faults(read(command)) == [fault]


def test_raw_samples_from_ffmpeg_are_not_wav():
    write_wav("a.wav", 4000)
    stand_in("bin/ffmpeg")
    read("bin/ffmpeg -i a.wav -f s16le -")
    assert ("error", "audio-format") in [each[:2] for each in found()]


def test_the_rate_that_a_pipe_makes_is_not_said_of_its_file():
    write_wav("a.wav", 4000)
    stand_in("bin/sox")
    data = directory({"wav.scp": numbered(["a.wav", "a.wav", "bin/sox a.wav -r 8k -t wav - |"])})
    (finding,) = [each for each in check(data).findings if each.code == "audio-rate"]
    assert finding.message.endswith("|' gives 8000 Hz")


def test_a_cut_past_the_end_is_not_blamed_on_the_file():
    write_wav("a.wav", 4000), write_wav("empty.wav", 0)
    stand_in("bin/ffmpeg")
    audio = read(*(f"bin/ffmpeg -ss 9 -i {name}.wav -f wav -" for name in ("a", "empty")))
    assert (faults(audio), ["cuts" in detail for detail in audio.detail]) == ([Fault.EMPTY] * 2, [True, False])


def test_map_channel_depends_on_the_installed_ffmpeg():
    write_wav("a.wav", 4000, channels=2)
    versions = {"5": b"map_metadata\0map_channel\0", "7": b"map_metadata\0", "script": b"#!/bin/sh\n"}
    for folder, content in versions.items():
        stand_in(f"{folder}/ffmpeg", content)
    audio = read(*(f"{Path.cwd()}/{folder}/ffmpeg -i a.wav -map_channel 0.0.1 -f wav pipe:1" for folder in versions))
    assert (faults(audio), audio.channels[0]) == ([Fault.NONE, Fault.NO_PROGRAM, Fault.UNCHECKED], 1)


def test_a_doubt_or_a_missing_program_inside_wav_reverberate_shows():
    write_wav("a.wav", 4000)
    for program in ("sox", "wav-reverberate"):
        stand_in(f"bin/{program}")
    audio = read(
        "bin/sox a.wav -t wav - fade x | bin/wav-reverberate --duration=1 - -",
        "bin/wav-reverberate --impulse-response='gone/sox a.wav -t wav - |' a.wav -",
        "bin/wav-reverberate --shift-output=f --impulse-response='bin/wav-reverberate --duration=2 a.wav - |' a.wav -",
    )
    assert (faults(audio), audio.samples[2]) == ([Fault.UNCHECKED, Fault.NO_PROGRAM, Fault.NONE], 35999)


def test_nothing_is_refused_at_a_rate_that_is_unknown():
    Path("a.webm").write_bytes(b"\x1a\x45\xdf\xa3" + bytes(99))
    Path("a.ul").write_bytes(bytes(99))
    for program in ("sox", "ffmpeg"):
        stand_in(f"bin/{program}")
    filtered = "bin/ffmpeg -i a.webm -f wav - | bin/sox -t wav - -t wav - lowpass 3k"
    assert faults(read(filtered, "bin/ffmpeg -ar 8000 -i a.ul -f wav -")) == [Fault.UNCHECKED] * 2


def test_placeholders_for_audio_are_passed_over_only_beside_features():
    directory({"wav.scp": numbered(["<DUMMY>"] * 2)})
    assert "error" in [severity for severity, _, _ in found()]
    shutil.rmtree("data")
    directory({"wav.scp": numbered(["<DUMMY>"] * 2), "feats.scp": archive("a.ark", numbered([matrix(9), matrix(8)]))})
    assert found() == []
