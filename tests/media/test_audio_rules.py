import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from media_support import archive, directory, findings, found, is_droppable, matrix, measure, noise, numbered, wav_bytes
from support import need, write_wav

from kaldi_doctor.repair.conversion import conversions

LAST = ["spk-00003"]


def corpus(last=None, entry="audio/3.wav", **tables):
    """Three sound files of 0.5 s, and a fourth entry with the given content."""
    for index in range(4):
        write_wav(f"audio/{index}.wav", 8000, seed=index)
    if last is not None:
        Path("audio/3.wav").write_bytes(last)
    return directory({"wav.scp": numbered([*(f"audio/{index}.wav" for index in range(3)), entry]), **tables})


def segmented(*times, **how):
    return corpus(segments={f"spk-s{at}": f"spk-00003 {span}" for at, span in enumerate(times)}, **how)


def with_features():
    return {"feats.scp": archive("a.ark", numbered(matrix(48) for _ in range(4)))}


def tone(gain):
    return wav_bytes(np.clip(gain * np.sin(np.arange(8000) * 0.0731), -32768, 32767).astype("<i2").tobytes())


@pytest.mark.parametrize(
    ("content", "severity", "code", "droppable"),
    [
        (wav_bytes(b""), "error", "audio-empty", True),
        (b"hello", "error", "audio-damaged", True),
        (wav_bytes(noise(8000))[:9000], "error", "audio-cut-short", True),
        (wav_bytes(noise(8000), declared=9000), "error", "audio-header-understates", False),
        (wav_bytes(noise(9000), bits=24), "error", "audio-format", False),
        (wav_bytes(noise(4000), rate=8000), "error", "audio-rate", False),
        (wav_bytes(noise(399)), "error", "audio-too-short", True),
        (wav_bytes(noise(4000), channels=2), "warning", "audio-channels", False),
        (wav_bytes(bytes(8000)), "warning", "audio-silent", False),
        (tone(60000), "warning", "audio-clipped", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_file_gives_one_finding(content, severity, code, droppable):
    corpus(content)
    assert found(level="full") == [(severity, code, LAST)]
    (finding,) = findings(level="full")
    assert (finding.line, is_droppable(finding)) == (4, droppable)


@pytest.mark.parametrize("content", [wav_bytes(noise(400)), tone(32700), tone(600)], ids=["one frame", "loud", "quiet"])
def test_near_misses_pass(content):
    corpus(content)
    assert found(level="full") == []


@pytest.mark.parametrize(
    ("entry", "level", "code"),
    [
        ("~/a.wav", "tables", "entry-tilde"),
        ("cat audio/3.wav | cat", "tables", "entry-malformed"),
        ("ark:audio/3.wav", "tables", "entry-malformed"),
        ("audio/3.wav[0:9]", "tables", "range-malformed"),
        ("cat audio/3.wav", "headers", "pipe-lacks-bar"),
        ("audio/my file.wav", "headers", "file-missing"),
        ("audio", "headers", "file-unreadable"),
        ("no-such-program audio/3.wav |", "headers", "program-missing"),
        ("cat audio/3.wav; exit 1 |", "full", "pipe-fails"),
    ],
)
def test_one_bad_entry_gives_one_finding(entry, level, code):
    corpus(entry=entry)
    assert found(level=level) == found(level="full") == [("error", code, LAST)]


def test_unchecked_pipes_are_counted_until_they_are_run():
    corpus(entry="tail -c +1 audio/3.wav |")
    assert (found(), found(level="full")) == ([("note", "pipes-unchecked", LAST)], [])


def test_the_same_audio_twice():
    twins = [("warning", "audio-repeated", ["spk-00001", *LAST])]
    corpus(entry="audio/1.wav")
    assert found(level="tables") == found(level="full") == twins
    corpus(entry="cat audio/1.wav |")
    assert (found(), found(level="full")) == ([], twins)


@pytest.mark.parametrize(("span", "codes"), [("0.25 0.5", []), ("0.01 0.25", ["audio-repeated"])])
def test_recordings_may_share_a_file_out(span, codes):
    corpus(entry="audio/1.wav", segments={"spk-a": "spk-00001 0 0.25", "spk-b": f"spk-00003 {span}"})
    assert [code for _, code, _ in found()] == codes


def test_paths_of_another_working_directory_are_said_once(tmp_path):
    corpus()
    os.chdir("data")
    (finding,) = findings(".")
    assert (finding.code, finding.count, is_droppable(finding)) == ("files-elsewhere", 4, False)
    assert f"`cd {tmp_path}`" in finding.hint


def test_the_hint_for_a_moved_corpus_mends_it():
    need("perl")
    corpus()
    Path("data/wav.scp").write_text(
        Path("data/wav.scp").read_text().replace(" audio", " /home/a b/$x@y/audio").replace("$", "")
    )
    (finding,) = findings()
    subprocess.run(finding.commands[0], check=True)
    assert found() == []


def test_lost_audio_is_a_warning_while_features_exist():
    corpus(entry="gone.wav", **with_features())
    assert found() == [("warning", "file-missing", LAST)]
    assert not is_droppable(findings()[0])


@pytest.mark.parametrize(
    ("config", "codes"),
    [
        ("--sample-frequency=16000", ["audio-rate"]),
        ("--sample-frequency=44100", ["config-rate"]),
        ("--allow-upsample", []),
        ("--allow-upsample\n--channel=1", ["audio-channels"]),
        ("--allow-upsample\n--min-duration=0.6", ["audio-too-short"]),
    ],
)
def test_audio_against_the_config(config, codes):
    corpus(wav_bytes(noise(8000), rate=8000))
    Path("mfcc.conf").write_text(config)
    assert [code for _, code, _ in found(feat_config="mfcc.conf")] == codes


def test_segments_against_their_recording():
    segmented("0 0.51", "0.1 1.0", "0.1 1.01", "0.6 0.8", "0.41 0.6", "-1 0.2", "0.3 0.2")
    assert found() == [
        ("error", "segment-past-end", ["spk-s2", "spk-s3", "spk-s4"]),
        ("warning", "segment-overrun", ["spk-s1"]),
    ]


def test_a_cut_recording_explains_its_segments():
    segmented("0 0.2", "0.3 0.5", last=wav_bytes(noise(8000))[:4000])
    assert found() == [("error", "audio-cut-short", LAST)]


def test_stereo_stops_segments():
    segmented("0 0.2", last=wav_bytes(noise(16000), channels=2))
    assert found() == [("error", "audio-channels", LAST)]


def test_conversion_touches_only_what_needs_it():
    need("sox")
    corpus(wav_bytes(noise(9000), rate=8000, channels=2, bits=24))
    ((row, pipe),) = conversions(measure()).items()
    corpus(wav_bytes(noise(9000), rate=8000, channels=2, bits=24), pipe)
    assert (row, found(level="full")) == (3, [])
