"""A faulty directory for each of the rules on dictionaries, lang directories and scoring files."""

import os

from cases_support import FIX, LANG, case, tables
from lang_support import LEXICON, SPEECH, edit, fst_bytes, with_probabilities, write_dictionary, write_lang
from support import write_tables


def dictionary(code, offers=None, **changes):
    return case(code, lambda: write_dictionary(**changes), arguments="dict", offers=offers)


def lang(code, change, offers=None):
    return case(code, write_lang, change, arguments="lang", offers=offers)


def edited(name, old, new):
    return lambda: edit(f"lang/{name}", old, new)


def grammar(*labels):
    return lambda: write_tables("lang", {"G.fst": fst_bytes([(0, 0, label, label) for label in labels])})


STM = [f"{name} A {name[:3]} 0 1 word" for name in ("ann-1", "ann-2", "bob-1", "bob-2")]
TURN = "SPEAKER {} 1 0 {} <NA> <NA> ann <NA> <NA>"

CASES = [
    case("oov-words", LANG, arguments="--lang lang"),
    lang("word-without-pronunciation", edited("words.txt", "#0", "a 99\n#0")),
    dictionary("dict-file-missing", optional_silence=None),
    dictionary("dict-not-utf8", lexicon="\n".join([*LEXICON, "f\xe9e f ih\n"]).encode("latin-1")),
    dictionary("dict-bad-line", nonterminals=["names"]),
    dictionary("dict-phone-repeated", FIX, nonsilence_phones=[*SPEECH, "f"]),
    dictionary("dict-phone-reserved", silence_phones=["sil", "spn", "#x"]),
    dictionary("dict-phone-unknown", lexicon=[*LEXICON, "zoo z uw"]),
    dictionary("dict-optional-silence", optional_silence=["SIL"]),
    dictionary("dict-optional-silence", FIX, optional_silence=[" sil"]),
    dictionary("dict-phones-inseparable", nonsilence_phones=[" ".join(SPEECH)]),
    dictionary("dict-word-reserved", FIX, lexicon=[*LEXICON, "<s> sil"]),
    dictionary("dict-word-without-phones", lexicon=[*LEXICON, "zoo"]),
    dictionary("dict-bad-probability", lexiconp=with_probabilities(LEXICON, "1,0 ")),
    dictionary("dict-entry-repeated", FIX, lexicon=[*LEXICON, LEXICON[0]]),
    dictionary("dict-entry-doubled", FIX, lexicon=[*LEXICON, "oo\tuw"]),
    dictionary("dict-numbered-variants", "perl", lexicon=[*LEXICON, "oo(2) uw uw"]),
    dictionary("dict-phone-unused", nonsilence_phones=[*SPEECH, "z"]),
    dictionary("dict-no-unknown-word", lexicon=LEXICON[:-1]),
    dictionary("dict-lexicons-differ", FIX, lexiconp=with_probabilities(LEXICON[1:])),
    lang("lang-file-missing", lambda: os.remove("lang/L.fst")),
    lang("lang-bad-symbol-table", edited("words.txt", "</s>", "<s>")),
    lang("lang-out-of-step", edited("oov.txt", "<unk>", "fish")),
    lang("lang-bad-phone-sets", edited("phones/word_boundary.txt", "f_B begin", "f_B end")),
    lang("lang-no-disambiguation", edited("phones/disambig.txt", "#1\n", "")),
    lang("lang-stray-spacing", edited("phones/silence.csl", "\n", " \n")),
    lang("lang-bad-topology", edited("topo", " 34", "")),
    lang("lang-fst-unusable", lambda: os.truncate("lang/L.fst", 100)),
    lang("lang-fst-unsorted", grammar(3, 2), "sh"),
    lang("lang-fst-other-symbols", grammar(2, 99)),
    lang("lang-bad-grammar", grammar(2, 8)),
    lang("lang-grammar-without-words", grammar(1)),
    lang("lang-partly-checked", grammar(2, 3)),
    case("scoring-bad-line", tables(trials=["ann-1 ann-2 same"])),
    case("scoring-bad-line", tables(trials=["ann-1 ann-2 target\r", "", "ann-1 bob-1 nontarget"]), offers="perl"),
    case("scoring-file-unusable", tables(stm="")),
    case("scoring-other-ids", tables(trials=["a.wav b.wav"])),
    case("scoring-ids-unknown", tables(trials=["ann-1 ann-2", "ann-1 ann-9"])),
    case("scoring-recording-missing", tables(reco2num_spk=["ann-1 1"])),
    case("scoring-recording-unscored", tables(rttm=[TURN.format("ann-1", 1)])),
    case("scoring-channel", tables(stm=STM, ctm=["ann-1 1 0 1 word"])),
    case("scoring-past-end", tables(rttm=[TURN.format("ann-1", 9)])),
    case("scoring-unsorted", tables(stm=[";; a comment", *STM[::-1]]), offers="sh"),
]
