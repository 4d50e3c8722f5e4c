"""The files that a lang directory needs, its two symbol tables, and the lists that it keeps as names and as ids."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import (
    ALIGN_LEXICON,
    REMAKE,
    STOPS,
    SUBWORD_SEPARATOR,
    Lang,
    Symbols,
    as_ids,
)
from kaldi_doctor.checks.tables.layout import BYTE_ORDER_MARK
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table

FILE_MISSING = Rule(
    "lang-file-missing",
    "error",
    "A lang directory lacks files that prepare_lang.sh writes, or they are empty.",
    effect="training or graph building stops",
    advice="run utils/prepare_lang.sh again, and read its output to the end",
)
BAD_SYMBOLS = Rule(
    "lang-bad-symbol-table",
    "error",
    "words.txt or phones.txt has a line that is not a symbol and an id, repeats either, or does not give 0 to <eps>.",
    effect="scripts stop, or turn a symbol into the id of another",
    advice=REMAKE,
)
OUT_OF_STEP = Rule(
    "lang-out-of-step",
    "error",
    "A list of names, such as oov.txt, does not match its list of ids, such as oov.int, by words.txt or phones.txt.",
    effect="programs read the ids and scripts the names, so they work with different words or phones",
    advice=REMAKE,
)
STRAY_SPACING = Rule(
    "lang-stray-spacing",
    "error",
    "A line of topo or of a list in phones/ has a space, tab or line break where Kaldi's scripts allow none.",
    effect=STOPS,
    advice=REMAKE,
)
RULES = (FILE_MISSING, BAD_SYMBOLS, OUT_OF_STEP, STRAY_SPACING)

_ONE_PER_LINE = ("silence", "nonsilence", "optional_silence", "context_indep", "disambig")
_MAY_BE_EMPTY = ("phones/context_indep.", "phones/disambig.", "phones/extra_questions.", "phones/wdisambig")
_LINE_FORMS = {
    r".*\.csl|phones/wdisambig.*": rb"\S+",
    r"phones/roots\..*": rb"\S+ \S+ .*",
    r"phones/word_boundary.*": rb".* \S+",
    "topo": rb"<.*> *|[^<]*",
}
"""The files whose lines validate_lang.pl matches or compares without splitting them into fields."""


def text_names(lang: Lang) -> list[str]:
    """The text files that the directory has to have, topo aside."""
    names = ["words.txt", "phones.txt", "oov.txt", "oov.int"]
    names += [f"phones/{name}.{ending}" for name in _ONE_PER_LINE for ending in ("txt", "int", "csl")]
    pairs = ["sets", "roots", "extra_questions", *([lang.boundaries] * lang.has(f"phones/{lang.boundaries}.txt"))]
    names += [f"phones/{name}.{ending}" for name in pairs for ending in ("txt", "int")]
    if lang.has("phones/wdisambig.txt"):
        names += ["phones/wdisambig.txt", "phones/wdisambig_words.int", "phones/wdisambig_phones.int"]
    return names


def check_files(lang: Lang) -> Iterator[Finding]:
    names = text_names(lang)
    if absent := [name for name in ("L.fst", "L_disambig.fst", "topo", *names) if not lang.has(name)]:
        yield _lacking(lang, absent, "missing")
    is_empty = {name: (table := lang.get(name)) is not None and not len(table) for name in (*names, "topo")}
    if empty := [name for name in is_empty if is_empty[name] and not name.startswith(_MAY_BE_EMPTY)]:
        yield _lacking(lang, empty, "empty")
    firsts: dict[str, Finding] = {}
    for name in (*names, "topo", SUBWORD_SEPARATOR):
        found = [finding for finding in lang.saving_faults(name) if _matters(name, finding.code)]
        for finding in found or _stray_spacing(lang, name):
            first = firsts.setdefault(finding.code, finding)
            is_from_dictionary = finding.code == BYTE_ORDER_MARK.code and finding.line != 1
            hint = Hint(f"run `kaldi-doctor fix` on the dictionary, then {REMAKE}" if is_from_dictionary else REMAKE)
            yield replace(finding, next_step=hint, caused_by=None if first is finding else first.as_cause)


def _stray_spacing(lang: Lang, name: str) -> Iterator[Finding]:
    form = next((form for names, form in _LINE_FORMS.items() if re.fullmatch(names, name)), None)
    if not form or not (table := lang.get(name)):
        return
    if len(rows := np.flatnonzero([not re.fullmatch(form, line) for line in table.lines.raws()])):
        yield table.finding(STRAY_SPACING, rows, f"Kaldi misreads the line {quoted(table.lines[rows[0]])}", ids=())


def _matters(name: str, code: str) -> bool:
    """Kaldi reads some of these files field by field, and then passes over how their lines end."""
    if code == "no-final-newline":
        return name.endswith(".txt") and name != "phones/wdisambig.txt"
    if code == "crlf" and name.endswith(".int"):
        return name.startswith(("oov", "phones/wdisambig", "phones/word_boundary"))
    return not (name == "topo" and code == "blank-line")


def _lacking(lang: Lang, names: list[str], state: str) -> Finding:
    message = f"{listed(names, 6)} {'is' if len(names) == 1 else 'are'} {state}"
    return FILE_MISSING.finding(message, file=lang.path / names[0], count=len(names), unchecked=listed(names, 6))


def check_symbol_table(symbols: Symbols) -> Iterator[Finding]:
    table, rows = symbols.table, np.arange(len(symbols.ids))
    is_malformed = (table.field_counts != 2) | (symbols.ids < 0)
    is_epsilon = symbols.names.starts_with(b"<eps")
    faults = {
        "is not a symbol and an id": is_malformed,
        "repeats the symbol of an earlier line": symbols.names.first_rows() != rows,
        "repeats the id of an earlier line": ~is_malformed & (symbols.rows_of(symbols.ids) != rows),
        "breaks the rule that <eps>, and only it, has the id 0": ~is_malformed
        & (((symbols.ids == 0) & ~is_epsilon) | (symbols.names.equals(b"<eps>") & (symbols.ids > 0))),
    }
    for what, is_faulty in faults.items():
        if len(found := np.flatnonzero(is_faulty)):
            more = f" ({counted(len(found), 'such line')})" if len(found) > 1 else ""
            yield table.finding(BAD_SYMBOLS, found, f"{quoted(table.rows[found[0]])} {what}{more}")


def check_phone_ids(lang: Lang, phones: Symbols) -> Iterator[Finding]:
    """If several lists disagree with phones.txt, that is the file to blame."""
    found: list[Finding] = []
    for name in (*_ONE_PER_LINE, "sets", "roots", "extra_questions", lang.boundaries):
        found += _compare(lang, f"phones/{name}.txt", f"phones/{name}.int", phones)
    found += _compare(lang, "phones/wdisambig.txt", "phones/wdisambig_phones.int", phones)
    if len(found) > 2:
        message = f"{len(found)} lists in phones/ were made with another phones.txt: {found[0].message}"
        head = OUT_OF_STEP.finding(message, file=phones.table.path, table="phones.txt")
        found = [head, *(replace(finding, caused_by=head.as_cause) for finding in found)]
    yield from found
    for name in _ONE_PER_LINE:
        ids, joined = lang.get(f"phones/{name}.int"), lang.get(f"phones/{name}.csl")
        if ids is not None and joined is not None and list(joined.rows) != [":".join(ids.rows)][: len(ids)]:
            message = f"it is not one line with the ids of {name}.int, joined by colons"
            yield OUT_OF_STEP.finding(message, file=joined.path, table=joined.name)


def check_word_ids(lang: Lang, words: Symbols) -> Iterator[Finding]:
    yield from _compare(lang, "oov.txt", "oov.int", words)
    yield from _compare(lang, "phones/wdisambig.txt", "phones/wdisambig_words.int", words)
    if (table := lang.get("oov.txt")) and len(table.words) > 1:
        yield OUT_OF_STEP.finding(f"it has {len(table.words):,} words, and must have one", file=table.path)


def check_align_lexicon(lang: Lang) -> Iterator[Finding]:
    names, ids = lang.get(ALIGN_LEXICON), lang.get("phones/align_lexicon.int")
    if names and ids is not None and lang.aligned_ids is not None:
        yield from _mismatch(names, ids, lang.aligned_ids, np.ones(len(names.words), bool), "words.txt or phones.txt")


def symbol_fields(table: Table) -> Flags:
    """For each field of a list in phones/, whether it is a symbol. The others are keywords."""
    positions = np.arange(len(table.words)) - np.repeat(table.first_words, table.field_counts)
    if table.name.startswith("word_boundary"):
        return positions == 0
    return positions >= (2 if table.name.startswith("roots") else 0)


def _compare(lang: Lang, names_file: str, ids_file: str, symbols: Symbols) -> Iterator[Finding]:
    names, ids = lang.get(names_file), lang.get(ids_file)
    if names is None or ids is None or not ((len(names) and len(ids)) or names_file.startswith(_MAY_BE_EMPTY)):
        return
    if names.path.stem in _ONE_PER_LINE and len(rows := np.flatnonzero(names.field_counts > 1)):
        yield names.finding(OUT_OF_STEP, rows, f"{quoted(names.rows[rows[0]])} is more than one phone", effect=STOPS)
    else:
        yield from _mismatch(names, ids, symbols.ids_of(names.words), symbol_fields(names), symbols.table.name)


def _mismatch(names: Table, ids: Table, expected: Ints, is_symbol: Flags, source: str) -> Iterator[Finding]:
    if len(unknown := np.flatnonzero(is_symbol & (expected < 0))):
        symbols: Column = names.words.take(unknown).distinct()[0]
        rows = names.rows_holding(names.words.starts[unknown])
        yield names.finding(OUT_OF_STEP, rows, f"{names.name} has {listed(symbols)}, which {source} lacks", ids=symbols)
    elif len(names) != len(ids) or (names.field_counts != ids.field_counts).any():
        sizes = (f"{counted(len(table.words), 'field')} on {counted(len(table), 'line')}" for table in (ids, names))
        message = f"{ids.name} and {names.name} are not laid out alike: {', and '.join(sizes)}"
        yield OUT_OF_STEP.finding(message, file=ids.path, table=ids.name)
    else:
        is_wrong = as_ids(ids.words) != expected
        is_wrong[~is_symbol] = ~names.words.take(~is_symbol).equals(ids.words.take(~is_symbol))
        if len(wrong := np.flatnonzero(is_wrong)):
            first = wrong[0]
            message = f"{ids.name} has {quoted(ids.words[first])} where {names.name} has {quoted(names.words[first])}"
            message += f", whose id in {source} is {expected[first]}" if is_symbol[first] else ""
            rows = ids.rows_holding(ids.words.starts[wrong])
            yield ids.finding(OUT_OF_STEP, rows, message, ids=names.words.take(wrong).distinct()[0])
