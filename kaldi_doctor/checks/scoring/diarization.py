"""The reference turns of diarization, rttm, and the count of speakers in each recording, reco2num_spk."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.scoring.rules import PAST_END, RECORDING_MISSING, RECORDING_UNSCORED
from kaldi_doctor.checks.scoring.scoring_file import ScoringFile
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column

_OTHER_TYPES = (
    *("SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P", "SPKR-INFO"),
)
_FORM = "SPEAKER file channel start duration <NA> <NA> speaker <NA> <NA>"
_TURNS_THAT_TELL = 10


def check_rttm(file: ScoringFile) -> Iterator[Finding]:
    table, hint = file.table, f"write each line as: {_FORM}"
    types, places = table.keys.distinct()
    in_capitals = [name.upper() for name in types]
    is_turn = np.array([name == "SPEAKER" for name in in_capitals])[places]
    is_other = np.array([name in _OTHER_TYPES for name in in_capitals])[places]
    yield from file.refuse(~is_turn & ~is_other, "of no type that RTTM has", hint=hint)
    yield from file.refuse(table.field_counts < 9, "with fewer than 9 fields", hint=hint)
    file.is_entry &= is_turn
    starts, seconds, names = table.numbers(3), table.numbers(4), table.field(1)
    yield from file.refuse(~((starts >= 0) & (seconds >= 0)), "without a start and a duration from 0 up", hint=hint)
    is_shifted = ~_is_absent(table.field(6)) | _is_absent(table.field(7))
    yield from file.refuse(is_shifted, "without <NA> as the seventh field and a speaker as the eighth", hint=hint)
    kinds = file.audio_names()
    kinds.sort(key=lambda kind: kind.kind == "file")
    if not (matched := file.match(names, kinds)):
        yield from file.other_ids(names, kinds[0])
        return
    kind, found = matched
    yield from file.unknown_ids(names, kind, found, "md-eval.pl counts all their speech as missed")
    yield from file.without_lines(RECORDING_UNSCORED, kind, names)
    late = list(file.past_end(kind, found, starts, starts + seconds, has_durations=True))
    yield from late or _ends_for_durations(file, found, starts, seconds)


def _is_absent(values: Column) -> Flags:
    return values.equals(b"<NA>") | values.equals(b"<na>")


def _ends_for_durations(file: ScoringFile, found: Ints, starts: Floats, seconds: Floats) -> Iterator[Finding]:
    """This shows without the audio too: among many turns of one recording, some are shorter than their start."""
    is_telling = file.is_entry & (starts > 0) & (found >= 0)
    if np.bincount(found[is_telling], minlength=1).max() >= _TURNS_THAT_TELL and (seconds > starts)[is_telling].all():
        first = quoted(file.table.rows[np.argmax(is_telling)])
        message = f"every turn is longer than its start is late, so the durations look like end times: {first}"
        yield file.report(PAST_END, is_telling, message, hint="subtract the start from the fifth field")


def check_speaker_counts(file: ScoringFile) -> Iterator[Finding]:
    table = file.table
    counts, effect = table.numbers(), "agglomerative-cluster stops"
    is_whole = np.array([value.removeprefix(b"+").isdigit() for value in table.values.raws()]) & (counts > 0)
    yield from file.refuse(~is_whole, "not of the form: recording, then a whole number above 0", effect=effect)
    yield from file.refuse(table.keys.first_rows() != np.arange(len(table)), "repeating a recording")
    # Once x-vectors are extracted, the recordings are the speakers of utt2spk.
    kinds = [file.own("recording"), file.own("speaker")]
    if matched := file.match(table.keys, kinds):
        yield from file.without_lines(RECORDING_MISSING, matched[0], table.keys, f"{effect} at that recording")
    else:
        yield from file.other_ids(table.keys, kinds[0])
