"""Which findings would make Kaldi's own validate_data_dir.sh fail."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.content import characters
from kaldi_doctor.checks.content.transcripts import RESERVED_WORD
from kaldi_doctor.checks.runner import check_directory
from kaldi_doctor.checks.tables import coverage, layout, order, presence, segment_times, speakers, values
from kaldi_doctor.checks.tables.entries import ENTRY_TILDE
from kaldi_doctor.checks.tables.glued import LINES_GLUED
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.results import Result
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

_COVERAGE = {LINES_GLUED.code, coverage.IDS_MISSING.code, coverage.IDS_UNUSED.code, coverage.IDS_DIFFER.code}
_TIMES = {rule.code for rule in segment_times.TIME_RULES}
_ALWAYS = _COVERAGE | {
    rule.code
    for rule in (
        *(presence.NO_TABLES, presence.TABLE_MISSING, presence.TABLE_EMPTY),
        *(presence.TABLE_UNREADABLE, presence.TABLE_UTF16),
        *(layout.BYTE_ORDER_MARK, layout.BLANK_LINE, layout.NO_FINAL_NEWLINE),
        *(order.UNSORTED, order.DUPLICATE_LINE, order.CONFLICTING_LINES),
        *(speakers.SPEAKER_ORDER, speakers.UNEVEN_SPACING, speakers.SPK2UTT_MISMATCH),
        *(characters.ODD_SPACE, characters.NON_PRINTABLE, RESERVED_WORD, values.FIELD_COUNT),
    )
}
_STOPPED_BY_CR = ("utt2spk", "text", "spk2gender", "reco2file_and_channel", "utt2num_frames")


def validate_as_kaldi(
    directory: Path, options: CheckOptions, extra_tables: Iterable[str] = ()
) -> tuple[list[Finding], list[Finding]]:
    """The findings at level tables that Kaldi's validator stops at, and the others."""
    data = DataDir(directory, extra_tables)
    has_text = "text" in data.names
    findings = examined = check_directory(Measurements(data, ReadSettings("tables")), options)
    if options.no_text and has_text and not Result(findings).ok:
        # Kaldi does not look at text then, and a finding on text may stand for other tables too.
        data = DataDir(directory)
        data.substitute("text", None)
        examined = check_directory(Measurements(data, ReadSettings("tables")), options)
    fatal = [finding for finding in examined if _fails_kaldi(data, finding, has_text)]
    reported = {(finding.code, finding.file) for finding in fatal}
    return fatal, [finding for finding in findings if (finding.code, finding.file) not in reported]


def _fails_kaldi(data: DataDir, finding: Finding, has_text: bool) -> bool:
    name = os.path.basename(finding.file or "")
    table = data.get(name)
    if finding.severity != "error" or (name == "reco2file_and_channel" and "wav.scp" not in data.names):
        return False
    if finding.code in _COVERAGE and name == "segments":
        return has_text
    if finding.code in _ALWAYS or not table:
        return finding.code in _ALWAYS
    if finding.code == layout.CRLF.code:
        return name in _STOPPED_BY_CR
    if finding.code == values.ID_WITHOUT_VALUE.code:
        return KNOWN[name].fields is not None or name == "spk2utt"
    if finding.code in _TIMES:
        return _ends_no_later(table)
    if finding.code == values.BAD_VALUE.code:
        return name not in ("utt2dur", "reco2dur") or _not_above_zero(table)
    return name == "wav.scp" and finding.code == ENTRY_TILDE.code


# awk compares as text whatever does not look like a number, so N/A passes for a duration.


def _ends_no_later(segments: Table) -> bool:
    starts, ends = segments.numbers(2), segments.numbers(3)
    as_text = np.isnan(starts + ends)
    pairs = zip(segments.field(2).take(as_text), segments.field(3).take(as_text))
    return bool((ends <= starts).any()) or any(end <= start for start, end in pairs)


def _not_above_zero(durations: Table) -> bool:
    as_text = durations.field(1).take(np.isnan(durations.numbers()))
    return bool((durations.numbers() <= 0).any()) or any(text <= "0" for text in as_text)
