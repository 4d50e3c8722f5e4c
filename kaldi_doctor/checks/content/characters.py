"""The encoding of `text`, and characters that do not belong in it."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import filter_hint, fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.characters import offsets_of, undecodable_rows, unusual_characters
from kaldi_doctor.tables.odd_spaces import ODD_SPACES
from kaldi_doctor.tables.reader import parse_table
from kaldi_doctor.tables.table import Table

NOT_UTF8 = Rule(
    "not-utf8",
    "error",
    "Transcripts are not valid UTF-8. Only a warning with --non-print.",
    effect="their words match nothing in a UTF-8 lexicon, and Python steps stop on them",
    advice="kaldi-doctor fix DIR --text-encoding NAME",
)
ODD_SPACE = Rule(
    "odd-space",
    "error",
    "A transcript holds a space other than the plain one and the tab, such as U+00A0 or U+3000.",
    effect="validate_data_dir.sh stops; Kaldi would take the words on either side as one",
    advice="kaldi-doctor fix DIR",
)
NON_PRINTABLE = Rule(
    "non-printable",
    "error",
    "A transcript holds a control character, or one that Unicode has not assigned. --non-print allows them.",
    effect="validate_data_dir.sh stops",
    advice="remove the characters",
)
SUSPECT_CHARACTER = Rule(
    "suspect-character",
    "warning",
    "A transcript holds an invisible character, or the mark of a failed conversion.",
    effect="a word with one looks right but is not in the lexicon",
    advice="remove the characters, or convert the transcripts again from their source",
)

# Joiners and direction marks are left out: Persian, Indic and Arabic text needs them.
_SUSPECT = "\u00ad\u200b\u2060\ufeff\ufffd"


def _rule_for(character: str) -> Rule | None:
    if character in ODD_SPACES:
        return ODD_SPACE
    category = unicodedata.category(character)
    if category in ("Cc", "Cn"):
        return NON_PRINTABLE
    return SUSPECT_CHARACTER if character in _SUSPECT else None


class DecodedText(NamedTuple):
    table: Table
    """As saved, but with only the ASCII of the rows that are not UTF-8."""
    undecodable: Ints
    alphabet: dict[str, int]
    """As `unusual_characters` counts it, without the ideographs."""


def decode(subject: Subject, text: Table) -> DecodedText:
    table, rows = subject.as_saved(text), np.zeros(0, int)
    if (alphabet := unusual_characters(table, ideographs=False)) is None:
        table = _with_only_ascii_in(table, rows := undecodable_rows(table))
        alphabet = unusual_characters(table, ideographs=False) or {}
    return DecodedText(table, rows, alphabet)


def code_points(characters: str) -> str:
    """For example "U+00E9 LATIN SMALL LETTER E WITH ACUTE"."""
    return " and ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}".rstrip() for each in characters)


def check_characters(subject: Subject, text: Table) -> Iterator[Finding]:
    return encoding_findings(subject, text, decode(subject, text))


def encoding_findings(subject: Subject, text: Table, decoded: DecodedText) -> Iterator[Finding]:
    measured, table = subject.measured, subject.as_saved(text)
    keys = text.keys if len(text) == len(table) else table.keys
    if len(rows := decoded.undecodable):
        message = f"{counted(len(rows), 'line')} not in UTF-8: {quoted(table.rows[rows[0]], 50)}"
        how = "run `kaldi-doctor fix` with --text-encoding and the table's encoding, such as gbk, big5 or cp1252"
        yield table.finding(NOT_UTF8, rows, message, hint=how, unchecked="the characters beyond ASCII on those lines")
    misencoded = Cause(NOT_UTF8.code, str(table.path)) if len(rows) else None
    found: dict[Rule | None, list[str]] = {}
    for character in decoded.alphabet:
        found.setdefault(_rule_for(character), []).append(character)
    for rule in (ODD_SPACE, NON_PRINTABLE, SUSPECT_CHARACTER):
        if rule in found and len(rows := table.rows_holding(offsets_of(decoded.table, found[rule]))):
            names = listed(list(map(code_points, found[rule])))
            message = f"{names} on {counted(len(rows), 'line')}: {quoted(table.rows[rows[0]])}"
            # Words of another encoding now and then spell a UTF-8 character by chance.
            cause = None if any(character.isascii() for character in found[rule]) else misencoded
            hint = _hint(measured, rule, misencoded)
            yield table.finding(rule, rows, message, hint=hint, ids=keys.take(rows), caused_by=cause)


def _with_only_ascii_in(table: Table, rows: Ints) -> Table:
    """A copy with every byte in its place, and ? for each byte of these rows that is not ASCII."""
    content = table.content.copy()
    edges = np.zeros(len(content) + 1, np.int8)
    edges[table.rows.starts[rows]], edges[table.rows.ends[rows]] = 1, -1
    content[np.cumsum(edges[:-1], dtype=np.int8).view(bool) & (content > 0x7F)] = ord("?")
    return parse_table(table.path, content.tobytes())


def _hint(measured: Measurements, rule: Rule, misencoded: Cause | None) -> Hint | None:
    if rule is ODD_SPACE:
        return (
            Hint("recode the table first; that also writes plain spaces")
            if misencoded
            else fix_hint(measured, "write plain spaces")
        )
    if rule is NON_PRINTABLE:
        return filter_hint(measured, "remove the characters, or leave those utterances out", rule.code)
    return None


DETECTOR = TableDetector((NOT_UTF8, ODD_SPACE, NON_PRINTABLE, SUSPECT_CHARACTER), "tables", check_characters, ("text",))
