"""G.fst against words.txt, and the properties that building a graph needs of it."""

import graphlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import Lang, Symbols
from kaldi_doctor.checks.lang.directory.fst_faults import FST_OTHER_SYMBOLS, check_labels, check_sorting
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.fst import Fst

BAD_GRAMMAR = Rule(
    "lang-bad-grammar",
    "error",
    "G.fst has <s> or </s> on an arc, an arc whose two words differ, or a cycle that reads no word.",
    effect="validate_lang.pl stops, and mkgraph.sh fails or builds a graph that lacks paths",
    advice="make G.fst again with this words.txt: utils/format_lm.sh does, and so does arpa2fst with "
    "--disambig-symbol=#0 and --read-symbol-table",
)
GRAMMAR_WITHOUT_WORDS = Rule(
    "lang-grammar-without-words",
    "warning",
    "G.fst has no word on any arc, or only the word of oov.txt.",
    effect="the graph is built, and decoding then gives no words",
    advice="see that the language model spells its words as words.txt does, in the same case, and make G.fst again",
)


def check_grammar(lang: Lang, path: Path, fst: Fst) -> Iterator[Finding]:
    yield from check_sorting(path, fst, "input")
    if not (words := lang.words):
        return
    inputs, outputs = fst.inputs, fst.outputs
    labels = np.append(inputs, outputs[(outputs != inputs) & (outputs > 0)])
    other_table = [*check_labels(path, labels, words, BAD_GRAMMAR.advice)] or [*_stored_symbols(path, fst, words)]
    yield from other_table

    def is_among(arc_labels: Ints, names: Column) -> Flags:
        return np.isin(arc_labels, words.ids_of(names))

    markers = Column.of(["<s>", "</s>"])
    has_marker = is_among(inputs, markers) | is_among(outputs, markers)
    backs_off = is_among(inputs, lang.word_disambiguators)
    reads_nothing = backs_off | (inputs == 0)
    may_differ = reads_nothing | has_marker | is_among(inputs, words.names.take(words.names.starts_with(b"#nonterm")))
    faults = {
        "with <s> or </s>": has_marker,
        "with a word as the output of a disambiguation symbol": backs_off & (outputs != 0) & ~has_marker,
        "whose input and output differ, as when words.txt has changed since": (inputs != outputs) & ~may_differ,
    }
    cause = other_table[0].as_cause if other_table else None
    for what, is_faulty in faults.items():
        if len(arcs := np.flatnonzero(is_faulty)):
            example = ":".join(words.named(np.array([inputs[arcs[0]], outputs[arcs[0]]])))
            message = f"G.fst has {counted(len(arcs), 'arc')} {what}, such as {quoted(example)}"
            yield BAD_GRAMMAR.finding(message, file=path, count=len(arcs), caused_by=cause)
    is_word = ~reads_nothing & ~has_marker
    if oov := lang.get("oov.txt"):
        is_word &= ~is_among(inputs, oov.keys)
    if not is_word.any():
        yield GRAMMAR_WITHOUT_WORDS.finding("G.fst accepts no word of the lexicon", file=path, caused_by=cause)
    state = _state_on_cycle(fst.sources[reads_nothing], fst.targets[reads_nothing], len(fst.arc_counts))
    if state is not None:
        message = f"G.fst has a cycle through state {state} whose inputs are only <eps> or disambiguation symbols"
        yield BAD_GRAMMAR.finding(message, file=path, caused_by=cause, hint="remove the cycle from the grammar")


def _stored_symbols(path: Path, fst: Fst, words: Symbols) -> Iterator[Finding]:
    if fst.input_symbols:
        names, ids = fst.input_symbols
        if len(rows := np.flatnonzero((words.ids_of(names) != ids) & (ids > 0) & np.isin(ids, fst.inputs))):
            message = (
                f"by the table inside G.fst, id {ids[rows[0]]} is {quoted(names[rows[0]])}, but in words.txt it is "
                f"{quoted(words.named(ids[rows[:1]])[0])}"
            )
            yield FST_OTHER_SYMBOLS.finding(message, file=path, count=len(rows), hint=BAD_GRAMMAR.advice)


def _state_on_cycle(sources: Ints, targets: Ints, states: int) -> int | None:
    # An arc is on no cycle if nothing leads on from it. A few rounds of that remove all of an n-gram model's back-offs.
    before = np.inf
    while len(sources) < 0.99 * before:
        before, leads_on = len(sources), flags_at(sources, states)[targets] & flags_at(targets, states)[sources]
        sources, targets = sources[leads_on], targets[leads_on]
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for source, target in zip(sources.tolist(), targets.tolist()):
        graph.add(target, source)
    try:
        graph.prepare()
    except graphlib.CycleError as cycle:
        return int(min(cycle.args[1]))
    return None
