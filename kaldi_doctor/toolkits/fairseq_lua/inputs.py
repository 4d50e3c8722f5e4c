"""Sentence lengths from Lua fairseq's text, and from the torchnet indexes that its preprocessing writes."""

import struct
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.manifest_lines import line_blocks
from kaldi_doctor.toolkits.batching.missing_paths import missing_file

INDEX_DAMAGED = Rule(
    "fairseq-index-damaged",
    "error",
    "A binarized file of Lua fairseq is cut short, or is not a torchnet index.",
    effect="fairseq stops while it loads the data",
    advice="run fairseq preprocess again, and check that the disk is not full",
)

_HEADER = struct.Struct("<8s5q")
_MAGIC = b"TNTIDX\0\0"
_IS_SPACE = np.isin(np.arange(256), list(b" \n\r\v\f"))


def text_lengths(path: Path) -> Ints:
    """Each line's words, plus its end token. Only LF ends a line. A tab is deleted, which joins two words."""
    counts = [np.zeros(0, np.int64)]
    for block in line_blocks(path):
        text = np.frombuffer(b" " + block.removesuffix(b"\n").replace(b"\t", b"") + b"\n", np.uint8)
        spaces = _IS_SPACE.take(text)
        word_starts = np.flatnonzero(spaces[:-1] > spaces[1:])
        counts.append(np.diff(np.searchsorted(word_starts, np.flatnonzero(text == ord("\n"))), prepend=0))
    return np.concatenate(counts) + 1


def torchnet_lengths(path: Path, builder: ForecastBuilder) -> Ints | None:
    """The lengths in an .idx file, whose .bin must hold that many tokens."""
    tokens = path.with_suffix(".bin")
    if not tokens.is_file():
        builder.add_fatal(missing_file(tokens, f"the data of {path.name}"))
        return None
    with path.open("rb") as file:
        magic, version, _, token_size, count, dimensions = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    if (magic, version) != (_MAGIC, 1) or min(count, dimensions) < 0:
        builder.add_fatal(INDEX_DAMAGED.finding("does not begin with the header of a torchnet index", file=path))
        return None
    if not _holds(path, _HEADER.size + 8 * (2 * (count + 1) + dimensions), builder):
        return None
    offsets = np.fromfile(path, "<i8", count + 1, offset=_HEADER.size + 8 * (count + 1))
    if offsets[0] != 0 or (offsets[1:] <= offsets[:-1]).any():
        builder.add_fatal(INDEX_DAMAGED.finding("its offsets do not rise from 0", file=path))
        return None
    return np.diff(offsets) if _holds(tokens, int(offsets[-1]) * token_size, builder) else None


def _holds(path: Path, promised: int, builder: ForecastBuilder) -> bool:
    size = path.stat().st_size
    if size < promised:
        builder.add_fatal(INDEX_DAMAGED.finding(f"has {size:,} bytes where the index promises {promised:,}", file=path))
    return size >= promised
