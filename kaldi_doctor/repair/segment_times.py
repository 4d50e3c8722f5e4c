"""Bring the times of segments within their recordings."""

import numpy as np

from kaldi_doctor.checks.media import segments as audio_segments
from kaldi_doctor.checks.tables.segment_times import NEGATIVE_START, OPEN_END, time_faults
from kaldi_doctor.lengths.extraction import MAX_OVERSHOOT
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.losses import named_utterances
from kaldi_doctor.repair.remedies import Remedy, remedy_for
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.table import Table


def mend_times(draft: Draft) -> Flags:
    """Returns the utterances whose times changed."""
    data = draft.data
    retimed = np.zeros(len(data.utterances), bool)

    def write(index: int, rows: Ints, seconds: Floats, reason: str) -> None:
        if len(rows) and (table := data.get("segments")):
            retimed[flags_at(data.alignment("segments").places[rows], len(retimed))] = True
            draft.rewrite(table, rows, _with_time(table, rows, index, seconds), reason)

    if not (segments := data.get("segments")):
        return retimed
    # Only a start that is further off costs the utterance.
    if remedy_for(NEGATIVE_START, draft.profile) is not Remedy.LEAVE and len(
        early := np.flatnonzero((segments.numbers(2) < 0) & (segments.numbers(2) >= -MAX_OVERSHOOT))
    ):
        write(2, early, np.zeros(len(early)), NEGATIVE_START.code)
    rows = np.flatnonzero(time_faults(data.get("segments") or segments)[OPEN_END])
    if len(rows) and remedy_for(OPEN_END, draft.profile) is Remedy.MEND:
        lengths = picked(
            draft.measure(with_media=True).durations.recordings, data.recordings.find(segments.field(1))[rows], np.nan
        )
        write(3, rows[lengths > 0], lengths[lengths > 0], OPEN_END.code)
    for finding in draft.detect(audio_segments.DETECTOR):
        if remedy_for(finding, draft.profile) is Remedy.MEND and not finding.caused_by:
            overrun = named_utterances(data, finding)
            lengths = draft.measure().durations.measured_recordings[data.recording_of[overrun]]
            write(3, data.rows("segments")[overrun], lengths, finding.code)
    return retimed


def _with_time(table: Table, rows: Ints, index: int, seconds: Floats) -> Column:
    """The shortest digits that give back the single-precision length that Kaldi compares with."""
    line, old = table.lines.take(rows), table.field(index).take(rows)
    new = Column.of(np.format_float_positional(value, trim="0") for value in seconds.astype(np.float32))
    return joined(Column(table.data, line.starts, old.starts), new, Column(table.data, old.ends, line.ends))
