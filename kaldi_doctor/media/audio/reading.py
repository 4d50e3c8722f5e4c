"""Read a shard of wav.scp."""

import numpy as np

from kaldi_doctor.media.audio.formats import PLAIN_WAV, format_text
from kaldi_doctor.media.audio.plain_wavs import read_plain_wavs
from kaldi_doctor.media.readings import AudioReadings, Shard, merged, sparse_column, unheard
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column, joined


def read_audio(shard: Shard) -> AudioReadings:
    """Plain files need only their headers, and are read many at a time."""
    entries = shard.entries
    may_be_plain = ~(entries.refused | entries.ranged | entries.piped | entries.targets.starts_with(b"~"))
    may_be_plain &= ~entries.targets.ends_with(b".flac")  # it would only be opened twice
    rows = np.flatnonzero(may_be_plain & (entries.offsets < 0) & (not shard.full))
    rate, samples = read_plain_wavs(entries.targets.take(rows))
    plain = rows[rate > 0]
    readings = _of_plain_files(entries.targets.take(plain), rate[rate > 0], samples[rate > 0])
    if len(plain) == len(shard.keys):
        return readings
    from kaldi_doctor.media.audio.entry_reader import read_one_by_one

    others = np.delete(np.arange(len(shard.keys)), plain)
    return merged([readings, read_one_by_one(shard.take(others))], np.concatenate([plain, others]))


def _of_plain_files(paths: Column, rate: Ints, samples: Ints) -> AudioReadings:
    count = len(paths)
    return AudioReadings(
        np.zeros(count, np.uint8),
        sparse_column(count, [], paths),
        joined(paths),
        Column.of([format_text(PLAIN_WAV)]).take(np.zeros(count, np.intp)),
        rate,
        np.ones(count, np.int64),
        samples,
        *unheard(count),
    )
