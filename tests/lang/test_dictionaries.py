"""`check` and `fix` on dictionaries."""

import os
import shutil
from pathlib import Path
from random import Random

import pytest
from cases_support import doctor, healthy
from faults_support import contents
from lang_faults_support import DAMAGE, MECHANICAL, damage, random_dictionary
from lang_support import LEXICON, SPEECH, with_probabilities, write_dictionary, write_lang
from support import codes, run, write_tables

from kaldi_doctor import CheckOptions, DoctorError, RepairOptions, check, fix, undo


def lines(name):
    return Path("dict", name).read_text().splitlines()


def fields():
    return {path.name: list(map(bytes.split, path.read_bytes().splitlines())) for path in Path("dict").glob("*.txt")}


def test_all_faults_are_found_at_once_with_their_lines():
    lexicon = ["\ufeff" + LEXICON[0], *LEXICON[1:], "", "zoo z uw", "ah", "</s> sil", LEXICON[1], "oo(2) uw uw"]
    write_dictionary(lexicon=lexicon, nonsilence_phones=[*SPEECH, "spn"], optional_silence="sil")
    found = {(finding.code, Path(finding.file).stem, finding.line) for finding in check("dict").findings}
    assert found == {
        ("no-final-newline", "optional_silence", 1),
        ("dict-phone-repeated", "nonsilence_phones", 7),
        ("byte-order-mark", "lexicon", 1),
        ("blank-line", "lexicon", 8),
        ("dict-phone-unknown", "lexicon", 9),
        ("dict-word-without-phones", "lexicon", 10),
        ("dict-word-reserved", "lexicon", 11),
        ("dict-entry-repeated", "lexicon", 12),
        ("dict-numbered-variants", "lexicon", 13),
    }


@pytest.mark.parametrize(("line", "says"), [(";;; CMUdict 0.7", "no comments"), ("new shoe\tsh uw", "first space")])
def test_a_line_that_is_no_entry_is_not_taken_for_a_new_phone(line, says):
    (finding,) = check(write_dictionary(lexicon=[*LEXICON, line])).findings
    assert says in finding.hint


def test_phones_in_the_place_of_probabilities_are_not_called_unused():
    assert codes(check(write_dictionary(lexicon=None, lexiconp=LEXICON))) == ["dict-bad-probability"]


def test_a_misnamed_list_is_renamed_only_to_the_name_closest_to_it():
    write_dictionary(silence_phones=None, nonsilence_phones=None, non_silence_phones=SPEECH)
    commands = [list(command) for finding in check("dict").findings for command in finding.next_step.commands]
    assert commands == [["mv", "dict/non_silence_phones.txt", "dict/nonsilence_phones.txt"]]


def test_an_optional_silence_that_was_appended_again_is_mended():
    (finding,) = check(write_dictionary(optional_silence=[" sil", "sil"])).findings
    assert "kaldi-doctor fix dict" in finding.hint
    assert (fix("dict").findings, lines("optional_silence.txt")) == ([], ["sil"])


def test_the_output_names_the_kind_of_each_directory():
    healthy(), write_dictionary(), write_lang()
    assert "dict: a dictionary with 6 words, 7 pronunciations, 8 phones\nno errors\n" in run("check", "dict").stdout
    status, report = doctor("check", "dict", "data", "lang")
    assert (status, report["summary"]["utterances"]) == (0, 4)
    assert [(each["kind"], each["words"]) for each in report["langs"]] == [("dictionary", 6), ("lang", 6)]


@pytest.mark.parametrize(("marker", "cause"), [("units.txt", "WeNet"), ("lex_ndisambig", "scratch")])
def test_look_alikes_are_refused_with_the_cause(marker, cause):
    with pytest.raises(DoctorError, match=cause):
        check(write_tables("other", {"lexiconp.txt": ["a 1 a"], marker: ["1"]}))


@pytest.mark.parametrize("lexicon", ["lexicon", "lexiconp"])
def test_a_dictionary_gives_the_unknown_words_and_the_phones_to_fit(lexicon):
    entries = ["a uw", "b uw", "c " + "uw " * 70]
    write_dictionary(**{"lexicon": None, lexicon: with_probabilities(entries) if lexicon == "lexiconp" else entries})
    result = check(healthy(), CheckOptions(lang="dict"))
    assert sorted(list(finding.ids) for finding in result.findings if finding.ids)[-2:] == [["bob-1"], ["bob-2"]]
    assert f"dict/{lexicon}.txt" in next(each.message for each in result.findings if each.code == "oov-words")


@pytest.mark.parametrize(
    ("plain", "weighted", "plain_is_newer", "stale"),
    [
        ([*LEXICON, "new uw"], with_probabilities(LEXICON), True, "lexiconp.txt"),
        (["fish f f", *LEXICON[1:]], with_probabilities(LEXICON), True, "lexiconp.txt"),
        (LEXICON[::-1], with_probabilities(LEXICON, "0.5 "), True, "lexicon.txt"),
        (LEXICON, with_probabilities([*LEXICON, "new uw"]), False, "lexicon.txt"),
        ([*LEXICON, "new uw"], with_probabilities(LEXICON, "0.5 "), True, None),
        (LEXICON, with_probabilities(LEXICON[1:]), False, None),
        (LEXICON, with_probabilities(["fish f f", *LEXICON[1:]]), False, None),
    ],
)
def test_a_lexicon_is_set_aside_only_if_no_edit_is_lost(plain, weighted, plain_is_newer, stale):
    write_dictionary(lexicon=[f"{line}\r" for line in plain], lexiconp=weighted)
    os.utime("dict/lexiconp.txt" if plain_is_newer else "dict/lexicon.txt", (0, 0))
    assert fix("dict").ok == bool(stale)
    assert fix("dict").outcome == "unchanged"
    assert {"lexicon.txt", "lexiconp.txt"} - {*os.listdir("dict")} == ({stale} if stale else set())


@pytest.mark.parametrize("line", ["new\xa0york n uw", "\u3000 sh uw"])
def test_an_odd_space_in_a_word_is_left_to_its_owner(line):
    write_dictionary(lexicon=[*LEXICON, line, "shoo\xa0sh uw"])
    assert codes(fix("dict"))[0] == "odd-space"
    assert lines("lexicon.txt")[-2:] == [line, "shoo sh uw"]


def test_a_repeat_with_another_probability_stays_in_every_lexicon():
    weighted = with_probabilities([*LEXICON, LEXICON[1]])
    write_dictionary(lexicon=[*LEXICON, LEXICON[1], LEXICON[0]], lexiconp=[*weighted, "fish 0.5 f ih sh"])
    assert codes(fix("dict"), "error") == ["dict-entry-repeated"]
    assert lines("lexicon.txt") == [*LEXICON, LEXICON[0]]


def test_a_cr_between_pasted_columns_ends_no_line():
    write_dictionary(lexicon=[line.replace(" ", "\r\t", 1) for line in LEXICON])
    assert fix("dict").ok
    assert [" ".join(line.split()) for line in lines("lexicon.txt")] == LEXICON


@pytest.mark.parametrize(("encoding", "code"), [("utf-16", "table-utf16"), ("cp1252", "dict-not-utf8")])
def test_recoding(encoding, code):
    write_dictionary(lexicon="\r\n".join([*LEXICON, "f\xe9e f ih"]).encode(encoding))
    assert code in codes(check("dict"))
    assert not codes(fix("dict", RepairOptions(text_encoding=encoding)))
    assert lines("lexicon.txt") == [*LEXICON, "f\xe9e f ih"]


def test_the_record_has_each_dropped_line_and_a_dry_run_writes_nothing():
    before = contents(write_dictionary(lexicon=["", *LEXICON, "<s> sil", LEXICON[0]]))
    assert (fix("dict", dry_run=True).outcome, contents("dict")) == ("planned", before)
    assert (fix("dict").record / "lines.tsv").read_text().splitlines()[1:] == [
        "lexicon.txt\t1\tdropped\tblank-line\t",
        "lexicon.txt\t9\tdropped\tdict-word-reserved\t<s> sil",
        "lexicon.txt\t10\tdropped\tdict-entry-repeated\tfish f ih sh",
    ]


@pytest.mark.parametrize("seed", range(40))
def test_faults_of_saving_are_mended_without_changing_a_field(seed):
    random = Random(seed)
    assert not codes(check(random_dictionary("dict", random)))
    sound = fields()
    done = damage("dict", random, MECHANICAL, count=2)
    assert not codes(fix("dict")), done
    assert fields() == sound, done


@pytest.mark.parametrize("seed", range(40))
def test_any_repair_agrees_with_check_settles_and_can_be_undone(seed):
    random = Random(seed)
    done = damage(random_dictionary("dict", random), random, DAMAGE, count=3)
    before, result = contents("dict"), fix("dict")
    assert codes(result) == codes(check("dict")), done
    assert fix("dict").outcome == "unchanged", done
    if result.outcome == "repaired":
        assert undo("dict").ok
        shutil.rmtree("dict/.backup")
    assert contents("dict") == before
