"""A directory in a few numbers."""

from dataclasses import dataclass

import numpy as np

from kaldi_doctor.lengths.measure import Measurements

_PERCENTILES = {"min": 0, "p5": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}


@dataclass(frozen=True)
class Summary:
    directory: str
    utterances: int
    speakers: int
    recordings: int
    measured: int
    """The utterances whose length is known, which `hours` and `seconds` describe."""
    hours: float | None
    seconds: dict[str, float]
    """Percentiles of the utterance lengths."""
    length_source: str


def summarise(measured: Measurements) -> Summary:
    data, lengths = measured.data, measured.lengths
    seconds = np.sort(lengths.durations[lengths.durations > 0])
    ranks = {name: round(share / 100 * (len(seconds) - 1)) for name, share in _PERCENTILES.items()}
    copies = max(len(measured.settings.speed_perturb), 1)
    return Summary(
        directory=str(data.path),
        utterances=len(lengths.utts),
        speakers=len(lengths.speakers),
        recordings=len(data.recordings) * copies,
        measured=len(seconds),
        hours=float(seconds.sum()) / 3600 if len(seconds) else None,
        seconds={name: round(float(seconds[rank]), 7) for name, rank in ranks.items() if len(seconds)},
        length_source=lengths.source,
    )
