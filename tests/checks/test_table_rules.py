"""Each table fault gives one finding, in the right place; its healthy neighbours give none."""

import random
import subprocess

import pytest
from faults_support import FAULTS, broken_directory, healthy_tables
from support import codes, speaker_tables, write_tables, write_wav

from kaldi_doctor import CheckOptions, DoctorError, ReadSettings, check

UTTS = ["ann-1", "ann-2", "bob-1", "bob-2"]
PLAIN = speaker_tables(UTTS) | {
    "text": [f"{utt} yes no" for utt in UTTS],
    "wav.scp": [f"{utt} {utt}.wav" for utt in UTTS],
}
SEGMENTED = {"wav.scp": ["r1 r1.wav", "r2 r2.wav"]}


def checked(folder, changes, **options):
    write_tables(folder, {name: lines for name, lines in (PLAIN | changes).items() if lines is not None})
    return check(folder, CheckOptions(**options), ReadSettings("tables"))


def column(*values):
    return [f"{utt} {value}" for utt, value in zip(UTTS, values)]


def text(last):
    return {"text": column("a", "b", "c", last)}


def segments(last):
    return SEGMENTED | {"segments": column("r1 0 1", "r1 1 2", "r2 0 1", last)}


def renamed(table, change):
    return {table: [change(line.split()[0]) + line[5:] for line in PLAIN[table]]}


# the change to a healthy directory, then the code, the file and line, and some words of the only finding
FAULTY = [
    ({"text": None}, "table-missing", "text", "no text"),
    ({"text": None, "Text.txt": "x"}, "table-missing", "text", "'Text.txt'"),
    ({"utt2spk": None, "utt2spk.txt": "x"}, "table-missing", "utt2spk", "'utt2spk.txt'"),
    ({"wav.scp": None, "wav.spc": "x"}, "table-missing", "wav.scp", "'wav.spc'"),
    ({"utt2dur": ""}, "table-empty", "utt2dur", "empty"),
    ({"text": None, "text/inner": "x"}, "table-unreadable", "text", "directory"),
    ({"text": "ann-1 a\n".encode("utf-16")}, "table-utf16", "text:1", "UTF-16"),
    ({"utt2spk": ["\ufeffann-1 ann", *PLAIN["utt2spk"][1:]]}, "byte-order-mark", "utt2spk:1", "BOM"),
    ({"text": [*PLAIN["text"][:2], "\ufeffbob-1 a", "bob-2 b"]}, "byte-order-mark", "text:3", "'bob-1'"),
    ({"utt2spk": [f"{line}\r" for line in PLAIN["utt2spk"]]}, "crlf", "utt2spk:1", "CRLF"),
    (text("a\n \n"), "blank-line", "text:5", "2 blank lines"),
    ({"text": "\n".join(PLAIN["text"])}, "no-final-newline", "text:4", "newline"),
    ({"text": PLAIN["text"][::-1]}, "unsorted", "text:2", "'bob-1' follows 'bob-2'"),
    ({"text": [*PLAIN["text"], "ann-1 yes  no"]}, "duplicate-line", "text:5", "line 1"),
    ({"text": [*PLAIN["text"], "ann-1 maybe"]}, "conflicting-lines", "text:5", "'maybe' here and 'yes no' on line 1"),
    (
        {"utt2spk": column("bob", "bob", "ann", "ann"), "spk2utt": ["ann bob-1 bob-2", "bob ann-1 ann-2"]},
        "speaker-order",
        "utt2spk:3",
        "prefix",
    ),
    ({"utt2spk": ["ann-1 ann", "ann-2\tann", "bob-1 bob", "bob-2 bob"]}, "uneven-spacing", "utt2spk:2", "\\t"),
    ({"spk2utt": ["ann ann-1", "bob ann-2 bob-1 bob-2"]}, "spk2utt-mismatch", "spk2utt:2", "gives it to 'ann'"),
    ({"spk2utt": ["ann ann-2 ann-1", "bob bob-1 bob-2"]}, "spk2utt-mismatch", "spk2utt:1", "out of order"),
    ({"spk2utt": ["ann ann-1 ann-2"]}, "spk2utt-mismatch", "spk2utt", "lacks 2 utterances"),
    ({"utt2spk": column(*"aaaa"), "spk2utt": [" ".join(["a", *UTTS])]}, "single-speaker", "utt2spk:1", "only"),
    ({"utt2spk": PLAIN["utt2spk"][:2] + PLAIN["utt2spk"][3:]}, "ids-missing", "utt2spk", "that text and wav.scp have"),
    ({"feats.scp": column("f:1"), "utt2dur": column(1)}, "ids-missing", "feats.scp:2", "feats.scp and utt2dur lack 3"),
    (SEGMENTED | {"segments": column("r1 0 1", "r1 1 2")}, "ids-missing", "segments:3", "lacks 2"),
    (segments("r3 0 1"), "ids-missing", "wav.scp:3", "1 utterance without audio"),
    ({"utt2emo": column("calm")}, "ids-missing", "utt2emo:2", "lacks 3"),
    (text("a\ncat-1 b"), "ids-unused", "text:5", "cat-1"),
    (renamed("text", lambda utt: f"{utt}.wav"), "ids-differ", "text:1", "suffix '.wav'"),
    (renamed("text", lambda utt: f"train/{utt}"), "ids-differ", "text:1", "prefix 'train/'"),
    (renamed("text", str.upper), "ids-differ", "text:1", "case"),
    (renamed("wav.scp", lambda utt: utt.replace("-", "_")), "ids-differ", "wav.scp:1", "punctuation"),
    (renamed("text", lambda utt: utt.replace("-", "-00")), "ids-differ", "text:1", "zeros"),
    ({"wav.scp": [f"{utt}.flac {utt}" for utt in UTTS]}, "ids-differ", "wav.scp:1", "swapped"),
    ({"wav.scp": ["ann a.wav", "bob b.wav"]}, "ids-differ", "wav.scp:1", "segments"),
    ({"wav.scp": column("a", "b", "c", "")}, "id-without-value", "wav.scp:4", "'bob-2'"),
    ({"utt2spk": column("ann", "ann", "bob", "bob jr")}, "field-count", "utt2spk:4", "has 3"),
    ({"utt2dur": column(1, 1, 1, "N/A")}, "bad-value", "utt2dur:4", "N/A"),
    ({"utt2num_frames": column(1, 1.5, 1, 1)}, "bad-value", "utt2num_frames:2", "whole"),
    ({"spk2warp": ["ann 1.5", "bob 1"]}, "bad-value", "spk2warp:1", "below 1.5"),
    ({"frame_shift": "10\n"}, "bad-value", "frame_shift:1", "seconds"),
    (segments("r2 9,50 10,20"), "segment-decimal-comma", "segments:4", "comma"),
    (segments("r2 00:01 00:02"), "segment-bad-time", "segments:4", "00:01"),
    (segments("r2 -0.1 2"), "segment-negative-start", "segments:4", "-0.1"),
    (segments("r2 1 -1"), "segment-open-end", "segments:4", "-1"),
    (segments("r2 2 2"), "segment-backwards", "segments:4", "2 2"),
    (segments("r2 0.7 0.8"), "segment-too-short", "segments:4", "0.1 s"),
    ({"text": b"ann-1 a\nann-2 caf\xe9\nbob-1 a\nbob-2 a\n"}, "not-utf8", "text:2", "caf\\xe9"),
    ({"text": [f"{utt}\u3000你好" for utt in UTTS]}, "odd-space", "text:1", "U+3000"),
    (text("a\x1bb"), "non-printable", "text:4", "a\\x1bb"),
    (text("a\u200bb"), "suspect-character", "text:4", "ZERO WIDTH"),
    (text("a #0"), "reserved-word", "text:4", "#0"),
    (text(""), "transcript-empty", "text:4", "no words"),
    ({"text": PLAIN["wav.scp"], "wav.scp": PLAIN["text"]}, "text-holds-paths", "text:1", "swapped"),
    ({"split2/1/text": PLAIN["text"][:3], "split2/1/utt2spk": ["ann-1 ann"]}, "split-stale", "split2", "out of date"),
]


@pytest.mark.parametrize(("changes", "code", "place", "words"), FAULTY, ids=[case[1] for case in FAULTY])
def test_one_fault_gives_one_finding(tmp_path, changes, code, place, words):
    (finding,) = [found for found in checked(tmp_path, changes).findings if found.severity != "note"]
    assert (finding.code, f"{finding.file}:{finding.line}".removesuffix(":None")) == (code, f"{tmp_path}/{place}")
    assert words in finding.message
    assert finding.effect and finding.hint


@pytest.mark.parametrize(
    "changes",
    [
        text("key-#0 <s>x à 语\u0485 \u200c 😀"),
        {"text": column(*["H I | Y O U |"] * 4)},
        {"text": column(*["and/or"] * 4)},
        segments("r2 .5 1.5e0"),
        {"text.bak": "old\n", "utt2spk.new": "x\n", "notes.txt": "x", "utt2nothing": "stranger 1\n"},
        {"utt2alternatives": sorted(column(*"abcd") + column(*"efgh"))},
        {"split2/1/text": PLAIN["text"][:2], "split2/2/text": PLAIN["text"][2:]},
        {"wav.scp": None, "images.scp": column(*"abcd")},
    ],
)
def test_healthy_neighbours_pass(tmp_path, changes):
    assert codes(checked(tmp_path, changes)) == []


def test_paths_in_text_hide_no_fault_of_wav_scp(tmp_path):
    changes = {"text": column(*["swapped/a.wav"] * 4), "wav.scp": column("a.wav", "b.wav", "c.wav", "~/d.wav")}
    assert codes(checked(tmp_path, changes)) == ["text-holds-paths", "entry-tilde"]


def test_all_faults_are_found_in_one_run(tmp_path):
    result = checked(tmp_path, segments("r2 2 1") | text("<s>") | {"spk2gender": ["ann x", "bob m"], "spk2utt": None})
    assert codes(result) == ["table-missing", "bad-value", "reserved-word", "segment-backwards"]


def test_flags_excuse_what_they_name(tmp_path):
    assert codes(checked(tmp_path / "a", {"text": None, "wav.scp": None}, no_text=True, no_wav=True)) == []
    assert codes(checked(tmp_path / "b", text("\x07"), non_print=True)) == []
    assert codes(checked(tmp_path / "c", {}, require_feats=True)) == ["table-missing"]


def test_a_parent_directory_points_to_its_data_directories(tmp_path):
    write_tables(tmp_path / "train", PLAIN)
    (finding,) = check(tmp_path).findings
    assert finding.commands == [["kaldi-doctor", "check", f"{tmp_path}/train"]]


def test_the_hint_for_reserved_words_mends_them(tmp_path):
    folder = tmp_path / "it's $here"
    (finding,) = checked(folder, text("<s> a #0 key-#0 </s>")).findings
    subprocess.run(finding.commands[0], check=True)
    assert (folder / "text").read_text().endswith("bob-2 a key-#0\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("YES NO", "case differ"),
        ("cafe\u0301 cafe\u0301", "Unicode form"),
        ("yes, no.", "punctuation is"),
        ("cafÃ©", "Latin-1"),
    ],
)
def test_unknown_words_and_their_cause(tmp_path, words, cause):
    lang = write_tables(tmp_path / "lang", {"words.txt": ["<eps> 0", "café 1", "no 2", "yes 3"]})
    result = checked(tmp_path / "data", {"text": column(*[words] * 4)}, lang=lang)
    (finding,) = result.ignoring("text-garbled").findings
    assert (finding.code, finding.severity, finding.ids) == ("oov-words", "error", UTTS)
    assert cause in finding.message
    with pytest.raises(DoctorError, match=r"no words\.txt"):
        checked(tmp_path / "data", {}, lang=tmp_path)


def with_audio(folder, samples=4000, rate=16000, **changes):
    paths = [write_wav(folder / f"{utt}.wav", samples + place, rate) for place, utt in enumerate(UTTS)]
    return write_tables(folder, PLAIN | {"wav.scp": column(*paths)} | changes)


def test_words_need_three_frames_for_each_phone(tmp_path):
    data = with_audio(tmp_path / "data", text=column("a " * 7, "a " * 8, "long", "a"))  # 23 frames each
    lexicon = {"words.txt": ["a 1", "long 2"], "phones/align_lexicon.txt": ["a a A", "long long" + " P" * 8]}
    assert check(data).having("error")[0].ids == ["ann-2"]
    assert check(data, CheckOptions(lang=write_tables(tmp_path / "lang", lexicon))).having("error")[0].ids == UTTS[1:3]


def test_directories_are_compared(tmp_path):
    train = with_audio(tmp_path / "train")
    assert codes(check([train, with_audio(tmp_path / "8k", rate=8000)])) == ["shared-utterances", "rates-differ"]
    wav = write_wav(tmp_path / "long.wav", 64000)
    for name, times in {"a": "0 1", "b": "1 2", "c": "0.5 1.5"}.items():
        tables = {"wav.scp": [f"{name} {wav}"], "segments": [f"{name}-1 {name} {times}"], "text": [f"{name}-1 x"]}
        write_tables(tmp_path / name, speaker_tables([f"{name}-1"]) | tables)
    assert "shared-audio" not in codes(check([tmp_path / "a", tmp_path / "b"]))
    assert "shared-audio" in codes(check([tmp_path / "a", tmp_path / "c"]))


def test_the_summary(tmp_path):
    summary = checked(tmp_path, {"utt2dur": column(900, 1800, 2700, 5400)}).summary
    assert (summary.utterances, summary.speakers, summary.hours) == (4, 2, 3)
    assert (summary.seconds["min"], summary.seconds["max"]) == (900, 5400)


@pytest.mark.parametrize("seed", range(150))
def test_a_random_fault_has_at_most_two_errors(seed, tmp_path):
    faults = broken_directory(tmp_path, random.Random(seed), FAULTS, most=1)
    assert len(check(tmp_path, settings=ReadSettings("tables")).having("error")) <= 2, faults


@pytest.mark.parametrize("seed", range(60))
def test_random_bytes_never_crash_a_check(seed, tmp_path):
    rng = random.Random(seed)
    write_tables(tmp_path, healthy_tables(rng))
    for path in rng.sample(sorted(tmp_path.iterdir()), 3):
        content = bytearray(path.read_bytes())
        for _ in range(rng.randint(1, 12)):
            place = rng.randrange(len(content) + 1)
            content[place : place + rng.choice([0, 1, 40])] = bytes(
                rng.choices(b"\n\r\t -.,|:[]~09e\xef\xbb\xc2\xa0", k=2)
            )
        path.write_bytes(content)
    assert not check(tmp_path).ok
