"""What decides in a tree and a transition model whether they fit each other, the lattices and the network."""

import re
import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.core.rules import Rule

_LARGEST_READ = 1 << 25
"""The transition model comes first in a model file, and is far smaller than this."""
_BINARY = b"\0B"

MODEL_DAMAGED = Rule(
    "model-damaged",
    "error",
    "A tree, model or graph is empty, cut off or a file of another kind",
    effect="the first program that reads it dies",
    advice="run the step that writes it again",
)

_State = list[int]
"""The states to which the transitions of an HMM state lead."""


class Transitions(NamedTuple):
    pdfs: int
    phones: frozenset[int]
    fewest_frames: int
    """The least that the shortest phone takes."""
    may_repeat: bytes
    """For each transition id, whether it can stand twice in a row. Place 0 is unused."""

    def lacks(self, ids: Sequence[int]) -> bool:
        return max(ids, default=0) >= len(self.may_repeat)

    def could_give(self, ids: Sequence[int]) -> bool:
        return not self.lacks(ids) and all(self.may_repeat[one] for one, other in pairwise(ids) if one == other)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_LARGEST_READ)


def tree_leaves(path: Path) -> int:
    """The number of pdfs. Raises ValueError if the file is no whole tree."""
    content = _head(path)
    if not content.removeprefix(_BINARY).startswith(b"ContextDependency") or b"EndContextDependency" not in content:
        raise ValueError("is not a whole tree")
    if content.startswith(_BINARY):
        leaves = [int.from_bytes(n, "little", signed=True) for n in re.findall(rb"CE \x04(....)", content, re.DOTALL)]
    else:
        leaves = list(map(int, re.findall(rb"CE (\d{1,9})", content)))
    return max(leaves, default=-1) + 1


def read_transitions(path: Path) -> Transitions:
    """Raises ValueError if the file does not start with a whole transition model."""
    content = _head(path)
    try:
        if not content.removeprefix(_BINARY).startswith(b"<TransitionModel>"):
            raise ValueError
        content = content[: content.index(b"</TransitionModel>")]
        hmms, tuples = _binary_model(content) if content.startswith(_BINARY) else _text_model(content.decode())
        may_repeat = bytearray(1)
        for phone, state, *_ in tuples:
            hmm = hmms[phone]
            may_repeat.extend(target == state or (state, target) == (0, len(hmm) - 1) for target in hmm[state])
        pdfs = max(max(each[2:]) for each in tuples) + 1
        return Transitions(pdfs, frozenset(hmms), min(map(_fewest_frames, hmms.values())), bytes(may_repeat))
    except (ValueError, LookupError, StopIteration, struct.error):
        raise ValueError("does not start with a whole transition model") from None


def _binary_model(content: bytes) -> tuple[dict[int, list[_State]], list[tuple[int, ...]]]:
    """Each phone's HMM, and the phone, state and pdfs of each transition state."""
    place, vectors = content.index(b"<Topology> ") + len(b"<Topology> "), []
    for _ in range(2):
        (count,) = struct.unpack_from("<xi", content, place)
        vectors.append(struct.unpack_from(f"<{count}i", content, place + 5))
        place += 5 + 4 * count
    numbers = _numbers(content[place : content.index(b"</Topology> ", place)])
    # Where a self-loop has a pdf of its own, -1 comes first.
    entries, pdfs = (next(numbers), 2) if (first := next(numbers)) < 0 else (first, 1)
    hmms: list[list[_State]] = []
    for _ in range(entries):
        hmms.append([])
        for _ in range(next(numbers)):
            *_, arcs = [next(numbers) for _ in range(pdfs + 1)]
            hmms[-1].append([next(numbers) for _ in range(2 * arcs)][::2])
    if not (table := re.search(rb"<(Triples|Tuples)> \x04....(.*)</\1>", content, re.DOTALL)):
        raise ValueError
    columns = 3 if table[1] == b"Triples" else 4
    phones, entry_of = vectors
    return {phone: hmms[entry_of[phone]] for phone in phones}, list(struct.iter_unpack("<" + "xi" * columns, table[2]))


def _numbers(content: bytes) -> Iterator[int]:
    return (number for (number,) in struct.iter_unpack("<xi", content))


def _text_model(text: str) -> tuple[dict[int, list[_State]], list[tuple[int, ...]]]:
    hmms: dict[int, list[_State]] = {}
    for phones, entry in re.findall(r"<ForPhones>(.*?)</ForPhones>(.*?)</TopologyEntry>", text, re.DOTALL):
        hmm = [list(map(int, re.findall(r"<Transition> (\d+)", state))) for state in entry.split("<State>")[1:]]
        hmms |= dict.fromkeys(map(int, phones.split()), hmm)
    lines = re.split("</?(?:Triples|Tuples)>", text)[1].strip().splitlines()[1:]
    return hmms, [tuple(map(int, line.split())) for line in lines]


def _fewest_frames(hmm: list[_State]) -> int:
    reached = {0}
    for frames in range(len(hmm)):
        if len(hmm) - 1 in reached:
            return frames
        reached = {target for state in reached for target in hmm[state]}
    raise ValueError
