"""The faults that the toolkits have in common."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.toolkits.examples import Examples
from kaldi_doctor.toolkits.forecast import Ledger, Split

FILE_MISSING = Rule(
    "loader-file-missing",
    "error",
    "A file that the toolkit's loader opens does not exist.",
    effect="the toolkit stops when it opens the file",
    advice="make the file, or correct the option or the line that names it",
)
MALFORMED = Rule(
    "loader-line-malformed",
    "error",
    "A line of a manifest, list or shape file is not in the form that the toolkit reads.",
    effect="the toolkit raises an exception when it reaches the line",
    advice="correct or delete the line",
)
FILTERED = Rule(
    "loader-filters-examples",
    "error",
    "The toolkit's filters remove examples that are too long, too short or incomplete.",
    effect="they are left out, and no message names them",
    advice="widen the limit, or remove the examples yourself so that the loss is deliberate",
)
DROPPED = Rule(
    "sampler-drops-examples",
    "error",
    "Examples pass the toolkit's filters, yet its sampler puts them in no batch.",
    effect="they reach no rank, and no message says so",
    advice="keep the last batch",
)
EMPTY_SPLIT = Rule(
    "loader-split-empty",
    "error",
    "A training or validation set has no examples by the time the loader is built.",
    effect="the loader yields nothing",
    advice="give the set some examples that pass the filters",
)
UNPAIRED = Rule(
    "parallel-counts-differ",
    "error",
    "The source and target of a parallel corpus hold different numbers of lines.",
    effect="lines are paired by position, so every pair after the extra or missing line is wrong",
    advice="make both files again from the same list of examples",
)
AUDIO_UNUSABLE = Rule(
    "loader-audio-unusable",
    "error",
    "A manifest names audio that the toolkit cannot load.",
    effect="the toolkit stops, or trains on something else in its place",
    advice="correct the paths, restore the files, or delete the lines",
)
MUCH_PADDING = Rule(
    "batches-mostly-padding",
    "note",
    "A large share of the batches is padding.",
    effect="that share of the memory and computation is spent on nothing",
    advice="use a sampler that sorts by length",
)
NOT_CHECKED = Rule(
    "batches-not-checked",
    "note",
    "A part of the toolkit's input was not examined.",
    effect="the forecast does not cover it",
    advice="name it with its option",
)

_MUCH_PADDING = 0.4
_WINDOWS_PATH = re.compile(r"^[A-Za-z]:[/\\]|\\")
_PLACEHOLDER = re.compile(r"<[A-Z_]+>")


class Sieve:
    """Applies a toolkit's filters in turn. An example counts against the first that removes it."""

    def __init__(self, examples: Examples, ledger: Ledger, usable: Flags | None = None) -> None:
        self.examples = examples
        self.ledger = ledger
        self.kept = np.ones(len(examples), bool) if usable is None else usable.copy()

    def remove(self, broken: Flags, explain: Callable[[Ints], tuple[str, str]], at: Examples | None = None) -> None:
        """`explain` gives the cause and the cure for the rows removed; `at` places them in another file."""
        rows = np.flatnonzero(broken & self.kept)
        if len(rows):
            self.kept[rows] = False
            cause, cure = explain(rows)
            message = f"{len(rows):,} of {counted(len(self.kept), 'example')} filtered out: {cause}"
            self.ledger.add((at or self.examples).finding(FILTERED, rows, message, hint=cure))


def missing_file(path: Path, role: str) -> Finding:
    return FILE_MISSING.finding(f"{role} {'is not a file' if path.exists() else 'does not exist'}", file=path)


def check_not_empty(name: str, file: Path, kept: Flags, ledger: Ledger, effect: str, *, fatal: bool = True) -> bool:
    """Whether any example is left. After a fatal fault, an empty set is likely its effect and is not reported."""
    if not kept.any() and not ledger.stops:
        cause = "every example is filtered out" if len(kept) else "it lists no examples"
        finding = EMPTY_SPLIT.finding(f"the {name} set is empty: {cause}", file=file, effect=effect)
        ledger.add(finding, fatal=fatal, knock_on=True)
    return bool(kept.any())


def note_padding(split: Split, file: Path, cure: str, ledger: Ledger) -> None:
    if split.padding is not None and split.padding >= _MUCH_PADDING:
        ledger.add(MUCH_PADDING.finding(f"{split.padding:.0%} of the batches is padding", file=file, hint=cure))


def why_not_found(path: str) -> tuple[str, str]:
    """The likely reason why a path from a manifest leads nowhere, and the cure."""
    shown = quoted(path)
    if "\ufeff" in path:
        return f"{shown} holds the file's byte order mark", "save the file as UTF-8 without a byte order mark"
    if placeholder := _PLACEHOLDER.search(path):
        return f"{shown} still holds a placeholder", f"replace {placeholder[0]} with the real folder"
    if _WINDOWS_PATH.search(path):
        return f"{shown} is a Windows path, not found here", "write the paths of this machine, with / between folders"
    if path != path.strip():
        return f"{shown} begins or ends with white space", "remove the white space around the path"
    cure = "correct the paths, restore what they name, or delete the lines"
    return f"{shown} does not exist", cure + "; relative paths start at the working directory" * (path[:1] != "/")
