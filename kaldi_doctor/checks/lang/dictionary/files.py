"""Which files a dictionary has, how they were saved, and its two small optional files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.lang.dictionary.contents import (
    FILES,
    NONSILENCE,
    NONTERMINALS,
    OPTIONAL_SILENCE,
    QUESTIONS,
    SILENCE,
    SILENCE_PROBABILITIES,
    STOPS,
    Dictionary,
)
from kaldi_doctor.checks.lang.kinds import LEXICONS, PLAIN, WITH_PROBABILITIES, WITH_SILENCE
from kaldi_doctor.checks.tables.layout import BLANK_LINE, NO_FINAL_NEWLINE
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.characters import undecodable_rows

FILE_MISSING = Rule(
    "dict-file-missing",
    "error",
    "A dictionary lacks its lexicon or one of its three phone lists, or such a file is empty.",
    effect="prepare_lang.sh stops",
    advice="write the file",
)
NOT_UTF8 = Rule(
    "dict-not-utf8",
    "warning",
    "A file of a dictionary is not valid UTF-8.",
    effect="Kaldi accepts it, but its words match only transcripts in the same encoding",
    advice="run `kaldi-doctor fix` with --text-encoding and the file's encoding, such as gbk or cp1252",
)
BAD_LINE = Rule(
    "dict-bad-line",
    "error",
    "silprob.txt or nonterminals.txt has a line that Kaldi refuses, or silprob.txt lacks one of its four lines.",
    effect="prepare_lang.sh stops",
    advice="correct the line",
)
RULES = (FILE_MISSING, NOT_UTF8, BAD_LINE)

_CONTENTS = {
    SILENCE: "the phones for silence and noise, such as sil and spn, one on each line",
    NONSILENCE: "the lexicon's phones of speech, one on each line",
    OPTIONAL_SILENCE: "the one silence phone that may stand between words, such as sil",
    PLAIN: "a line for each pronunciation: the word, then its phones",
    WITH_PROBABILITIES: "a line for each pronunciation: the word, a probability, then its phones",
    WITH_SILENCE: "what utils/dict_dir_add_pronprobs.sh writes",
    SILENCE_PROBABILITIES: "what utils/dict_dir_add_pronprobs.sh writes",
    NONTERMINALS: "a line such as #nonterm:names, or remove the file",
}
_UPPER_LIMITS = {"<s>": 1.0, "</s>_s": np.inf, "</s>_n": np.inf, "overall": np.nextafter(1, 2)}


def check_files(dictionary: Dictionary) -> Iterator[Finding]:
    has_silence_lexicon = dictionary.has(WITH_SILENCE)
    required = {SILENCE, NONSILENCE, OPTIONAL_SILENCE}
    required |= set() if dictionary.has(WITH_PROBABILITIES) else {PLAIN}
    required |= {SILENCE_PROBABILITIES} if has_silence_lexicon else set()
    for name in FILES:
        if name == SILENCE_PROBABILITIES and not has_silence_lexicon:
            continue  # nothing reads it
        if dictionary.has(name):
            yield from _saving_faults(dictionary, name)
        elif name in required:
            yield _absent(dictionary, name)
    if has_silence_lexicon:
        yield from _silence_probabilities(dictionary)
    if table := dictionary.get(NONTERMINALS):
        is_bad = (table.field_counts != 1) | ~table.lines.starts_with(b"#nonterm:")
        is_bad |= table.keys.first_rows() != np.arange(len(table))
        if len(rows := np.flatnonzero(is_bad & ~np.isin(table.rows.starts - 3, table.layout.marks))):
            message = f"{quoted(table.lines[rows[0]])} is repeated, or is not one symbol of the form #nonterm:NAME"
            yield table.finding(BAD_LINE, rows, message)


def _missing(dictionary: Dictionary, name: str, message: str) -> Finding:
    hint = f"write {name} with {_CONTENTS[name]}"
    return FILE_MISSING.finding(message, file=dictionary.path / name, table=name, hint=hint, unchecked=name)


def _absent(dictionary: Dictionary, name: str) -> Finding:
    import difflib

    others = {file.lower(): file for file in dictionary.data.files if file not in FILES}
    # silence_phones.txt and nonsilence_phones.txt are alike too, so a file counts only for the name closest to it.
    for close in difflib.get_close_matches(name, others, cutoff=0.75):
        if difflib.get_close_matches(close, FILES, n=1) == [name]:
            finding = _missing(dictionary, name, f"there is no {name}, but there is {quoted(others[close])}")
            paths = dictionary.path / others[close], dictionary.path / name
            return replace(finding, next_step=Hint(f"if that file holds {_CONTENTS[name]}, rename it", ["mv", *paths]))
    return _missing(dictionary, name, f"there is no {name}")


def _saving_faults(dictionary: Dictionary, name: str) -> Iterator[Finding]:
    for finding in dictionary.saving_faults(name):
        if finding.code == ODD_SPACE.code and len(dictionary.respaced(name)[0]):
            yield replace(finding, next_step=Hint("write plain spaces", dictionary.fix_command()))
        elif finding.code != NO_FINAL_NEWLINE.code or name not in (SILENCE_PROBABILITIES, NONTERMINALS):
            yield finding
    if (table := dictionary.as_saved(name)) is None:
        return
    if not dictionary.get(name) and name != QUESTIONS:
        yield _missing(dictionary, name, f"{name} is empty")
    elif not len(table) and len(table.content):
        hint = Hint("empty the file", dictionary.fix_command())
        yield BLANK_LINE.finding("it holds only blank lines", file=table.path, table=name, effect=STOPS, hint=hint)
    elif len(rows := undecodable_rows(table)) and name in (*LEXICONS, SILENCE, NONSILENCE):
        yield table.finding(NOT_UTF8, rows, f"{counted(len(rows), 'line')} not in UTF-8: {quoted(table.rows[rows[0]])}")


def _silence_probabilities(dictionary: Dictionary) -> Iterator[Finding]:
    if not (table := dictionary.get(SILENCE_PROBABILITIES)):
        return
    limits, values = np.array([_UPPER_LIMITS.get(key, 0) for key in table.keys]), table.numbers()
    if len(rows := np.flatnonzero((table.field_counts != 2) | ~((values > 0) & (values < limits)))):
        hint = "give <s> and overall a probability between 0 and 1, and </s>_s and </s>_n a factor above 0"
        yield table.finding(BAD_LINE, rows, f"Kaldi refuses the line {quoted(table.rows[rows[0]])}", hint=hint)
    elif absent := [key for key in _UPPER_LIMITS if key not in table.keys]:
        yield BAD_LINE.finding(f"there is no line for {listed(absent)}", file=table.path, hint="add the line")
