"""Every format has a length and is heard, and what some reader decodes is never dropped."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from cases_support import LAST_FILE, as_packed, column, doctor, entry, healthy, low_passed, tables
from faults_support import contents
from support import codes, need, write_tables

from kaldi_doctor import CheckOptions, ReadSettings, check

TOOLKITS = ["kaldi", "espnet", "wenet", "funasr", "wespeaker", "lhotse"]
LOSSLESS = [("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("WAV", "PCM_24"), ("WAV", "FLOAT"), ("W64", "DOUBLE")]
LOSSLESS += [("AIFF", "PCM_32"), ("NIST", "PCM_16"), ("CAF", "ALAC_16")]
LOSSY = [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III"), ("WAV", "ULAW"), ("WAV", "PCM_U8")]


def store(samples, kind, subtype):
    soundfile.write("other", samples, 16000, subtype, format=kind)
    entry("other")()


def checked(toolkit="espnet", level="full"):
    return check("data", CheckOptions(toolkit=toolkit), ReadSettings(level))


@pytest.mark.parametrize("level", ["headers", "full"])
@pytest.mark.parametrize("form", LOSSLESS + LOSSY, ids="-".join)
def test_each_format_has_the_length_that_soundfile_reads(form, level):
    healthy()
    store(low_passed(8000), *form)
    result = checked(level=level)
    assert (codes(result), result.measured.audio.samples[-1]) == ([], len(soundfile.read("other")[0]))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", LOSSLESS, ids="-".join)
def test_equal_samples_are_a_copy_in_any_lossless_format(form, piped):
    healthy()
    store(soundfile.read("wav/bob-1.wav")[0], *form)
    entry("cat other |" if piped else "other")()
    assert codes(checked()) == ["audio-repeated"]


@pytest.mark.parametrize("form", [LOSSLESS[0], LOSSLESS[3], *LOSSY[:3]], ids="-".join)
def test_silence_and_segments_are_checked_in_any_format(form):
    healthy()
    store(np.zeros(16000), *form)
    tables(segments=[f"{line} 0 1.55" for line in column("ann-1", "ann-2", "bob-1", "bob-2")])()
    assert codes(checked()) == ["segment-past-end", "audio-silent"]
    assert {"audio-format", "audio-silent"} <= set(codes(checked("kaldi")))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.97])
def test_a_cut_flac_is_found_by_decoding(share):
    healthy()
    store(low_passed(8000), "FLAC", "PCM_16")
    Path("other").write_bytes((whole := Path("other").read_bytes())[: int(share * len(whole))])
    assert codes(checked(), "error") == ["audio-cut-short"]


def test_a_flac_that_has_only_its_header_left_is_damaged():
    need("ffmpeg")
    healthy()
    store(low_passed(8000), "FLAC", "PCM_16")
    Path("other").write_bytes(Path("other").read_bytes()[:42] + b"\x7f" * 900)
    assert codes(checked("wenet")) in (["audio-damaged"], ["audio-cut-short"])  # libsndfile 1.2.0 still opens it


def test_a_rare_format_in_a_pipe_is_not_taken_for_damage():
    healthy()
    store(low_passed(8000), "IRCAM", "PCM_16")
    entry("cat other |")()
    assert checked().ok


def test_a_flac_stream_without_a_length_is_read_to_its_end():
    need("ffmpeg")
    healthy()
    entry(f"ffmpeg -nostdin -v error -i {LAST_FILE} -f flac - |")()
    result = checked()
    assert (codes(result), result.measured.audio.samples[-1]) == ([], 30400)


def test_ffmpeg_measures_what_libsndfile_cannot():
    need("ffmpeg")
    healthy()
    subprocess.run(["ffmpeg", "-v", "error", "-i", LAST_FILE, "it's.wv"], check=True)
    entry("it's.wv")()
    assert "not measured" in checked("wenet", "headers").findings[0].message
    result = checked("wenet")
    assert (codes(result), result.measured.audio.samples[-1]) == (["audio-needs-ffmpeg"], 30400)
    assert codes(checked()) == ["audio-format"]


def stored_as(name, content):
    return lambda: (Path(name).write_bytes(content()), entry(name)())


def padded_mp3():
    store(low_passed(8000), *LOSSY[2])
    return bytes(700) + Path("other").read_bytes()


DECODABLE = {
    "packed": as_packed,
    "columns": entry(f"{LAST_FILE} {LAST_FILE}"),
    "headerless": stored_as("a.pcm", lambda: LAST_FILE.read_bytes()[44:]),
    "padded MP3": stored_as("a.mp3", padded_mp3),
    "video": stored_as("a.avi", lambda: b"RIFF\0\0\1\0AVI LIST"),
    "rare": lambda: store(low_passed(8000), "VOC", "PCM_16"),
}


@pytest.mark.parametrize("toolkit", TOOLKITS)
@pytest.mark.parametrize("name", DECODABLE)
def test_no_repair_drops_audio_that_some_reader_decodes(name, toolkit):
    healthy()
    DECODABLE[name]()
    before = contents("data")
    assert doctor("fix", "data", "--toolkit", toolkit, "--level", "full")[1]["utterances_kept"] == 4
    assert contents("data") == before


@pytest.mark.parametrize(
    ("audio_format", "change", "found"),
    [
        ("flac", as_packed, ["audio-packed"]),
        ("flac.ark", as_packed, ["audio-format"]),
        ("wav", DECODABLE["columns"], ["audio-format", "audio-channels"]),
        ("multi_wav", DECODABLE["columns"], ["audio-channels"]),
        ("multi_wav", entry(f"{LAST_FILE} gone.wav"), ["file-missing"]),
        ("wav", entry(f"cat {LAST_FILE} |"), ["entry-unsupported"]),
    ],
)
def test_a_dump_has_to_be_as_its_audio_format_says(audio_format, change, found):
    write_tables(healthy(), {"feats_type": "raw\n", "audio_format": f"{audio_format}\n"})
    change()
    assert codes(checked(None)) == found


def test_packed_audio_is_heard_and_a_cut_archive_is_found():
    write_tables(healthy(), {"feats_type": "raw\n"})
    as_packed()
    audio = checked().measured.audio
    assert (audio.samples[-1], audio.swing[-1] > 5000) == (30400, True)
    Path("flac.ark").write_bytes(Path("flac.ark").read_bytes()[:-9])
    assert codes(checked(level="headers")) == ["audio-cut-short"]


@pytest.mark.parametrize("level", ["headers", "full"])
@pytest.mark.parametrize(("options", "copies"), [("-q:a 4 -write_xing 0", 1), ("-id3v2_version 0", 2)])
def test_an_mp3_that_only_libsndfile_cuts_is_whole(options, copies, level):
    need("ffmpeg")
    healthy()
    fading = f"ffmpeg -v error -i wav/bob-2.wav -af volume=0:enable=gt(t\\,0.3) {options} b.mp3"
    subprocess.run(fading.split(), check=True)
    Path("b.mp3").write_bytes(Path("b.mp3").read_bytes() * copies)
    entry("b.mp3")()
    assert len(soundfile.read("b.mp3")[0]) < 20000 * copies
    for toolkit, found in (("espnet", "audio-format"), ("wenet", "audio-needs-ffmpeg")):
        report = doctor("check", "data", "--toolkit", toolkit, "--level", level)[1]
        codes = {each["code"] for each in report["findings"]}
        assert found in codes and "audio-cut-short" not in codes
        assert doctor("fix", "data", "--toolkit", toolkit, "--level", level)[1]["utterances_kept"] == 4
