"""The file that an entry of wav.scp takes its speech from, whatever a pipe then does to it."""

import math
import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.leaks.matching import Pool, codes_of
from kaldi_doctor.media.faults import Unusable
from kaldi_doctor.media.real_paths import RealPaths
from kaldi_doctor.media.shell import stages
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, by_pieces, flags_at
from kaldi_doctor.tables.column import Column, with_rows
from kaldi_doctor.tables.table import Table

# The programs whose output is the speech of their input, with the words by which each picks a part of it.
_PICKING_WORDS = {
    "sox": ("remix", "trim"),
    "ffmpeg": ("-ss", "-sseof", "-t", "-to", "-map", "-map_channel"),
    "sph2pipe": ("-c", "-t", "-s"),
    "flac": ("--skip", "--until", "--cue"),
    "wav-reverberate": ("--input-wave-channel",),
    "mpg123": ("-0", "-1", "-k", "-n"),
    **dict.fromkeys(("cat", "wav-copy", "opusdec", "oggdec", "lame"), ()),
}
_FIRST_CHANNEL = ("remix 1", "remix -", "-c 1", "--input-wave-channel 0")
"""What Kaldi would read anyway."""
_FILE = re.compile(r"[^-].*\.(?:wav|flac|sph|wv[12]|mp[34]|m4a|aac|ogg|opus|webm|raw|pcm|aiff?|ark:\d+)", re.IGNORECASE)
_ARGUMENT = re.compile(r"[-=+\[]?\d.*|-")
_PICKING_FILTER = re.compile(r"\b(?:pan|atrim|channelsplit|channelmap)\b")
_SPEED = re.compile(r"(?:\bspeed |\btempo (?:-\w )*|\batempo=)(\d+\.?\d*|\.\d+)")
_DEEPEST = 8
_FASTEST = 100
_LONGEST_STEM = 32


class AudioSource(NamedTuple):
    name: str
    """The absolute path, then the words that pick a channel or a stretch of it. Or the entry, if that is unknown."""
    speed: float = 1.0


def source_of(entry: str, real_path: Callable[[str], str], depth: int = 0) -> AudioSource:
    if not entry.endswith("|"):
        return AudioSource(real_path(entry))
    try:
        pipeline = stages(entry[:-1])
    except Unusable:
        return AudioSource(entry)
    inputs, picks, speed = [], [], 1.0
    for (program, *words), stdin, _ in pipeline:
        if (picking := _PICKING_WORDS.get(os.path.basename(program))) is None:
            return AudioSource(entry)
        # Noises and impulse responses are values of options, and so start with a dash.
        inputs += [word for word in words if _FILE.fullmatch(word) or (word.endswith("|") and word[0] != "-")]
        inputs += [stdin] if stdin else []
        picks += _picks(words, picking)
        speed *= math.prod(map(float, _SPEED.findall(" ".join(word for word in words if "|" not in word))))
    if len(inputs) != 1 or depth == _DEEPEST or not 1 / _FASTEST <= speed <= _FASTEST:
        return AudioSource(entry)
    inner = source_of(inputs[0], real_path, depth + 1)
    return AudioSource(" ".join([inner.name, *picks]), inner.speed * speed)


def _picks(words: list[str], picking: tuple[str, ...]) -> list[str]:
    picks = []
    for at, word in enumerate(words):
        name, _, value = word.partition("=")
        if name in picking:
            arguments = [value] if value else list(takewhile(_ARGUMENT.fullmatch, words[at + 1 :]))
            picks.append(" ".join([name, *arguments]))
        elif value and _PICKING_FILTER.search(word):
            picks.append(word)
    return [pick for pick in picks if pick not in _FIRST_CHANNEL]


def source_codes(tables: Sequence[Table], wanted: Sequence[Flags]) -> tuple[Ints, Floats]:
    """For the rows of these wav.scp in turn, a code that rows with one source share, and the speed of each.

    Taking an entry apart is slow. So that is done only for a file name that another directory has too, and that is
    among the rows of each of the selections in `wanted`. Other entries are compared as they are written.
    """
    names, speeds, real_path = [], [], cache(RealPaths())
    for table, chosen in zip(tables, _in_doubt(tables, wanted)):
        sources = [source_of(entry, real_path) for entry in table.values.take(chosen)]
        names.append(with_rows(table.values, chosen, Column.of(source.name for source in sources)))
        speed = np.ones(len(table))
        speed[chosen] = [source.speed for source in sources]
        speeds.append(speed)
    return np.where(np.concatenate(list(map(_names_audio, tables))), codes_of(names), -1), np.concatenate(speeds)


def _in_doubt(tables: Sequence[Table], wanted: Sequence[Flags]) -> list[Ints]:
    """For each table, the rows to take apart."""
    stems, rows = zip(*map(_stems, tables))
    pool, codes = Pool(list(map(len, stems))), codes_of(stems)
    firsts = np.cumsum([0, *map(len, tables)])
    holders, in_doubt = np.concatenate([own + first for own, first in zip(rows, firsts)]), pool.in_several(codes)
    for flags in wanted:
        in_doubt &= flags_at(codes[flags[holders]], len(codes))[codes]
    return list(map(np.flatnonzero, np.split(flags_at(holders[in_doubt], firsts[-1]), firsts[1:-1])))


def _names_audio(table: Table) -> Flags:
    """Not if the entry is empty, or a placeholder that stands on every line."""
    values = table.values
    is_placeholder = len(table) > 2 and values[1:].equals(values[:-1]).all()
    return (values.lengths > 0) & (not is_placeholder)


def _stems(table: Table) -> tuple[Column, Ints]:
    """The ends of the file names in the entries, without their extensions, and the row of each."""
    data, values = table.data, table.values
    dots, *quotes = table.search(b".", b"'", b'"')
    for marks in quotes:
        # Noises and impulse responses, which augmented sets share, stand in quotes after an equals sign.
        dots = dots[~np.append(False, data[marks - 1] == ord("="))[np.searchsorted(marks, dots)]]
    dots = dots[(data[dots + 1] | 0x20) - np.uint8(ord("a")) < 26]
    dots = dots[dots > values.starts[table.rows_at(dots)]]
    ends = np.append(dots, values.ends[~flags_at(table.rows_at(dots), len(table))])

    def stem_lengths(piece: slice) -> Ints:
        backwards = data.take(ends[piece, None] - np.arange(1, _LONGEST_STEM + 2), mode="clip")
        is_border = (backwards <= ord("'")) | (backwards == ord("/")) | (backwards == ord("<"))
        is_border[:, -1] = True
        return np.argmax(is_border, axis=1)

    starts = np.maximum(ends - by_pieces(len(ends), np.int64, stem_lengths), 0)
    return Column(data, starts, ends), table.rows_at(ends - 1)
