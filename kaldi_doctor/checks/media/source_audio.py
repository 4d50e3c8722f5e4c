"""The separate sources of a mixture, which enhancement recipes list in spk1.scp and its like, against wav.scp."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.profiles.espnet import REFERENCES
from kaldi_doctor.tables.arrays import Flags, Floats, picked
from kaldi_doctor.tables.table import Table

REFERENCE_UNUSABLE = Rule(
    "reference-unusable",
    "error",
    "A file in spk1.scp, noise1.scp, dereverb1.scp or their like cannot be loaded. A warning for Kaldi.",
    effect="ESPnet raises when it loads the reference",
    advice="restore the file, or leave the utterance out",
)
REFERENCE_LENGTH = Rule(
    "reference-length",
    "error",
    "A reference is not as long as its mixture in wav.scp, or in a dump has another rate. A warning for Kaldi.",
    effect="ESPnet pads it with zeros in a batch, or raises, so the model learns a target that is out of step",
    advice="mix the utterance again, or leave it out",
)

_SLACK = 0.002
"""In seconds. Resampling changes a length by a few samples."""
_LOADED = (Fault.NONE, Fault.UNCHECKED)
_PLAINLY = {Fault.MISSING: "does not exist", Fault.NO_PROGRAM: "runs a program that is not installed"}


def check_sources(subject: Subject) -> Iterator[Finding]:
    data, measured = subject.data, subject.measured
    for name in filter(REFERENCES.fullmatch, data.names):
        if (table := data.get(name)) and (mixtures := data.get("wav.scp")) and measured.audio:
            yield from _of_table(measured, table, mixtures, measured.audio)


def _of_table(measured: Measurements, table: Table, mixtures: Table, mixed: AudioReadings) -> Iterator[Finding]:
    audio, partners = measured.reader.read_audio(table), mixtures.keys.find(table.keys)
    formats, places = audio.formats()
    objections = [measured.profile.objection_to(each) for each in formats]
    unrun = table.values.ends_with(b"|") & (not measured.profile.takes_pipes)
    unusable = (~audio.having(*_LOADED) | np.array(list(map(bool, objections)))[places] | unrun) & (partners >= 0)
    seconds, wanted = _exact_seconds(audio), picked(_exact_seconds(mixed), partners, np.nan)
    rates = picked(mixed.rate, partners, 0)
    unequal = ~unusable & (np.abs(seconds - wanted) > _SLACK)
    resampled = ~unusable & ~unequal & (audio.rate != rates) & (seconds + wanted > 0) & measured.profile.loads_as_it_is

    def report(rule: Rule, rows: Flags, what: str, about_first: str) -> Finding:
        first = quoted(table.values[np.argmax(rows)], 120)
        message = f"{counted(int(rows.sum()), 'reference')} {what}: {first} {about_first}"
        hint = filter_hint(measured, "make them again, or leave those utterances out", rule.code, at_least="headers")
        return table.finding(rule, rows, message, hint=hint, space="recording", circumstance="side-table")

    if unusable.any():
        row = int(np.argmax(unusable))
        cause = "a pipe" if unrun[row] else objections[places[row]] or audio.detail[row] or "a malformed entry"
        yield report(
            REFERENCE_UNUSABLE, unusable, "that cannot be loaded", _PLAINLY.get(Fault(audio.fault[row]), f"({cause})")
        )
    if unequal.any():
        row = int(np.argmax(unequal))
        lengths = f"lasts {seconds[row]:.6g} s, and its mixture {wanted[row]:.6g} s"
        yield report(REFERENCE_LENGTH, unequal, "of another length than the mixture", lengths)
    if resampled.any():
        row = int(np.argmax(resampled))
        both = f"has {audio.rate[row]} Hz, and its mixture {rates[row]} Hz"
        yield report(REFERENCE_LENGTH, resampled, "of another sample rate than the mixture", both)


def _exact_seconds(audio: AudioReadings) -> Floats:
    return np.where(audio.fault == Fault.NONE, audio.seconds, np.nan)


DETECTOR = DirectoryDetector((REFERENCE_UNUSABLE, REFERENCE_LENGTH), "headers", check_sources)
