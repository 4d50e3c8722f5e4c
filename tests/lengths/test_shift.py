"""Telling another frame shift from segments that were lengthened."""

import numpy as np

from kaldi_doctor.lengths.frame_shifts import fitting_shift

FRAMES = np.array([98, 118] * 12)


def test_another_shift_is_recognised():
    assert fitting_shift(FRAMES, (FRAMES + 2) * 0.0125, 0.01) == 0.0125
    assert fitting_shift(FRAMES[::2], (FRAMES[::2] + 1) * 0.03, 0.01) == 0.03


def test_lengthened_segments_are_no_other_shift():
    assert fitting_shift(FRAMES, (FRAMES + 2) * 0.01 + 0.3, 0.01) is None
