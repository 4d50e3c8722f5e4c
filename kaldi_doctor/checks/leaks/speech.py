"""Utterances that hold the same speech as one of an earlier directory."""

from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_doctor.checks.leaks.audio_sources import source_codes
from kaldi_doctor.checks.leaks.matching import Pool, codes_of
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir

_Times = tuple[Floats, Floats]
"""For each utterance, its start and end in its audio. An end of 0 stands for all of it."""


def same_speech(sets: Sequence[Measurements], pool: Pool, has_shared_id: Flags) -> Ints:
    """For each utterance of the pool, such an earlier one or -1. A pair of which both ids are shared is no news."""
    partners, everyone = np.full(len(has_shared_id), -1), np.ones(len(has_shared_id), bool)

    def follow(codes: Ints, times: _Times) -> None:
        for asking, offering in ((~has_shared_id, everyone), (has_shared_id, ~has_shared_id)):
            if (asking := asking & (partners < 0)).any():
                np.maximum(partners, pool.overlapping(codes, times, asking, offering), out=partners)

    originals = [_originals(each.data) for each in sets]
    if any(names.starts is not each.data.utterances.starts for names, each in zip(originals, sets)):
        follow(codes_of(originals), (np.zeros(len(partners)),) * 2)
    # A new pair needs a later utterance that has no partner yet, and one whose id is not shared.
    for codes, times in _by_audio(sets, [(partners < 0) & (pool.owners > 0), ~has_shared_id]):
        follow(codes, times)
    return partners


def without_speed_prefix(ids: Column) -> Column:
    """sp0.9-ann is a copy of ann."""
    starts = ids.starts
    if (is_perturbed := ids.starts_with(b"sp0.") | ids.starts_with(b"sp1.")).any():
        for size in (len("sp0.95-"), len("sp0.9-")):
            has_dash = (ids.data[ids.starts + size - 1] == ord("-")) & (ids.lengths > size)
            starts = np.where(is_perturbed & has_dash, ids.starts + size, starts)
    return Column(ids.data, starts, ids.ends)


def _by_audio(sets: Sequence[Measurements], wanted: Sequence[Flags]) -> Iterator[tuple[Ints, _Times]]:
    """For each utterance a code for its audio: first by the file that it comes from, then by its samples."""
    directories = [each.data for each in sets]
    tables = [data.get("wav.scp") for data in directories]
    if sum(map(bool, tables)) < 2:
        return
    firsts = np.cumsum([0, *(len(table or ()) for table in tables)])
    rows = np.concatenate([np.where(own < 0, -1, own + at) for own, at in zip(map(audio_rows, directories), firsts)])
    times = [segment_times(data) or (np.zeros(len(data.utterances)),) * 2 for data in directories]
    starts, ends = map(np.concatenate, zip(*times))
    codes, speeds = source_codes(list(filter(None, tables)), [flags_at(rows[flags], firsts[-1]) for flags in wanted])
    speeds = picked(speeds, rows, 1)
    yield picked(codes, rows, -1), (starts * speeds, ends * speeds)
    if all(readings := [each.audio for each, table in zip(sets, tables) if table]):
        digests = np.concatenate([np.where(each.swing > 0, each.digest, -1) for each in filter(None, readings)])
        if (digests >= 0).any():
            codes = np.where(digests >= 0, np.unique(digests, return_inverse=True)[1], -1)
            yield picked(codes, rows, -1), (starts, ends)


def _originals(data: DataDir) -> Column:
    """For each utterance, the id of the one that it was made from."""
    ids = without_speed_prefix(data.utterances)
    if not (uniq := data.get("utt2uniq")):
        return ids
    rows = data.rows(uniq.name)
    is_stated = picked(uniq.values.lengths, rows, 0) > 0
    stated = without_speed_prefix(uniq.values)
    return stacked(stated, ids).take(np.where(is_stated, rows, len(stated) + np.arange(len(ids))))
