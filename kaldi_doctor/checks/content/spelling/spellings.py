"""The rules on spelling, and the detector that runs them after the checks of the encoding."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.content import characters
from kaldi_doctor.checks.content.spelling.conversions import garbled_text, html_entities
from kaldi_doctor.checks.content.spelling.look_alikes import look_alikes
from kaldi_doctor.checks.content.spelling.strays import stray_characters
from kaldi_doctor.checks.content.spelling.unicode_forms import letter_variants, mixed_forms
from kaldi_doctor.checks.content.spelling.written_text import Misspelt, WrittenText
from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import edit_hint, filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.table import Table

_SPLIT = "the model and the lexicon take the two spellings for different words"

UNICODE_FORMS_MIXED = Rule(
    "unicode-forms-mixed",
    "warning",
    "The same letter is one character in some transcripts, and a base with a combining mark in others.",
    effect=_SPLIT,
    advice="bring the transcripts, and the lexicon, to one Unicode form",
)
LETTER_VARIANTS = Rule(
    "letter-variants",
    "warning",
    "Transcripts hold full-width letters or digits, ligatures or presentation forms, and the plain ones too.",
    effect=_SPLIT,
    advice="write the plain letters",
)
LOOK_ALIKE_LETTERS = Rule(
    "look-alike-letters",
    "warning",
    "A word holds a character that only looks like the usual one, such as a Cyrillic o among Latin letters.",
    effect=_SPLIT,
    advice="write the usual character",
)
TEXT_GARBLED = Rule(
    "text-garbled",
    "warning",
    "UTF-8 text was read in another encoding and saved again, which turns café into cafÃ©.",
    effect="these words match neither the lexicon nor their correct spelling elsewhere",
    advice="convert the transcripts again from their source",
)
HTML_ENTITIES = Rule(
    "html-entities",
    "warning",
    "A transcript holds an HTML entity, such as &amp;.",
    effect="the model is taught to write the entity",
    advice="write the character, or the word that is said",
)
STRAY_CHARACTERS = Rule(
    "stray-characters",
    "note",
    "A transcript holds a symbol, or a single letter of another script, that the corpus hardly ever uses.",
    effect="it becomes a token or a word that is too rare to learn",
    advice="write what is said",
)

_SEARCHES = {
    TEXT_GARBLED: (garbled_text, "garbled by a wrong encoding"),
    LOOK_ALIKE_LETTERS: (look_alikes, "with a look-alike character"),
    LETTER_VARIANTS: (letter_variants, "with a variant of a plain letter"),
    HTML_ENTITIES: (html_entities, "with an HTML entity"),
}


def check_spellings(subject: Subject, table: Table) -> Iterator[Finding]:
    """The two kinds of check share one count of the alphabet, which is most of their work."""
    decoded = characters.decode(subject, table)
    yield from characters.encoding_findings(subject, table, decoded)
    text, explained = WrittenText(decoded.table, decoded.alphabet), [decoded.undecodable]
    keys = table.keys if len(table) == len(text.table) else text.table.keys
    # Words of another encoding now and then spell UTF-8 characters by chance.
    cause = Cause(characters.NOT_UTF8.code, str(table.path)) if len(decoded.undecodable) else None

    def report(rule: Rule, faults: list[Misspelt], what: str, hint: Hint | None = None) -> Finding:
        rows = np.flatnonzero(flags_at(np.concatenate([fault.rows for fault in faults]), len(keys)))
        explained.append(rows)
        example = min(faults, key=lambda fault: fault.rows[0]).example
        if not hint and len(rows) < len(keys):
            hint = filter_hint(subject.measured, f"{rule.advice}, or leave those utterances out", rule.code)
        message = f"{counted(len(rows), 'transcript')} {what}: {example}"
        return text.table.finding(rule, rows, message, hint=hint, ids=keys.take(rows), caused_by=cause)

    for fault, form in mixed_forms(text):
        script = rf"use Unicode::Normalize; utf8::decode($_) or next; s/(\s.*)/{form}($1)/e; utf8::encode($_)"
        hint = edit_hint(f"bring all transcripts to the form {form}, which the lexicon needs too", script, table.path)
        yield report(UNICODE_FORMS_MIXED, [fault], "in another Unicode form than the rest", hint)
    for rule, (search, what) in _SEARCHES.items():
        if faults := list(search(text)):
            yield report(rule, faults, what)
    if faults := list(stray_characters(text, np.concatenate(explained))):
        yield report(STRAY_CHARACTERS, faults, "with a character that the corpus hardly uses")


DETECTOR = TableDetector(
    (*characters.DETECTOR.rules, UNICODE_FORMS_MIXED, *_SEARCHES, STRAY_CHARACTERS),
    "tables",
    check_spellings,
    ("text",),
)
