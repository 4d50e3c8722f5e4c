"""The encoding of `text`, and characters that do not belong in it."""

import unicodedata
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.offers import filter_hint, fix_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.characters import offsets_of, undecodable_rows, unusual_characters
from kaldi_doctor.tables.datadir import DataDir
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
    "A transcript holds a control character. --non-print allows them.",
    effect="validate_data_dir.sh stops",
    advice="remove the characters",
)
SUSPECT_CHARACTER = Rule(
    "suspect-character",
    "warning",
    "A transcript holds an invisible or unassigned character, or the mark of a failed conversion.",
    effect="a word with one looks right but is not in the lexicon",
    advice="remove the characters, or convert the transcripts again from their source",
)

_ODD_SPACES = "\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# Joiners and direction marks are left out: Persian, Indic and Arabic text needs them.
_SUSPECT = "\u00ad\u200b\u2060\ufeff\ufffd"


def _rule_for(character: str) -> Rule | None:
    if character in _ODD_SPACES:
        return ODD_SPACE
    category = unicodedata.category(character)
    if category == "Cc":
        return NON_PRINTABLE
    return SUSPECT_CHARACTER if category == "Cn" or character in _SUSPECT else None


def _characters_by_rule(table: Table) -> dict[Rule | None, list[str]]:
    found: dict[Rule | None, list[str]] = {}
    for character in unusual_characters(table, ideographs=False):
        found.setdefault(_rule_for(character), []).append(character)
    return found


def odd_spaces(table: Table) -> list[str]:
    """Those that a table holds, if it is UTF-8."""
    found = [space for space, at in zip(_ODD_SPACES, table.search(*map(str.encode, _ODD_SPACES))) if len(at)]
    return [] if found and len(undecodable_rows(table)) else found


def spaces_made_plain(data: DataDir, table: Table, spaces: list[str]) -> bytes:
    """The table's content with plain spaces for these, except inside ids that other tables spell the same way."""
    offsets = offsets_of(table, spaces)
    rows = table.rows_at(offsets)
    offsets = offsets[(offsets >= table.keys.ends[rows]) | (data.alignment(table.name).places[rows] < 0)]
    content = table.content.copy()
    leads = content[offsets]
    content[offsets] = ord(" ")
    return np.delete(content, np.append(offsets[leads >= 0xC0] + 1, offsets[leads >= 0xE0] + 2)).tobytes()


def check_characters(data: DataDir, table: Table, options: CheckOptions) -> Iterator[Finding]:
    """Afterwards the directory reads the table with plain spaces, so that odd ones cause no further findings."""
    if len(rows := undecodable_rows(table)):
        yield table.finding(
            NOT_UTF8,
            rows,
            f"{counted(len(rows), 'line')} not in UTF-8: {quoted(table.rows[rows[0]], 50)}",
            severity="warning" if options.non_print else None,
            hint=fix_hint(data, "NAME is its encoding, such as gbk, big5 or cp1252", "--text-encoding", "NAME"),
        )
        return
    found = _characters_by_rule(table)
    hints = {
        ODD_SPACE: fix_hint(data, "writes plain spaces"),
        NON_PRINTABLE: f"remove the characters, or leave the utterances out: {filter_hint(data, NON_PRINTABLE.code)}",
    }
    keys = table.keys
    if ODD_SPACE in found and not data.alignment(table.name).exact:
        data.substitute(table.name, spaces_made_plain(data, table, found[ODD_SPACE]))
        if (plain := data.get(table.name)) and len(plain) == len(table):
            keys = plain.keys
    for rule in (ODD_SPACE,) if options.non_print else (ODD_SPACE, NON_PRINTABLE, SUSPECT_CHARACTER):
        if rule in found and len(rows := table.rows_holding(offsets_of(table, found[rule]))):
            names = listed([f"U+{ord(c):04X} {unicodedata.name(c, '')}".rstrip() for c in found[rule]])
            message = f"{names} on {counted(len(rows), 'line')}: {quoted(table.rows[rows[0]])}"
            yield table.finding(rule, rows, message, hint=hints.get(rule), ids=keys.take(rows))
