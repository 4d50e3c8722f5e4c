"""The replay of sid/nnet3/xvector/get_egs.sh."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.replay.allocation import Allocator, DrawnArchive, diagnostic_widths
from kaldi_doctor.forecasting.replay.archives import count_archives, empty_counts
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate, drawn_job
from kaldi_doctor.forecasting.replay.partition import HoldOut
from kaldi_doctor.forecasting.xvector_options import XvectorOptions
from kaldi_doctor.tables.arrays import Flags, Ints

_MOST_TURNS = 200_000_000
_MOST_TURNS_IN_ARCHIVE = 20_000_000
_CHUNKS_MEASURED = 1_000_000


class EndlessSearch(NamedTuple):
    """The first archive at which a run of allocate_egs.py gets stuck."""

    part: str
    """"train", "train_subset" or "valid", as in the name of its log."""
    width: int
    speakers: Ints
    """All of this part that have no utterance so long. The script gets stuck at the first."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawnEgs(Egs):
    endless: list[EndlessSearch]
    """In the order in which the script runs the parts."""
    safe_width: int
    """The longest chunk that every speaker of every part can give."""


class _Part:
    """The archives of one run of allocate_egs.py."""

    def __init__(self, name: str, corpus: Corpus, utts: Ints) -> None:
        self.name, self.allocator = name, Allocator(corpus, utts)
        self.widths: list[int] = []
        self.counts: list[int] = []
        self.endless: EndlessSearch | None = None

    def draw(self, width: int, repeats: int, frames: int) -> DrawnArchive:
        archive = self.allocator.draw(width, repeats, frames)
        self.widths.append(width)
        self.counts.append(len(archive.utts))
        if len(archive.stuck) and not self.endless:
            others = self.allocator.speakers[self.allocator.longest < width]
            first = archive.stuck[0]
            self.endless = EndlessSearch(self.name, width, np.append(first, others[others != first]))
        return archive

    def by_type(self, widths: list[int]) -> Ints:
        counts = empty_counts(len(self.widths), len(widths))
        counts[np.arange(len(counts)), np.searchsorted(widths, self.widths)] = self.counts
        return counts


class _Coverage:
    """The frames that lie in at least one chunk. Of very many chunks, only those of every nth utterance count."""

    def __init__(self, corpus: Corpus, most_chunks: int) -> None:
        self._frames = np.maximum(corpus.frames, 0)
        self._first_frame = np.cumsum(self._frames) - self._frames
        self._is_measured = np.random.default_rng(0).random(len(corpus)) * most_chunks <= _CHUNKS_MEASURED
        self._starts: list[Ints] = []
        self._ends: list[Ints] = []

    def add(self, archive: DrawnArchive) -> None:
        kept = self._is_measured[archive.utts]
        self._starts.append(self._first_frame[archive.utts[kept]] + archive.offsets[kept])
        self._ends.append(self._starts[-1] + archive.width)

    def share_of(self, is_used: Flags) -> float:
        starts, ends = np.sort(np.concatenate(self._starts)), np.sort(np.concatenate(self._ends))
        covered = (ends - np.maximum(starts, np.append(0, ends[:-1]))).sum()
        return float(covered / max(self._frames[is_used & self._is_measured].sum(), 1))


def _limit(turns: int, archives: int) -> None:
    if turns > _MOST_TURNS_IN_ARCHIVE or turns * archives > _MOST_TURNS:
        raise DoctorError(
            f"{archives:,} archives, for each of which {turns:,} repeats of speakers are shuffled, are past the limit "
            f"of {_MOST_TURNS_IN_ARCHIVE:,} repeats in one and {_MOST_TURNS:,} in all"
        )


def _diagnostics(corpus: Corpus, options: XvectorOptions, name: str, utts: Ints, widths: Iterable[int]) -> _Part:
    part = _Part(name, corpus, utts)
    _limit(len(part.allocator.speakers), options.diagnostic_archives)
    for width in widths:
        part.draw(width, 1, options.diagnostic_frames)
    return part


def drawn_egs(corpus: Corpus, options: XvectorOptions, held: HoldOut) -> DrawnEgs:
    least, most = options.least_width, max(options.most_width, options.least_width)
    train, jobs = _Part("train", corpus, np.flatnonzero(~held.is_valid)), []
    planned = int(np.maximum(corpus.frames, 0)[~held.is_valid].sum()) * options.num_repeats
    archives, turns = (
        count_archives(planned, options.frames_per_iter),
        len(train.allocator.speakers) * options.num_repeats,
    )
    _limit(turns, archives)
    coverage = _Coverage(corpus, archives * min(turns, options.frames_per_iter // least + 1))
    for own in np.array_split(np.arange(archives), min(options.egs_script_jobs, archives)):
        is_drawn = np.zeros(len(corpus), bool)
        for _ in own:
            archive = train.draw(
                train.allocator.random_width(least, most), options.num_repeats, options.frames_per_iter
            )
            is_drawn[archive.utts] = True
            coverage.add(archive)
        jobs.append(drawn_job(np.flatnonzero(is_drawn), sum(train.counts[-len(own) :])))
    steps = diagnostic_widths(options.diagnostic_archives, least, most)
    subset = _diagnostics(corpus, options, "train_subset", held.train_subset, steps)
    valid = _diagnostics(corpus, options, "valid", held.valid, steps)

    fates = np.where(corpus.frames < min(train.widths), Fate.TOO_SHORT, Fate.USED).astype(np.int8)
    fates[corpus.frames < 0] = Fate.NO_FEATURES
    fates[held.is_valid] = Fate.HELD_OUT
    widths, parts = sorted({*train.widths, *steps}), (train, subset, valid)
    endless = [part.endless for part in parts if part.endless]
    train_diagnostic, valid_diagnostic = (part.by_type(widths).sum(axis=0, keepdims=True) for part in (subset, valid))
    return DrawnEgs(
        types=[EgType(width, 0, 0) for width in widths],
        jobs=jobs,
        valid_job=drawn_job(held.valid, sum(valid.counts)),
        train_subset_job=drawn_job(held.train_subset, sum(subset.counts)),
        archives=train.by_type(widths),
        combine=train_diagnostic,
        train_diagnostic=train_diagnostic,
        valid_diagnostic=valid_diagnostic,
        fates=fates,
        covered=coverage.share_of(fates == Fate.USED),
        planned_frames=planned,
        guess="for the counts, that the script passes over a speaker instead of searching for ever" if endless else "",
        guesses_all=bool(endless),
        is_sample=True,
        endless=endless,
        safe_width=min(int(part.allocator.longest.min()) for part in parts),
    )
