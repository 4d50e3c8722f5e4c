"""What `fix` may do about the findings on audio and features."""

import numpy as np

from kaldi_doctor.checks.media import audio, features, matrices, unopened
from kaldi_doctor.checks.media import segments as audio_segments
from kaldi_doctor.checks.tables import entries
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.audio.convert import ALL_CHANNELS, Converter
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Ints, picked
from kaldi_doctor.tables.table import Table

_UNDECIDED = -1
_OF_THE_DATA = frozenset(
    rule.code
    for rule in (
        unopened.FILE_MISSING,
        unopened.PIPE_FAILS,
        entries.RANGE_MALFORMED,
        audio.AUDIO_EMPTY,
        audio.AUDIO_DAMAGED,
        audio.AUDIO_CUT_SHORT,
        audio.AUDIO_TOO_SHORT,
        audio_segments.SEGMENT_PAST_END,
        matrices.OFFSET_WRONG,
        matrices.ARCHIVE_CUT_SHORT,
        matrices.ARCHIVE_REWRITTEN,
        matrices.MATRIX_FORMAT,
        matrices.RANGE_OUTSIDE,
        matrices.MATRIX_EMPTY,
        matrices.MATRIX_NOT_FINITE,
        features.FEATURE_DIMS,
    )
)


def is_droppable(finding: Finding) -> bool:
    """Whether the finding's ids, keys of its file, are lost to Kaldi through a fault of the data itself.

    Not so are faults of this machine or the config, faults that an edit or a conversion mends with nothing lost, and
    faults of cmvn.scp and vad.scp, which can be made again.
    """
    is_essential = (finding.file or "").endswith(("wav.scp", "feats.scp", "segments"))
    return finding.severity == "error" and finding.code in _OF_THE_DATA and is_essential


def conversions(measured: Measurements) -> dict[int, str]:
    """By row of wav.scp, the pipe that mends its format, rate or channels, where an installed program can."""
    table, readings = measured.data.get("wav.scp"), measured.audio
    if not table or not readings:
        return {}
    unfit = audio.wrong_rates(measured, readings) | audio.unwanted_channels(measured, readings)
    rows = np.flatnonzero(readings.having(Fault.FORMAT) | (unfit & readings.having(Fault.NONE, Fault.UNCHECKED)))
    converter = Converter(audio.target_rate(measured) or KALDI_RATE)
    channels = _channels_to_keep(measured, table)
    rows = rows[channels[rows] != _UNDECIDED]
    pipes = zip(rows.tolist(), map(converter.pipe_for, table.values.take(rows), channels[rows].tolist()))
    return {row: pipe for row, pipe in pipes if pipe}


def _channels_to_keep(measured: Measurements, table: Table) -> Ints:
    """For each row: the channel that reco2file_and_channel names, else the first; all where something picks later."""
    data, readings = measured.data, measured.audio
    assert readings
    channels, several = np.ones(len(table), int), readings.channels > 1
    if sides := data.get("reco2file_and_channel"):
        is_b = picked(sides.field(2).equals(b"B"), data.rows(sides.name), False)
        channels[several & picked(is_b, data.alignment(table.name).places, False)] = 2
    # Ids that share a file and a channel may be meant as its two sides.
    takers = table.values.first_rows() * 2 + channels
    channels[several & (np.bincount(takers)[takers] > 1)] = _UNDECIDED
    channels[several & ~audio.unwanted_channels(measured, readings)] = ALL_CHANNELS
    return channels
