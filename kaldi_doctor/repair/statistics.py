"""Compute the lines that cmvn.scp lacks from the features, as compute_cmvn_stats.sh does without options."""

import os
import struct
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.offers import unused_path
from kaldi_doctor.media.entries import Entries, parse_entries
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile
from kaldi_doctor.media.matrices.archives import matrix_at
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column

_MOST_WITNESSES = 5


def complete_statistics(draft: Draft, lacking: Flags, kept: Flags, folder: os.PathLike[str]) -> None:
    """Add the `lacking` speakers, in a new archive that will be in `folder`. If that cannot be done, change nothing."""
    data = draft.data
    if not (features := data.get("feats.scp")) or not data.get("cmvn.scp"):
        return
    order = np.argsort(data.speaker_of, kind="stable")
    by_speaker = np.split(order, np.cumsum(np.bincount(data.speaker_of))[:-1])

    entries = parse_entries(features.values)
    is_unreadable = entries.piped | entries.refused

    def computed(utterances: Ints) -> Floats:
        rows = data.rows("feats.scp")[utterances]
        if not len(rows := rows[rows >= 0]) or is_unreadable[rows].any():
            raise Unusable(Fault.UNCHECKED)
        return _statistics(_matrix(entries, row) for row in rows.tolist())

    try:
        has_line = np.flatnonzero(~lacking & (data.rows("cmvn.scp") >= 0))
        witnesses = sorted(has_line.tolist(), key=lambda speaker: len(by_speaker[speaker]))[:_MOST_WITNESSES]
        if not any(_are_alike(computed(by_speaker[each]), _stored(draft, each)) for each in witnesses):
            return
        matrices = [computed(by_speaker[each][kept[by_speaker[each]]]) for each in np.flatnonzero(lacking)]
    except Unusable:
        return
    _add(draft, lacking, matrices, os.path.abspath(folder))


def _matrix(entries: Entries, row: int) -> Floats:
    top, bottom, left, right = entries.bounds[row].tolist()
    with MediaFile(entries.targets[row]) as file:
        whole = matrix_at(file, max(int(entries.offsets[row]), 0))
    return whole[max(top, 0) : bottom + 1 or None, max(left, 0) : right + 1 or None].astype(np.float64)


def _statistics(matrices: Iterator[Floats]) -> Floats:
    """The sums of each dimension and then the count; below them, the sums of squares."""
    total = None
    for frames in matrices:
        part = np.array([[*frames.sum(axis=0), len(frames)], [*np.square(frames).sum(axis=0), 0]])
        if not len(frames) or not np.isfinite(part).all() or (total is not None and total.shape != part.shape):
            raise Unusable(Fault.DAMAGED)
        total = part if total is None else total + part
    assert total is not None
    return total


def _stored(draft: Draft, speaker: int) -> Floats:
    row = draft.data.rows("cmvn.scp")[speaker]
    entries = parse_entries(draft.table("cmvn.scp").values[row : row + 1])
    if entries.piped[0] or entries.refused[0]:
        raise Unusable(Fault.UNCHECKED)
    return _matrix(entries, 0)


def _are_alike(computed: Floats, stored: Floats) -> bool:
    """They differ after --fake, --fake-dims or --two-channel, and if the features have changed."""
    if computed.shape != stored.shape or computed[0, -1] != stored[0, -1]:
        return False
    size = np.sqrt(computed[1, :-1] * computed[0, -1])  # no sum of values can be larger
    return bool((np.abs(computed - stored)[:, :-1] <= 1e-4 * np.stack([size, computed[1, :-1]])).all())


def _add(draft: Draft, lacking: Flags, matrices: list[Floats], folder: str) -> None:
    data = draft.data
    name = unused_path(data.path / "cmvn_added", ".ark").name
    speakers, archive, entries = data.speakers.take(lacking), bytearray(), []
    for speaker, matrix in zip(speakers.raws(), matrices):
        archive += speaker + b" "
        entries.append(f"{os.path.join(folder, name)}:{len(archive)}")
        archive += b"\0BDM " + struct.pack("<bibi", 4, len(matrix), 4, matrix.shape[1]) + matrix.astype("<f8").tobytes()
    table = draft.table("cmvn.scp")
    if len(unusable := np.flatnonzero(speakers.find(table.keys) >= 0)):
        draft.drop_rows(table, unusable, "computed again")
    draft.append("cmvn.scp", speakers, Column.of(entries), "computed from the features")
    draft.add_file(name, bytes(archive), "the statistics that cmvn.scp lacked")
    draft.new_archive_ids = speakers
