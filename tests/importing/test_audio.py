"""Finding the audio, pipes, and the directory on disk."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import soundfile
from importing_support import imported, left_out, table
from support import ask, codes, kaldi_recipe, need, run, write_wav

from kaldi_doctor import DoctorError, ReadSettings, check

ODD_NAMES = ["a b", "it's", "$(touch hit)", "a;b|c", "-x", "st*r[1]", "ark:é", "~ \\"]


def write_audio(path, samples=16000, rate=16000, channels=1):
    wav = write_wav("plain.wav", samples, rate, channels, seed=len(str(path)))
    soundfile.write(f"./{path}", soundfile.read(wav)[0], rate)


def listing(paths):
    return "".join(json.dumps({"wav": path, "txt": "a", "spk": str(n % 2)}) + "\n" for n, path in enumerate(paths))


@pytest.mark.parametrize("level", ["tables", "headers"])
def test_odd_file_names_reach_kaldi(level):
    need("sox", "wav-to-duration")
    paths = [name + suffix for name in ODD_NAMES for suffix in (".wav", ".flac")]
    for number, path in enumerate(paths):
        write_audio(path, 8000 + 160 * number)
    assert imported(listing(paths), level=level).utterances == len(paths)
    printed = subprocess.run(["wav-to-duration", "scp:data/wav.scp", "ark,t:-"], capture_output=True, check=True).stdout
    assert sorted(round(100 * float(line.split()[1])) for line in printed.splitlines()) == list(range(50, 66))
    assert not Path("hit").exists()


def test_mixed_audio_passes_the_full_check_and_kaldis_scripts(tmp_path):
    need("sox", "ffmpeg", "compute-mfcc-feats")
    write_audio("a.wav"), write_audio("b c.wav"), write_audio("d.wav", 8000, 8000), write_audio("e.wav", channels=2)
    write_audio("f.flac", 44100, 44100), write_audio("g.ogg", 48000, 48000)
    result = imported(listing(["a.wav", "b c.wav", "d.wav", "e.wav", "f.flac", "g.ogg"]), level="full")
    assert (result.converted, result.sample_rate, table("wav.scp")["0-a"]) == (4, 16000, f"{tmp_path}/a.wav")
    assert codes(check("data", settings=ReadSettings("full", nj=1)), "error") == []
    kaldi_recipe(tmp_path)
    script = """. ./path.sh; mkdir conf; touch conf/mfcc.conf; utils/data/perturb_data_dir_speed.sh 0.9 data slow
        steps/make_mfcc.sh --nj 1 slow; utils/validate_data_dir.sh slow"""
    subprocess.run(["bash", "-ec", script], check=True, capture_output=True)
    assert len(Path("slow/feats.scp").read_text().splitlines()) == 6


def test_plain_wav_keeps_its_rate_unless_one_is_asked_for():
    need("sox")
    write_audio("a.wav", 22050, 22050)
    assert imported(listing(["a.wav"]), level="headers").converted == 0
    assert imported(listing(["a.wav"]), level="headers", sample_rate=8000).sample_rate == 8000


def test_a_missing_converter_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DoctorError, match="install ffmpeg"):
        imported(listing(["a.mp3"]))


def test_rows_that_check_would_fault_are_left_out():
    for name in "abcde":
        write_audio(f"{name}.wav")
    Path("b.wav").write_bytes(Path("b.wav").read_bytes()[:9000])
    Path("c.wav").write_text("")
    rows = [
        "a.wav,x,0,",
        "b.wav,x,0,0.2",
        "c.wav,x,0,1",
        "gone.wav,x,0,1",
        "d.wav,x,0,9",
        "e.wav,<s> x,0,1",
        "cat a |,x,0,1",
    ]
    result = imported("\n".join(["path,text,start,end", *rows]), level="headers", max_loss=1)
    assert left_out(result) == {
        "audio-cut-short": [3],
        "audio-empty": [4],
        "file-missing": [5],
        "segment-past-end": [6],
        "reserved-word": [7],
        "row-no-audio": [8],
    }
    assert list(table("segments").values()) == ["a 0.00 1.00"]
    assert check("data").ok


def test_damage_is_named_before_the_format():
    need("ffmpeg")
    write_audio("a.wav")
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", "a.wav", "b.mp3"], check=True)
    Path("b.mp3").write_bytes(Path("b.mp3").read_bytes()[:1500])
    assert left_out(imported(listing(["a.wav", "b.mp3"]), level="headers")) == {"audio-cut-short": [2]}


def test_times_in_samples():
    write_audio("a.wav", 24000, 8000)
    imported("ID,duration,wav,start,stop,wrd\nu,3.0,a.wav,4000,20001,x\n", level="headers", time_unit="samples")
    assert table("segments") == {"u": "a 0.50 2.500125"}


@pytest.mark.parametrize("folder", ["corpus", "corpus/clips", "corpus/wavs", "."])
@pytest.mark.parametrize("cell", ["a.wav", "a"])
def test_the_audio_is_found(folder, cell, tmp_path):
    write_wav(f"{folder}/a.wav", 16000)
    assert "audio-not-found" not in codes(imported(listing([cell]), "corpus/list"))
    assert table("wav.scp") == {"0-a": str(tmp_path / folder / "a.wav")}


def test_audio_in_two_places_is_doubtful():
    write_wav("a.wav", 16000), write_wav("corpus/a.wav", 16000)
    with pytest.raises(DoctorError, match="choose with --audio-dir"):
        imported(listing(["a.wav"]), "corpus/list")


def test_a_refusal_leaves_the_old_directory():
    write_wav("a.wav", 16000)
    assert "audio-not-found" in codes(imported(listing(["old.wav"])))
    result = imported(listing(["a.wav", "b.wav", "c.wav"]), level="headers")
    assert (result.ok, codes(result, "error"), list(table("text"))) == (False, ["import-refused"], ["0-old"])


def test_a_failed_write_leaves_nothing(monkeypatch, tmp_path):
    def full_disk(_descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        imported(listing(["a.wav"]))
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


def test_the_command():
    write_wav("a.wav", 16000), write_wav("b.wav", 16001)
    Path("list.tsv").write_text("a.wav\tone\nb.wav\ttwo\nc.wav\tthree\n")
    command = "import", "list.tsv", "data", "--audio-column", "1", "--text-column", "2", "--delimiter", "tab"
    status, answer = ask(*command)
    assert (status, answer["utterances"]) == (0, 2)
    assert answer["left_out"] == [{"code": "file-missing", "rows": 1, "lines": [3]}]
    assert "--overwrite" in run(*command).stderr
    again = run(*command, "--overwrite", "--strict")
    assert again.returncode == 1
    assert "list.tsv:3: WARNING file-missing" in again.stdout


@pytest.mark.parametrize("level", ["tables", "headers"])
@pytest.mark.parametrize(
    ("toolkit", "piped"),
    [("kaldi", "bc"), ("espnet", "c"), ("lhotse", ""), ("wenet", ""), ("funasr", ""), ("wespeaker", "")],
)
def test_only_what_the_toolkit_cannot_read_gets_a_pipe(toolkit, piped, level):
    need("sox", "ffmpeg")
    write_audio("a.wav"), write_audio("b.flac")
    Path("c.m4a").write_bytes(b"\0\0\0\x20ftypM4A " + bytes(99))
    imported(listing(["a.wav", "b.flac", "c.m4a"]), level=level, toolkit=toolkit)
    if (toolkit, level) == ("lhotse", "headers"):
        piped = "c"  # its rate is not known
    entries = {utt[-1]: entry.endswith("|") for utt, entry in table("wav.scp").items()}
    assert entries == {name: name in piped for name in "abc"}


def test_audio_of_an_unknown_rate_gets_a_pipe_where_the_rate_matters():
    need("ffmpeg")
    write_audio("a.wav")
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.wav", "-ar", "48000", "b.mka"], check=True)
    assert imported(listing(["a.wav", "b.mka"]), level="headers", toolkit="lhotse").converted == 1


@pytest.mark.parametrize(("level", "is_stored"), [("headers", False), ("full", True)])
def test_an_estimated_length_is_not_stored(level, is_stored):
    need("ffmpeg")
    write_audio("a.wav")
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.wav", "a.m4a"], check=True)
    imported(listing(["a.m4a"]), level=level)
    assert Path("data/utt2dur").exists() == is_stored


def test_a_toolkit_without_pipes_or_segments():
    write_audio("a.wav"), write_audio("b c.wav")
    result = imported(listing(["a.wav", "b c.wav"]), level="headers", toolkit="wenet")
    assert left_out(result) == {"entry-unsupported": [2]}
    assert imported("path,text,start,end\na.wav,b,0,0.5\n", toolkit="funasr").outcome == "refused"
    with pytest.raises(DoctorError, match="WeNet does not take"):
        imported(listing(["a.wav"]), toolkit="wenet", sample_rate=8000)
