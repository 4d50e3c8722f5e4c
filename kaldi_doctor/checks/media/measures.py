"""ESPnet's utt2num_samples, feats_shape and feats_dim against the audio and features that they measure."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.extraction import audio_rows
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.profiles.evidence import first_words
from kaldi_doctor.tables.arrays import Flags, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.table import Table

MEASURE_STALE = Rule(
    "measure-stale",
    "error",
    "utt2num_samples, feats_shape or feats_dim does not fit the audio or features, or is missing where ESPnet "
    "needs it. A warning for Kaldi.",
    effect="ESPnet filters and batches by these values, so it drops good utterances or builds the wrong network",
    advice="kaldi-doctor fix DIR --level headers",
)

MEASURES = {"utt2num_samples": "the audio has", "feats_shape": "the features have"}


def true_values(measured: Measurements, name: str) -> tuple[Column, Flags]:
    """For each utterance, its value in the table, and whether that is known."""
    data = measured.data
    if name == "utt2num_samples" and not data.segmented and (audio := measured.audio):
        samples = picked(np.where(audio.fault == Fault.NONE, audio.samples, -1), audio_rows(data), -1)
        return Column.of_integers(np.maximum(samples, 0)), samples > 0
    if name == "feats_shape" and (features := measured.features):
        rows, columns = (
            picked(np.where(features.fault == Fault.NONE, sizes, 0), data.rows("feats.scp"), 0)
            for sizes in (features.rows, features.columns)
        )
        return joined(Column.of_integers(rows), b",", Column.of_integers(columns)), rows > 0
    return data.utterances, np.zeros(len(data.utterances), bool)


def faulty_utterances(measured: Measurements, table: Table) -> Flags:
    """Those whose line is not a measure, or not the true one."""
    rows = measured.data.alignment(table.name, "utterance").rows
    values, is_known = true_values(measured, table.name)
    differs = ~table.values.take(np.maximum(rows, 0)).equals(values) & is_known
    if table.name == "utt2num_samples":
        counts = table.numbers()
        differs |= picked(~(counts > 0) | (counts != np.floor(counts)) | (table.field_counts != 2), rows, False)
    return differs & (rows >= 0)


def check_measures(subject: Subject) -> Iterator[Finding]:
    data, measured = subject.data, subject.measured
    for name, having in MEASURES.items():
        if (table := data.get(name)) and (faulty := faulty_utterances(measured, table)).any():
            rows, first = data.alignment(name, "utterance").rows[faulty], np.argmax(faulty)
            values, is_known = true_values(measured, name)
            truth = f"but {having} {values[first]}" if is_known[first] else "which is no count of samples"
            message = f"{counted(len(rows), 'wrong line')}: {quoted(table.rows[rows[0]])}, {truth}"
            hint = fix_hint(measured, "measure them again", at_least="headers")
            yield table.finding(MEASURE_STALE, rows, message, hint=hint, space="utterance", circumstance="side-table")
    for name in sorted(set(measured.profile.required_measures) - set(data.files)):
        yield MEASURE_STALE.finding(
            f"there is no {name}",
            file=data.path / name,
            table=name,
            effect="stage 4 stops, since it filters by these lengths",
            hint=fix_hint(measured, "measure them", at_least="headers"),
        )
    dimension = measured.feature_dimension if "feats_dim" in data.files else None
    if dimension and (stated := first_words(data.home / "feats_dim")) != str(dimension):
        yield MEASURE_STALE.finding(
            f"feats_dim holds {quoted(stated)}, but the features have {dimension} columns",
            file=data.path / "feats_dim",
            line=1,
            hint=f"write {dimension} there",
            table="feats_dim",
            circumstance="side-table",
        )


DETECTOR = DirectoryDetector((MEASURE_STALE,), "tables", check_measures)
