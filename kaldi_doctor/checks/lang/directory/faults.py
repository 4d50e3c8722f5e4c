"""Every fault of a lang directory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kaldi_doctor.checks.lang.directory import fst_faults, lexicon_fsts, phone_sets, symbols
from kaldi_doctor.checks.lang.directory.contents import Lang
from kaldi_doctor.checks.lang.directory.grammar import BAD_GRAMMAR, GRAMMAR_WITHOUT_WORDS, check_grammar
from kaldi_doctor.checks.lang.directory.topology import BAD_TOPOLOGY, check_topology
from kaldi_doctor.checks.tables.layout import BYTE_ORDER_MARK
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import byte_size
from kaldi_doctor.tables.fst import UnreadableFst, read_fst

PARTLY_CHECKED = Rule(
    "lang-partly-checked",
    "note",
    "Some properties of a lang directory were not checked, such as whether G.fst can be determinized.",
    effect="there may be further faults there",
    advice="Kaldi's utils/validate_lang.pl determinizes G.fst and sends some words through L, which can take long",
)
RULES = (
    *symbols.RULES,
    *phone_sets.RULES,
    BAD_TOPOLOGY,
    *fst_faults.RULES,
    BAD_GRAMMAR,
    GRAMMAR_WITHOUT_WORDS,
    PARTLY_CHECKED,
)

_SYMBOL_TABLES = ("words.txt", "phones.txt")
LARGEST_USUAL_FST = 1 << 30
"""Reading takes about three times the file's size in memory, so a larger one is read only at level full."""


def lang_faults(lang: Lang, *, is_thorough: bool) -> Iterator[Finding]:
    """Once a symbol table is wrong, what follows from it is folded under that finding."""
    yield from (of_files := list(symbols.check_files(lang)))
    of_phones, of_words = [], []
    if phones := lang.phones:
        of_phones = list(symbols.check_symbol_table(phones))
        of_phones += _following(of_phones, symbols.check_phone_ids(lang, phones))
        yield from of_phones
        of_phones = [finding for finding in of_phones if finding.table == "phones.txt"]
        yield from _following(of_phones, [*phone_sets.check_phone_sets(lang, phones), *check_topology(lang, phones)])
    if words := lang.words:
        yield from (of_words := list(symbols.check_symbol_table(words)))
        yield from _following(of_words, symbols.check_word_ids(lang, words))
    marks = [each for each in of_files if each.code == BYTE_ORDER_MARK.code and each.table in _SYMBOL_TABLES]
    causes = [*of_phones, *of_words, *marks]
    yield from (of_lexicon := _following(causes, symbols.check_align_lexicon(lang)))
    if expected := lexicon_fsts.pronunciations_of(lang):
        yield from _following(causes, lexicon_fsts.check_word_positions(lang, expected))
    of_plain_fst = _fst_faults(lang, "L.fst", expected, is_thorough)
    for finding in of_plain_fst:
        is_of_ids = finding.code == fst_faults.FST_OTHER_SYMBOLS.code
        yield from _following([*causes, *of_lexicon] if is_of_ids else [], [finding])
    for finding in _fst_faults(lang, "L_disambig.fst", expected, is_thorough):
        twins = [
            each for each in of_plain_fst if each.code == finding.code and len(each.ids) and each.ids == finding.ids
        ]
        yield from _following(twins, [finding])
    yield from _fst_faults(lang, "G.fst", None, is_thorough)
    if lang.has("G.fst"):
        lang.unchecked.append("whether G.fst, and L_disambig.fst composed with it, can be determinized")
    if lang.has("G.carpa"):
        lang.unchecked.append("whether G.carpa was made with this words.txt")
    if lang.unchecked:
        yield PARTLY_CHECKED.finding(f"not checked: {'; '.join(lang.unchecked)}", file=lang.path)


def _following(causes: list[Finding], findings: Iterable[Finding]) -> list[Finding]:
    return [replace(each, caused_by=causes[0].as_cause) if causes else each for each in findings]


def _fst_faults(
    lang: Lang, name: str, expected: lexicon_fsts.Pronunciations | None, is_thorough: bool
) -> list[Finding]:
    path = lang.path / name
    if not lang.has(name):
        return []
    if path.is_file() and (size := path.stat().st_size) > LARGEST_USUAL_FST and not is_thorough:
        lang.unchecked.append(f"{name}, which has {byte_size(size)} and is read only with --level full")
        return []
    try:
        fst = read_fst(path)
    except UnreadableFst as cause:
        return [fst_faults.FST_UNUSABLE.finding(f"{name} {cause}", file=path, unchecked=f"the arcs of {name}")]
    if fst.start < 0 or not fst.is_final.any():
        lacking = "states" if not len(fst.is_final) else "start state" if fst.start < 0 else "final state"
        return [fst_faults.FST_UNUSABLE.finding(f"{name} has no {lacking}, so it accepts nothing", file=path)]
    if name == "G.fst":
        return list(check_grammar(lang, path, fst))
    return list(lexicon_fsts.check_lexicon_fst(lang, path, fst, expected))
