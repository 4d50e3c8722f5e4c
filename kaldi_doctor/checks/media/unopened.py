"""Entries of any scp table that could not be opened or run."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.scp_table import ScpTable
from kaldi_doctor.checks.offers import filter_hint, fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.entries import SCP_TABLES
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint, as_hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, listed, quoted
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.real_paths import RealPaths
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.characters import is_utf8
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.relocation import relocated_entry

_EITHER = "feature extraction skips such audio; with features, training loses the rest of the job; both may exit 0"

_SET_UP_LACKING = re.compile("ModuleNotFoundError|ImportError|loading shared libraries|no handler for|Can.t locate")

FILE_MISSING = Rule(
    "file-missing",
    "error",
    "Some of the files that an scp table names do not exist. For audio, a warning while usable features exist.",
    effect=_EITHER,
    advice="restore the files, or run `kaldi-doctor fix DIR --level headers`",
)
FILES_ELSEWHERE = Rule(
    "files-elsewhere",
    "error",
    "The files of an scp table, or of a whole folder, are not found, or resolve only from another directory or "
    "under another spelling. "
    "For audio, a warning while usable features exist.",
    effect="no step that reads the table can run",
    advice="run from the recipe's directory, mount the disk, or correct the paths",
)
FILE_UNREADABLE = Rule(
    "file-unreadable",
    "error",
    "A file that an scp table names exists but cannot be read.",
    effect=_EITHER,
    advice="check its permissions and its disk, and that the path names a file",
)
PROGRAM_MISSING = Rule(
    "program-missing",
    "error",
    "A pipe runs a program that is not installed or not on PATH, or lacks a library or a variable.",
    effect=_EITHER,
    advice="install it, or run `. ./path.sh` first if the recipe puts it on PATH",
)
PIPE_FAILS = Rule(
    "pipe-fails",
    "error",
    "A pipe exits with an error, gives nothing, or is sure to.",
    effect="Kaldi only warns; it skips the entry, or uses the part that came out",
    advice="run the command by hand to see why",
)
PIPE_TOO_SLOW = Rule(
    "pipe-too-slow",
    "error",
    "A pipe did not finish within the time limit.",
    effect="it was stopped and not checked; if it hangs, so will Kaldi",
    advice="run it by hand; if it is only slow, raise --pipe-timeout",
)
PIPES_UNCHECKED = Rule(
    "pipes-unchecked",
    "note",
    "What some pipes give cannot be told without running them.",
    effect="their format and length were not checked",
    advice="kaldi-doctor check DIR --level full",
)

_SAMPLE = 20
_MOST_PARTS = 24
_MOST_PARENTS = 6


def check_scp_tables(subject: Subject) -> Iterator[Finding]:
    for name in SCP_TABLES:
        if scp := subject.audio if name == "wav.scp" else subject.matrices(name):
            yield from _unopened(scp)
            yield from _unchecked(scp)


def _unopened(scp: ScpTable) -> Iterator[Finding]:
    if (missing := scp.having(Fault.MISSING)).any():
        yield from _missing(scp, missing)
    unreadable = scp.having(Fault.UNREADABLE)
    yield from scp.report_unusable(
        FILE_UNREADABLE, unreadable, "whose file cannot be read", scp.detailed, effect=scp.effect
    )
    if (uninstalled := scp.having(Fault.NO_PROGRAM)).any():
        programs = listed(list(scp.readings.detail.take(uninstalled).distinct()[0][:50]))
        what = "running a program that is not installed or not on PATH"
        yield from scp.report_unusable(PROGRAM_MISSING, uninstalled, what, lambda _row: programs, effect=scp.effect)

    def with_command(row: int) -> str:
        return f"{quoted(scp.table.values[row], 120)}: {scp.readings.detail[row]}"

    failed = scp.having(Fault.PIPE_FAILED)
    unequipped = failed.copy()
    unequipped[failed] = [bool(_SET_UP_LACKING.search(detail)) for detail in scp.readings.detail.take(failed)]
    unequipped[failed] |= np.array([_has_unset_variable(entry) for entry in scp.table.values.take(failed)], bool)
    what = "whose pipe lacks a library or a variable here"
    yield from scp.report_unusable(PROGRAM_MISSING, unequipped, what, with_command, effect=scp.effect)
    yield from scp.report_unusable(
        PIPE_FAILS, failed & ~unequipped, "whose pipe fails", with_command, mend="run the command by hand to see why"
    )
    yield from scp.report_unusable(PIPE_TOO_SLOW, scp.having(Fault.TIMED_OUT), "whose pipe was stopped", with_command)


def _has_unset_variable(entry: str) -> bool:
    return any(name not in os.environ for name in re.findall(r"\$\{?([A-Za-z_]\w*)", entry))


def _unchecked(scp: ScpTable) -> Iterator[Finding]:
    if not (rows := scp.having(Fault.UNCHECKED)).any():
        return
    reasons = [
        reason for reason, _ in Counter(islice(filter(None, scp.readings.detail.take(rows)), 10_000)).most_common()
    ]
    why = f"not worked out: {listed(reasons)}" if reasons else quoted(scp.table.values[np.argmax(rows)])
    hint = Hint("run the pipes", doctor_command(scp.measured, "check", at_least="full"))
    yield from scp.report(
        PIPES_UNCHECKED, rows, "left unchecked, since this level runs no pipe", lambda _row: why, hint=hint
    )


def _missing(scp: ScpTable, rows: Flags) -> Iterator[Finding]:
    chosen = np.flatnonzero(rows)
    sample = flags_at(chosen[:: max(len(chosen) // _SAMPLE, 1)], len(rows))
    paths = list(dict.fromkeys(scp.files(sample)))
    none_found = not (scp.in_use & ~scp.readings.having(Fault.MISSING, Fault.BAD_ENTRY, Fault.UNCHECKED)).any()
    if base := _working_directory(scp.data.path, paths):
        what = f"whose path is missing here but resolves from another working directory, {quoted(str(base), 120)}"
        hint = Hint(
            f"first run `{command('cd', base)}`, since Kaldi resolves relative paths against the working directory"
        )
        yield from scp.report_unusable(FILES_ELSEWHERE, rows, what, scp.name, hint=hint)
    elif none_found:
        hint = as_hint(_spelling(paths[0]) or _moved(scp, paths) or FILES_ELSEWHERE.advice)
        yield from scp.report_unusable(FILES_ELSEWHERE, rows, "whose file does not exist", scp.name, hint=hint)
    else:
        yield from _partly_missing(scp, rows)


def _partly_missing(scp: ScpTable, rows: Flags) -> Iterator[Finding]:
    """Only a file that is plainly gone costs its utterance; a wrong spelling or an absent disk can be put right."""
    paths, places = Column.of(scp.files(rows)).distinct()
    is_absent = _in_absent_folders(list(paths), np.bincount(places))
    misspelt, unmounted = rows.copy(), rows.copy()
    misspelt[rows] = np.array([_spelling(path) is not None for path in paths])[places]
    unmounted[rows] = is_absent[places] & ~misspelt[rows]
    if misspelt.any():
        spelling = _spelling(paths[places[np.argmax(misspelt[rows])]])
        yield from scp.report_unusable(
            FILES_ELSEWHERE,
            misspelt,
            "whose path is not written as Kaldi needs",
            scp.name,
            hint=spelling,
            effect=scp.effect,
        )
    mend = "mount the disk or correct the paths; if the files are gone, leave those utterances out"
    away = list(scp.files(unmounted)[:: np.count_nonzero(unmounted) // _SAMPLE + 1])
    hint = (away and _moved(scp, away)) or filter_hint(scp.measured, mend, FILES_ELSEWHERE.code, at_least="headers")
    yield from scp.report_unusable(
        FILES_ELSEWHERE, unmounted, "whose whole folder does not exist", scp.name, hint=hint, effect=scp.effect
    )
    gone = rows & ~misspelt & ~unmounted
    yield from scp.report_unusable(
        FILE_MISSING, gone, "whose file does not exist", scp.name, mend="restore the files", effect=scp.effect
    )


def _in_absent_folders(paths: list[str], entries: Ints) -> Flags:
    """Which missing files seem to be on a disk that is not mounted. `entries` counts the entries that name each."""
    targets = list(map(RealPaths(), paths))
    folders, in_folder = list(map(os.path.dirname, targets)), Counter[str]()
    for folder, count in zip(folders, entries.tolist()):
        in_folder[folder] += count
    absent = {folder for folder in in_folder if not os.path.isdir(folder) or not _has_files(folder)}
    return np.array(
        [
            folder in absent and (target != os.path.abspath(path) or (in_folder[folder] > 1 and os.path.isabs(path)))
            for path, target, folder in zip(paths, targets, folders)
        ]
    )


def _has_files(folder: str) -> bool:
    """A mount point is an empty folder while its disk is away."""
    with suppress(OSError), os.scandir(folder) as names:
        return next(names, None) is not None
    return True


def _around(directory: Path) -> list[Path]:
    whole = Path(os.path.abspath(directory))
    return list(dict.fromkeys([whole, *whole.parents[:_MOST_PARENTS], *Path.cwd().parents[:2]]))


def _mostly_exist(base: Path, paths: list[str]) -> bool:
    return 2 * sum(os.path.isfile(base / path) for path in paths) > len(paths)


def _working_directory(directory: Path, paths: list[str]) -> Path | None:
    return next((base for base in _around(directory) if _mostly_exist(base, paths)), None)


def _moved(scp: ScpTable, paths: list[str]) -> Hint | None:
    """The relocation that mends the paths, if their ends are found near the directory, as after a move or a copy."""
    present = list(scp.files(np.flatnonzero(scp.having(Fault.NONE))[:: len(scp.table) // _SAMPLE + 1]))
    for old, new in _moves(scp.data.path, paths[0]):
        mended, moved = ([relocated_entry(path, old, new) for path in each] for each in (paths, present))
        if _mostly_exist(Path(), mended) and all(os.path.isfile(path) for path in set(moved) - set(present)):
            text = f"files of these names are now in {new}, so rewrite the paths"
            return fix_hint(scp.measured, text, "--relocate", old, new)
    return None


def _moves(directory: Path, path: str) -> Iterator[tuple[str, str]]:
    """Old and new starts of a path: first without a part in its middle, as when a prefix is doubled."""
    starts = [path[: match.start()] for match in re.finditer(r"(?<=[^/])/", path)][-_MOST_PARTS:]
    for new, old in sorted(combinations(starts, 2), key=lambda pair: -len(pair[1])):
        if os.path.isfile(relocated_entry(path, old, new)):
            yield old, new
    yield from product(starts[-_MOST_PARENTS:], [str(base) for base in _around(directory) if base.name])


def _spelling(path: str) -> str | None:
    if path[:1] in ("'", '"'):
        return "remove the quotes: outside a pipe, Kaldi takes them as part of the name, and allows spaces without"
    if not is_utf8(os.fsencode(path)):
        return "write the path in UTF-8, as file names are on this machine"
    if "$" in path:
        return "write the path out: outside a pipe, Kaldi expands no variable"
    return "write the path as this machine sees it, with / between its parts" if "\\" in path else None


DETECTOR = DirectoryDetector(
    (FILE_MISSING, FILES_ELSEWHERE, FILE_UNREADABLE, PROGRAM_MISSING, PIPE_FAILS, PIPE_TOO_SLOW, PIPES_UNCHECKED),
    "headers",
    check_scp_tables,
)
