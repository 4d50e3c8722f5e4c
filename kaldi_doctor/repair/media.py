"""Repairs that depend on what the audio and features really are."""

from pathlib import Path

import numpy as np

from kaldi_doctor.checks.media.audio import AUDIO_CUT_SHORT, AUDIO_FORMAT, check_audio
from kaldi_doctor.checks.media.features import check_features
from kaldi_doctor.checks.media.segments import SEGMENT_OVERRUN
from kaldi_doctor.checks.tables.entries import check_entries
from kaldi_doctor.checks.tables.segment_times import NEGATIVE_START, OPEN_END, time_faults
from kaldi_doctor.lengths.cache_values import measured_recordings, recording_seconds
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.extraction import MAX_OVERSHOOT
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.repair.conversion import conversions, is_droppable
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.gauge import Gauge
from kaldi_doctor.repair.losses import Drops, named_ids, utterances_of
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table


def convert_audio(draft: Draft, gauge: Gauge) -> None:
    if (table := draft.data.get("wav.scp")) and (pipes := conversions(gauge.measure_media())):
        draft.rewrite_values(table, np.array(list(pipes)), Column.of(pipes.values()), AUDIO_FORMAT.code)


def mend_times(draft: Draft, gauge: Gauge, clip: bool) -> Flags:
    """Bring segments within their recordings. Returns the utterances whose times changed."""
    data = draft.data
    retimed = np.zeros(len(data.utterances), bool)

    def write(index: int, rows: Ints, seconds: Floats, reason: str) -> None:
        if len(rows) and (table := data.get("segments")):
            retimed[flags_at(data.alignment("segments").places[rows], len(retimed))] = True
            draft.rewrite(table, rows, _with_time(table, rows, index, seconds), reason)

    if not (segments := data.get("segments")):
        return retimed
    if clip and len(early := np.flatnonzero((segments.numbers(2) < 0) & (segments.numbers(2) >= -MAX_OVERSHOOT))):
        write(2, early, np.zeros(len(early)), NEGATIVE_START.code)
    if len(rows := np.flatnonzero(time_faults(data.get("segments") or segments)[OPEN_END])):
        lengths = picked(
            recording_seconds(gauge.measure_media()), data.recordings.find(segments.field(1))[rows], np.nan
        )
        write(3, rows[lengths > 0], lengths[lengths > 0], OPEN_END.code)
    if clip and gauge.settings.level != "tables":
        measured = gauge.measure()
        for finding in [found for found in check_audio(measured) if found.code == SEGMENT_OVERRUN.code]:
            overrun = named_ids(data, "utterance", finding)
            lengths = measured_recordings(measured)[data.recording_of[overrun]]
            write(3, data.rows("segments")[overrun], lengths, SEGMENT_OVERRUN.code)
    return retimed


def _with_time(table: Table, rows: Ints, index: int, seconds: Floats) -> Column:
    """The shortest digits that give back the single-precision length that Kaldi compares with."""
    line, old = table.lines.take(rows), table.field(index).take(rows)
    new = Column.of(np.format_float_positional(value, trim="0") for value in seconds.astype(np.float32))
    return joined(Column(table.data, line.starts, old.starts), new, Column(table.data, old.ends, line.ends))


def drop_unreadable(drops: Drops, measured: Measurements) -> None:
    """Utterances whose audio or features are unusable through a fault of the data, not of this machine."""
    data, findings = measured.data, list(check_entries(measured.data))
    if measured.settings.level != "tables":
        findings += [*check_audio(measured), *check_features(measured)]
    frames = feature_frames(measured)
    for finding in filter(is_droppable, findings):
        name = Path(finding.file or "").name
        space = KNOWN[name].space
        unusable = utterances_of(data, space, named_ids(data, space, finding))
        if name != "feats.scp" and frames is not None and finding.code != AUDIO_CUT_SHORT.code:
            unusable = unusable & (frames <= 0)
        drops.drop(unusable, f"{finding.code} in {name}")
