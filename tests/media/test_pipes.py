import os
import random
import shutil
from pathlib import Path

import pytest
from media_support import (
    chunk,
    directory,
    faults,
    is_plain_wav,
    kaldi_samples,
    measure,
    noise,
    numbered,
    shell,
    wav_bytes,
)
from support import need, write_wav

from kaldi_doctor.media.audio.convert import Converter
from kaldi_doctor.media.faults import Fault

UNDERSTOOD = [
    "cat {wav} |",
    "cat <'{wav}' 2>/dev/null|",
    'cat "$PWD"/{wav} |',
    "flac -c -d -s {flac} |",
    "cat {flac} | flac --decode --silent - | sox -t wav - -b 16 -r {rate} -t wav - |",
    "sox -t wav {wav} -t wav - speed {speed} |",
    "sox --vol 0.7 -t wav {wav} -t wav - | sox -t wav - -t wav - speed {speed} |",
    "sox {wav} -r {rate} -t wav - speed {speed} |",
    "sox {wav} -t wav - rate -v {rate} speed {speed} vol -3 dB |",
    "cat {wav} | sox -t wav - -c 1 -b 16 -t wav - rate {rate} |",
    "sox -c 1 -t wavpcm -e signed-integer {wav} -t wavpcm - |",
    "sox {stereo} -t wav - remix 2 gain -n -3 |",
    "sox {stereo} -c1 -r8k -twav - |",
    "sox {sph} -e signed -t wav - channels 2 |",
    "sox {deep} -b 16 -t wav - highpass 100 |",
    "sox {wav} -r 8000 -t wav - | sox -t wav - -r 4000 -t wav - downsample |",
    "sox {wav} -t wav - trim 0.0{digits} 0.1{digits} |",
    "sox {wav} -t wav - trim 10s =0.1{digits} pad 0.{digits} |",
    "sox -t raw -r {rate} -e signed -b 16 -c 1 {raw} -t wav - |",
    "sox -r {rate} {wav} -t wav - |",
    "sox {wav} -t flac - | flac -cds - |",
    "sox {deep} -t wav - speed {speed} | sox -D --ignore-length -t wav - -r {rate} -b 16 -t wav - |",
    "ffmpeg -v 8 -i {stereo} -f wav - | sox --ignore-length -t wav - -r {rate} -t wav - remix 1 |",
    "ffmpeg -v 8 -i {stereo} -f wav - | sox -t wav - -r {rate} -t wav - remix 1 |",
    "ffmpeg -v 8 -i {flac} -f wav -acodec pcm_s16le -|",
    "ffmpeg -nostdin -loglevel error -i {stereo} -ac 1 -f wav pipe:1 | sox -t wav - -t wav - speed {speed} |",
    "ffmpeg -v 8 -i {deep} -ar {rate} -f wav - |",
    "wav-copy {ark}:2 - | sox -t wav - -t wav - speed {speed} |",
    "wav-reverberate --shift-output=true --impulse-response='sox {rir} -t wav - |' {wav} - |",
    "cat {wav} | wav-reverberate --shift-output=false --impulse-response={rir} - - |",
    "wav-reverberate --additive-signals='wav-reverberate --duration=0.2 \"cat {rir} |\" - |,{rir}' "
    "--start-times='0,0' --snrs='10,5' --duration=0.{digits} {stereo} - |",
]


def sources(name, samples, rate):
    kinds = {"wav": "wav", "stereo": "2.wav", "rir": "rir.wav", "deep": "24.wav", "flac": "flac", "sph": "sph"}
    files = {kind: f"{name}.{ending}" for kind, ending in (kinds | {"raw": "pcm", "ark": "ark"}).items()}
    write_wav(files["wav"], samples, rate)
    write_wav(files["stereo"], samples, rate, channels=2)
    write_wav(files["rir"], 900, rate)
    Path(files["raw"]).write_bytes(noise(samples))
    Path(files["ark"]).write_bytes(b"a " + Path(files["wav"]).read_bytes())
    shell("sox {wav} {flac}; sox {wav} -e mu-law {sph}; sox {wav} -b 24 {deep}".format(**files))
    return files


def read(entries, **settings):
    directory({"wav.scp": numbered(entries)})
    return measure(**settings).audio


def test_pipes_give_what_was_worked_out_from_their_sources():
    need("sox", "flac", "ffmpeg", "wav-copy", "wav-reverberate")
    rng, entries = random.Random(3), []
    for round_ in range(int(os.environ.get("PIPE_ROUNDS", 3))):
        files = sources(round_, rng.randint(9000, 30000), rng.choice([8000, 16000, 22050, 44100, 48000]))
        for pipe in UNDERSTOOD:
            rate, speed = rng.choice([8000, 11025, 16000, 44100]), rng.choice([0.8, 0.9, 1.0, 1.1, 1.05])
            entries.append(pipe.format(**files, rate=rate, speed=speed, digits=rng.randint(100, 999)))
    expected, real = read(entries), read(entries, level="full")
    for row, entry in enumerate(entries):
        told = [[field[row] for field in (a.fault, a.rate, a.channels, a.samples)] for a in (expected, real)]
        assert told[0] == told[1] and told[0][0] == Fault.NONE, (entry, expected.detail[row], real.detail[row])
    assert list(real.samples[:8]) == [kaldi_samples(entry) for entry in entries[:8]]


@pytest.mark.parametrize("level", ["headers", "full"])
def test_other_formats_have_a_length_though_kaldi_refuses_them(level):
    need("sox", "flac", "ffmpeg", "wav-copy")
    files = sources("a", 4000, 16000)
    pipes = [
        *("sox {deep} -t wav - |", "sox {sph} -t wav - |", "sox {wav} -e floating-point -b 32 -t wav - |"),
        *("sox {wav} -t sph - |", "cat {flac} |", "ffmpeg -v 8 -i {wav} -acodec pcm_u8 -f wav - |", "{flac}", "{sph}"),
    ]
    entries = [pipe.format(**files) for pipe in pipes]
    audio = read(entries, level=level)
    assert (set(faults(audio)), list(audio.samples)) == ({Fault.NONE}, [4000] * len(pipes))
    assert not is_plain_wav(audio).any()
    assert [entry for entry in entries if kaldi_samples(entry)] == []


def test_faults_are_foreseen_and_real():
    need("sox", "flac", "ffmpeg", "wav-copy", "wav-reverberate")
    files = sources("a", 4000, 16000)
    Path("cut.wav").write_bytes(Path(files["wav"]).read_bytes()[:3000])
    cases = {
        "wav-copy {deep} - |": Fault.FORMAT,
        "sox {wav} -t wav - remix 2 |": Fault.PIPE_FAILED,
        "sox -t wav {flac} -t wav - |": Fault.PIPE_FAILED,
        "flac -cds {wav} |": Fault.PIPE_FAILED,
        "sox {wav} -t wav - trim 9 |": Fault.EMPTY,
        "sox gone.wav -t wav - |": Fault.MISSING,
        "wav-reverberate --impulse-response='cat gone.wav |' {wav} - |": Fault.MISSING,
        "cat {wav} | no-such-program |": Fault.NO_PROGRAM,
        "/no/such/sox {wav} -t wav - |": Fault.NO_PROGRAM,
    }
    entries = [pipe.format(**files) for pipe in cases]
    for level in ("headers", "full"):
        assert dict(zip(cases, faults(read(entries, level=level)))) == cases
        assert faults(read(["sox cut.wav -t wav - speed 0.9 |"], level=level)) == [Fault.CUT_SHORT]
    assert [entry for entry in entries if kaldi_samples(entry)] == []


@pytest.mark.parametrize(
    "pipe",
    [
        "cat a.wav; touch ran |",
        "cat $(touch ran) a.wav |",
        'cat "`touch ran`" |',
        "cat a.wav > ran |",
        "cat *.wav |",
        "cat $NOT_SET_ANYWHERE/a.wav |",
        "cat a.wav a.wav |",
        "cat 'a.wav |",
        "touch ran |",
        "X=1 cat a.wav |",
        "cat a.wav || touch ran |",
        "sox a.wav -t wav - silence 1 0.1 1% |",
        "sox a.wav a.wav -t wav - |",
        "sox a.wav -t wav - vol loud |",
        "cat a.wav | ffmpeg -ss 0.1 -i - -f wav - |",
        "ffmpeg -i a.wav -af atempo=2 -f wav - |",
    ],
)
def test_what_is_not_understood_is_neither_run_nor_guessed(pipe):
    need("sox", "ffmpeg")
    write_wav("a.wav", 4000)
    audio = read([pipe])
    assert (faults(audio), list(audio.samples)) == ([Fault.UNCHECKED], [-1])
    assert not Path("ran").exists()


def test_random_commands_never_crash():
    write_wav("a.wav", 4000)
    rng = random.Random(4)
    words = " ".join(UNDERSTOOD).replace("{wav}", "a.wav").split()
    words += ["0", "-1", "1e999", "nan", "''", "²", "٣", "=", "9" * 5000, "-t", "--duration=nan", "-r", "sph2pipe"]
    entries = []
    for _ in range(6000):
        pipe = rng.choice(UNDERSTOOD).split()
        pipe = [rng.choice(words) if rng.random() < 0.12 else word for word in pipe]
        entries.append(" ".join("a.wav" if word.startswith("{") and len(word) != 6 else word for word in pipe) + " |")
    audio = read([entry.replace("| |", "|") for entry in entries])
    assert (audio.samples[audio.fault == 0] > 0).all()
    assert Fault.UNCHECKED in faults(audio)


def test_sph2pipe_is_followed_through_shorten_compression():
    header = "NIST_1A\n   1024\nchannel_count -i 2\nsample_count -i 4321\nsample_rate -i 8000\nsample_n_bytes -i 1\n"
    Path("a.sph").write_text(f"{header}sample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n".ljust(1500))
    Path("sph2pipe").touch(0o755)
    audio = read([f"./sph2pipe -f wav {options} a.sph |" for options in ("-p -c 2", "-p -t 0.1:", "-c 1")])
    assert (faults(audio), list(is_plain_wav(audio))) == ([Fault.NONE] * 3, [True, True, False])
    assert (list(audio.samples[:2]), list(audio.channels)) == ([4321, 3521], [1, 2, 1])


@pytest.mark.parametrize("hidden", [None, "sox"])
@pytest.mark.parametrize("read_at", ["headers", "full"])
def test_conversions_give_mono_audio_at_the_rate(read_at, hidden, monkeypatch):
    need("sox", "ffmpeg", "wav-copy")
    files = sources("a", 8000, 16000)
    awkward = ["it's $(x) *.wav", "-r.wav", "http:x.wav"]
    for name in awkward:
        shutil.copy(files["flac"], name)
    Path("rate.wav").write_bytes(wav_bytes(noise(8000), byte_rate=7))
    Path("odd.wav").write_bytes(wav_bytes(noise(8000), before=chunk(b"note", b"abc") + b"\0"))
    entries = [*(files[kind] for kind in ("stereo", "deep", "flac", "sph")), "a.ark:2", "cat a.24.wav|", *awkward]
    Path("open.wav").write_bytes((whole := wav_bytes(noise(8000)))[:40] + bytes(4) + whole[44:])
    entries += ["rate.wav", "odd.wav", "open.wav", "cat open.wav |"]
    formats, places = (before := read(entries, level=read_at)).formats()
    which = shutil.which
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "which", lambda program: None if program == hidden else which(program))
        stored = [formats[place] for place in places]
        pipes = list(map(Converter(8000).pipe_for, entries, stored, before.channels.tolist()))
    # Where ffmpeg reads a WAV that declares no samples, their number shows only when the pipe is run.
    for audio in read(pipes[:-2] if hidden else pipes), read(pipes, level="full"):
        assert set(zip(faults(audio), audio.rate, audio.channels, audio.samples)) == {(Fault.NONE, 8000, 1, 4000)}


def test_a_word_that_only_looks_like_an_input_is_no_fault():
    good = write_wav("good.wav", 8000)
    Path("empty.wav").touch()
    entries = [f"cat {good} |", f"cat {good} 2> absent.wav |", f"cat {good} 2> empty.wav |", "cat absent.wav |"]
    directory({"wav.scp": numbered(entries)})
    assert faults(measure().audio) == [Fault.NONE, Fault.NONE, Fault.NONE, Fault.MISSING]


def test_a_log_that_cannot_be_written_hides_no_other_fault():
    write_wav("a.wav", 8000)
    entries = [f"{command} 2> gone/log |" for command in ("cat absent.wav", "./absent/cat a.wav", "cat a.wav")]
    assert faults(read(entries)) == [Fault.MISSING, Fault.NO_PROGRAM, Fault.UNCHECKED]
