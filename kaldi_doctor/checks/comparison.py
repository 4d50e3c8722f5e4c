"""Directories against each other, such as a training set and its test sets."""

from collections.abc import Iterator, Sequence

from kaldi_doctor.checks.leaks import leaks
from kaldi_doctor.checks.media.feature_lengths import FRAMES_DIFFER, differing_frames
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import commonest

RATES_DIFFER = Rule(
    "rates-differ",
    "warning",
    "Two directories have different sample rates.",
    effect="one feature config cannot serve both, and a model of one rate does badly on the other",
    advice="resample one with utils/data/resample_data_dir.sh",
)
DIMENSIONS_DIFFER = Rule(
    "dimensions-differ",
    "error",
    "Two directories have features of different dimensions.",
    effect="a model trained on one stops on the other",
    advice="extract the features of both with the same config",
)
RULES = (*leaks.RULES, RATES_DIFFER, DIMENSIONS_DIFFER, FRAMES_DIFFER)


def compare_all(sets: Sequence[Measurements]) -> list[list[Finding]]:
    """For each directory, what shows against those before it."""
    findings: list[list[Finding]] = [[] for _ in sets]
    for place, finding in (*leaks.find_leaks(sets), *_rates(sets), *_dimensions(sets), *differing_frames(sets)):
        findings[place].append(finding)
    return findings


def _unlike_the_first(values: Sequence[int | None]) -> list[tuple[int, int]]:
    """The place of each known value that differs from the first known one, and the place of that."""
    known = [place for place, value in enumerate(values) if value]
    return [(place, known[0]) for place in known if values[place] != values[known[0]]]


def _rates(sets: Sequence[Measurements]) -> Iterator[tuple[int, Finding]]:
    rates = [commonest(each.audio.rate[each.audio.rate > 0]) if each.audio else None for each in sets]
    for place, first in _unlike_the_first(rates):
        if not sets[first].framing.rate:
            path = sets[place].data.path
            message = f"the sample rate is {rates[place]} Hz here and {rates[first]} Hz in {sets[first].data.path}"
            hint = Hint(f"resample {path}", ["utils/data/resample_data_dir.sh", str(rates[first]), path])
            yield place, RATES_DIFFER.finding(message, file=path / "wav.scp", table="wav.scp", hint=hint)


def _dimensions(sets: Sequence[Measurements]) -> Iterator[tuple[int, Finding]]:
    sizes = [each.feature_dimension for each in sets]
    for place, first in _unlike_the_first(sizes):
        message = f"the feature dimension is {sizes[place]} here and {sizes[first]} in {sets[first].data.path}"
        yield place, DIMENSIONS_DIFFER.finding(message, file=sets[place].data.path / "feats.scp", table="feats.scp")
