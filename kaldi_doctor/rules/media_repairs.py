"""What `fix` may do about the findings on audio and features."""

import numpy as np

from kaldi_doctor.findings import Finding
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.convert import Converter
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.rules import audio, audio_segments, entries, feature_lengths, features, matrices, unopened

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
        feature_lengths.FEATURES_STALE,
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
    pipes = zip(rows.tolist(), map(converter.pipe_for, table.values.take(rows)))
    return {row: pipe for row, pipe in pipes if pipe}
