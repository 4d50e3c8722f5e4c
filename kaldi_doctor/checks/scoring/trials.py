"""The trials of speaker recognition: an enrolled model or utterance, a test utterance and a label."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.scoring.rules import UNUSABLE
from kaldi_doctor.checks.scoring.scoring_file import ScoringFile
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.column import Column

_SKIPPED = "ivector-plda-scoring skips these trials and exits 0; labels that are pasted beside its scores then shift"


def check_trials(file: ScoringFile) -> Iterator[Finding]:
    table = file.table
    if len(table) == 1 and table.field_counts[0] == 1 and table.numbers(0)[0] > 0:
        return  # keyword search keeps a count of seconds under this name
    enrolled, tested, labels = map(table.field, range(3))
    is_target, is_nontarget = labels.equals(b"target"), labels.equals(b"nontarget")
    if not (is_target | is_nontarget).any() and (table.field_counts == 3).all() and _are_flags(enrolled):
        hint = "write each line as the two ids, then target for 1 and nontarget for 0"
        yield from file.refuse(file.is_entry, "with the label first, as in VoxCeleb's own lists", hint=hint)
        return
    yield from file.refuse(table.field_counts < 2, "without two ids")
    if (table.field_counts > 2).any():
        what, effect = "whose third field is not target or nontarget", "compute-eer stops at any other label"
        was_entry = file.is_entry.copy()
        yield from (refused := list(file.refuse(~is_target & ~is_nontarget, what, effect=effect)))
        file.is_entry = was_entry  # their ids are still worth checking
        if not refused and not (is_target.any() and is_nontarget.any()):
            message = f"there is no {'nontarget' if is_target.any() else 'target'} trial, so compute-eer stops"
            yield UNUSABLE.finding(message, file=table.path, table=table.name)
    kinds = [file.own("utterance"), file.own("speaker")]
    of_tests, of_models = file.match(tested, kinds), file.match(enrolled, kinds)
    if of_tests:
        yield from file.unknown_ids(tested, *of_tests, _SKIPPED)
    elif not of_models:
        yield from file.other_ids(tested, kinds[0])
    # The first ids often belong to another directory, and a few of them may be here by chance.
    if of_models and np.count_nonzero(of_models[1] >= 0) > len(table) / 2:
        yield from file.unknown_ids(enrolled, *of_models, _SKIPPED)


def _are_flags(values: Column) -> bool:
    return bool((values.equals(b"0") | values.equals(b"1")).all())
