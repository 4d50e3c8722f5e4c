"""The phone lists of a dictionary, and its extra questions."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.lang.dictionary.contents import (
    NONSILENCE,
    OPTIONAL_SILENCE,
    QUESTIONS,
    SILENCE,
    STOPS,
    Dictionary,
)
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table

PHONE_REPEATED = Rule(
    "dict-phone-repeated",
    "error",
    "A phone is listed twice, or both as silence and as speech.",
    effect=STOPS,
    advice="list each phone once, in one of the two lists",
)
PHONE_RESERVED = Rule(
    "dict-phone-reserved",
    "error",
    "A phone starts with #, ends in _B, _E, _I or _S, or is <eps>. prepare_lang.sh makes such symbols itself.",
    effect=STOPS,
    advice="rename the phone in the phone lists and in the lexicon",
)
PHONE_UNKNOWN = Rule(
    "dict-phone-unknown",
    "error",
    "A pronunciation or an extra question has a phone that neither phone list has.",
    effect=STOPS,
    advice="correct the phone, or add it to nonsilence_phones.txt or silence_phones.txt",
)
BAD_OPTIONAL_SILENCE = Rule(
    "dict-optional-silence",
    "error",
    "optional_silence.txt does not hold exactly one of the silence phones.",
    effect="prepare_lang.sh stops",
    advice="write one phone of silence_phones.txt into it, such as sil",
)
PHONES_INSEPARABLE = Rule(
    "dict-phones-inseparable",
    "error",
    "Phones share a line of nonsilence_phones.txt, and no extra question tells them apart.",
    effect="they would always share one model, so validate_dict_dir.pl stops",
    advice="give each phone a line of its own, or add a line to extra_questions.txt that has one and not the other",
)
RULES = (PHONE_REPEATED, PHONE_RESERVED, PHONE_UNKNOWN, BAD_OPTIONAL_SILENCE, PHONES_INSEPARABLE)


def check_phone_lists(dictionary: Dictionary) -> Iterator[Finding]:
    silence = dictionary.symbols(SILENCE)
    for table in filter(None, map(dictionary.get, (SILENCE, NONSILENCE))):
        phones = table.words
        if (is_repeat := phones.first_rows() != np.arange(len(phones))).any():
            hint = Hint("remove the repeats", dictionary.fix_command()) if len(repeated_lines(table)) else None
            yield _about(table, PHONE_REPEATED, is_repeat, "listed more than once", hint)
        if table.name == NONSILENCE and (is_shared := silence.find(phones) >= 0).any():
            hint = Hint(f"if it stands for silence or noise, remove it here; otherwise remove it from {SILENCE}")
            yield _about(table, PHONE_REPEATED, is_shared, f"also in {SILENCE}", hint)
        is_reserved = phones.starts_with(b"#") | phones.equals(b"<eps>")
        for suffix in (b"_B", b"_E", b"_I", b"_S"):
            is_reserved |= phones.ends_with(suffix)
        if is_reserved.any():
            yield _about(table, PHONE_RESERVED, is_reserved, "of a form that Kaldi reserves")
    if optional := dictionary.get(OPTIONAL_SILENCE):
        yield from _optional_silence(dictionary, optional, silence)
    questions = dictionary.get(QUESTIONS)
    if questions and dictionary.has_phone_lists and (is_unknown := dictionary.phones.find(questions.words) < 0).any():
        yield _about(questions, PHONE_UNKNOWN, is_unknown, "in neither phone list")
    if speech := dictionary.get(NONSILENCE):
        yield from _inseparable(speech, questions)


def repeated_lines(table: Table) -> Ints:
    return np.flatnonzero(table.rows.first_rows() != np.arange(len(table)))


def _about(table: Table, rule: Rule, chosen: Flags, what: str, hint: Hint | None = None) -> Finding:
    phones = list(dict.fromkeys(table.words.take(chosen)))
    message = f"{counted(len(phones), 'phone')} {what}: {listed(phones, 8)}"
    return table.finding(rule, table.rows_holding(table.words.starts[chosen]), message, ids=phones, hint=hint)


def is_indented(table: Table) -> bool:
    """Whether a space or tab stands before the first field."""
    start = int(table.rows.starts[0])
    return start > 0 and table.data[start - 1] in b" \t"


def _optional_silence(dictionary: Dictionary, table: Table, silence: Column) -> Iterator[Finding]:
    phones, first = table.words, np.array([0])
    if len(phones) > 1:
        message = f"it has {len(phones):,} phones, {listed(phones)}, and must have one"
        is_repeated = len(repeated_lines(table)) == len(phones) - 1
        repair = Hint("remove the repeats", dictionary.fix_command()) if is_repeated else None
        yield table.finding(BAD_OPTIONAL_SILENCE, first, message, ids=phones, hint=repair)
    elif len(silence) and phones[0] not in silence:
        message = f"{quoted(phones[0])} is not in {SILENCE}, which has {listed(silence, 6)}"
        yield table.finding(BAD_OPTIONAL_SILENCE, first, message)
    elif is_indented(table) and not dictionary.odd_spaces(OPTIONAL_SILENCE):
        hint = Hint("remove the space", dictionary.fix_command())
        yield table.finding(BAD_OPTIONAL_SILENCE, first, f"a space stands before {quoted(phones[0])}", hint=hint)


def _inseparable(table: Table, questions: Table | None) -> Iterator[Finding]:
    asked_in: dict[bytes, list[int]] = {}
    for number, question in enumerate(questions.rows.raws() if questions else ()):
        for phone in set(question.split()):
            asked_in.setdefault(phone, []).append(number)
    rows, groups = [], []
    for row in np.flatnonzero(table.field_counts > 1):
        alike: dict[tuple[int, ...], list[bytes]] = {}
        for phone in dict.fromkeys(table.rows.raw(row).split()):
            alike.setdefault(tuple(asked_in.get(phone, ())), []).append(phone)
        if found := [group for group in alike.values() if len(group) > 1]:
            rows.append(row)
            groups += found
    if rows:
        more = f"; {counted(len(rows), 'line')} in all are like this" if len(rows) > 1 else ""
        message = f"{listed(Column.of(groups[0]), 6)} share a line, and no line of {QUESTIONS} separates them{more}"
        ids = Column.of(phone for group in groups for phone in group)
        yield table.finding(PHONES_INSEPARABLE, np.array(rows), message, ids=ids)
