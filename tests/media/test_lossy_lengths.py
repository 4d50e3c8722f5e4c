"""The lengths of MP3, Opus and Vorbis, from their headers."""

import contextlib
import random
from pathlib import Path

import pytest
from cases_support import doctor
from media_support import directory, found, shell
from random_pipes_support import compare
from support import need, write_wav

from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.faults import Fault, Unusable

ENCODINGS = {
    "a.mp3": "",
    "bare.mp3": "-write_xing 0",
    "varying.mp3": "-write_xing 0 -q:a 5 -write_id3v1 1 -metadata title=x",
    "a.opus": "",
    "late.opus": "-output_ts_offset 5 -frame_duration 60",
    "a.ogg": "",
}


@pytest.fixture(autouse=True)
def encoded():
    need("ffmpeg")
    write_wav("a.wav", 50001, 22050)
    shell(f"ffmpeg -nostdin -v 0 -i a.wav {' '.join(f'{options} {name}' for name, options in ENCODINGS.items())}")


def test_lengths_are_those_that_ffmpeg_decodes():
    need("wav-copy")
    commands = [f"ffmpeg -i {name} -ar 16000 -f wav -" for name in ENCODINGS]
    commands += ["ffmpeg -ss 0.97 -i a.mp3 -f wav -", "ffmpeg -i a.opus -ss 0.5 -to 00:01.25 -f wav -"]
    assert {command: compare(command).verdict for command in commands} == dict.fromkeys(commands, "works")


def test_aac_gets_an_estimate():
    need("wav-copy")
    shell("ffmpeg -nostdin -v 0 -i a.wav -ar 16000 a.m4a")
    verdict, told, real = compare("ffmpeg -v 8 -i a.m4a -f wav -acodec pcm_s16le -")
    assert (verdict, told[:2]) == ("estimated", real[:2])
    assert abs(told[2] - real[2]) <= 1024


@pytest.mark.parametrize("name", ["a.mp3", "a.opus"])
def test_a_truncated_file_is_cut_short(name):
    whole, content = describe_file(name), Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) * 3 // 4])
    part = describe_file(name)
    assert (whole.damage, part.damage) == (Fault.NONE, Fault.CUT_SHORT)
    assert 0 < part.samples < whole.samples


def test_an_estimate_gives_marked_frames_and_condemns_nothing():
    content = Path("varying.mp3").read_bytes()
    Path("a.mp3").write_bytes(content[:3000] + bytes(7) + content[3000:])
    entry = "ffmpeg -i a.mp3 -f wav - |"
    directory({"wav.scp": {"a-1": entry}})
    status, result = doctor("frames", "data")
    assert (status, result["exact"], result["source"]) == (0, False, "headers")
    assert result["num_frames"] == pytest.approx(230, rel=0.5)
    directory({"wav.scp": {"r": entry}, "segments": {"a-1": "r 1 9"}, "reco2dur": {"r": 9}})
    assert [code for _, code, _ in found()] == ["pipes-unchecked"]


def test_damaged_files_never_crash():
    rng, lengths = random.Random(0), []
    for _ in range(1500):
        content = bytearray(Path(rng.choice(list(ENCODINGS))).read_bytes())
        for _ in range(rng.randrange(5)):
            content[rng.randrange(rng.choice([60, 300, len(content)]))] = rng.choice([0, 255, rng.randrange(256)])
        Path("damaged").write_bytes(content[: rng.choice([None, rng.randrange(400), rng.randrange(len(content))])])
        with contextlib.suppress(Unusable):
            lengths.append(describe_file("damaged").samples)
    assert min(lengths) == -1 and max(lengths) <= 1 << 43
