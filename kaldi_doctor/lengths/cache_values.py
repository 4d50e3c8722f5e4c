"""The values of utt2dur, utt2num_frames and reco2dur, as Kaldi would write them."""

import numpy as np

from kaldi_doctor.lengths.extraction import in_single_precision
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.column import Column


def cache_values(measured: Measurements, name: str) -> Column:
    """For each utterance (for reco2dur, each recording), its value in that table; empty where none is known.

    Measured values come first. Where nothing can be measured, the table's present value stays.
    """
    if name == "utt2num_frames":
        frames = measured.counts.frames
        digits = Column.of_integers(np.maximum(frames, 0))
        return Column(digits.data, np.where(frames >= 0, digits.starts, digits.ends), digits.ends)
    seconds = in_single_precision(measured.durations.seconds if name == "utt2dur" else measured.durations.recordings)
    distinct, places = np.unique(np.where(seconds > 0, seconds, 0), return_inverse=True)
    return Column.of(f"{value:.7g}" if value else "" for value in distinct.tolist()).take(places)
