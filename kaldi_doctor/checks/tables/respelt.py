"""Lines that are there, but under an id that is spelt otherwise."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.checks.tables.id_differences import differ_only_in_form, respelt_pairs
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table


class Respelling(NamedTuple):
    rows: Ints
    ids: Column
    """What the directory calls each of the rows."""
    is_sure: bool
    """If not, the other ids might name other speech, or be the ones that the owner wants."""


def respelling(data: DataDir, table: Table, *, if_unsure: bool, most: int | None = None) -> Respelling | None:
    """The unknown ids of a table that each stand for one missing id, which no other unknown id stands for.

    With `most`, only that many are tried.
    """
    spec = data.spec(table.name)
    if not spec or table.name in ("utt2spk", "spk2utt") or (alignment := data.alignment(table.name)).exact:
        return None
    unused, wanted = np.flatnonzero(alignment.places < 0), data.ids(spec.space).take(alignment.rows < 0)
    are_few = 2 * len(unused) <= len(table)
    unused, wanted = unused[:most], wanted[:most]
    if not (are_few or if_unsure) or not len(unused) or not len(wanted) or _has_swapped_columns(table, unused, wanted):
        return None
    found, place_of_row = table.keys.take(unused).distinct()
    sources, targets = respelt_pairs(found, wanted)
    # A second missing id that fits as well would come first in a search from the other end.
    last_targets = len(wanted) - 1 - respelt_pairs(found, wanted[::-1])[1]
    is_alone = (np.bincount(targets)[targets] == 1) & (targets == last_targets)
    if not is_alone.any():
        return None
    target_of = np.full(len(found), -1)
    target_of[sources[is_alone]] = targets[is_alone]
    paired = target_of[place_of_row] >= 0
    rows, ids = unused[paired], wanted.take(target_of[place_of_row][paired])
    keys = table.keys.take(rows)
    is_sure = are_few and differ_only_in_form(keys, ids) and not _known_elsewhere(data, table, keys)
    return Respelling(rows, ids, is_sure) if is_sure or if_unsure else None


def _has_swapped_columns(table: Table, unused: Ints, wanted: Column) -> bool:
    return table.name != "utt2uniq" and bool((wanted.find(table.values.take(unused[:1000])) >= 0).mean() > 0.5)


def _known_elsewhere(data: DataDir, table: Table, keys: Column) -> bool:
    others = (other for other in map(data.get, data.names) if other and other is not table)
    return any((keys.find(other.items()[0] if other.name == "spk2utt" else other.keys) >= 0).any() for other in others)
