"""Whether the lexicons of a dictionary agree, and which of two is a leftover of prepare_lang.sh."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kaldi_doctor.checks.lang.dictionary.contents import STOPS, Dictionary, Lexicon
from kaldi_doctor.checks.lang.kinds import PLAIN, WITH_PROBABILITIES
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted

LEXICONS_DIFFER = Rule(
    "dict-lexicons-differ",
    "error",
    "Two lexicons do not have the same entries in the same order. prepare_lang.sh writes lexiconp.txt from "
    "lexicon.txt, or the reverse, and leaves it there, so this follows an edit of either.",
    effect=STOPS,
    advice="move the stale one away; prepare_lang.sh makes it again",
)

_COPYING_SECONDS = 0.25
"""Files that were copied or checked out together may be this far apart, in either order."""


def check_agreement(dictionary: Dictionary) -> Iterator[Finding]:
    for one, other in pairwise(dictionary.lexicons):
        if first_difference(one, other) is not None:
            yield _differing(dictionary, one, other)


def first_difference(one: Lexicon, other: Lexicon) -> int | None:
    """The first row at which the words or phones differ, or at which one lexicon has ended."""
    common = slice(min(len(one.table), len(other.table)))
    is_same = one.table.keys[common].equals(other.table.keys[common])
    stop = len(is_same) if is_same.all() else int(np.argmin(is_same))
    rows = np.flatnonzero(~one.pronunciations[:stop].equals(other.pronunciations[:stop]))
    differing = (int(row) for row, mine, theirs in zip(rows, one.entries(rows), other.entries(rows)) if mine != theirs)
    return next(differing, None if stop == len(one.table) == len(other.table) else stop)


def stale_lexicon(dictionary: Dictionary) -> str | None:
    """The lexicon that holds nothing of its owner's which the other lacks, if that is beyond doubt."""
    if [lexicon.table.name for lexicon in dictionary.lexicons] != [PLAIN, WITH_PROBABILITIES]:
        return None
    plain, weighted = dictionary.lexicons
    if first_difference(plain, weighted) is None:
        return None
    lead = plain.table.path.stat().st_mtime - weighted.table.path.stat().st_mtime
    mine, theirs = set(plain.entries()), set(weighted.entries())
    if (weighted.numbers[0] == 1).all():
        # A newer file with fewer entries may be one from which words were removed on purpose.
        if theirs == mine or (theirs < mine and lead > -_COPYING_SECONDS):
            return WITH_PROBABILITIES
        is_generated = weighted.table.values.starts_with(b"1.0\t").all()
        if is_generated and lead > _COPYING_SECONDS:
            return WITH_PROBABILITIES
    return PLAIN if mine == theirs or (mine < theirs and lead < _COPYING_SECONDS) else None


def _differing(dictionary: Dictionary, one: Lexicon, other: Lexicon) -> Finding:
    row = first_difference(one, other) or 0
    mine, theirs = set(one.entries()), set(other.entries())
    parts = [
        f"{counted(len(only), 'entry', 'entries')} only in {lexicon.table.name}, "
        f"such as {quoted(min(only).decode(errors='surrogateescape'))}"
        for lexicon, only in ((one, mine - theirs), (other, theirs - mine))
        if only
    ]
    how = "; ".join(parts) or "they have the same entries, in another order or with other repeats"
    if stale := stale_lexicon(dictionary):
        hint = Hint(
            f"{stale} is the stale one; set it aside, and prepare_lang.sh makes it again", dictionary.fix_command()
        )
    elif other.table.name == WITH_PROBABILITIES:
        hint = Hint(
            f"make the same edit in both, or move the one that you did not edit away; "
            f"without {WITH_PROBABILITIES}, every probability is 1"
        )
    else:
        hint = Hint("make the same edit in each lexicon, or run utils/dict_dir_add_pronprobs.sh again")
    return LEXICONS_DIFFER.finding(
        f"{other.table.name} differs from {one.table.name}: {how}",
        file=other.table.path,
        line=other.table.line(min(row, len(other.table) - 1)),
        table=other.table.name,
        count=max(len(mine ^ theirs), 1),
        hint=hint,
    )
