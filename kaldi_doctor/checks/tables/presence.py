"""Tables that are missing, empty or no tables at all."""

import os
import re
from collections.abc import Iterator

from kaldi_doctor.checks.offers import MAKERS, fix_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, listed, quoted
from kaldi_doctor.profiles.check_options import CheckOptions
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

_OTHER_NAMES = {"text": ("transcript", "transcripts", "transcription", "trans"), "wav.scp": ("wav", "audio.scp")}
_WORTH_A_SEARCH = ("utt2spk", "spk2utt", "text", "wav.scp", "segments", "feats.scp", "spk2gender")


def check_presence(data: DataDir, options: CheckOptions) -> Iterator[Finding]:
    absent = [name for name in _WORTH_A_SEARCH if name not in data.names]
    near_misses = {name: found for name in absent if (found := _near_miss(data, name))}
    if not near_misses and not set(data.names) & set(KNOWN):
        yield _no_tables(data)
        return
    required = _required(data, options)
    for name in absent:
        rename = command("mv", data.path / near_misses[name], data.path / name) if name in near_misses else None
        if name in required:
            there_is = f", but there is {quoted(near_misses[name])}" if rename else ""
            needed = "; segments needs it" if name == "wav.scp" and data.segmented else ""
            message = f"there is no {name}{there_is}{needed}"
            yield TABLE_MISSING.finding(message, file=data.path / name, hint=rename or _way_to_make(data, name))
        elif rename and name in ("segments", "spk2gender"):
            message = f"there is no {name}, but there is {quoted(near_misses[name])}"
            yield TABLE_MISNAMED.finding(message, file=data.path / near_misses[name], hint=rename)


def check_readable(data: DataDir, name: str) -> Iterator[Finding]:
    """Side tables are passed over: an unreadable one may be anything."""
    if name not in KNOWN:
        return
    table = data.load(name)
    if not isinstance(table, UnreadableTable):
        if not len(table):
            yield TABLE_EMPTY.finding(f"{name} is empty", file=table.path, hint=_way_to_make(data, name))
    elif table.cause == "utf-16":
        hint = fix_hint(data, "recodes it to UTF-8", "--text-encoding", "utf-16")
        yield TABLE_UTF16.finding(f"{name} {table.reason}", file=table.path, line=table.line, hint=hint)
    else:
        mend = fix_hint(data, "turns each CR into a newline") if table.cause == "bare-cr" else None
        yield TABLE_UNREADABLE.finding(f"{name} {table.reason}", file=table.path, line=table.line, hint=mend)


def _required(data: DataDir, options: CheckOptions) -> set[str]:
    wanted = {
        "utt2spk": True,
        "spk2utt": True,
        "text": not options.no_text,
        "wav.scp": "images.scp" not in data.names and (data.segmented or not options.no_wav),
        "feats.scp": options.require_feats,
    }
    return {name for name, is_required in wanted.items() if is_required}


def _way_to_make(data: DataDir, name: str) -> str:
    mirror = {"utt2spk": "spk2utt", "spk2utt": "utt2spk"}.get(name)
    if mirror and data.get(mirror):
        return fix_hint(data, f"makes it from {mirror}")
    if KNOWN[name].role == "cache":
        return fix_hint(data, "rebuilds it")
    if step := MAKERS.get(name):
        return command(step, data.path)
    if name == "spk2utt":
        return f"write utt2spk, then run {fix_hint(data, 'makes it from utt2spk')}"
    flag = {"text": "--no-text", "wav.scp": None if data.segmented else "--no-wav"}.get(name)
    by_design = f", or pass {flag} if there is none by design" if flag and name not in data.names else ""
    return f"write it with lines of the form {KNOWN[name].form}{by_design}"


def _no_tables(data: DataDir) -> Finding:
    inner = [str(data.path / name) for name in data.files if os.path.isfile(data.path / name / "utt2spk")]
    if not inner:
        return NO_TABLES.finding(
            "this is not a Kaldi data directory: it has no utt2spk, wav.scp or text", file=data.path
        )
    message = f"this is not a data directory itself, but holds some: {listed(inner)}"
    return NO_TABLES.finding(message, file=data.path, hint=command("kaldi-doctor", "check", *inner[:5]))


def _near_miss(data: DataDir, name: str) -> str | None:
    """A file whose name differs by case, punctuation, an extension, a prefix or one slip of the fingers."""
    wanted = _letters(name)
    aliases = {_letters(alias) for alias in _OTHER_NAMES.get(name, ())}
    for file in data.files:
        if file in KNOWN or file.startswith(".") or not os.path.isfile(data.path / file):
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
