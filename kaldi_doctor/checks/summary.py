"""A directory in a few numbers, and how its lengths suit chain training."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, duration
from kaldi_doctor.lengths.measure import Measurements

SHORT_FOR_CHUNKS = Rule(
    "short-for-chunks",
    "note",
    "Utterances are shorter than the chunk widths that chain recipes use.",
    effect="chain training makes no egs from an utterance shorter than its narrowest chunk",
    advice="give check your train.py options for an exact forecast",
)

_PERCENTILES = {"min": 0, "p5": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}
# The two commonest settings in Kaldi's recipes, and the frames that each needs once rounded up to a multiple of 3.
_USUAL_WIDTHS = {"150": 150, "140,100,160": 102}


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
        seconds={name: float(seconds[rank]) for name, rank in ranks.items() if len(seconds)},
        length_source=lengths.source,
    )


def check_usual_widths(measured: Measurements) -> Iterator[Finding]:
    lengths = measured.lengths
    known = lengths.frames >= 0
    shorts = {widths: known & (lengths.frames < fewest) for widths, fewest in _USUAL_WIDTHS.items()}
    if not shorts["150"].any():
        return
    parts = [
        f"{counted(int(short.sum()), 'utterance')} ({short.sum() / known.sum():.0%}, "
        f"{duration(float(np.nansum(lengths.durations[short])))}) too short for chunk width {widths}"
        for widths, short in shorts.items()
    ]
    forecast = command("kaldi-doctor", "check", measured.data.path, "--egs.chunk-width", "140,100,160")
    yield SHORT_FOR_CHUNKS.finding(
        "; ".join(parts),
        file=measured.data.path,
        ids=lengths.utts.take(shorts["150"]),
        hint=f"{forecast}  # with your own train.py options, this forecasts the run",
    )
