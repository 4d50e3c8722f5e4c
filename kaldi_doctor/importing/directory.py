"""The tables of the new directory, made in memory."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.importing.column_edits import only_where
from kaldi_doctor.importing.times import as_seconds
from kaldi_doctor.repair.rename import MAPPING
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.column import Column, joined


class NewUtterances(NamedTuple):
    """One item for each utterance, in the order of the ids."""

    rows: Ints
    """Of the manifest."""
    ids: Column
    speakers: Column
    files: Ints
    """The place among the distinct audio files."""
    texts: Column | None
    given_ids: Column | None
    starts: Ints | None
    ends: Ints | None

    def take(self, places: Ints | Flags) -> "NewUtterances":
        return NewUtterances(*(None if field is None else _taken(field, places) for field in self))  # type: ignore[arg-type]


def _taken(field: Column | Ints, places: Ints | Flags) -> Column | Ints:
    return field.take(places) if isinstance(field, Column) else field[places]


def tables_of(utterances: NewUtterances, entries: Column, recordings: Column | None) -> dict[str, Column]:
    """Each table's lines. `entries` and `recordings` have an item for each file; `recordings` only with segments."""
    ids, speakers, files = utterances.ids, utterances.speakers, utterances.files
    is_first = np.append(True, ~speakers[1:].equals(speakers[:-1]))
    ending = only_where(np.append(is_first[1:], True), b"\n")
    tables = {
        "utt2spk": joined(ids, b" ", speakers, b"\n"),
        "spk2utt": joined(only_where(is_first, speakers), b" ", ids, ending),
    }
    if (texts := utterances.texts) is not None:
        tables["text"] = joined(ids, only_where(texts.lengths > 0, b" "), texts, b"\n")
    if (given := utterances.given_ids) is not None and not given.equals(ids).all():
        originals = joined(given, only_where(given.lengths == 0, ids))
        tables[MAPPING] = joined(ids, b" ", originals, b"\n")
    if recordings is None or utterances.starts is None or utterances.ends is None:
        return tables | {"wav.scp": joined(ids, b" ", entries.take(files), b"\n")}
    used = np.flatnonzero(flags_at(files, len(entries)))
    used = used[recordings.take(used).argsort()]
    starts, ends = as_seconds(utterances.starts), as_seconds(utterances.ends)
    return tables | {
        "wav.scp": joined(recordings.take(used), b" ", entries.take(used), b"\n"),
        "segments": joined(ids, b" ", recordings.take(files), b" ", starts, b" ", ends, b"\n"),
    }
