"""One scp table beside its readings, and the way in which all media checks report its rows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from kaldi_doctor.checks.offers import fix_hint, maker_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.extraction import audio_rows
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.entries import parse_entries
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings, Readings
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

SKIPPED = "feature extraction leaves these out, and exits 0 unless more than 5% are lost"
JOB_CUT = "the feature pipe dies there; training exits 0 without that utterance and the rest of its job"

_NOTHING_YET = Hint("nothing, unless you extract features again; then mend the audio first")

Evidence = Callable[[int], str]
"""Describes one row, for the message."""


class ScpTable:
    """Rows that repeat a key or belong to nothing are left to the table checks."""

    def __init__(self, measured: Measurements, table: Table, readings: Readings) -> None:
        self.measured = measured
        self.data = measured.data
        self.table = table
        self.readings = readings
        self.in_use = flags_at(self.data.rows(table.name), len(table))
        self.effect = SKIPPED if table.name == "wav.scp" else JOB_CUT
        """What becomes of an entry that cannot be read."""
        self.unchecked = f"what the unusable entries of {table.name} hold"
        self._present = np.bincount(readings.fault, minlength=len(Fault)) > 0

    def having(self, fault: Fault) -> Flags:
        return self.in_use & (self.readings.fault == fault) if self._present[fault] else np.zeros_like(self.in_use)

    def files(self, rows: Flags | Ints | slice) -> Column:
        if isinstance(self.readings, AudioReadings):
            return self.readings.source.take(rows)
        return parse_entries(self.table.values.take(rows)).targets

    def name(self, row: int) -> str:
        """The file of a row, or its whole entry, quoted."""
        return quoted(self.files(slice(row, row + 1))[0] or self.table.values[row], 120)

    def holder(self, row: int) -> str:
        """A subject and its verb. A pipe may give another format, rate or number of channels than its file has."""
        entry = self.table.values[row]
        return f"{quoted(entry, 120)} gives" if entry.endswith("|") else f"{self.name(row)} has"

    def detailed(self, row: int) -> str:
        return f"{self.name(row)}: {self.readings.detail[row]}"

    def fix_hint(self, text: str, *options: str) -> Hint:
        return fix_hint(self.measured, text, *options, at_least="headers")

    def mend_or_drop(self, mend: str) -> Hint:
        """A table that can be made again costs no utterance."""
        name = self.table.name
        if KNOWN[name].role == "derived":
            return maker_hint(self.measured, f"make {name} again", name)
        return self.fix_hint(f"{mend}, or drop those utterances")

    def report(self, rule: Rule, rows: Flags, what: str, evidence: Evidence, **details: Any) -> Iterator[Finding]:
        """Count the rows and quote the evidence of the first."""
        rows = rows & self.in_use
        if count := int(np.count_nonzero(rows)):
            whole = " (all of them)" if count == len(self.table) > 1 else ""
            message = f"{counted(count, 'entry', 'entries')}{whole} {what}: {evidence(int(np.argmax(rows)))}"
            yield self.table.finding(rule, rows, message, **details)

    def report_unusable(
        self, rule: Rule, rows: Flags, what: str, evidence: Evidence, *, mend: str | None = None, **details: Any
    ) -> Iterator[Finding]:
        """As `report`, but audio whose features exist already is a finding of its own: its loss stops nothing yet.

        `mend` says how to mend a fault over which a repair would drop the utterance, and takes the place of a hint.
        """
        if not rows.any():
            return
        details.setdefault("unchecked", self.unchecked)
        hints = (self.mend_or_drop(mend), _NOTHING_YET) if mend else (details.pop("hint", None),) * 2
        yield from self.report(rule, rows & ~self._with_features, what, evidence, hint=hints[0], **details)
        details["circumstance"] = "has-features"
        yield from self.report(rule, rows & self._with_features, what, evidence, hint=hints[1], **details)

    @cached_property
    def _with_features(self) -> Flags:
        """The rows of wav.scp all of whose utterances have features."""
        if self.table.name != "wav.scp" or not (features := self.measured.features):
            return np.zeros_like(self.in_use)
        lacking = picked(~features.having(Fault.NONE, Fault.UNCHECKED), self.data.rows("feats.scp"), True)
        return ~flags_at(audio_rows(self.data)[lacking], len(self.table))
