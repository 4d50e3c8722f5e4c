"""Words of the transcripts that the vocabulary lacks, and the likely cause."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from kaldi_doctor.checks.content.characters import NOT_UTF8
from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Cause, Circumstance, Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, listed, quoted
from kaldi_doctor.tables.characters import is_utf8
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table

OOV_WORDS = Rule(
    "oov-words",
    "warning",
    "Words of the transcripts are not in words.txt or the lexicon: a note up to 10% of them, an error above 50%.",
    effect="each is trained as the unknown word, so its sounds are not learnt",
    advice="add the words to the lexicon and run utils/prepare_lang.sh again",
)
WORD_WITHOUT_PATH = Rule(
    "word-without-pronunciation",
    "error",
    "A word of words.txt has no path in L.fst, as after it was added by hand.",
    effect="a transcript with it gets an empty training graph, and decoding never gives it",
    advice="add the word to the dictionary's lexicon, and run utils/prepare_lang.sh again",
)

_FEW, _MOST = 0.1, 0.5
_WORDS_TO_DIAGNOSE = 2000
_OTHER_ENCODING = "text and the lexicon have different encodings", "recode both to UTF-8"


def check_vocabulary(subject: Subject, text: Table) -> Iterator[Finding]:
    if not (vocabulary := subject.vocabulary):
        return
    if (silent := vocabulary.unpronounced) and len(silent.words):
        message = (
            f"{counted(len(silent.rows), 'transcript')} with words that have no pronunciation in "
            f"{command(vocabulary.lang / 'L.fst')}, though words.txt lists them: {listed(silent.words)}"
        )
        yield text.finding(WORD_WITHOUT_PATH, silent.rows, message)
    if not len((unknown := vocabulary.unknown).words):
        return
    lost = int(unknown.counts.sum())
    share = lost / unknown.total
    extent: Circumstance | None = "most" if share > _MOST else "few" if share <= _FEW else None
    top = ", ".join(f"{quoted(word, 30)} ({count:,})" for word, count in zip(unknown.words[:5], unknown.counts))
    message = (
        f"{lost:,} of {counted(unknown.total, 'word')} ({share:.1%}) are out of vocabulary (OOV) for "
        f"{command(vocabulary.source)}; most frequent: {top}"
    )
    is_text_utf8 = is_utf8(unknown.words[:_WORDS_TO_DIAGNOSE].as_lines())
    encodings_differ = is_text_utf8 != is_utf8(vocabulary.known.as_lines())
    cause, hint = _OTHER_ENCODING if encodings_differ else _likely_cause(vocabulary) or (None, None)
    message += f"; likely cause: {cause}" if cause else ""
    caused_by = Cause(NOT_UTF8.code, str(text.path)) if encodings_differ and not is_text_utf8 else None
    yield text.finding(OOV_WORDS, unknown.rows, message, circumstance=extent, hint=hint, caused_by=caused_by)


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
    best, most = None, counts.sum() / 3
    for cause, (hint, spellings) in _CAUSES.items():
        pairs = [(index, other) for index, word in enumerate(words) for other in spellings(word)]
        known = vocabulary.known.find(Column.of(other for _, other in pairs)) >= 0
        mended = counts[sorted({index for (index, _), is_known in zip(pairs, known) if is_known})].sum()
        if mended > most:
            best, most = (cause, hint), mended * 1.2  # a later, broader cause has to explain clearly more
    return best


DETECTOR = TableDetector((OOV_WORDS, WORD_WITHOUT_PATH), "tables", check_vocabulary, ("text",))
