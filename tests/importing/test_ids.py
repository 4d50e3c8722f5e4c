"""Ids are unique, stable, and in the order of their speakers."""

import json
import random

import pytest
from importing_support import imported, left_out, table
from support import codes

from kaldi_doctor import ReadSettings, check


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("seed", range(60))
def test_any_names_give_a_valid_directory_whatever_the_order(seed):
    rng = random.Random(seed)

    def name():
        return "".join(
            rng.choices(
                ["1", "3", "a", "-", "_", " ", "+", "!", "é", "\u3000", "/"][: 3 + seed % 9], k=rng.randint(0, 3)
            )
        )

    rows = [{"wav": f"x{name()}.{rng.choice(['wav', 'WAV'])}", "txt": f"t{n}", "spk": name()} for n in range(25)]
    rows = list({row["wav"]: row | ({"key": name()} if seed % 2 else {}) for row in rows}.values())
    result = imported(as_lines(rows))
    assert result.ok
    assert check("data", settings=ReadSettings("tables")).ok
    ids, speakers = {text: utt for utt, text in table("text").items()}, table("utt2spk")
    assert len(ids) == len(rows)
    assert all(utt.startswith(speaker) for utt, speaker in speakers.items())
    pairs = {(" ".join(row["spk"].split()), speakers[ids[row["txt"]]]) for row in rows if row["spk"].strip()}
    assert len(pairs) == len(dict(pairs)) == len({new for _, new in pairs})
    rng.shuffle(rows)
    imported(as_lines(rows))
    assert {text: utt for utt, text in table("text").items()} == ids


def test_an_id_does_not_depend_on_other_rows():
    imported("path,text,speaker\ntrain/1.wav,a,Reader One\n")
    assert table("utt2spk") == {"Reader_One-train-1": "Reader_One"}
    imported("path,text,speaker\ntest/1.wav,b,Reader One\ntrain/1.wav,a,Reader One\n")
    assert table("text") == {"Reader_One-test-1": "b", "Reader_One-train-1": "a"}


def test_audio_dir_is_no_part_of_an_id(tmp_path):
    imported(f"path,text\n{tmp_path}/a/b.wav,c\n", audio_dir=tmp_path)
    assert table("wav.scp") == {"a-b": f"{tmp_path}/a/b.wav"}


def test_given_ids_stay_if_they_start_with_their_speaker():
    rows = [{"key": "id1/v/1.wav", "spk": "id1", "wav": "a.wav"}, {"key": "take 2", "spk": 7, "wav": "b.wav"}]
    result = imported(as_lines(rows))
    assert table("utt2original") == {"7-take_2": "take 2", "id1/v/1.wav": "id1/v/1.wav"}
    assert "text" not in result.tables


def test_long_hashes_are_cut():
    imported(f"client_id\tpath\tsentence\n{'0123456789abcdef' * 8}\tc.wav\ta\n")
    assert table("utt2spk") == {"0123456789abcdef-c": "0123456789abcdef"}


def test_repeats_conflicts_and_reused_ids():
    rows = ["1,a.wav,x", "1,a.wav,x", "2,b.wav,x", "4,b.wav,y", "3,c.wav,z", "3,d.wav,w"]
    result = imported("\n".join(["id,path,text", *rows]))
    assert left_out(result) == {"row-repeated": [3], "rows-conflict": [4, 5]}
    assert sorted(table("text").values()) == ["w", "x", "z"]
    assert {"id-reused", "speaker-unknown"} <= set(codes(result, "warning", "note"))
