"""A faulty directory for each rule on tables and audio. Each case writes `data` in the working directory."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from click.testing import CliRunner
from media_support import archive, matrix, noise, wav_bytes
from support import speaker_tables, write_tables, write_wav

from kaldi_doctor.cli.group import cli

UTTS = ["ann-1", "ann-2", "bob-1", "bob-2"]
FRAMES = [158, 168, 178, 188]
LAST_FILE = Path("wav/bob-2.wav")


def doctor(*arguments):
    """The exit code and the JSON of a command, run in this process."""
    done = CliRunner().invoke(cli, [*map(str, arguments), "--format", "json"], catch_exceptions=False)
    assert done.exit_code in (0, 1), done.output
    return done.exit_code, json.loads(done.stdout)


def column(*values):
    return [f"{utt} {value}" for utt, value in zip(UTTS, values)]


def scp(name, values, keys=UTTS):
    return [f"{key} {entry}" for key, entry in archive(name, dict(zip(keys, values))).items()]


def healthy(folder="data", rate=16000):
    """Four utterances of 1.6 to 1.9 s."""
    paths = [
        write_wav(f"{'wav' if folder == 'data' else folder}/{utt}.wav", rate * (16 + at) // 10, rate)
        for at, utt in enumerate(UTTS)
    ]
    return write_tables(folder, speaker_tables(UTTS) | {"text": column(*"abcd"), "wav.scp": column(*paths)})


def tables(**changes):
    """Write or remove tables. A value may be a function that gives the lines."""

    def change():
        for name, content in changes.items():
            name = name.replace("_scp", ".scp")
            if content is None:
                os.remove(f"data/{name}")
            else:
                write_tables("data", {name: content() if callable(content) else content})

    return change


def files(**contents):
    return lambda: write_tables(
        ".", {name.replace("__", "/").replace("_dot_", "."): text for name, text in contents.items()}
    )


def text(last):
    return tables(text=column("a", "b", "c", last))


def entry(last):
    return tables(wav_scp=column(*(f"wav/{utt}.wav" for utt in UTTS[:3]), last))


def audio(content):
    return lambda: LAST_FILE.write_bytes(content)


def segments(last, third="0 1"):
    def change():
        write_wav("r.wav", 80000)
        tables(wav_scp=["r r.wav"], segments=column("r 0 1.6", "r 1 2.7", f"r {third}", f"r {last}"))()

    return change


def features(last=None):
    return tables(feats_scp=lambda: scp("feats.ark", [*map(matrix, FRAMES[:3]), matrix(188) if last is None else last]))


def feature_entry(edit):
    def lines():
        entries = scp("feats.ark", map(matrix, FRAMES))
        return [*entries[:3], edit(entries[3])]

    return tables(feats_scp=lines)


def statistics(count, columns=6):
    return tables(cmvn_scp=lambda: scp("cmvn.ark", [np.full((2, columns), float(count))] * 2, ["ann", "bob"]))


def decisions(last):
    return tables(vad_scp=lambda: scp("vad.ark", [*(np.ones(count, "f") for count in FRAMES[:3]), last]))


def move(old, new):
    return lambda: os.rename(old, new)


def as_flac():
    soundfile.write(LAST_FILE, soundfile.read(LAST_FILE)[0], 16000, format="FLAC")


def low_passed(hertz):
    """1.9 s of noise at 16 kHz, as floats, with nothing above a frequency."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.1, 30400))
    return np.fft.irfft(spectrum * (np.fft.rfftfreq(30400, 1 / 16000) <= hertz))


def sound(samples, subtype="PCM_16"):
    return lambda: soundfile.write(LAST_FILE, samples, 16000, subtype)


def data_list(*utts, extra=()):
    lines = [json.dumps({"key": utt, "wav": f"wav/{utt}.wav", "txt": words}) for utt, words in zip(utts, "abcde")]
    return lambda: write_tables("data", {"data.list": [*lines, *extra]})


def as_packed():
    samples = soundfile.read(LAST_FILE, dtype="int16")[0]
    entry(
        archive("flac.ark", {"bob-2": (samples, 16000)}, write_function="soundfile", write_kwargs={"format": "flac"})[
            "bob-2"
        ]
    )()


def swap_entries():
    lines = Path("data/feats.scp").read_text().split()
    lines[5], lines[7] = lines[7], lines[5]
    tables(feats_scp=column(*lines[1::2]))()


class Case(NamedTuple):
    code: str
    changes: tuple
    arguments: str = ""
    offers: str | None = None
    """The program of the first command offered, with its subcommand."""

    def build(self):
        healthy()
        for change in self.changes:
            change()
        return ["check", "data", *self.arguments.split()]


def case(code, *changes, arguments="", offers=None):
    return Case(code, changes, arguments, offers)


FIX, FILTER, CHECK = "kaldi-doctor fix", "kaldi-doctor filter", "kaldi-doctor check"
FULL, CONFIG = "--level full", "--feat-config mfcc.conf"
NO_TABLES = tables(utt2spk=None, spk2utt=None, text=None, wav_scp=None)
LANG = files(lang__words_dot_txt=["a 1", "b 2"])

CASES = [
    case("repair-unfinished", lambda: os.makedirs("data/.backup/repair-0001.staging"), offers=FIX),
    case("no-tables", NO_TABLES),
    case("no-tables", lambda: healthy("data/train"), NO_TABLES, offers=CHECK),
    case("table-missing", tables(text=None)),
    case("table-missing", tables(spk2utt=None), offers=FIX),
    case("table-missing", tables(utt2spk=None), offers=FIX),
    case("table-missing", tables(utt2spk=None, spk2utt=None), offers=FIX),
    case("table-missing", move("data/text", "data/text.txt"), offers="mv"),
    case("table-misnamed", tables(spk2gendre=["ann f", "bob m"]), offers="mv"),
    case("table-empty", tables(utt2dur=""), offers=FIX),
    case("table-unreadable", tables(text=b"\0\1")),
    case("table-unreadable", tables(text="\r".join(column(*"abcd"))), offers=FIX),
    case("table-utf16", tables(text="\n".join(column(*"abcd")).encode("utf-16")), offers=FIX),
    case("byte-order-mark", tables(text="\ufeff" + "\n".join([*column(*"abcd"), ""])), offers=FIX),
    case("crlf", text("d\r"), offers=FIX),
    case("crlf", tables(utt2emo=column(*["x\r"] * 4)), offers=FIX),
    case("blank-line", text("d\n"), offers=FIX),
    case("no-final-newline", tables(text="\n".join(column(*"abcd"))), offers=FIX),
    case("not-utf8", tables(text="\n".join([*column(*"abcé"), ""]).encode("latin-1"))),
    case("odd-space", text("d\u00a0e"), offers=FIX),
    case("odd-space", tables(text=[f"{utt}\u3000你好" for utt in UTTS]), offers=FIX),
    case("non-printable", text("d\a"), offers=FILTER),
    case("suspect-character", text("d\u200b")),
    case("id-without-value", entry(""), offers=FIX),
    case("field-count", tables(utt2dur=column(1.6, 1.7, 1.8, "1.9 s")), offers=FIX),
    case("field-count", tables(utt2spk=column("ann", "ann", "bob", "bob jr"))),
    case("field-count", segments("3"), offers=FIX),
    case("bad-value", tables(spk2gender=["ann F", "bob x"]), offers=FIX),
    case("bad-value", tables(frame_shift="10\n")),
    case("channel-one", tables(reco2file_and_channel=column(*["f 1"] * 4))),
    case("unsorted", tables(text=column(*"abcd")[::-1]), offers=FIX),
    case("duplicate-line", text("d\nbob-2 d"), offers=FIX),
    case("conflicting-lines", text("d\nbob-2 e"), offers=FIX),
    case("speaker-order", tables(utt2spk=column(*"yyxx"), spk2utt=["x bob-1 bob-2", "y ann-1 ann-2"]), offers=FIX),
    case("uneven-spacing", tables(utt2spk=["ann-1 ann", "ann-2\tann", "bob-1 bob", "bob-2 bob"]), offers=FIX),
    case("single-speaker", tables(utt2spk=column(*"xxxx"), spk2utt=[" ".join(["x", *UTTS])])),
    case("spk2utt-mismatch", tables(spk2utt=["ann ann-1 ann-2"]), offers=FIX),
    case(
        "text-holds-paths",
        move("data/text", "x"),
        move("data/wav.scp", "data/text"),
        move("x", "data/wav.scp"),
        offers="sh",
    ),
    case("segment-decimal-comma", segments("3,0 4,5"), offers=FIX),
    case("segment-bad-time", segments("3 end"), offers=FIX),
    case("segment-negative-start", segments("-0.1 1"), offers=FIX),
    case("segment-open-end", segments("3 -1"), offers=FIX),
    case("segment-backwards", segments("3 2"), offers=FIX),
    case("segment-too-short", segments("3 3.05"), offers=FIX),
    case("split-stale", files(data__split2__1__text=column("x")), offers=FIX),
    case("lines-glued", tables(text="ann-1 a\nann-2 bbob-1 c\nbob-2 d\n"), offers=FIX),
    case("lines-glued", tables(text="ann-1 a\nann-2 b\rbob-1 c\nbob-2 d\n"), offers=FIX),
    case("header-row", tables(text=["utt_id text", *column(*"abcd")]), offers=FIX),
    case("line-wrapped", tables(text=column("a\nd", *"bcd")), offers=FIX),
    case("line-wrapped", tables(utt2spk=column("\nann", "ann", "bob", "bob")), offers=FIX),
    case("line-wrapped", text("d\nrest")),
    case("last-line-cut", tables(text="ann-1 a\nann-2 b\nbob-1 c"), offers=FILTER),
    case("last-line-cut", tables(utt2dur="\n".join(column(1.6, 1.7, 1.8, "1."))), offers=FIX),
    case("dos-end-mark", tables(text="\n".join([*column(*"abcd"), "\x1a"])), offers=FIX),
    case("ids-missing", tables(text=column(*"abc")), offers=FIX),
    case("ids-missing", tables(utt2spk=column("ann", "ann", "bob")), offers=FIX),
    case("ids-missing", tables(utt2dur=column(1.6)), offers=FIX),
    case("ids-missing", tables(utt2lang=column("en")), offers=FIX),
    case("ids-unused", text("d\ncy-1 e"), offers=FIX),
    case("ids-differ", tables(text=[line.upper() for line in column(*"abcd")]), offers=FIX),
    case("ids-differ", tables(text=[*column(*"abc"), "bob-2.wav d"]), offers=FIX),
    case("ids-differ", tables(text=[*column(*"abc"), "bob-2-a d", "bob-2-b e"]), offers=FILTER),
    case("ids-differ", tables(text=["x1 a", "x2 b", "x3 c", "x4 d"])),
    case("entry-tilde", entry("~/a.wav"), offers="perl"),
    case("entry-malformed", entry("ark:a.ark")),
    case("range-malformed", entry("a.wav[0:9]")),
    case("audio-repeated", entry("wav/bob-1.wav"), offers=FILTER),
    case("audio-repeated", entry("wav/bob-1.wav"), text("c"), offers=FILTER),
    case("audio-repeated", entry("cat wav/bob-1.wav |"), arguments=FULL, offers=FILTER),
    case("file-missing", LAST_FILE.unlink, offers=FIX),
    case("file-missing", LAST_FILE.unlink, features()),
    case("files-elsewhere", tables(wav_scp=column(*(f"/old/disk/wav/{utt}.wav" for utt in UTTS))), offers=FIX),
    case(
        "files-elsewhere",
        tables(wav_scp=column("wav/ann-1.wav", "wav/ann-2.wav", "/no/a.wav", "/no/b.wav")),
        offers=FILTER,
    ),
    case("file-unreadable", entry("wav")),
    case("program-missing", entry("no-such-program |")),
    case("pipe-fails", entry("false |"), arguments=FULL, offers=FIX),
    case("pipe-too-slow", entry("sleep 60 |"), arguments=f"{FULL} --pipe-timeout 0.05"),
    case("pipes-unchecked", entry(f"tail -c +1 {LAST_FILE} |"), offers=CHECK),
    case("pipe-lacks-bar", entry(f"cat {LAST_FILE}")),
    case("audio-empty", audio(b""), offers=FIX),
    case("audio-damaged", audio(b"hello"), offers=FIX),
    case("audio-packed", as_packed),
    case("audio-format", as_flac, offers=FIX),
    case("audio-columns", entry("wav/bob-1.wav wav/bob-2.wav")),
    case("audio-not-finite", sound(np.full(9000, np.nan), "FLOAT"), arguments=f"{FULL} --toolkit wenet", offers=FILTER),
    case("audio-needs-ffmpeg", audio(b"\0\0\0\x20ftypM4A "), arguments=f"{FULL} --toolkit wenet"),
    case("audio-narrowband", sound(low_passed(3800)), arguments=FULL, offers=FILTER),
    case("audio-faint", sound(low_passed(8000) / 500), arguments=FULL, offers=FILTER),
    case("audio-offset", sound(low_passed(8000) + 0.2), arguments=FULL, offers=FILTER),
    case("audio-padded", sound(np.append(low_passed(8000), np.zeros(70000))), arguments=FULL, offers=FILTER),
    case("audio-clipped", sound(low_passed(800).clip(-0.02, 0.02)), arguments=FULL, offers=FILTER),
    case("entry-unsupported", entry(f"cat {LAST_FILE} |"), arguments="--toolkit wenet"),
    case("segments-unsupported", segments("3 4"), arguments="--toolkit funasr"),
    case("measure-stale", tables(utt2num_samples=column(25600, 27200, 28800, 9)), offers=FIX),
    case("reference-unusable", tables(spk1_scp=column(*(f"wav/{utt}.wav" for utt in [*UTTS[:3], 0]))), offers=FILTER),
    case("reference-length", tables(spk1_scp=column(*["wav/ann-1.wav"] * 4)), offers=FILTER),
    case("list-stale", data_list(*UTTS, "cy-1"), offers=FIX),
    case("list-stale", data_list(*UTTS[:3])),
    case("list-malformed", data_list(*UTTS, extra=["{"])),
    case("list-of-shards", data_list(extra=["shards/0.tar"])),
    case("audio-cut-short", audio(wav_bytes(noise(30000))[:50000]), offers=FIX),
    case("audio-header-understates", audio(wav_bytes(noise(30000), declared=50000))),
    case("audio-rate", audio(wav_bytes(noise(15000), rate=8000)), offers=FIX),
    case("config-rate", files(mfcc_dot_conf="--sample-frequency=8000\n"), arguments=CONFIG, offers=FIX),
    case("audio-channels", audio(wav_bytes(noise(30000, channels=2), channels=2)), offers=FIX),
    case("audio-too-short", audio(wav_bytes(noise(399))), offers=FIX),
    case("segment-past-end", segments("3 9"), offers=FIX),
    case("segment-unit", segments("3000 4000", third="2000 3000")),
    case("segment-overrun", segments("3 5.2"), offers=FIX),
    case("audio-silent", audio(wav_bytes(bytes(60000))), arguments=FULL, offers=FILTER),
    case("audio-clipped", audio(wav_bytes(b"\xff\x7f\0\x80" * 15000)), arguments=FULL, offers=FILTER),
    case("utt2dur-stale", tables(utt2dur=column(1.6, 1.7, 1.8, 9)), offers=FIX),
    case("utt2num-frames-stale", features(), tables(utt2num_frames=column(158, 168, 178, 9)), offers=FIX),
    case("reco2dur-stale", tables(reco2dur=column(1.6, 1.7, 1.8, 9)), offers=FIX),
    case("frame-shift-stale", features(), tables(frame_shift="0.03\n"), offers="sh"),
    case("no-forecast", NO_TABLES, arguments="--egs.chunk-width 150"),
    case("checks-skipped", tables(text=b"\0\1"), arguments="--ignore table-unreadable"),
]
