"""Which transcripts do not fit the length of their audio. `check` and the report both ask here."""

import re
from typing import NamedTuple

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Floats, Ints, by_pieces, pieces, upper_median
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table

FEWEST_UTTERANCES = 20
"""A smaller corpus does not show what is usual in it."""
PLAUSIBLE_SECONDS = (1e-6, 1e9)
TAG = re.compile(r"<[^<>\n]{0,40}>|\[[^\[\]\n]{0,40}\]")
"""Such as <unk> and [noise]."""

_SAMPLE = 1000
_LEAST_FACTOR, _DEVIATIONS = 3.0, 4
MAD_TO_DEVIATION = 1.4826
_BRISK_RATE = 20
"""Letters a second. Anything slower can be said, however much silence the other recordings hold."""
# Speech that is added to both sides of a ratio, so that single words do not stand out. Silence makes many of them slow.
_ADDED_IF_FAST, _ADDED_IF_SLOW = 0.3, 1.5

# The letters' worth of speech in a character, from each code point on. Spaces and ASCII punctuation have none.
_WORTH = {0: 0, ord("0"): 4, ord(":"): 0, ord("A"): 1, ord("["): 0, ord("a"): 1, ord("{"): 0, 0xC0: 1}
_WORTH |= {0x1200: 2, 0x1380: 1}  # Ethiopic syllables
_WORTH |= {0x2000: 0, 0x2C00: 1, 0x3000: 0, 0x3040: 2, 0x3100: 3, 0xA000: 1}  # punctuation, kana, ideographs
_WORTH |= {0xAC00: 2, 0xD800: 1, 0x20000: 3}  # Hangul syllables, rarer ideographs


class Misfits(NamedTuple):
    """Places among the utterances, the oddest first."""

    fast: Ints
    """The transcript is too long for the audio."""
    slow: Ints


def spread_over(count: int, most: int) -> Ints:
    """At most so many places below `count`, in steps that do not fall in with a repeating pattern."""
    if count <= most:
        return np.arange(count)
    return np.sort((np.arange(most) * (5**0.5 - 1) / 2 % 1 * count).astype(int))


def spoken_sizes(transcripts: Column) -> Floats:
    """How much is said in each, in letters: an ideograph counts as three, a digit as four, and a tag as nothing."""
    firsts, worth = np.array(list(_WORTH)), np.array(list(_WORTH.values()), np.uint8)
    by_code, sizes = np.repeat(worth, np.diff(firsts, append=firsts[-1] + 1)), np.zeros(len(transcripts))
    for piece in pieces(len(transcripts), 4096):
        lines = TAG.sub("", str(transcripts[piece].as_lines(), "utf-8", "replace"))
        codes = np.frombuffer(lines.encode("utf-32-le"), "<u4")
        sizes[piece] = np.diff(np.cumsum(by_code.take(codes, mode="clip"))[codes == ord("\n")], prepend=0)
    return sizes


def bytes_by_utterance(text: Table, rows: Ints, seconds: Floats) -> Ints:
    """The size of each utterance's transcript; 0 if it has none, or no known length."""
    usable = (rows >= 0) & (seconds >= PLAUSIBLE_SECONDS[0]) & (seconds <= PLAUSIBLE_SECONDS[1])
    return text.values.lengths.take(rows) * usable


def find_misfits(text: Table, rows: Ints, seconds: Floats) -> Misfits:
    """`rows` and `seconds` give each utterance's row of text and its duration.

    Bytes cost nothing to count, so they pick the suspects. Only those and a sample are then read, which clears
    transcripts that stand out through their script, their numerals or their tags.
    """
    sizes, nobody = bytes_by_utterance(text, rows, seconds), np.zeros(0, int)
    usable = np.flatnonzero(sizes)
    if len(usable) < FEWEST_UTTERANCES:
        return Misfits(nobody, nobody)
    sample = usable[spread_over(len(usable), _SAMPLE)]
    if not len(suspects := suspects_at(upper_median(sizes[sample] / seconds[sample]), sizes, seconds)):
        return Misfits(nobody, nobody)
    usual, said = (spoken_sizes(text.values.take(rows[places])) for places in (sample, suspects))
    if np.count_nonzero(usual) < FEWEST_UTTERANCES:
        return Misfits(nobody, nobody)
    usual, usual_seconds = usual[usual > 0], seconds[sample[usual > 0]]
    rate = upper_median(usual / usual_seconds)
    spread = MAD_TO_DEVIATION * upper_median(np.abs(_oddness(usual / rate, usual_seconds)))
    limit = max(np.log(_LEAST_FACTOR), _DEVIATIONS * spread)
    oddness = _oddness(said / rate, seconds[suspects]) * (said > 0)  # noise or music may last any time
    oddness[(oddness > 0) & (said < _BRISK_RATE * seconds[suspects])] = 0
    order = np.argsort(-np.abs(oddness), kind="stable")
    return Misfits(suspects[order[oddness[order] > limit]], suspects[order[oddness[order] < -limit]])


def suspects_at(rate: float, sizes: Ints, seconds: Floats) -> Ints:
    """The places of the transcripts that are far from this many bytes a second."""
    is_suspect = by_pieces(len(sizes), np.bool_, lambda piece: is_far_from(rate, sizes[piece], seconds[piece]))
    return np.flatnonzero(is_suspect)


def is_far_from(rate: float, sizes: Ints, seconds: Floats, factor: float = _LEAST_FACTOR) -> Flags:
    """Where `_oddness` passes the factor, without the cost of logarithms."""
    expected = sizes / rate
    is_fast = expected + _ADDED_IF_FAST > factor * (seconds + _ADDED_IF_FAST)
    is_slow = seconds + _ADDED_IF_SLOW > factor * (expected + _ADDED_IF_SLOW)
    return (is_fast | is_slow) & (sizes > 0)


def _oddness(expected: Floats, seconds: Floats) -> Floats:
    added = np.where(expected > seconds, _ADDED_IF_FAST, _ADDED_IF_SLOW)
    return np.log((expected + added) / (seconds + added))
