"""Tables that are missing, empty or no tables at all."""

import os
import re
from collections.abc import Iterator

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import fix_hint, maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.speaker_patterns import likely_speaker_pattern
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed, quoted
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import KNOWN

NO_TABLES = Rule(
    "no-tables",
    "error",
    "The directory holds none of Kaldi's tables.",
    effect="no Kaldi step can use it",
    advice="name the directory that holds utt2spk, wav.scp and text, such as data/train",
)
TABLE_MISSING = Rule(
    "table-missing",
    "error",
    "A required table does not exist.",
    effect="validate_data_dir.sh stops, and with it feature extraction",
    advice="create the table, or pass --no-text or --no-wav if the directory has none by design",
)
TABLE_MISNAMED = Rule(
    "table-misnamed",
    "warning",
    "A file has nearly the name of a table that the directory lacks.",
    effect="Kaldi does not read it",
    advice="rename the file",
)
TABLE_EMPTY = Rule(
    "table-empty",
    "error",
    "A table has no lines.",
    effect="validate_data_dir.sh stops, and fix_data_dir.sh may empty the other tables to match",
    advice="rerun the step that writes it, and read that step's log",
)
TABLE_UNREADABLE = Rule(
    "table-unreadable",
    "error",
    "In place of a table there is a directory, a broken link, a binary file or a file past the size limits.",
    effect="Kaldi cannot read it, and nothing in it was checked",
    advice="write the table again as plain text, one entry on each line",
)
TABLE_UTF16 = Rule(
    "table-utf16",
    "error",
    "A table is saved as UTF-16, as PowerShell's > and Notepad's 'Unicode' do.",
    effect="Kaldi recognises none of its ids, and nothing in it was checked",
    advice="kaldi-doctor fix DIR --text-encoding utf-16",
)


def check_presence(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    required = subject.measured.profile.required_tables(data, subject.options)
    absent = [name for name in KNOWN if name not in data.names]
    near_misses = {name: found for name in absent if KNOWN[name].is_often_misnamed and (found := near_miss(data, name))}
    if not near_misses and len(absent) == len(KNOWN):
        yield _no_tables(data)
        return
    for name in absent:
        message, rename = f"there is no {name}", None
        if name in near_misses:
            message += f", but there is {quoted(near_misses[name])}"
            rename = Hint("rename it", ["mv", data.path / near_misses[name], data.path / name])
        if name in required:
            if name == "wav.scp" and data.segmented:
                message += "; segments needs it"
            hint = rename or _how_to_make(subject, name)
            follows = name == "spk2utt" and "utt2spk" in absent and not rename
            cause = Cause(TABLE_MISSING.code, str(data.path / "utt2spk")) if follows else None
            yield TABLE_MISSING.finding(message, file=data.path / name, table=name, hint=hint, caused_by=cause)
        elif rename and name in ("segments", "spk2gender"):
            yield TABLE_MISNAMED.finding(message, file=data.path / near_misses[name], table=name, hint=rename)
    # A side table that cannot be read may be any other kind of file.
    for name in data.names:
        if name in KNOWN and not len(data.alignment(name).places):
            yield without_lines(subject, name)


def without_lines(subject: Subject, name: str) -> Finding:
    refusal = subject.data.load(name)
    if not isinstance(refusal, UnreadableTable):
        return TABLE_EMPTY.finding(f"{name} is empty", file=refusal.path, table=name, hint=_how_to_make(subject, name))
    rule, hint = TABLE_UNREADABLE, None
    if refusal.cause == "utf-16":
        rule, hint = TABLE_UTF16, fix_hint(subject.measured, "recode it to UTF-8", "--text-encoding", "utf-16")
    elif refusal.path.is_symlink() and not refusal.path.exists():
        hint = Hint("mount the disk that the link points to, or correct the link")
    elif refusal.cause == "bare-cr":
        hint = fix_hint(subject.measured, "turn each CR into a newline")
    return rule.finding(
        f"{name} {refusal.reason}",
        file=refusal.path,
        line=refusal.line,
        table=name,
        hint=hint,
        unchecked=f"the lines of {name}",
    )


def _how_to_make(subject: Subject, name: str) -> Hint:
    data, spec = subject.data, KNOWN[name]
    if spec.inverse and data.get(spec.inverse):
        return fix_hint(subject.measured, f"make it from {spec.inverse}")
    if spec.role == "cache":
        return fix_hint(subject.measured, "rebuild it")
    if spec.maker:
        return maker_hint(subject.measured, "make it", name)
    if name == "utt2spk" and len(data.utterances):
        return _how_to_make_speakers(subject)
    if name == "spk2utt":
        return Hint("write utt2spk first; `kaldi-doctor fix` then makes spk2utt from it")
    flag = {"text": "--no-text", "wav.scp": None if data.segmented else "--no-wav"}.get(name)
    by_design = f", or pass {flag} if there is none by design" if flag and name not in data.names else ""
    return Hint(f"write it with lines of the form {spec.form}{by_design}")


def _how_to_make_speakers(subject: Subject) -> Hint:
    each = doctor_command(subject.measured, "fix", "--speakers", "each")
    if pattern := likely_speaker_pattern(subject.data):
        by_pattern = doctor_command(subject.measured, "fix", "--speakers", pattern)
        return Hint(
            "take the speakers from the start of the ids if they stand there, or make each utterance its own",
            by_pattern,
            each,
        )
    return Hint("write lines of the form <utterance> <speaker>, or make each utterance its own speaker", each)


def _no_tables(data: DataDir) -> Finding:
    inner = [data.path / name for name in data.files if os.path.isfile(data.path / name / "utt2spk")]
    message, hint = "this is not a Kaldi data directory: it has no utt2spk, wav.scp or text", None
    if inner:
        message = f"this is not a data directory itself, but holds some: {listed(list(map(str, inner)))}"
        hint = Hint("check those", ["kaldi-doctor", "check", *inner[:5]])
    return NO_TABLES.finding(message, file=data.path, hint=hint, unchecked="everything in it")


def near_miss(data: DataDir, name: str) -> str | None:
    """A file whose name differs by case, punctuation, an extension, a prefix or one slip of the fingers."""
    wanted = _letters(name)
    aliases = {_letters(alias) for alias in KNOWN[name].other_names}
    for file in data.files:
        if file in KNOWN or file.startswith(".") or not os.path.isfile(data.home / file):
            continue
        stem = re.sub(r"(\.(txt|csv|tsv|lst|list|scp|gz))+$", "", file.lower().strip())
        forms = {_letters(file), _letters(stem)}
        if forms & aliases or any(_one_slip_apart(form, wanted) for form in forms):
            return file
        if re.fullmatch(rf".+[._-]{re.escape(name)}(\.txt)?", file) and name != "text":
            return file
    return None


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower()).replace("to", "2")


def _one_slip_apart(found: str, wanted: str) -> bool:
    if len(wanted) <= 4:
        return found in (wanted, wanted + "s", "txt")
    while found and found[0] == wanted[:1]:
        found, wanted = found[1:], wanted[1:]
    swapped = found[1::-1] + found[2:]
    return wanted in (found, found[1:], swapped) or wanted[1:] in (found, found[1:])


DETECTOR = DirectoryDetector(
    (NO_TABLES, TABLE_MISSING, TABLE_MISNAMED, TABLE_EMPTY, TABLE_UNREADABLE, TABLE_UTF16), "tables", check_presence
)
