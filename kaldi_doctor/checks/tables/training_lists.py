"""data.list and its like against the tables. The toolkit trains from the list alone, so the two have to agree."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, flags_at
from kaldi_doctor.tables.reader import UnreadableTable
from kaldi_doctor.tables.schema import TRAINING_LISTS
from kaldi_doctor.tables.training_lists import (
    TrainingList,
    differing,
    differing_times,
    read_training_list,
    stated_values,
)

_AGAIN = "make the list again from the tables, as the recipe does"

LIST_STALE = Rule(
    "list-stale",
    "error",
    "data.list, raw.list or audio_datasets.jsonl does not say what the tables say. "
    "A warning if it only lacks utterances or has other words.",
    effect="the toolkit trains from the list, so what was checked or repaired in the tables is not what it gets",
    advice=_AGAIN,
)
LIST_MALFORMED = Rule(
    "list-malformed",
    "error",
    "A line of data.list, raw.list or audio_datasets.jsonl is not a JSON object with the fields of its toolkit.",
    effect="the loader raises at that line",
    advice=_AGAIN,
)
LIST_OF_SHARDS = Rule(
    "list-of-shards",
    "note",
    "data.list names shards, whose contents are not read.",
    effect="they were not checked, and do not follow a repair",
    advice="make the shards again after any change to the tables",
)


def check_training_lists(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    for name in [name for name in TRAINING_LISTS if name in data.files and len(data.utterances)]:
        try:
            listed = read_training_list(data, name)
        except UnreadableTable as refusal:
            yield LIST_MALFORMED.finding(f"{name} {refusal.reason}", file=data.path / name, line=refusal.line)
            continue
        if not len(listed.table):
            yield LIST_STALE.finding(f"{name} is empty", file=data.path / name)
        elif listed.names_shards:
            yield LIST_OF_SHARDS.finding(f"{name} names {counted(len(listed.table), 'shard')}", file=data.path / name)
        else:
            yield from _malformed(listed)
            yield from _stale(subject, listed)


def _malformed(listed: TrainingList) -> Iterator[Finding]:
    table, (audio, label) = listed.table, listed.fields
    is_whole = listed.is_complete & (listed.keys.lengths > 0) & (listed.fields[audio].lengths > 0)
    if len(rows := np.flatnonzero(~is_whole)):
        example = quoted(table.rows[rows[0]], 120)
        message = f'{counted(len(rows), "line")} without "key", "{audio}" and "{label}" in a JSON object: {example}'
        yield table.finding(LIST_MALFORMED, rows, message, ids=(), count=len(rows))
    for offsets, what in ((table.layout.marks, "a byte order mark"), (table.layout.blank_lines, "a blank line")):
        if len(offsets):
            yield LIST_MALFORMED.finding(f"{what}, which is not JSON", file=table.path, line=table.line_at(offsets[0]))


def _stale(subject: Subject, listed: TrainingList) -> Iterator[Finding]:
    data, keys, name = subject.data, listed.keys, listed.table.name

    def report(rows: Flags, what: str, example: str = "", **details: Any) -> Iterator[Finding]:
        if len(ids := keys.take(rows)):
            message = f"{name} has {counted(len(ids), 'utterance')} {what}, such as {quoted(ids[0])}{example}"
            yield listed.table.finding(LIST_STALE, rows, message, ids=ids, space="utterance", **details)

    places, is_sound = data.utterances.find(keys), keys.lengths > 0
    gone, changed = is_sound & (places < 0), []
    for field, table in TRAINING_LISTS[name].items():
        stated, is_stated = stated_values(data, table, keys)
        gone |= is_sound & ~is_stated & (table in data.names)
        changed.append((field, table, stated, is_stated & listed.is_complete & differing(listed.fields[field], stated)))
    hint = fix_hint(subject.measured, "take them out of the list") if gone.mean() <= 0.5 else None
    yield from report(gone, "that the tables lack", hint=hint)
    for field, table, stated, rows in changed:
        first = np.argmax(rows := rows & ~gone)
        example = f": {quoted(listed.fields[field][first])} for {quoted(stated[first])}"
        circumstance = "harmless" if table == "text" else None
        yield from report(rows, f"whose {field} is not that of {table}", example, circumstance=circumstance)
    yield from report(differing_times(data, listed) & ~gone, "whose times are not those of segments")
    yield from report(is_sound & (keys.first_rows() != np.arange(len(keys))), "twice", circumstance="harmless")
    if ids := data.utterances.take(~flags_at(places, len(data.utterances))):
        yield LIST_STALE.finding(
            f"{name} lacks {counted(len(ids), 'utterance')} of the tables, such as {quoted(ids[0])}",
            file=listed.table.path,
            ids=ids,
            table=name,
            space="utterance",
            circumstance="harmless",
            effect="they are not trained on",
            hint=f"unless they were left out on purpose, {_AGAIN}",
        )


DETECTOR = DirectoryDetector((LIST_STALE, LIST_MALFORMED, LIST_OF_SHARDS), "tables", check_training_lists)
