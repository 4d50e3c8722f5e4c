"""The row of column names that a spreadsheet leaves at the top of a table."""

import re

import numpy as np

from kaldi_doctor.checks.damage.id_shapes import id_likeness
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

_COLUMN_WORDS = frozenset(
    """
    audio begin channel client dur duration emotion end feats features file filename filepath frames gender id index key
    label lang language name num path reco recording sample seconds segment sentence sex speaker speakerid spk spkid
    start text time trans transcript transcription uid utt utterance utteranceid uttid value wav words
    """.split()  # noqa: SIM905
)


def _names_a_column(field: str) -> bool:
    words = re.findall("[a-z]+", field.lower())
    return bool(words) and _COLUMN_WORDS.issuperset(words) and not re.search(r"[\d/.]", field)


def header_rows(data: DataDir, table: Table) -> Ints:
    """The first row if it is a header, and its repeats where several such files were joined."""
    key = table.keys[0]
    if len(table) < 2 or any(map(str.isdigit, key)) or not _is_header(data, table, key):
        return np.zeros(0, int)
    return np.flatnonzero(table.keys.equals(table.keys.raw(0)))


def _is_header(data: DataDir, table: Table, key: str) -> bool:
    if _names_a_column(key) and _names_a_column(table.field(1)[0]):
        return True
    if id_likeness(table.keys[1:])(key):
        return False
    # In any language: a word unlike the ids heads wav.scp too, and has no path beside it there.
    audio = data.get("wav.scp")
    heads_audio = audio and len(audio) > 1 and audio.keys[0] == key and not _is_path(audio.values[0])
    return _names_a_column(key) or bool(audio and heads_audio and _is_path(audio.values[1]))


def _is_path(value: str) -> bool:
    return bool(re.search(r"[/.|]", value))
