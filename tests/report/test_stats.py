"""The rows of `stats`, against the tables that they come from."""

import csv
import random
from collections import Counter

import pytest
from support import ask, codes, run, speaker_tables, write_tables, write_wav

from kaldi_doctor import CheckOptions, DoctorError, ReadSettings, stats


def rows_of(result):
    columns = {name: values.tolist() if hasattr(values, "mask") else values for name, values in result.columns.items()}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


@pytest.fixture
def data(tmp_path):
    tables = speaker_tables(["ann-1", "ann-2", "bob-1"]) | {
        "wav.scp": [f"one {write_wav(tmp_path / 'one.wav', 24_000, 8000)}", "two gone.wav"],
        "segments": ["ann-1 one 0 1.25", "ann-2 one 2 -1", "bob-1 two 0.5 -1"],
        "text": ["ann-1 né à Nîmes", "ann-2"],
        "spk2gender": ["ann f"],
    }
    return write_tables(tmp_path / "data", tables)


def test_a_row_for_each_utterance(data):
    done = run("stats", data)
    first, second, third = csv.DictReader(done.stdout.splitlines(), delimiter="\t")
    assert list(first.values()) == [
        *("ann-1", "ann", "1.25", "123", "8000", "1", "8", "3", "6.4", "one", "0", "1.25", "f", ""),
        *("WAV PCM 16", "", "", "", "", str(data.parent / "one.wav"), "né à Nîmes"),
    ]
    assert (second["seconds"], second["end"], second["characters"]) == ("1", "-1", "0")
    assert [name for name, cell in third.items() if cell] == [
        "utterance",
        "speaker",
        "recording",
        "start",
        "end",
        "audio",
    ]
    assert done.returncode == 0 and "WARNING frames-unknown" in done.stderr
    assert run("stats", data, "--strict", "--format", "tsv").returncode == 1


def test_level_full_adds_the_figures_of_the_sound(data):
    """The audio is even noise between -3000 and 3000, whose RMS is 25.5 dB below full scale."""
    rows = rows_of(stats(data, None, ReadSettings(level="full"), columns=["loudness", "clipped", "dc_offset"]))
    assert list(rows[0].values()) == pytest.approx([-25, 0, 0], rel=0.03, abs=0.002)
    assert set(rows[2].values()) == {None}


def test_the_toolkit_decides_which_utterances_there_are(tmp_path):
    audio = [f"{utt} {write_wav(tmp_path / f'{utt}.wav', 8000)}" for utt in ("a-1", "a-2")]
    data = write_tables(tmp_path / "data", speaker_tables(["a-1"]) | {"wav.scp": audio, "text": ["a-1 x", "a-2 y"]})
    done = run("stats", data, "--toolkit", "wenet", "--columns", "utterance,seconds")
    assert done.stdout == "utterance\tseconds\na-1\t0.5\na-2\t0.5\n" and "judged for WeNet" in done.stderr
    assert stats(data).num_rows == 1


def test_columns_are_chosen_and_json_has_null_for_unknown(data):
    _, result = ask("stats", data, "--columns", "seconds,utterance")
    assert list(result["columns"].items()) == [("seconds", [1.25, 1, None]), ("utterance", ["ann-1", "ann-2", "bob-1"])]
    assert "did you mean seconds" in run("stats", data, "--columns", "secons").stderr


def test_the_totals_of_a_speaker_leave_out_what_is_unknown(data):
    ann, bob = (list(row.values()) for row in rows_of(stats(data, per="speaker")))
    assert (ann, bob) == (["ann", 2, 2, 2.25, 221, 8, 3, "f"], ["bob", 1, 0, None, None, None, None, ""])


def test_utterances_without_a_row_are_named(data):
    write_tables(data, {"text": ["ann-1 yes", "cy-1 no"]})
    result = stats(data, columns=["text"])
    assert codes(result) == ["rows-left-out"] and result.findings[0].ids == ["cy-1"]


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_of_an_untidy_directory_are_those_of_its_lines(tmp_path, seed):
    rng = random.Random(seed)
    utts = [f"s{rng.randrange(9)}-{number}" for number in range(300)]
    said = {utt: rng.choices(["a", "bé", "語語", "می\u200cرود"], k=rng.randrange(6)) for utt in utts[20:]}
    seconds = {utt: round(rng.uniform(0.1, 900), rng.randrange(1, 7)) for utt in utts[:-20]}
    tables = speaker_tables(utts) | {
        "text": "\ufeff" + "".join(f"{utt}\t{'  '.join(words)}\r\n\n" for utt, words in said.items()),
        "utt2dur": [f"{utt} {length}" for utt, length in seconds.items()],
    }
    data = write_tables(tmp_path / "data", tables)
    lang = write_tables(tmp_path / "lang", {"words.txt": ["<eps> 0", "a 1"]})
    assert [tuple(row.values()) for row in rows_of(stats(data, columns=["utterance", "seconds", "characters"]))] == [
        (utt, seconds.get(utt), len("".join(said[utt])) if utt in said else None) for utt in sorted(utts)
    ]
    spoken = [word for words in said.values() for word in words]
    characters, words = rows_of(stats(data, per="character")), rows_of(stats(data, CheckOptions(lang=lang), per="word"))
    assert {row["character"]: row["count"] for row in characters} == Counter("".join(spoken))
    assert [(row["word"], row["count"]) for row in words] == Counter(spoken).most_common()
    for row in words:
        place, utt = next((place, utt) for place, utt in enumerate(said) if row["word"] in said[utt])
        assert (row["utterance"], row["line"], row["known"]) == (utt, 2 * place + 1, row["word"] == "a")


@pytest.mark.parametrize(
    ("tables", "how", "said"),
    [
        ({"README": "x"}, {}, "has no utterances"),
        ({"utt2spk": b"\0\1\2"}, {}, "utt2spk"),
        ({"utt2spk": "a a\n"}, {"per": "word"}, "text: is missing"),
        ({"utt2spk": "a a\n"}, {"per": "words"}, "not one of"),
        ({"utt2spk": "a a\n"}, {"settings": ReadSettings(speed_perturb=["0.9"])}, "no speed perturbation"),
    ],
)
def test_what_has_no_table_is_refused(tmp_path, tables, how, said):
    with pytest.raises(DoctorError, match=said):
        stats(write_tables(tmp_path, tables), **how)
