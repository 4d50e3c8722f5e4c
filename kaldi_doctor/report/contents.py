"""All that a report shows: the result of `check`, and the statistics of its first directory."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.check import Check
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.report.amounts import Histogram, Speakers, length_histogram, speaker_amounts
from kaldi_doctor.report.census import count_characters
from kaldi_doctor.report.rates import Rates, speaking_rates
from kaldi_doctor.report.transcripts import Alphabet, UnknownWords, alphabet_of, unknown_words
from kaldi_doctor.tables.datadir import DataDir


@dataclass
class Report(Check):
    """A statistic is None where the directory lacks what it is made from."""

    out: Path
    histogram: Histogram | None
    speakers: Speakers | None
    rates: Rates | None = None
    alphabet: Alphabet | None = None
    unknown_words: UnknownWords | None = None
    quotations: dict[tuple[str, str | None, int | None], str] = field(default_factory=dict, repr=False)
    """The table lines that findings point to, by code, file and line number."""


def gather_report(checked: Check, options: CheckOptions, out: Path) -> Report:
    measured = checked.measured
    data, lengths = measured.data, measured.lengths
    report = Report(
        **vars(checked),
        out=out,
        histogram=length_histogram(lengths, checked.forecast),
        speakers=speaker_amounts(lengths),
    )
    if text := data.get("text"):
        characters = count_characters(text)
        report.alphabet = alphabet_of(text, characters)
        report.rates = speaking_rates(text, data.rows("text"), characters.row_lengths, measured.durations.seconds)
        report.unknown_words = unknown_words(text, options.lang) if options.lang else None
    for finding in checked.findings:
        if line := _quotation(data, finding):
            report.quotations[finding.code, finding.file, finding.line] = line
    return report


def _quotation(data: DataDir, finding: Finding) -> str | None:
    if not (finding.file and finding.line) or finding.evidence:
        return None
    path = Path(finding.file)
    if path.parent != data.path or not (table := data.get(path.name)):
        return None
    rows = np.flatnonzero(table.line_numbers(np.arange(min(finding.line, len(table)))) == finding.line)
    # A finding about a missing id points to where its line belongs, and the line that stands there is innocent.
    if len(rows) and (not len(finding.ids) or finding.ids[0] in table.rows[rows[0]].split()):
        return table.lines[rows[0]]
    return None
