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
from kaldi_doctor.media.shell import stages
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, by_pieces, flags_at
from kaldi_doctor.tables.column import Column, stacked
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


def source_of(entry: str, folders: Callable[[str], str], depth: int = 0) -> AudioSource:
    """`folders` follows the symbolic links in the path of a folder."""
    if not entry.endswith("|"):
        return AudioSource(_real_path(os.path.abspath(entry), folders))
    try:
        pipeline = stages(entry[:-1])
    except Unusable:
        return AudioSource(entry)
    inputs, picks, speed = [], [], 1.0
    for (program, *words), stdin in pipeline:
        if (picking := _PICKING_WORDS.get(os.path.basename(program))) is None:
            return AudioSource(entry)
        # Noises and impulse responses are values of options, and so start with a dash.
        inputs += [word for word in words if _FILE.fullmatch(word) or (word.endswith("|") and word[0] != "-")]
        inputs += [stdin] if stdin else []
        picks += _picks(words, picking)
        speed *= math.prod(map(float, _SPEED.findall(" ".join(word for word in words if "|" not in word))))
    if len(inputs) != 1 or depth == _DEEPEST or not 1 / _FASTEST <= speed <= _FASTEST:
        return AudioSource(entry)
    inner = source_of(inputs[0], folders, depth + 1)
    return AudioSource(" ".join([inner.name, *picks]), inner.speed * speed)


def _real_path(path: str, folders: Callable[[str], str]) -> str:
    folder, name = os.path.split(path)
    path = os.path.join(folders(folder), name)
    return os.path.realpath(path) if os.path.islink(path) else path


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


def source_codes(tables: Sequence[Table]) -> tuple[Ints, Floats]:
    """For the rows of these wav.scp in turn, a code that rows with one source share, and the speed of each.

    Taking a pipe apart is slow, so that is done only where another directory mentions a file of the same name.
    """
    stems, rows = zip(*map(_stems, tables))
    pool = Pool(list(map(len, stems)))
    is_common = np.split(pool.in_several(codes_of(stems)), pool.bounds[1:-1])
    names, speeds, folders = [], [], cache(os.path.realpath)
    for table, holders, common in zip(tables, rows, is_common):
        chosen = np.flatnonzero(flags_at(holders[common], len(table)))
        sources = [source_of(entry, folders) for entry in table.values.take(chosen)]
        places, speed = np.arange(len(table)), np.ones(len(table))
        places[chosen], speed[chosen] = len(table) + np.arange(len(chosen)), [source.speed for source in sources]
        parsed = Column.of(source.name for source in sources)
        names.append(stacked(table.values, parsed).take(places) if sources else table.values)
        speeds.append(speed)
    return np.where(np.concatenate(list(map(_names_audio, tables))), codes_of(names), -1), np.concatenate(speeds)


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
