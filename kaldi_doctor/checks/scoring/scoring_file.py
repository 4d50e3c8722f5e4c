"""One scoring file of a directory, with what the checks of all five kinds share."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.checks.offers import edit_hint
from kaldi_doctor.checks.scoring.rules import BAD_LINE, IDS_UNKNOWN, OTHER_IDS, PAST_END, UNUSABLE
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding, Space
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.table import Table

_COMMENTS = {"stm": (b";;",), "ctm": (b";;",), "rttm": (b";", b"#")}
_STRICTLY_READ = ("trials", "ctm")
"""The readers of the others pass over CRs and blank lines."""
_TOLERANCE = 1.0
"""Seconds. References are made by hand, and their last turn often runs a little past the audio."""


class Names(NamedTuple):
    """One kind of name by which a scoring file may refer to the directory's audio."""

    kind: str
    space: Space
    names: Column
    places: Ints
    """For each name, the place of what it stands for among the ids of the space."""


class ScoringFile:
    def __init__(self, subject: Subject, table: Table) -> None:
        self.subject = subject
        self.data = subject.data
        self.table = table
        self.is_entry = np.ones(len(table), bool)
        """False for comments, and for the lines that `refuse` has reported."""
        for mark in _COMMENTS.get(format_of(table.name), ()):
            self.is_entry &= ~table.keys.starts_with(mark)

    def report(self, rule: Rule, chosen: Flags, message: str, **details: Any) -> Finding:
        details.setdefault("ids", ())
        return self.table.finding(rule, chosen, message, count=np.count_nonzero(chosen), **details)

    def refuse(self, is_bad: Flags, what: str, **details: Any) -> Iterator[Finding]:
        if (is_bad := is_bad & self.is_entry).any():
            self.is_entry &= ~is_bad
            first = quoted(self.table.rows[np.argmax(is_bad)])
            yield self.report(BAD_LINE, is_bad, f"{counted(int(is_bad.sum()), 'line')} {what}: {first}", **details)

    def own(self, space: Space) -> Names:
        ids = self.data.ids(space)
        return Names(space, space, ids, np.arange(len(ids)))

    def audio_names(self) -> list[Names]:
        kinds = [self.own("recording"), *([self.own("utterance")] if self.data.segmented else [])]
        if channels := self.data.get("reco2file_and_channel"):
            places = self.data.alignment("reco2file_and_channel").places
            kinds.insert(0, Names("file", "recording", channels.field(1).take(places >= 0), places[places >= 0]))
        return kinds

    def match(self, values: Column, kinds: Sequence[Names]) -> tuple[Names, Ints] | None:
        """The kind of name that fits the most entries, and for each row its place among those names, or -1."""
        best, most = None, 0
        for kind in kinds:
            found = kind.names.find(values)
            if (count := int(np.count_nonzero(found[self.is_entry] >= 0))) > most:
                best, most = (kind, found), count
            if most == np.count_nonzero(self.is_entry):
                break
        return best

    def other_ids(self, values: Column, kind: Names) -> Iterator[Finding]:
        if self.is_entry.any() and len(kind.names):
            message = (
                f"{self.table.name} names nothing of this directory: it has "
                f"{quoted(values[np.argmax(self.is_entry)])}, but the first {kind.kind} is {quoted(kind.names[0])}"
            )
            yield self.report(OTHER_IDS, self.is_entry, message)

    def unknown_ids(self, values: Column, kind: Names, found: Ints, effect: str) -> Iterator[Finding]:
        if (is_unknown := self.is_entry & (found < 0)).any():
            ids = values.take(is_unknown).distinct()[0]
            message = (
                f"{counted(len(ids), kind.kind)} that the directory lacks, on "
                f"{counted(int(is_unknown.sum()), 'line')}: {listed(ids)}"
            )
            yield self.report(IDS_UNKNOWN, is_unknown, message, ids=ids, space=kind.space, effect=effect)

    def without_lines(self, rule: Rule, kind: Names, values: Column, effect: str | None = None) -> Iterator[Finding]:
        """A line that was refused still counts as there."""
        if len(absent := np.flatnonzero(values.find(kind.names) < 0)):
            ids = self.data.ids(kind.space).take(kind.places[absent])
            names = kind.names.take(absent).distinct()[0] if kind.kind == "file" else ids
            message = f"{self.table.name} has no line for {counted(len(names), kind.kind)}: {listed(names)}"
            table = self.table
            yield rule.finding(message, file=table.path, table=table.name, ids=ids, space=kind.space, effect=effect)

    def lengths(self, kind: Names, found: Ints) -> Floats:
        """For each row, the seconds of the audio that it names, or NaN."""
        durations = self.subject.measured.durations
        seconds = durations.recordings if kind.space == "recording" else durations.seconds
        return picked(seconds[kind.places], found, np.nan)

    def past_end(
        self, kind: Names, found: Ints, starts: Floats, ends: Floats, *, has_durations: bool
    ) -> Iterator[Finding]:
        lengths = self.lengths(kind, found)
        if (is_late := self.is_entry & (ends > lengths + _TOLERANCE)).any():
            first, hint = np.argmax(is_late), None
            seconds = (ends - starts)[self.is_entry]
            fit_as_ends = (seconds >= starts[self.is_entry]) & ~(seconds > lengths[self.is_entry] + _TOLERANCE)
            if has_durations and fit_as_ends.all():
                hint = "the field after the start must be a duration, and these look like end times: subtract the start"
            message = (
                f"{counted(int(is_late.sum()), 'line')} past the end of the audio: one is from {starts[first]:.7g} to "
                f"{ends[first]:.7g} s, but {quoted(kind.names[found[first]])} is {lengths[first]:.7g} s long"
            )
            ids = self.data.ids(kind.space).take(np.unique(kind.places[found[is_late]]))
            yield self.report(PAST_END, is_late, message, ids=ids, space=kind.space, hint=hint)


def format_of(name: str) -> str:
    """Recipes keep an RTTM file under several names."""
    return "rttm" if "rttm" in name else name


def opened(subject: Subject, name: str) -> tuple[ScoringFile | None, list[Finding]]:
    """The file, if it has lines, and the faults in how it was saved. A folder of this name is not looked into."""
    data = subject.data
    if name not in data.files or (data.home / name).is_dir():
        return None, []
    table = data.load(name)
    if isinstance(table, UnreadableTable) or not len(table):
        reason = table.reason if isinstance(table, UnreadableTable) else "is empty"
        return None, [UNUSABLE.finding(f"{name} {reason}", file=table.path, table=name)]
    return ScoringFile(subject, table), list(_saving_faults(table))


def _saving_faults(table: Table) -> Iterator[Finding]:
    layout, name = table.layout, table.name
    faults = {
        "a byte order mark (BOM)": layout.marks,
        "Windows line ends (CRLF)": layout.returns if name in _STRICTLY_READ else layout.returns[:0],
        "blank lines": layout.blank_lines if name in _STRICTLY_READ else layout.blank_lines[:0],
    }
    if found := {what: offsets for what, offsets in faults.items() if len(offsets)}:
        yield BAD_LINE.finding(
            f"{name} has {' and '.join(found)}",
            file=table.path,
            line=table.line_at(min(offsets[0] for offsets in found.values())),
            table=name,
            hint=edit_hint("tidy it", r's/^\xef\xbb\xbf//; s/\r//g; $_ = "" unless /\S/', table.path),
        )
