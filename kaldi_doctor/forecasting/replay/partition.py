"""Which utterances are held out, and which job gets each of the others."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.generators import shuffled_head
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at

HoldOutMethod = Literal["long-utterances", "utterances", "groups-in-order", "groups", "no-groups", "in-name-only"]
"""How the validation set is drawn. The groups are those of utt2uniq.

"no-groups" ignores that table. "in-name-only" draws as "groups" does, but leaves what it draws in the training data.
"""


class HoldOut(NamedTuple):
    is_valid: Flags
    """Whether each utterance is kept out of training."""
    valid: Ints
    train_subset: Ints
    candidates: int
    """How many utterances the validation set and the training subset were drawn from."""


def hold_out(corpus: Corpus, method: HoldOutMethod, size: int, train_size: int, widths: tuple[int, ...]) -> HoldOut:
    """The validation set, and the subset of the training data that diagnostics and combine use."""
    eligible = _long_enough(corpus, widths) if method == "long-utterances" else np.ones(len(corpus), bool)
    groups = None if method == "no-groups" else corpus.groups_in_order
    if groups is None:
        is_valid = flags_at(_draw(eligible, size), len(corpus))
    else:
        sizes = np.bincount(groups)
        if method in ("groups", "groups-in-order", "in-name-only"):
            chosen = np.arange(len(sizes)) if method == "groups-in-order" else shuffled_head(len(sizes), size)
            chosen = chosen[: np.searchsorted(np.cumsum(sizes[chosen]), size) + 1]
        else:
            chosen = groups[_draw(eligible, size)]
        is_valid = flags_at(chosen, len(sizes))[groups]
    valid = np.flatnonzero(is_valid)
    if method == "in-name-only":
        is_valid[:] = False
    return HoldOut(is_valid, valid, _draw(eligible & ~is_valid, train_size), int(eligible.sum()))


def _draw(eligible: Flags, size: int) -> Ints:
    rows = np.flatnonzero(eligible)
    return np.sort(rows[shuffled_head(len(rows), size)])


def _long_enough(corpus: Corpus, widths: tuple[int, ...]) -> Flags:
    frames = corpus.durations / corpus.frame_shift
    if len(widths) == 1:
        return frames >= widths[0]
    # awk cannot read a list of widths as a number, so the script compares it with each length as text.
    option = ",".join(map(str, widths))
    values, places = np.unique(frames, return_inverse=True)
    return np.array([f"{value:.6g}" >= option for value in values.tolist()])[places]


def split_jobs(corpus: Corpus, jobs: int, per_utt: bool) -> list[Ints]:
    """The utterances of each job, as utils/split_data.sh divides them. There must be enough for every job."""
    if per_utt:
        return np.array_split(np.arange(len(corpus)), jobs)
    speakers = corpus.speakers_in_order
    utts_before = np.append(0, np.cumsum(np.bincount(speakers)))
    bounds = utts_before[_evened_bounds(utts_before.tolist(), jobs)]
    by_speaker = np.argsort(speakers, kind="stable")
    return [np.sort(by_speaker[start:end], kind="stable") for start, end in pairwise(bounds)]


def _evened_bounds(utts_before: list[int], jobs: int) -> list[int]:
    """Each job's first speaker.

    The jobs start with equal numbers of speakers. A speaker at a border then moves to the neighbouring job, for as
    long as that brings the two jobs' utterance counts closer together.
    """
    speakers = len(utts_before) - 1
    bounds = [-(-job * speakers // jobs) for job in range(jobs + 1)]

    def move(border: int, step: int) -> bool:
        middle = utts_before[bounds[border - 1]] + utts_before[bounds[border + 1]]
        evens = abs(2 * utts_before[bounds[border] + step] - middle) < abs(2 * utts_before[bounds[border]] - middle)
        if evens:
            bounds[border] += step
        return evens

    moved = True
    while moved:
        moved = False
        for job in range(jobs):
            moved |= job + 1 < jobs and move(job + 1, -1)
            moved |= job > 0 and move(job, 1)
    return bounds
