"""The utterances of a directory with their speakers and lengths: all that a forecast needs."""

from dataclasses import dataclass

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.lengths.count_findings import explain_counts
from kaldi_doctor.lengths.counts import Counts, is_exact
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir


@dataclass(eq=False, repr=False)
class Lengths:
    utts: Column
    """In byte order."""
    speakers: Column
    """In byte order."""
    speaker_of: Ints
    uniq: Column | None
    """For each utterance, its value in utt2uniq; None without that table."""
    frames: Ints
    """-1 where unknown."""
    durations: Floats
    """In seconds; NaN where unknown."""
    frame_shift: float
    source: str
    """Where the frames come from, such as "features" or "audio and utt2dur"."""
    exact: bool
    feat_dim: int | None
    """The usual dimension of the features, if they were read."""
    findings: list[Finding]


def lengths_of(media: DirectoryMedia, counts: Counts, seconds: Floats, frame_shift: float) -> Lengths:
    data = media.data
    return Lengths(
        data.utterances,
        data.speakers,
        data.speaker_of,
        originals(data),
        counts.frames,
        seconds,
        frame_shift,
        counts.source,
        is_exact(media, counts),
        media.feature_dimension,
        list(explain_counts(media, counts)),
    )


def originals(data: DataDir) -> Column | None:
    """An utterance that utt2uniq lacks is its own original."""
    if not (table := data.get("utt2uniq")):
        return None
    rows, values = data.rows("utt2uniq"), table.field(1)
    if (rows >= 0).all():
        return values.take(rows)
    return stacked(values, data.utterances).take(np.where(rows >= 0, rows, len(values) + np.arange(len(rows))))
