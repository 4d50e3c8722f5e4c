"""The stand-in for validate_data_dir.sh: an error is what Kaldi's own script fails on, and the rest are warnings."""

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import Kaldi, as_warning
from kaldi_doctor.profiles.profile import Ruling
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table

_COVERAGE = {"ids-missing", "ids-unused", "ids-differ"}
_ALWAYS = {
    *("no-tables", "table-missing", "table-empty", "table-unreadable", "table-utf16"),
    *(
        "byte-order-mark",
        "dos-end-mark",
        "blank-line",
        "no-final-newline",
        "unsorted",
        "duplicate-line",
        "conflicting-lines",
    ),
    *("speaker-order", "uneven-spacing", "spk2utt-mismatch", "reserved-word", "field-count"),
}
_DAMAGE = {"header-row", "lines-glued", "line-wrapped", "last-line-cut"}
_STOPPED_BY_CR = ("utt2spk", "text", "spk2gender", "reco2file_and_channel", "utt2num_frames")


class ValidateDataDir(Kaldi):
    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        ruling = super().ruling(finding, data, options)
        tables = finding.shared_with or [finding.table or ""]
        is_fatal = ruling.severity == "error" and any(_fails(finding, name, data, options) for name in tables)
        return ruling if is_fatal else as_warning(ruling)


def _fails(finding: Finding, name: str, data: DataDir, options: CheckOptions) -> bool:
    """Whether the script stops at this fault in this table."""
    code = finding.code
    if (name == "text" and options.no_text) or (name == "reco2file_and_channel" and "wav.scp" not in data.names):
        return False
    if code in _DAMAGE:
        return False  # the script sees only what follows from these, which is judged by itself
    if code in _COVERAGE:
        return name in KNOWN and (name != "segments" or "text" in data.names)
    if code in _ALWAYS or not (table := data.get(name)):
        return code in _ALWAYS
    if code == "odd-space":
        return not finding.caused_by
    if code == "crlf":
        return name in _STOPPED_BY_CR
    if code == "id-without-value":
        return KNOWN[name].fields is not None or name == "spk2utt"
    if code == "bad-value":
        return name not in ("utt2dur", "reco2dur") or bool(not_above_zero(table).any())
    if name == "segments":
        return bool(ends_no_later(table).any())
    return code == "non-printable" or (name, code) == ("wav.scp", "entry-tilde")


# awk compares as text whatever does not look like a number, so N/A passes for a duration.


def ends_no_later(segments: Table) -> Flags:
    starts, ends = segments.numbers(2), segments.numbers(3)
    as_text, rows = np.isnan(starts + ends), ends <= starts
    rows[as_text] = [
        end <= start for start, end in zip(segments.field(2).take(as_text), segments.field(3).take(as_text))
    ]
    return rows


def not_above_zero(durations: Table) -> Flags:
    as_text, rows = np.isnan(durations.numbers()), durations.numbers() <= 0
    rows[as_text] = [text <= "0" for text in durations.field(1).take(as_text)]
    return rows


VALIDATE_DATA_DIR = ValidateDataDir()
