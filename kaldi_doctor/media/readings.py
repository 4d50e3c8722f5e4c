"""The unit of work, a shard of entries, and the arrays that come back from it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.media.audio.formats import AudioFormat, parse_format
from kaldi_doctor.media.audio.levels import Heard
from kaldi_doctor.media.entries import Entries
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column, padded_buffer
from kaldi_doctor.tables.schema import MediaKind

LARGEST_MATRIX = 2**31 - 1
"""In bytes, which Kaldi's compressed matrices count in 32 bits."""


class Shard(NamedTuple):
    kind: MediaKind
    full: bool
    time_limit: float
    longest_key: int
    """Of the whole table, so that what is read does not depend on where the shards are cut."""
    keys: Column
    entries: Entries
    plain_names: bool = False
    """Whether each entry is a file name, even if it looks like a command."""

    def take(self, rows: Ints | slice) -> "Shard":
        return self._replace(keys=self.keys.take(rows), entries=self.entries.take(rows))


@dataclass(eq=False, repr=False)
class Readings:
    """One item in each field for each entry."""

    fault: NDArray[np.uint8]
    detail: Column
    """The particulars of the fault, where the numbers do not give them."""

    def having(self, *faults: Fault) -> Flags:
        chosen = np.zeros(len(Fault), bool)
        chosen[list(faults)] = True
        return chosen.take(self.fault)


@dataclass(eq=False, repr=False)
class AudioReadings(Readings):
    """What each entry holds, whatever its format. Unknown rates and channels are 0; other unknown numbers are -1."""

    source: Column
    """The file behind the entry, or the one at fault; empty if unknown."""
    format: Column
    """As `format_text` writes it."""
    rate: Ints
    channels: Ints
    samples: Ints
    """Of damaged audio, those that can still be read."""
    swing: Ints
    """From the lowest sample to the highest. This and all that follow need level full, and are of the
    first channel on the scale of 16-bit samples."""
    clipped: Ints
    """The samples that are stuck at full scale."""
    digest: Ints
    """Equal for equal samples, in all channels."""
    flattened: Ints
    """The samples that are stuck at the audio's own peak."""
    loudness: Ints
    """The RMS of the loudest 32 ms."""
    offset: Ints
    """How far the mean is from 0."""
    padding: Ints
    """The samples before the first sound and after the last."""
    cliff: Ints
    """By how many decibels the spectrum falls at 4 kHz; -1 if the rate is too low to have much above that."""

    @property
    def seconds(self) -> Floats:
        """NaN where unknown."""
        return seconds_of(self.samples, self.rate)

    def formats(self) -> tuple[list[AudioFormat], Ints]:
        """The formats that occur, and for each entry the place of its own among them."""
        texts, places = self.format.distinct()
        return list(map(parse_format, texts)), places


@dataclass(eq=False, repr=False)
class MatrixReadings(Readings):
    """A vector has one column."""

    rows: Ints
    """After the range is applied, or -1. Under a bad range or a cut, this and `columns` are as stored."""
    columns: Ints
    stored_key: Column
    """The word before the matrix in its archive, unless it ends in the entry's own key. It may start with bytes of
    the matrix before."""
    total: Floats
    """At level full, the count of cmvn statistics or the sum of a vector; else NaN."""

    @property
    def known(self) -> Flags:
        """Whether Kaldi would get a matrix of this shape."""
        return self.having(Fault.NONE, Fault.EMPTY, Fault.NOT_FINITE)


class Answer(NamedTuple):
    readings: Readings
    remembered: int = 0
    """How many of them come from an earlier run."""


R = TypeVar("R", bound=Readings)


def readings_type(kind: MediaKind) -> type[Readings]:
    return AudioReadings if kind == "audio" else MatrixReadings


def joined_answers(answers: Sequence[Answer]) -> Answer:
    return Answer(merged([each.readings for each in answers]), sum(each.remembered for each in answers))


def seconds_of(samples: Ints, rate: Ints) -> Floats:
    return np.where((samples >= 0) & (rate > 0), samples / np.maximum(rate, 1), np.nan)


def unheard(count: int) -> Ints:
    """The fields that only level full fills. They take no memory."""
    return np.broadcast_to(np.int64(-1), (len(Heard._fields), count))


def fields_of(readings: Readings) -> dict[str, Any]:
    return {field.name: getattr(readings, field.name) for field in dataclasses.fields(readings)}


def taken(readings: R, rows: Ints) -> R:
    def take(values: Any) -> Any:
        return unheard(len(rows))[0] if _is_unheard(values) else values.take(rows)

    return type(readings)(**{name: take(values) for name, values in fields_of(readings).items()})


def sparse_column(count: int, rows: Ints | Sequence[int], texts: Column) -> Column:
    """Empty strings but for the given rows."""
    if not len(rows):
        nowhere = np.broadcast_to(np.int32(0), count)
        return Column(padded_buffer(0), nowhere, nowhere)
    starts, ends = np.zeros((2, count), np.int64)
    starts[rows], ends[rows] = texts.starts, texts.ends
    return Column(texts.data, starts, ends)


def merged(parts: Sequence[R], order: Ints | None = None) -> R:
    """The parts end to end. With `order`, the entry that each of those rows belongs to."""
    whole = type(parts[0])(
        **{name: _concatenated([getattr(part, name) for part in parts]) for name in fields_of(parts[0])}
    )
    if order is None:
        return whole
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    return taken(whole, back)


def _is_unheard(values: Any) -> bool:
    return not isinstance(values, Column) and values.strides == (0,) and values[:1].tolist() == [-1]


def _concatenated(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], Column):
        if all(map(_is_unheard, parts)):
            return unheard(sum(map(len, parts)))[0]
        return np.concatenate(parts)
    if all(len(part.data) == len(padded_buffer(0)) for part in parts):
        return sparse_column(sum(map(len, parts)), [], parts[0])
    shifts = np.cumsum([0, *(len(part.data) for part in parts)])
    starts = np.concatenate([part.starts + shift for part, shift in zip(parts, shifts)])
    ends = np.concatenate([part.ends + shift for part, shift in zip(parts, shifts)])
    return Column(np.concatenate([part.data for part in parts]), starts, ends)
