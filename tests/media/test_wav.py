import os
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from media_support import chunk, directory, faults, is_plain_wav, kaldi_samples, measure, noise, numbered, wav_bytes
from support import need

from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.column import Column

BODY = noise(2000)
PCM_GUID = struct.pack("<HHI4I", 22, 16, 4, 1, 0x00100000, 0xAA000080, 0x719B3800)
FILES = {
    "plain": (wav_bytes(BODY), Fault.NONE, 2000),
    "big-endian": (wav_bytes(BODY, order=">"), Fault.NONE, 2000),
    "extensible": (wav_bytes(BODY, code=0xFFFE, extension=PCM_GUID), Fault.NONE, 2000),
    "stereo": (wav_bytes(BODY, channels=2), Fault.NONE, 1000),
    "long chunk first": (wav_bytes(BODY, before=chunk(b"LIST", bytes(9000))), Fault.NONE, 2000),
    "chunk last": (wav_bytes(BODY, after=chunk(b"bext", bytes(900))), Fault.NONE, 2000),
    "id3 tag last": (wav_bytes(BODY) + b"ID3\3" + b"x" * 900, Fault.NONE, 2000),
    "padding last": (wav_bytes(BODY) + bytes(900), Fault.NONE, 2000),
    "odd chunk, no pad": (wav_bytes(BODY, before=chunk(b"note", b"abc")), Fault.NONE, 2000),
    "size 0": (wav_bytes(BODY, declared=0), Fault.NONE, 2000),
    "size of sox": (wav_bytes(BODY, declared=0x7FFFF000), Fault.NONE, 2000),
    "size of arecord": (wav_bytes(BODY, declared=0x80000000), Fault.NONE, 2000),
    "riff size 0": (wav_bytes(BODY, declared=100, riff_size=0), Fault.NONE, 2000),
    "no size, chunk last": (wav_bytes(BODY, declared=0xFFFFFFFF, after=chunk(b"LIST", bytes(12))), Fault.NONE, 2010),
    "cut": (wav_bytes(BODY)[:2044], Fault.CUT_SHORT, 1000),
    "understated": (wav_bytes(BODY, declared=1000), Fault.UNDERSTATED, 500),
    "two files joined": (wav_bytes(BODY) * 2, Fault.UNDERSTATED, 2000),
    "odd chunk": (wav_bytes(BODY, before=chunk(b"note", b"abc") + b"\0"), Fault.NONE, 2000),
    "8 bits": (wav_bytes(BODY, bits=8), Fault.NONE, 4000),
    "float": (wav_bytes(bytes(len(BODY)), bits=32, code=3), Fault.NONE, 1000),
    "byte rate": (wav_bytes(BODY, byte_rate=16000), Fault.NONE, 2000),
    "block size": (wav_bytes(BODY, block=4), Fault.NONE, 2000),
    "no samples": (wav_bytes(b""), Fault.EMPTY, -1),
    "no bytes": (b"", Fault.EMPTY, -1),
    "half a header": (wav_bytes(BODY)[:30], Fault.DAMAGED, -1),
    "no channels": (wav_bytes(BODY, channels=0), Fault.DAMAGED, -1),
    "a web page": (b"<html>Not found</html>", Fault.DAMAGED, -1),
}


def read(contents, **settings):
    for index, content in enumerate(contents):
        Path(f"{index}.wav").write_bytes(content)
    directory({"wav.scp": numbered(f"{index}.wav" for index in range(len(contents)))})
    return measure(**settings).audio


@pytest.mark.parametrize("level", ["headers", "full"])
def test_each_kind_of_file(level):
    audio = read([content for content, _, _ in FILES.values()], level=level)
    assert dict(zip(FILES, zip(faults(audio), audio.samples))) == {name: case[1:] for name, case in FILES.items()}


def test_kaldi_reads_the_same_samples():
    need("wav-copy")
    audio = read([content for content, _, _ in FILES.values()])
    accepted = np.where(is_plain_wav(audio), audio.samples, -1)
    assert dict(zip(FILES, accepted)) == {name: kaldi_samples(f"{at}.wav") or -1 for at, name in enumerate(FILES)}


def test_a_pipe_gives_what_the_file_does():
    files = read([content for content, _, _ in FILES.values()], level="full")
    directory({"wav.scp": numbered(f"tail -c +1 {index}.wav |" for index in range(len(FILES)))})
    piped = measure(level="full").audio
    assert list(piped.samples) == list(files.samples)
    assert list(piped.digest) == list(files.digest)


def test_offsets_into_an_archive():
    Path("all.ark").write_bytes(b"a " + wav_bytes(BODY) + b"b " + wav_bytes(BODY[:1000]))
    directory({"wav.scp": numbered(["all.ark:4048", "all.ark:2", "all.ark:3", f"all.ark:{'9' * 40}"])})
    audio = measure(level="full").audio
    assert faults(audio) == [Fault.NONE, Fault.NONE, Fault.BAD_OFFSET, Fault.BAD_OFFSET]
    assert list(audio.samples) == [500, 2000, -1, -1]


def test_what_is_no_file_is_a_fault_and_no_wait():
    os.mkfifo("fifo")
    os.mkdir("folder")
    os.symlink("loop", "loop")
    directory({"wav.scp": numbered(["fifo", "folder", "loop", "x" * 5000, "-", "ark:x.ark"])})
    assert faults(measure(level="full").audio) == [*[Fault.UNREADABLE] * 3, Fault.MISSING, *[Fault.BAD_ENTRY] * 2]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(min(len(content), 120) + 1)
        content[place : place + rng.choice([1, 1, 2, 4])] = rng.choice(
            [rng.randbytes(1), rng.randbytes(4), b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4), b""]
        )
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.2 else content)


@pytest.mark.parametrize("level", ["headers", "full"])
def test_mutated_headers_never_crash(level):
    rng, seeds = random.Random(1), [content for content, _, _ in FILES.values()]
    for container in ("FLAC", "NIST", "AIFF", "AU", "RF64", "OGG"):
        soundfile.write("seed", [0.1] * 300, 8000, format=container)
        seeds += [Path("seed").read_bytes()] * 3
    audio = read([mutated(rng.choice(seeds), rng) for _ in range(1500)], level=level)
    assert {Fault.NONE, Fault.DAMAGED, Fault.CUT_SHORT} <= set(faults(audio))
    assert (audio.samples[(audio.fault == 0) & is_plain_wav(audio)] > 0).all()


def test_mutated_files_that_pass_are_read_alike_by_kaldi():
    need("wav-copy")
    rng = random.Random(2)
    audio = read([mutated(rng.choice(list(FILES.values())[:14])[0], rng) for _ in range(300)])
    passed = np.flatnonzero((audio.samples > 0) & is_plain_wav(audio))[:50]
    assert len(passed) == 50
    assert [audio.samples[index] for index in passed] == [kaldi_samples(f"{index}.wav") for index in passed]


def test_a_name_outside_an_scp_table_is_always_a_file():
    names = ["a|b.wav", "~c.wav", "d.wav:12", "touch ran |"]
    for name in names:
        Path(name).write_bytes(wav_bytes(BODY))
    audio = MediaReader(ReadSettings("full")).read_files(Column.of([*names, "cat gone.wav"]))
    assert (list(audio.samples), faults(audio)[-1], Path("ran").exists()) == ([2000] * 4 + [-1], Fault.MISSING, False)
