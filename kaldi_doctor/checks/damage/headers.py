"""The row of column names that a spreadsheet leaves at the top of a table."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.damage.id_shapes import id_likeness
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

_COLUMN_WORDS = frozenset(
    """
    audio begin channel client dur duration emotion end feats features file filename filepath frames gender id index key
    label lang language name num path reco recording sample seconds segment sentence sex speaker speakerid spk spkid
    start text time trans transcript transcription uid utt utterance utteranceid uttid value wav words
    """.split()  # noqa: SIM905
)
_SPEAKER_COLUMNS = (b"Speaker", b"client_id", b"speaker", b"speaker_id", b"spk", b"spk_id")


def _names_a_column(field: str) -> bool:
    words = re.findall("[a-z]+", field.lower())
    return bool(words) and _COLUMN_WORDS.issuperset(words) and not re.search(r"[\d/.]", field)


def header_rows(data: DataDir, table: Table) -> Ints:
    """The first row if it is a header, with its repeats where such files were joined, or one that was sorted in."""
    key = table.keys[0]
    is_numbered = table.rows.raw(0).split() == [b"0", b"1"] and not id_likeness(table.keys[1:])(key)  # as pandas does
    if len(table) > 1 and (is_numbered or (not any(map(str.isdigit, key)) and _is_header(data, table, key))):
        return np.flatnonzero(table.keys.equals(table.keys.raw(0)))
    if speakers := list(_speakers_named_as_a_column(data.speakers)):
        named = Column.of(
            utt for utt in data.utterances.take(np.isin(data.speaker_of, speakers)) if _names_a_column(utt)
        )
        return np.flatnonzero(named.find(table.keys) >= 0)
    return np.zeros(0, int)


def _speakers_named_as_a_column(speakers: Column) -> Iterator[int]:
    for name in _SPEAKER_COLUMNS:
        place = bisect_left(range(len(speakers)), name, key=speakers.raw)
        if place < len(speakers) and speakers.raw(place) == name:
            yield place


def _is_header(data: DataDir, table: Table, key: str) -> bool:
    is_named = _names_a_column(key)
    if not (is_named and _names_a_column(table.field(1)[0])) and id_likeness(table.keys[1:])(key):
        return False
    # In any language: a word unlike the ids heads wav.scp too, and has no path beside it there.
    if (audio := data.get("wav.scp")) and len(audio) > 1 and audio.keys[0] == key:
        return not _is_path(audio.values[0]) and (is_named or _is_path(audio.values[1]))
    return is_named


def _is_path(value: str) -> bool:
    return bool(re.search(r"[/.|]", value))
