"""Which frame shift explains some frame counts, given the durations."""

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, Ints

EDGE_FRAMES = 3
"""How far two counts of the same audio may differ through the window, the edges and pasted pitch."""

_USUAL_SHIFTS = (0.01, 0.02, 0.03, 0.04, 0.005, 0.008, 0.0125, 0.015, 0.016, 0.032, 0.06, 0.08)
_SAMPLE = 2000
_MOST_LOST = 8
"""The frames that a long window and pasted pitch can cost together."""


def fits(frames: Ints, seconds: Floats, shift: float) -> Flags:
    """Whether some usual window and edge setting makes so many frames of so many seconds."""
    lost = seconds / shift - frames
    return (lost >= -EDGE_FRAMES) & (lost <= _MOST_LOST)


def fitting_shift(frames: Ints, seconds: Floats, likeliest: float) -> float | None:
    """A frame shift that explains most of the counts, if there is one."""
    rows = np.flatnonzero((frames > 0) & (seconds > 0))
    rows = rows[:: max(len(rows) // _SAMPLE, 1)]
    frames, seconds = frames[rows], seconds[rows]
    if 2 * np.count_nonzero(fits(frames, seconds, likeliest)) >= len(rows):
        return likeliest
    shares = {shift: fits(frames, seconds, shift).mean() for shift in _USUAL_SHIFTS}
    shares.setdefault(odd := float(f"{np.median(seconds / (frames + 1)):.4g}"), fits(frames, seconds, odd).mean() - 0.2)
    best = max(shares, key=shares.__getitem__)
    if shares[best] <= 0.7 or (best not in _USUAL_SHIFTS and len(rows) < 20):
        return None
    # Segments that were all lengthened alike also fit a slightly longer shift, but their loss is steadier without it.
    agreeing = fits(frames, seconds, best)
    spread, usual_spread = (np.std((seconds - frames * shift)[agreeing]) for shift in (best, likeliest))
    return best if 2 * spread < usual_spread or not 0.55 < best / likeliest < 1.9 else None
