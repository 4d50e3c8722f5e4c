"""All that a report shows: the result of `check`, and the statistics of each directory."""

from dataclasses import dataclass, field
from pathlib import Path

from kaldi_doctor.checks.check import Check
from kaldi_doctor.checks.summary import Summary
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.report.amounts import Histogram, Speakers, count_originals, length_histogram, speaker_amounts
from kaldi_doctor.report.census import count_characters
from kaldi_doctor.report.limits import MOST_LISTED
from kaldi_doctor.report.rates import Rates, speaking_rates
from kaldi_doctor.report.transcripts import Alphabet, UnknownWords, alphabet_of, unknown_words


@dataclass
class DirectoryStatistics:
    """A statistic is None where the directory lacks what it is made from."""

    summary: Summary
    originals: int
    """The utterances, not counting perturbed copies."""
    histogram: Histogram | None
    speakers: Speakers | None
    rates: Rates | None = None
    alphabet: Alphabet | None = None
    unknown_words: UnknownWords | None = None


@dataclass
class Report(Check):
    """The statistics that stand by themselves here are those of the first data directory."""

    out: Path
    histogram: Histogram | None
    speakers: Speakers | None
    rates: Rates | None
    alphabet: Alphabet | None
    unknown_words: UnknownWords | None
    directories: list[DirectoryStatistics]
    options: CheckOptions = field(repr=False)


def gather_report(checked: Check, options: CheckOptions, out: Path) -> Report:
    directories = _statistics(checked, options)
    first = directories[0] if directories else DirectoryStatistics(checked.summary, 0, None, None)
    return Report(
        **vars(checked),
        out=out,
        histogram=first.histogram,
        speakers=first.speakers,
        rates=first.rates,
        alphabet=first.alphabet,
        unknown_words=first.unknown_words,
        directories=directories,
        options=options,
    )


def _statistics(checked: Check, options: CheckOptions) -> list[DirectoryStatistics]:
    directories: list[DirectoryStatistics] = []
    first_characters = None
    for measured, summary in zip(checked.all_measured, checked.summaries):
        data, lengths, is_first = measured.data, measured.lengths, not directories
        histogram = length_histogram(lengths, checked.forecast if is_first else None)
        each = DirectoryStatistics(summary, count_originals(lengths), histogram, speaker_amounts(lengths))
        if text := data.get("text"):
            characters = count_characters(text)
            first_characters = characters if is_first else first_characters
            each.alphabet = alphabet_of(text, characters, first_characters)
            seconds = measured.durations.seconds
            each.rates = speaking_rates(text, data.rows("text"), characters.row_lengths, seconds, MOST_LISTED)
            each.unknown_words = unknown_words(text, options.lang) if options.lang else None
        directories.append(each)
    return directories
