"""What the transcripts say: reserved words, empty lines, and paths in place of words."""

import re
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import edit_hint, filter_hint, unused_path
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.scan import SPACE
from kaldi_doctor.tables.table import Table

RESERVED_WORD = Rule(
    "reserved-word",
    "error",
    "A transcript holds <s>, </s> or #0, which the language model reserves.",
    effect="validate_data_dir.sh stops; such a transcript cannot be compiled into a training graph",
    advice="remove those words",
)
EPSILON_WORD = Rule(
    "epsilon-word",
    "warning",
    "A transcript holds <eps>.",
    effect="it maps to word 0, which Kaldi takes as no word at all",
    advice="remove it, or write <unk> for an unknown word",
)
TRANSCRIPT_EMPTY = Rule(
    "transcript-empty",
    "warning",
    "An utterance has no words. An error if none has any.",
    effect="whatever is said there is trained as silence",
    advice="transcribe them, or leave them out unless they are silent",
)
TEXT_HOLDS_PATHS = Rule(
    "text-holds-paths",
    "error",
    "text holds file paths or commands instead of words, perhaps because it was swapped with wav.scp.",
    effect="every word is out of vocabulary, so the model learns nothing",
    advice="write the words of each utterance to text, and its audio to wav.scp",
)

_RESERVED = (b"<s>", b"</s>", b"#0")
_PATH = re.compile(
    r"\S*\.(wav|flac|mp3|sph|ogg|opus|m4a|wv1|pcm|txt|trn|lab|ark:\d+)"
    r"|(/|\.\.?/|[a-z]:\\)\S+[/\\].*\.\w+"
    r"|.*(/|\.(wav|flac|mp3|sph)\b).*\|",
    re.IGNORECASE,
)
_SAMPLE = 100


def has_paths_for_values(table: Table) -> bool:
    sample = list(table.values[:: max(len(table) // _SAMPLE, 1)])
    return sum(len(value) < 2000 and bool(_PATH.fullmatch(value)) for value in sample) > len(sample) / 2


def words_for_audio(data: DataDir) -> Table | None:
    """wav.scp, if it holds words instead of paths."""
    audio = data.get("wav.scp")
    return audio if audio and not has_paths_for_values(audio) and "/" not in audio.values[0] else None


def _misplaced_paths(data: DataDir, text: Table) -> Finding:
    message = f"the transcripts are paths, such as {quoted(text.values[0])}"
    hint = None
    if audio := words_for_audio(data):
        message += f", and wav.scp holds words, such as {quoted(audio.values[0])}: the two files are swapped"
        swap = 'mv "$0" "$2" && mv "$1" "$0" && mv "$2" "$1"'
        hint = Hint("swap them back", ["sh", "-c", swap, text.path, audio.path, unused_path(data.path / "text.tmp")])
    return text.finding(TEXT_HOLDS_PATHS, np.arange(len(text)), message, hint=hint)


def check_transcripts(subject: Subject, text: Table) -> Iterator[Finding]:
    data = subject.data
    if has_paths_for_values(text):
        yield _misplaced_paths(data, text)
    *reserved, epsilon = _whole_words(text, *_RESERVED, b"<eps>")
    if len(rows := text.rows_holding(np.concatenate(reserved))):
        words = " and ".join(word.decode() for word, found in zip(_RESERVED, reserved) if len(found))
        message = f"{words} in {counted(len(rows), 'transcript')}: {quoted(text.rows[rows[0]])}"
        remove = edit_hint("remove those words", r"s/\h+(<s>|<\/s>|#0)(?=\s|$)//g", text.path)
        yield text.finding(RESERVED_WORD, rows, message, hint=remove)
    if len(rows := text.rows_holding(epsilon)):
        message = f"<eps> in {counted(len(rows), 'transcript')}: {quoted(text.rows[rows[0]])}"
        yield text.finding(EPSILON_WORD, rows, message)
    is_known = data.alignment(text.name).places >= 0
    if len(rows := np.flatnonzero((text.field_counts == 1) & (is_known | ~is_known.any()))):
        message = f"{counted(len(rows), 'utterance')} with no words, such as {quoted(text.keys[rows[0]])}"
        if len(rows) == len(text) > 1:
            advice = "write the words after each id, with a space between; or remove text and pass --no-text"
            yield text.finding(TRANSCRIPT_EMPTY, rows, message, circumstance="all", hint=advice)
        else:
            hint = filter_hint(
                subject.measured, "transcribe them, or leave them out unless they are silent", TRANSCRIPT_EMPTY.code
            )
            yield text.finding(TRANSCRIPT_EMPTY, rows, message, hint=hint)


def _whole_words(text: Table, *words: bytes) -> Iterator[Ints]:
    for word, offsets in zip(words, text.search(*words)):
        whole = (text.data[offsets - 1] <= SPACE) & (text.data[offsets + len(word)] <= SPACE)
        yield offsets[whole]


DETECTOR = TableDetector(
    (TEXT_HOLDS_PATHS, RESERVED_WORD, EPSILON_WORD, TRANSCRIPT_EMPTY), "tables", check_transcripts, ("text",)
)
