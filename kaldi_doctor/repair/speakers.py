"""Make or complete utt2spk."""

import re

import numpy as np

from kaldi_doctor.checks.damage.id_shapes import id_likeness
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.schema import UTTERANCE_SOURCES
from kaldi_doctor.tables.table import Table


def make_utt2spk(draft: Draft, speakers: str | None) -> None:
    """From spk2utt if there is none. Ids that it then lacks go as `speakers` says: "each", or a regular expression."""
    data = draft.data
    if not data.get("utt2spk") and (spk2utt := data.get("spk2utt")):
        draft.append("utt2spk", *_pairs(spk2utt, _utterances(draft)), "made from spk2utt")
    if speakers and (utterances := _utterances(draft)):
        if utt2spk := data.get("utt2spk"):
            utterances = utterances.take(utt2spk.keys.find(utterances) < 0)
        names = utterances if speakers == "each" else _speakers_by_pattern(draft, utterances, speakers)
        draft.append("utt2spk", utterances, names, "made from the ids")


def _pairs(spk2utt: Table, utterances: Column) -> tuple[Column, Column]:
    """A line that starts with an utterance that no line lists is the rest of the wrapped line above it."""
    listed, owners = spk2utt.items()
    is_rest = (utterances.find(spk2utt.keys) >= 0) & (listed.find(spk2utt.keys) < 0)
    is_rest[0] = False
    speakers = spk2utt.keys.take(np.maximum.accumulate(np.where(is_rest, 0, np.arange(len(spk2utt)))))
    return stacked(listed, spk2utt.keys.take(is_rest)), stacked(speakers.take(owners), speakers.take(is_rest))


def _utterances(draft: Draft) -> Column:
    """The ids of the essential tables. A header, or the rest of a wrapped line, does not become an utterance."""
    data = draft.data
    names = [name for name in UTTERANCE_SOURCES[:4] if name != "wav.scp" or not data.segmented]
    tables = list(filter(None, map(data.get, names)))
    if not tables:
        return Column.of([])
    everywhere = tables[0].keys
    for table in tables[1:]:
        everywhere = everywhere.take(table.keys.find(everywhere) >= 0)
    ids, looks_like_id = stacked(*(table.keys for table in tables)).distinct()[0], id_likeness(everywhere)
    is_utterance = everywhere.find(ids) >= 0
    is_utterance[~is_utterance] = [looks_like_id(name) for name in ids.take(~is_utterance)]
    return ids.take(is_utterance)


def _speakers_by_pattern(draft: Draft, utterances: Column, pattern: str) -> Column:
    speakers = [match[1] if match else None for match in map(re.compile(pattern).search, utterances)]
    if not all(speakers):
        utterance = utterances[[bool(speaker) for speaker in speakers].index(False)]
        raise DoctorError(
            f"{draft.data.path}: --speakers {quoted(pattern)} finds no speaker in the id {quoted(utterance)}"
        )
    return Column.of(map(str, speakers))
