"""Give utterances their speaker as a prefix, so that the two sort orders agree."""

import numpy as np

from kaldi_doctor.checks.tables.speakers import SPEAKER_ORDER
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.references import follow_renaming
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import lists_utterances
from kaldi_doctor.tables.table import Table

MAPPING = "utt2original"
# The joint has to sort before whatever follows the shorter of two speakers such as 1 and 13, or a and a-b.
_JOINTS = (b"-", b"+", b"!")


def prefixed_ids(data: DataDir) -> Column:
    """The new id of each utterance."""
    speakers = data.speakers.take(data.speaker_of)
    by_speaker = np.argsort(data.speaker_of, kind="stable")
    for joint in _JOINTS:
        ids = joined(speakers, joint, data.utterances)
        if (ids.take(by_speaker).steps() > 0).all():
            return ids
    raise DoctorError(f"{data.path / 'utt2spk'}: no prefix puts these speakers in order; rename those with ! in them")


def rename_utterances(draft: Draft, tables: list[str], new_ids: Column) -> None:
    """Rename in every table at once, since each is lined up with the others by the old ids."""
    data = draft.data
    follow_renaming(draft, new_ids)
    old_ids, renamings = data.utterances, []
    for name in tables:
        table, spec = data.get(name), data.spec(name)
        if table and spec and data.ids(spec.space) is old_ids:
            places = data.alignment(name).places
            rows = np.flatnonzero(places >= 0)
            rest = Column(table.data, table.keys.ends[rows], table.lines.ends[rows])
            renamings.append((table, rows, joined(new_ids.take(places[rows]), rest)))
        elif table and lists_utterances(name) and name != "spk2utt":
            renamings.append((table, np.arange(len(table)), _with_items_renamed(table, old_ids, new_ids)))
    for table, rows, lines in renamings:
        draft.rewrite(table, rows, lines, SPEAKER_ORDER.code)
    if MAPPING not in data.names:
        draft.append(MAPPING, new_ids, old_ids, SPEAKER_ORDER.code)


def _with_items_renamed(table: Table, old_ids: Column, new_ids: Column) -> Column:
    renamed = dict(zip(old_ids, new_ids))
    lines = zip(table.keys, table.values)
    return Column.of(" ".join([key, *(renamed.get(item, item) for item in value.split())]) for key, value in lines)
