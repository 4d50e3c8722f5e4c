"""The columns of `stats`, for each kind of row. Each is worked out only if it is asked for."""

from collections.abc import Callable
from functools import cache
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.lengths.extraction import audio_rows, segment_times
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.report.census import character_name, count_characters, count_words
from kaldi_doctor.tables.arrays import Floats, Ints, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

Values = Column | NDArray[Any]
"""Text, which is empty where it is unknown, or a masked array of numbers."""
Makers = dict[str, Callable[[], Values]]

_LARGEST = 1e15
_FULL_SCALE = 2**15


def per_utterance(measured: Measurements) -> Makers:
    data = measured.data
    text = data.get_readable("text")

    def of_text(by_row: Callable[[Table], Ints]) -> Ints:
        return picked(by_row(text), data.rows("text"), -1) if text else np.full(len(data.utterances), -1)

    @cache
    def characters() -> Ints:
        return of_text(lambda table: count_characters(table).row_lengths)

    def of_audio(name: str) -> Ints:
        if not measured.audio:
            return np.full(len(data.utterances), -1)
        return picked(getattr(measured.audio, name), audio_rows(data), -1)

    def of_sound(name: str) -> Floats:
        return np.where((values := of_audio(name)) >= 0, values, np.nan)

    def loudness() -> Floats:
        return 20 * np.log10(np.maximum(of_sound("loudness"), 1) / _FULL_SCALE)

    def segment_time(which: int) -> Floats:
        times = segment_times(data)
        return times[which] if times else np.full(len(data.utterances), np.nan)

    def speaking_rate() -> Floats:
        with np.errstate(over="ignore"):
            return np.where(characters() >= 0, characters() / measured.durations.seconds, np.nan)

    return {
        "utterance": lambda: data.utterances,
        "speaker": lambda: data.speakers.take(data.speaker_of),
        "seconds": lambda: _numbers(measured.durations.seconds),
        "frames": lambda: _counts(measured.counts.frames),
        "rate": lambda: _counts(of_audio("rate"), least=1),
        "channels": lambda: _counts(of_audio("channels"), least=1),
        "characters": lambda: _counts(characters()),
        "words": lambda: _counts(of_text(lambda table: table.field_counts - 1)),
        "characters_per_second": lambda: _numbers(speaking_rate(), decimals=2),
        "recording": lambda: _texts(data.recordings, data.recording_of),
        "start": lambda: _numbers(segment_time(0)),
        "end": lambda: _numbers(segment_time(1)),
        "gender": lambda: _values(data, "spk2gender").take(data.speaker_of),
        "language": lambda: _values(data, "utt2lang"),
        "format": lambda: _formats(measured),
        "loudness": lambda: _numbers(loudness(), decimals=1),
        "clipped": lambda: _counts(of_audio("clipped")),
        "dc_offset": lambda: _numbers(of_sound("offset") / _FULL_SCALE, decimals=4),
        "padding": lambda: _numbers(of_sound("padding") / np.maximum(of_audio("rate"), 1)),
        "audio": lambda: _values(data, "wav.scp", audio_rows(data)),
        "text": lambda: _values(data, "text"),
    }


def per_speaker(measured: Measurements) -> Makers:
    data, of_utterances = measured.data, per_utterance(measured)

    def summed(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(data.speaker_of, values, len(data.speakers))

    def total(name: str) -> Floats:
        values: NDArray[Any] = np.ma.asarray(of_utterances[name]())
        return np.where(summed(~np.ma.getmaskarray(values)) > 0, summed(np.ma.filled(values, 0)), np.nan)

    def counted(name: str) -> Values:
        return _counts(np.nan_to_num(total(name), nan=-1).astype(np.int64))

    return {
        "speaker": lambda: data.speakers,
        "utterances": lambda: _counts(np.bincount(data.speaker_of, minlength=len(data.speakers))),
        "measured": lambda: _counts(summed(measured.durations.seconds > 0).astype(np.int64)),
        "seconds": lambda: _numbers(total("seconds")),
        "frames": lambda: counted("frames"),
        "characters": lambda: counted("characters"),
        "words": lambda: counted("words"),
        "gender": lambda: _values(data, "spk2gender"),
    }


def per_character(data: DataDir) -> Makers:
    text = _transcripts(data)
    found = count_characters(text)
    characters = list(map(chr, found.codes))
    return {
        "character": lambda: Column.of(characters),
        "count": lambda: _counts(found.counts),
        "name": lambda: Column.of(map(character_name, characters)),
        **_first_use(text, found.rows),
    }


def per_word(data: DataDir, lang: str | PathLike[str] | None) -> Makers:
    text = _transcripts(data)
    found = count_words(text)

    def is_known() -> Ints:
        if not lang:
            return np.full(len(found.words), -1)
        return (Vocabulary(lang, text).known.find(found.words) >= 0).astype(np.int64)

    return {
        "word": lambda: found.words,
        "count": lambda: _counts(found.counts),
        "known": lambda: _counts(is_known()),
        **_first_use(text, found.rows),
    }


def _transcripts(data: DataDir) -> Table:
    if not (text := data.get_readable("text")):
        raise DoctorError(f"{data.path / 'text'}: is missing or empty, so there is nothing to count")
    return text


def _first_use(text: Table, rows: Ints) -> Makers:
    return {"utterance": lambda: text.keys.take(rows), "line": lambda: _counts(text.line_numbers(rows))}


def _counts(values: Ints, least: int = 0) -> Values:
    return np.ma.masked_array(values.astype(np.int64), values < least)


def _numbers(values: Floats, decimals: int = 7) -> Values:
    is_known = np.abs(values) < _LARGEST
    return np.ma.masked_array(np.where(is_known, values, np.nan).round(decimals), ~is_known)


def _texts(column: Column, places: Ints) -> Column:
    """Empty where a place is -1."""
    return Column(column.data, picked(column.starts, places, 0), picked(column.ends, places, 0))


def _values(data: DataDir, name: str, rows: Ints | None = None) -> Column:
    table = data.get_readable(name)
    return _texts(table.values if table else Column.of([]), data.rows(name) if rows is None else rows)


def _formats(measured: Measurements) -> Column:
    """For example "WAV PCM 16"."""
    rows = audio_rows(measured.data)
    if not measured.audio:
        return _texts(Column.of([]), np.full(len(rows), -1))
    formats, places = measured.audio.formats()
    names = (" ".join(map(str, filter(None, (each.container, each.encoding, each.bits)))) for each in formats)
    return _texts(Column.of(names), picked(places, rows, -1))
