"""What can be wrong with any FST of a lang directory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import REMAKE, Symbols
from kaldi_doctor.checks.offers import unused_path
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.fst import Fst

FST_UNUSABLE = Rule(
    "lang-fst-unusable",
    "error",
    "L.fst, L_disambig.fst or G.fst is cut short, is of a type that Kaldi does not read, or accepts nothing.",
    effect="training or graph building stops",
    advice="make it again, and read the output of that step: utils/prepare_lang.sh for L, utils/format_lm.sh for G",
)
FST_UNSORTED = Rule(
    "lang-fst-unsorted",
    "error",
    "The arcs of L are not sorted by their words, or those of G by their input.",
    effect="validate_lang.pl stops, and composing the two may",
    advice="sort it with fstarcsort",
)
FST_OTHER_SYMBOLS = Rule(
    "lang-fst-other-symbols",
    "error",
    "An FST was made with another words.txt or phones.txt than the one beside it.",
    effect="its ids stand for other words or phones, or for none, and those paths are lost without a message",
    advice=REMAKE,
)
RULES = (FST_UNUSABLE, FST_UNSORTED, FST_OTHER_SYMBOLS)


def check_sorting(path: Path, fst: Fst, side: Literal["input", "output"]) -> Iterator[Finding]:
    if not fst.is_sorted(side):
        copy = unused_path(Path(f"{path}.bak"))
        script = f'cp "$0" "$1" && fstarcsort --sort_type={side[0]}label "$1" "$0"'
        hint = Hint(f"sort it, keeping a copy as {copy.name}", ["sh", "-c", script, path, copy])
        yield FST_UNSORTED.finding(f"{path.name} is not sorted by its {side} labels", file=path, hint=hint)


def check_labels(path: Path, labels: Ints, symbols: Symbols, hint: str | None = None) -> Iterator[Finding]:
    if len(unknown := labels[(symbols.rows_of(labels) < 0) & (labels > 0)]):
        ids = list(map(str, np.unique(unknown)))
        message = f"{path.name} has {counted(len(ids), 'id')} that {symbols.table.name} lacks: {listed(ids)}"
        yield FST_OTHER_SYMBOLS.finding(message, file=path, ids=ids, hint=hint)
