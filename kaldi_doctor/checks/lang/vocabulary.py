"""The words of the transcripts against a lang directory."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, Severity
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, quoted
from kaldi_doctor.tables.arrays import Ints, flags_at, picked
from kaldi_doctor.tables.characters import is_utf8
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table

OOV_WORDS = Rule(
    "oov-words",
    "warning",
    "Words of the transcripts are not in words.txt: a note up to 10% of them, an error above 50%.",
    effect="each is trained as the unknown word, so its sounds are not learnt",
    advice="add the words to the lexicon and run utils/prepare_lang.sh again",
)

_WARN_ABOVE, _ERROR_ABOVE = 0.1, 0.5
_FRAMES_PER_PHONE = 3
_WORDS_TO_DIAGNOSE = 2000


class Unknown(NamedTuple):
    """The words that words.txt lacks, most frequent first."""

    words: Column
    counts: Ints
    rows: Ints
    total: int
    """How many words the transcripts have in all."""


class Vocabulary:
    """The transcripts as numbers of the words in a lang directory."""

    def __init__(self, lang: str | PathLike[str], text: Table) -> None:
        self.lang = Path(lang)
        if not (self.lang / "words.txt").exists():
            raise DoctorError(f"{self.lang}: no words.txt; --lang takes a directory made by utils/prepare_lang.sh")
        self.known = read_table(self.lang / "words.txt").keys
        self.text = text
        self._tokens, self._rows = text.items()
        self._numbers = self.known.find(self._tokens)

    @cached_property
    def unknown(self) -> Unknown:
        lost = self._numbers < 0
        tokens = self._tokens.take(lost)
        counts = np.bincount(tokens.first_rows())
        firsts = np.flatnonzero(counts)
        firsts = firsts[np.argsort(-counts[firsts], kind="stable")]
        rows = np.flatnonzero(flags_at(self._rows[lost], len(self.text)))
        return Unknown(tokens.take(firsts), counts[firsts], rows, len(self._tokens))

    def fewest_frames(self) -> Ints:
        """For each row of text, by the shortest pronunciation of each word; a word without one counts one phone."""
        phones = np.ones(len(self.known), int)
        if (path := self.lang / "phones" / "align_lexicon.txt").is_file():
            lexicon = read_table(path)
            longest_first = np.argsort(-lexicon.field_counts)
            numbers = self.known.find(lexicon.keys)[longest_first]
            phones[numbers[numbers >= 0]] = np.maximum(lexicon.field_counts[longest_first][numbers >= 0] - 2, 1)
        totals = np.bincount(self._rows, picked(phones, self._numbers, 1), len(self.text)).astype(int)
        return totals * self._frames_per_phone()

    def _frames_per_phone(self) -> int:
        """Fewer than the usual three if the topology has fewer states."""
        path = self.lang / "topo"
        entries = path.read_bytes().split(b"<TopologyEntry>")[1:] if path.is_file() else []
        return min([_FRAMES_PER_PHONE, *(max(entry.count(b"<State>") - 1, 1) for entry in entries)])


def fewest_frames(data: DataDir, text: Table, vocabulary: Vocabulary | None) -> Ints:
    """For each utterance, the fewest frames in which its transcript can be aligned."""
    by_row = vocabulary.fewest_frames() if vocabulary else (text.field_counts - 1) * _FRAMES_PER_PHONE
    return picked(by_row, data.rows("text"), 0)


def check_vocabulary(vocabulary: Vocabulary) -> Iterator[Finding]:
    unknown = vocabulary.unknown
    if not len(unknown.words):
        return
    lost = int(unknown.counts.sum())
    share = lost / unknown.total
    severity: Severity = "error" if share > _ERROR_ABOVE else "warning" if share > _WARN_ABOVE else "note"
    top = ", ".join(f"{quoted(word, 30)} ({count:,})" for word, count in zip(unknown.words[:5], unknown.counts))
    message = (
        f"{lost:,} of {counted(unknown.total, 'word')} ({share:.1%}) are out of vocabulary (OOV) for "
        f"{command(vocabulary.lang / 'words.txt')}; most frequent: {top}"
    )
    cause, hint = _likely_cause(vocabulary) or (None, None)
    message += f"; likely cause: {cause}" if cause else ""
    yield vocabulary.text.finding(OOV_WORDS, unknown.rows, message, severity=severity, hint=hint)


def _without_punctuation(word: str) -> list[str]:
    return [re.sub(r"^\W+|\W+$", "", word.replace("’", "'"))]


def _decoded_twice(word: str) -> list[str]:
    return [word.encode(encoding, "ignore").decode(errors="replace") for encoding in ("latin-1", "cp1252")]


# cause: the hint, and other spellings of a word under that cause
_CAUSES: dict[str, tuple[str, Callable[[str], list[str]]]] = {
    "upper and lower case differ from the lexicon's": (
        "write text and the lexicon in the same case",
        lambda word: [word.lower(), word.upper(), word.capitalize()],
    ),
    "the Unicode form (NFC or NFD) differs from the lexicon's": (
        "normalise text and the lexicon to the same form",
        lambda word: [unicodedata.normalize(form, word) for form in ("NFC", "NFD", "NFKC")],
    ),
    "punctuation is attached to the words": ("strip the punctuation from text", _without_punctuation),
    "case and punctuation are not normalised as in the lexicon": (
        "strip the punctuation from text and write it in the lexicon's case",
        lambda word: _without_punctuation(word.lower()) + _without_punctuation(word.upper()),
    ),
    "the encoding: UTF-8 was read as Latin-1 and saved again": (
        "convert the transcripts again from their source",
        _decoded_twice,
    ),
    "the text is not split into words": (
        "segment the text into the lexicon's words",
        lambda word: [word[0], word[:2]] if len(word) > 3 and unicodedata.east_asian_width(word[0]) == "W" else [],
    ),
}


def _likely_cause(vocabulary: Vocabulary) -> tuple[str, str] | None:
    unknown = vocabulary.unknown
    words, counts = unknown.words[:_WORDS_TO_DIAGNOSE], unknown.counts[:_WORDS_TO_DIAGNOSE]
    if is_utf8(words.as_lines()) != is_utf8(vocabulary.known.as_lines()):
        return "text and words.txt have different encodings", "recode both to UTF-8"
    best, most = None, counts.sum() / 3
    for cause, (hint, spellings) in _CAUSES.items():
        pairs = [(index, other) for index, word in enumerate(words) for other in spellings(word)]
        known = vocabulary.known.find(Column.of(other for _, other in pairs)) >= 0
        mended = counts[sorted({index for (index, _), is_known in zip(pairs, known) if is_known})].sum()
        if mended > most:
            best, most = (cause, hint), mended * 1.2  # a later, broader cause has to explain clearly more
    return best
