"""How much of the speech a run trains on, and where the rest goes."""

from dataclasses import dataclass

import numpy as np

from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate
from kaldi_doctor.forecasting.replay.merging import Merged


@dataclass(frozen=True)
class SpeechUse:
    """Where the speech goes in one pass over the archives, in hours. The parts add up to the total."""

    total: float
    """The sum of the utterances' durations, as in the summary of `check`."""
    held_out: float
    skipped: float
    """Without features, a usable lattice or ivectors, or after the point at which a job stopped."""
    too_short: float
    gaps: float
    discarded: float
    trained: float
    not_drawn: float = 0.0
    """Where egs are drawn at random, as for x-vectors: what none of them covers."""

    @property
    def kept(self) -> float:
        return self.share(self.trained)

    def share(self, hours: float) -> float:
        return hours / self.total if self.total else 0.0

    @property
    def wasteful(self) -> bool:
        """More may be discarded by merging than lost in other ways, because each epoch discards different egs."""
        available, never_seen = self.total - self.held_out - self.not_drawn, self.skipped + self.too_short + self.gaps
        return never_seen > 0.1 * available or self.trained < 0.75 * available or self.kept < 0.5


def speech_use(corpus: Corpus, egs: Egs, merged: Merged) -> SpeechUse:
    """An unused utterance counts with its duration. The duration of the used ones is divided as their frames are."""
    hours = np.bincount(egs.fates, corpus.seconds, len(Fate)) / 3600
    left_out = corpus.seconds_left_out / 3600
    covered = hours[Fate.USED] * egs.covered
    uncovered = float(hours[Fate.USED] - covered)
    widths = np.array([eg_type.width for eg_type in egs.types])
    discarded = covered * (float((merged.discarded @ widths).sum()) / max(float((merged.egs @ widths).sum()), 1))
    return SpeechUse(
        total=float(hours.sum() + left_out),
        held_out=float(hours[Fate.HELD_OUT]),
        skipped=float(hours[Fate.NO_FEATURES :].sum() + left_out),
        too_short=float(hours[Fate.TOO_SHORT]),
        gaps=0.0 if egs.is_sample else uncovered,
        discarded=float(discarded),
        trained=float(covered - discarded),
        not_drawn=uncovered if egs.is_sample else 0.0,
    )
