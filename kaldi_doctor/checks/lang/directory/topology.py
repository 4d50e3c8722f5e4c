"""The file topo: whether Kaldi can read it, and whether it covers the phones."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.lang.directory.contents import Lang, Symbols
from kaldi_doctor.checks.lang.directory.phone_sets import spoken_phones
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed, quoted
from kaldi_doctor.tables.column import Column

BAD_TOPOLOGY = Rule(
    "lang-bad-topology",
    "error",
    "topo is malformed, or does not give each phone of phones.txt exactly one HMM.",
    effect="validate_lang.pl stops, or the program that makes the first model or the tree does",
    advice="write it again from phones/nonsilence.csl and phones/silence.csl, with utils/gen_topo.pl or, for a chain "
    "model, steps/nnet3/chain/gen_topo.py",
)

_ENTRY = re.compile(r"<TopologyEntry> <ForPhones> ((?:\d{1,9} )+)</ForPhones> ")
_STATE = re.compile(
    r"<State> (\d{1,9}) (<PdfClass> \d{1,9} |<ForwardPdfClass> \d{1,9} <SelfLoopPdfClass> \d{1,9} )?"
    r"((?:<Transition> \d{1,9} (?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)? )*)</State> "
)


class _Refused(Exception):
    """The arguments are the cause, and its offset in the text."""


def check_topology(lang: Lang, phones: Symbols) -> Iterator[Finding]:
    if not (table := lang.get("topo")):
        return
    text = "".join(f"{word} " for word in table.words)
    try:
        covered = Counter(_phones_of(text))
    except _Refused as refusal:
        cause, offset = refusal.args
        line = table.line_at(table.words.starts[min(text.count(" ", 0, offset), len(table.words) - 1)])
        yield BAD_TOPOLOGY.finding(cause, file=table.path, line=line, table="topo")
        return
    if (spoken := spoken_phones(lang)) is None:
        return
    wanted = set(phones.ids_of(Column.of(spoken)).tolist()) - {-1}
    faults = {
        "has no HMM for": wanted - covered.keys(),
        "has more than one HMM for": {phone for phone, count in covered.items() if count > 1},
        "has an HMM for what is no phone of silence or speech:": covered.keys() - wanted,
    }
    for what, ids in faults.items():
        if names := phones.named(np.array(sorted(ids), int)):
            yield BAD_TOPOLOGY.finding(f"topo {what} {listed(names, 6)}", file=table.path, table="topo", ids=names)


def _phones_of(text: str) -> Iterator[int]:
    """`text` has a single space after each token."""
    offset = _after("<Topology> ", text, 0)
    while entry := _ENTRY.match(text, offset):
        yield from map(int, entry[1].split())
        offset, states = entry.end(), []
        while state := _STATE.match(text, offset):
            states.append(state)
            offset = state.end()
        offset = _after("</TopologyEntry> ", text, offset)
        _require_sound_hmm(states, entry.start())
    if offset < len(text):
        _after("</Topology> ", text, offset)


def _after(token: str, text: str, offset: int) -> int:
    if not text.startswith(token, offset):
        raise _Refused(f"Kaldi cannot read on from {quoted(text[offset : offset + 70].strip() or 'the end')}", offset)
    return offset + len(token)


def _require_sound_hmm(states: list[re.Match[str]], offset: int) -> None:
    if len(states) < 2 or states[-1][2] or states[-1][3]:
        raise _Refused("an HMM needs an emitting state, and a last state with no pdf class and no transitions", offset)
    classes, entered = set(), {0}
    for number, state in enumerate(states):
        fields = state[3].split()
        targets, is_last = list(map(int, fields[1::3])), number == len(states) - 1
        faults = {
            "is out of order; states count from 0": int(state[1]) != number,
            "has no transition": not targets and not is_last,
            "has a transition of probability 0": 0 in map(float, fields[2::3]),
            "has a transition to no state, or two to the same": len({t for t in targets if t < len(states)})
            < len(targets),
            "has no pdf class, and so may not lead to the last state": not state[2] and len(states) - 1 in targets,
        }
        if what := next(filter(faults.get, faults), None):
            raise _Refused(f"state {state[1]} {what}", state.start())
        classes |= set(map(int, (state[2] or "").split()[1::2]))
        entered.update(targets)
    if len(entered) < len(states):
        raise _Refused("an HMM has a state that no transition leads to", offset)
    if not classes or max(classes) != len(classes) - 1:
        raise _Refused("the pdf classes of an HMM must count from 0 without a gap", offset)
