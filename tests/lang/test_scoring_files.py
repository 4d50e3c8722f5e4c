"""trials, rttm, reco2num_spk, stm and ctm in a data directory."""

from pathlib import Path
from random import Random

import pytest
from lang_faults_support import DAMAGE
from support import codes, speaker_tables, write_tables

from kaldi_doctor import RepairOptions, check, fix
from kaldi_doctor.media.settings import ReadSettings

UTTS = ["one-1", "one-2", "two-1"]
SOUND = {
    "trials": ["1001 one-1 target", "1001 two-1 nontarget", "1002 one-2 nontarget"],
    "rttm": [
        "; a comment",
        "SPKR-INFO two 1 <NA> <NA> <NA> unknown cy <NA>",
        "SPEAKER two 1   0.500   1.500 <NA> <NA> cy <NA> <NA>",
        "SPEAKER one 0 0 10.5 <NA> <NA> ann <NA>",
    ],
    "reco2num_spk": ["two 1", "one 2"],
    "stm": [
        ';; LABEL "o" "All" "Everything"',
        "en_1 A ann 0.2 2.4 <o> (%hesitation) { hello / hullo }",
        "en_1 A inter_segment_gap 2.4 2.3 <o> ignore_time_segment_in_scoring",
        "en_1 A bob 2.3 4 yes",
        "en_1 B cy 0 0.5",
    ],
    "ctm": ["en_1 A 0.3 0.5 hello 0.98", "en_1 A 3 0.5 yes", "en_1 B 0.1 0 no NA lex cy"],
}


def directory(**changes):
    tables = speaker_tables(UTTS) | {"text": [f"{utt} yes" for utt in UTTS], "wav.scp": ["one a.wav", "two b.wav"]}
    tables |= {"segments": ["one-1 one 0 2", "one-2 one 2 4", "two-1 two 0 2"], "reco2dur": ["one 10", "two 10"]}
    return write_tables("data", tables | {"reco2file_and_channel": ["one en_1 A", "two en_1 B"]} | SOUND | changes)


def checked(**changes):
    return check(directory(**changes), settings=ReadSettings("tables"))


def test_files_as_recipes_write_them_pass():
    assert codes(checked()) == []
    assert codes(checked(trials=["one two-1", "two one-1"], ctm=["two-1 1 0 1 a", "one-1 1 0 1 b"])) == []
    assert codes(checked(trials=["36000.5"], stm=[line.swapcase() for line in SOUND["stm"]])) == []


@pytest.mark.parametrize(
    ("name", "line", "code", "says"),
    [
        ("trials", "1001 one-1 imp", "scoring-bad-line", "not target or nontarget"),
        ("trials", "1001 one-9 target", "scoring-ids-unknown", "one-9"),
        ("rttm", "SPEAKER one 1 0 1 <NA> <NA> ann", "scoring-bad-line", "fewer than 9"),
        ("rttm", "SPEAKER one 1 0,5 1 <NA> <NA> ann <NA>", "scoring-bad-line", "a start and a duration"),
        ("rttm", "SPEAKER one 1 0 1 <NA> ann <NA> <NA>", "scoring-bad-line", "eighth"),
        ("rttm", "SPEAKER ten 1 0 1 <NA> <NA> ann <NA>", "scoring-ids-unknown", "ten"),
        ("rttm", "SPEAKER one 1 5 9 <NA> <NA> ann <NA>", "scoring-past-end", "5 to 14 s"),
        ("reco2num_spk", "ten 2.0", "scoring-bad-line", "whole number"),
        ("stm", "en_1 B 1 2 no", "scoring-bad-line", "fields 4 and 5"),
        ("stm", "en_1 B cy 5 2 no", "scoring-bad-line", "before the start"),
        ("stm", "en_1 B cy 5000 6000 no", "scoring-past-end", "10 s long"),
        ("stm", "en_2 A di 0 1 no", "scoring-ids-unknown", "en_2"),
        ("stm", "en_1 C di 0 1 no", "scoring-ids-unknown", "lacks the channel"),
        ("stm", "en_1 A ann 1 2 no", "scoring-unsorted", "comes after"),
        ("ctm", "en_1 B 1 1 new york", "scoring-bad-line", "second word"),
        ("ctm", "en_1 C 1 1 no", "scoring-channel", "'C'"),
    ],
)
def test_one_wrong_line_is_one_finding_at_that_line(name, line, code, says):
    (finding,) = [each for each in checked(**{name: [*SOUND[name], line]}).findings if each.code.startswith("scoring")]
    assert (finding.code, Path(finding.file).name, finding.line) == (code, name, len(SOUND[name]) + 1)
    assert says in finding.message


def test_a_list_with_its_labels_first_is_named_as_such():
    assert "label first" in checked(trials=["1 one-1 one-2", "0 one-1 two-1"]).findings[0].message


def test_end_times_for_durations_show_without_any_length():
    turns = [f"SPEAKER {name} 1 {n / 4} {n / 4 + 0.2} <NA> <NA> a <NA>" for name in ("one", "two") for n in range(12)]
    assert codes(checked(rttm=turns)) == ["scoring-past-end"]


def test_a_repair_judges_the_files_as_it_leaves_them():
    assert codes(fix(directory(text=["one-1 a", "one-2 b"]))) == ["single-speaker"]
    assert Path("data/reco2num_spk").read_text() == "one 2\n"


def test_a_file_that_is_named_as_an_extra_table_is_sorted_as_one():
    fix(directory(text=[f"{utt} yes" for utt in UTTS[::-1]]), RepairOptions(extra_tables=("reco2num_spk",)))
    assert Path("data/reco2num_spk").read_text() == "one 2\ntwo 1\n"


@pytest.mark.parametrize("seed", range(60))
def test_damage_is_reported_only_for_scoring_files(seed):
    random = Random(seed)
    name = random.choice(list(SOUND))
    content = "".join(f"{line}\n" for line in SOUND[name]).encode()
    for damage in random.sample(list(DAMAGE.values()), 3):
        content = damage(content, random) or b""
    assert all(code.startswith("scoring-") for code in codes(checked(**{name: content})))


@pytest.mark.parametrize("name", ["ref.rttm", "rttm.annotation"])
def test_the_references_of_callhome_and_ami_are_read_as_rttm(name):
    assert codes(checked(**{name: SOUND["rttm"]})) == []
    (finding,) = checked(**{name: [*SOUND["rttm"], "SPEAKER one 1 5 9 <NA> <NA> ann <NA>"]}).findings
    assert (finding.code, Path(finding.file).name) == ("scoring-past-end", name)
