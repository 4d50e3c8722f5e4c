"""L.fst and L_disambig.fst against the symbol tables and the pronunciations of align_lexicon.txt."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import ALIGN_LEXICON, REMAKE, SUBWORD_SEPARATOR, Lang, Symbols
from kaldi_doctor.checks.lang.directory.fst_faults import FST_OTHER_SYMBOLS, check_labels, check_sorting
from kaldi_doctor.checks.lang.directory.phone_sets import BAD_PHONE_SETS
from kaldi_doctor.checks.lang.sequences import Hashes, among, phone_hashes, pronunciation_hashes, scrambled
from kaldi_doctor.checks.lang.unknown_words import WORD_WITHOUT_PATH
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.fst import Fst
from kaldi_doctor.tables.table import Table

_OPENS, _CLOSES = ("begin", "singleton"), ("end", "singleton")


class Pronunciations:
    """The lines of align_lexicon.txt that should be paths of L, as ids."""

    def __init__(self, lang: Lang, table: Table, ids: Ints, phones: Symbols) -> None:
        self.table = table
        firsts, counts = table.first_words, table.field_counts
        # The pronunciation of an unknown word that has a model of its own is a row of disambiguation symbols.
        is_odd = table.words.starts_with(b"#")
        is_odd[firsts] = is_odd[firsts + (counts > 1)] = False
        is_odd |= ids < 0
        is_usable = ~np.logical_or.reduceat(is_odd, firsts) & (counts > 2) & (ids[firsts] > 0)
        is_phone = np.repeat(is_usable, counts)
        self.rows = np.flatnonzero(is_usable)
        is_phone[firsts[self.rows]] = is_phone[firsts[self.rows] + 1] = False
        self.words, self.phones, self.counts = ids[firsts[self.rows]], ids[is_phone], counts[self.rows] - 2
        self.disambiguators = phones.ids_of(lang.listed("disambig"))

    @cached_property
    def hashes(self) -> Hashes:
        return pronunciation_hashes(self.words, self.phones, self.counts)


def pronunciations_of(lang: Lang) -> Pronunciations | None:
    table, ids = lang.get(ALIGN_LEXICON), lang.aligned_ids
    if lang.has(SUBWORD_SEPARATOR) or not table or ids is None or not lang.phones:
        why = "the words are subwords" if lang.has(SUBWORD_SEPARATOR) else f"there is no usable {ALIGN_LEXICON}"
        lang.unchecked.append(f"which phones L gives each word, since {why}")
        return None
    return Pronunciations(lang, table, ids, lang.phones)


def check_lexicon_fst(lang: Lang, path: Path, fst: Fst, expected: Pronunciations | None) -> Iterator[Finding]:
    yield from check_sorting(path, fst, "output")
    if lang.phones:
        yield from check_labels(path, fst.inputs, lang.phones)
    if not (words := lang.words):
        return
    outputs = fst.outputs[fst.outputs > 0]
    yield from check_labels(path, outputs, words)
    has_path = np.isin(words.ids, outputs)
    lacks_path = ~has_path & (words.ids > 0)
    if len(rows := np.flatnonzero(lang.is_spoken & lacks_path)):
        message = f"{counted(len(rows), 'word')} without a pronunciation in {path.name}: "
        yield words.table.finding(WORD_WITHOUT_PATH, rows, message + listed(words.names.take(rows)))
    is_passed_on = flags_at(words.names.find(lang.listed("wdisambig")), len(has_path)) & ~lang.is_spoken
    if path.name == "L_disambig.fst" and len(rows := np.flatnonzero(is_passed_on & lacks_path)):
        message = f"{path.name} has no arc for {listed(words.names.take(rows))}, as if it were a copy of L.fst"
        effect = "the graph loses every arc of G.fst with such a symbol, and so the language model cannot back off"
        yield FST_OTHER_SYMBOLS.finding(message, file=path, effect=effect, hint=REMAKE)
    if expected:
        yield from _other_phones(lang, path, fst, expected, has_path[words.rows_of(expected.words)])


def _other_phones(lang: Lang, path: Path, fst: Fst, expected: Pronunciations, has_path: Flags) -> Iterator[Finding]:
    assert lang.words
    is_word_arc = picked(lang.is_spoken, lang.words.rows_of(fst.outputs), False)
    is_start = flags_at(fst.sources[is_word_arc], len(fst.arc_counts))
    # prepare_lang.sh puts each word on the arc of its first phone, which leaves a state where a sentence may end.
    if not fst.is_final[is_start].all():
        lang.unchecked.append(f"which phones {path.name} gives each word, since prepare_lang.sh did not lay it out")
        return
    beginnings = _path_beginnings(fst, np.flatnonzero(is_word_arc), is_start, expected)
    if len(rows := expected.rows[has_path & ~among(expected.hashes, beginnings)]):
        table = expected.table
        message = (
            f"{path.name} lacks {counted(len(rows), 'pronunciation')} of {ALIGN_LEXICON}, by the ids of words.txt and "
            f"phones.txt; the first is {quoted(table.values[rows[0]])}, on line {table.line(rows[0])}"
        )
        yield FST_OTHER_SYMBOLS.finding(message, file=path, ids=table.keys.take(rows), hint=REMAKE)


def _path_beginnings(fst: Fst, arcs: Ints, is_start: Flags, expected: Pronunciations) -> Hashes:
    """The hash of each word with its first phone, its first two and so on. All words are followed at once.

    Beginnings serve in place of whole paths, since optional silence follows a word with nothing to mark the border.
    """
    first_arcs = np.cumsum(fst.arc_counts) - fst.arc_counts
    hashes, positions = scrambled(fst.outputs[arcs]), np.zeros(len(arcs), np.int64)
    found = [hashes[:0]]
    for _ in range(int(expected.counts.max(initial=0)) + 1):
        phones = fst.inputs[arcs]
        is_phone = (phones > 0) & ~np.isin(phones, expected.disambiguators)
        hashes = hashes + phone_hashes(phones, positions) * is_phone
        found.append(hashes[is_phone])
        states = fst.targets[arcs]
        goes_on = ~is_start[states] & (fst.arc_counts[states] > 0)
        arcs, hashes, positions = first_arcs[states[goes_on]], hashes[goes_on], (positions + is_phone)[goes_on]
        if not len(arcs):
            break
    return np.concatenate(found)


def check_word_positions(lang: Lang, expected: Pronunciations) -> Iterator[Finding]:
    """Each pronunciation must be one word by word_boundary.txt: a singleton, or a beginning, a middle and an end."""
    if not (lang.phones and (table := lang.get("phones/word_boundary.txt")) and len(expected.rows)):
        return
    kinds = list(table.field(1))
    rows = table.keys.find(lang.phones.names)[lang.phones.rows_of(expected.phones)]
    opens, closes, is_inner = (
        picked(np.array([kind in wanted for kind in kinds], np.int8), rows, 0)
        for wanted in (_OPENS, _CLOSES, ("begin", "internal", "end", "singleton"))
    )
    firsts = np.cumsum(expected.counts) - expected.counts
    closed_before = np.cumsum(closes) - closes
    depth = np.cumsum(opens) - closed_before
    depth -= np.repeat((depth - opens)[firsts], expected.counts)
    is_wrong = np.logical_or.reduceat(depth != is_inner, firsts)
    is_wrong |= (np.add.reduceat(opens, firsts, dtype=int) != 1) | (np.add.reduceat(closes, firsts, dtype=int) != 1)
    if len(wrong := expected.rows[is_wrong & ~np.logical_or.reduceat(rows < 0, firsts)]):
        message = (
            f"by these positions, {counted(len(wrong), 'pronunciation')} would not be one word, "
            f"such as {quoted(expected.table.values[wrong[0]])}"
        )
        yield BAD_PHONE_SETS.finding(message, file=table.path, ids=expected.table.keys.take(wrong))
