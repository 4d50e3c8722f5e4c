"""`check` on lang directories."""

import subprocess
from pathlib import Path
from random import Random

import pytest
from cases_support import healthy
from faults_support import contents
from lang_faults_support import damage, random_dictionary
from lang_support import LEXICON, edit, fst_bytes, write_lang
from support import codes, kaldi_recipe, need, write_tables

from kaldi_doctor import CheckOptions, check, fix
from kaldi_doctor.checks.lang.directory import faults
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.fst import UnreadableFst, read_fst

BACK_OFF = 7


def errors():
    return [(finding.code, Path(finding.file).name) for finding in check("lang").having("error")]


def with_grammar(arcs, **how):
    return write_tables(write_lang(), {"G.fst": fst_bytes(arcs, sort_by=2, **how)})


def test_a_sound_directory_says_what_was_not_checked_and_is_left_alone():
    assert check(write_lang()).findings == []
    before = contents(with_grammar([(0, 1, 2, 2), (1, 0, BACK_OFF, 0)]))
    (note,) = fix("lang").findings
    assert (note.code, "determinized" in note.message, contents("lang")) == ("lang-partly-checked", True, before)


def test_the_lang_option_checks_its_directory_once_but_not_the_grammar():
    with_grammar([(0, 0, 77, 77)]).joinpath("topo").unlink()
    edit("lang/words.txt", "#0", "a 99\n#0")
    options = CheckOptions(lang="lang")
    for result in (check(healthy(), options), fix("data", options=options)):
        found = {
            (Path(each.file).name, *each.ids) for each in result.findings if each.code.startswith(("word", "lang"))
        }
        assert found == {("words.txt", "a"), ("text", "ann-1")}
    assert codes(check(["data", "lang"], options)).count("word-without-pronunciation") == 2


def test_an_l_with_late_words_is_not_compared_with_the_pronunciations():
    late = [arc for word in range(1, 7) for arc in ((0, word, 11, 0), (word, 0, 12, word))]
    (note,) = check(write_tables(write_lang(), {"L.fst": fst_bytes(late, sort_by=3)})).findings
    assert "which phones L.fst gives" in note.message


def test_an_l_disambig_that_cannot_back_off_is_not_blamed_on_the_lexicon():
    write_lang().joinpath("L_disambig.fst").write_bytes(Path("lang/L.fst").read_bytes())
    (finding,) = check("lang").findings
    assert (Path(finding.file).name, "no arc for #0" in finding.message) == ("L_disambig.fst", True)


def test_words_that_swapped_ids_are_found_without_the_list_of_ids():
    write_lang()
    edit("lang/words.txt", "fish 2\nmoon 3", "moon 2\nfish 3")
    assert errors() == [("lang-out-of-step", "align_lexicon.int")]
    Path("lang/phones/align_lexicon.int").unlink()
    (finding,) = check("lang").findings
    assert (finding.code, set(finding.ids)) == ("lang-fst-other-symbols", {"fish", "moon"})


def test_an_fst_with_the_same_words_and_other_phones_is_found():
    other = write_lang("other", ["fish f uw sh", *LEXICON[1:]])
    write_tables(write_lang(), {"L_disambig.fst": (other / "L_disambig.fst").read_bytes()})
    assert errors() == [("lang-fst-other-symbols", "L_disambig.fst")]


def test_a_foreign_phones_txt_is_one_finding():
    names = (write_lang() / "phones.txt").read_text().split()[::2]
    write_tables("lang", {"phones.txt": [f"{name} {n}" for n, name in enumerate([names[0], "new", *names[1:]])]})
    assert errors() == [("lang-out-of-step", "phones.txt")]


def test_a_word_that_starts_with_a_hash_needs_a_pronunciation_too():
    assert check(write_lang(lexicon=[*LEXICON, "#oo uw uw"])).findings == []
    edit("lang/words.txt", "#0", "#tag 99\n#0")
    assert errors() == [("word-without-pronunciation", "words.txt")]


@pytest.mark.parametrize(
    ("arcs", "finals", "says"),
    [
        ([], (), "no states"),
        ([(0, 1, 2, 2)], (), "no final state"),
        ([(0, 0, 2, 3)], (0,), "'fish:moon'"),
        ([(0, 1, BACK_OFF, 2)], (1,), "'#0:fish'"),
        ([(0, 1, 0, 0), (1, 2, BACK_OFF, 0), (2, 1, 0, 0)], (0,), "cycle through state 1"),
        ([(0, 0, BACK_OFF, 0)], (0,), "cycle through state 0"),
    ],
)
def test_faults_of_the_grammar(arcs, finals, says):
    (finding,) = check(with_grammar(arcs, finals=finals)).having("error")
    assert says in finding.message


@pytest.mark.parametrize(("word", "expected"), [(0, 1), (1, 1), (2, 0)], ids=["nothing", "unknown", "word"])
def test_a_grammar_needs_a_word(word, expected):
    assert codes(check(with_grammar([(0, 1, word, word)], states=-1))) == ["lang-grammar-without-words"] * expected


def test_a_long_chain_of_empty_arcs_is_no_cycle():
    assert check(with_grammar([(state, state + 1, 0, 0) for state in range(500)], states=-1)).ok


def test_a_very_large_fst_is_read_only_at_level_full(monkeypatch):
    monkeypatch.setattr(faults, "LARGEST_USUAL_FST", 2000)
    result = check(with_grammar([(0, 0, 99, 99)] * 200))
    assert result.ok
    assert "--level full" in result.findings[0].message
    assert codes(check("lang", settings=ReadSettings("full"))) == ["lang-fst-other-symbols"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0 0.75", "0 0"),
        ("1 0.25", "2 0.25"),
        ("<State> 1", "<State> 2"),
        ("<PdfClass> 0", "<PdfClass> 1"),
        ("1 0.25", "0 0.25"),
        ("</ForPhones>", ""),
        ("0.75", "0,75"),
        (" 34", " 34 34"),
        ("1 </State>", "1 <Final> 1"),
    ],
)
def test_a_topology_that_kaldi_refuses(old, new):
    need("gmm-init-mono")
    initialise = ["gmm-init-mono", "lang/topo", "3", "model", "tree"]
    write_lang()
    subprocess.run(initialise, check=True, capture_output=True)
    edit("lang/topo", old, new)
    assert subprocess.run(initialise, check=False, capture_output=True).returncode
    assert ("lang-bad-topology", "topo") in errors()


@pytest.mark.parametrize("seed", range(5))
def test_the_reader_agrees_with_openfst_and_refuses_any_cut(seed):
    need("fstcompile")
    random = Random(seed)
    arcs = sorted((state % 6, *(random.randrange(6) for _ in range(3))) for state in range(20))
    write_tables(".", {"text": [*(" ".join(map(str, arc)) for arc in arcs), "0"], "s": [f"{n} {n}" for n in range(6)]})
    symbols = ["--isymbols=s", "--osymbols=s", "--keep_isymbols", "--keep_osymbols"] * (seed % 2)
    content = subprocess.check_output(["fstcompile", "--keep_state_numbering", *symbols, "text"])
    fst = read_fst(write_tables(".", {"fst": content}) / "fst")
    assert list(zip(fst.sources, fst.targets, fst.inputs, fst.outputs)) == arcs
    for size in random.sample(range(len(content)), 30):
        with pytest.raises(UnreadableFst):
            read_fst(write_tables(".", {"fst": content[:size]}) / "fst")


def test_a_grammar_of_another_type_or_with_another_table_inside():
    need("fstconvert")
    grammar = with_grammar([(0, 0, 2, 2)]) / "G.fst"
    write_tables(".", {"symbols": ["<eps> 0", "cod 2"]})
    subprocess.run(["fstsymbols", "--isymbols=symbols", grammar, grammar], check=True)
    assert errors() == [("lang-fst-other-symbols", "G.fst")]
    subprocess.run(["fstconvert", "--fst_type=const", grammar, grammar], check=True)
    assert errors() == [("lang-fst-unusable", "G.fst")]


@pytest.mark.parametrize("seed", range(40))
def test_damage_gives_findings_and_no_exception(seed):
    random = Random(seed)
    write_lang()
    done = damage("lang", random, count=3)
    path = Path("lang", random.choice(["L.fst", "L_disambig.fst"]))
    if path.exists() and (content := bytearray(path.read_bytes())):
        content[random.randrange(len(content))] = random.randrange(256)
        path.write_bytes(content)
    assert all(Path(finding.file).parts[0] == "lang" for finding in check("lang").findings), done


@pytest.mark.parametrize("seed", range(2))
def test_what_prepare_lang_makes_passes(seed):
    need("fstcompile")
    kaldi_recipe(".")
    random_dictionary("dict", Random(seed))
    subprocess.run(["utils/prepare_lang.sh", "dict", "<unk>", "tmp", "lang"], check=True, capture_output=True)
    assert codes(check(["dict", "lang"])) == []
