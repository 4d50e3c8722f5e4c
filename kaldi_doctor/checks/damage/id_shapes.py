"""Tell whether a word could be an id of a directory, from how its other ids are built."""

import re
from collections.abc import Callable

from kaldi_doctor.tables.column import Column

_SAMPLE = 500


def _shape(word: str) -> str:
    """As a-9 for ann-12: a stands for a run of letters and 9 for a run of digits. A plain number keeps its size."""
    return "9" * len(word) if word.isdigit() else re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", word))


def id_likeness(ids: Column, *, loosely: bool = True) -> Callable[[str], bool]:
    """A test that is true of a word built like one of the ids and, loosely, of any with both letters and digits."""
    shapes = set(map(_shape, ids[:: len(ids) // _SAMPLE + 1]))
    shortest = min((len(shape) for shape in shapes if shape.isdigit()), default=None)

    def is_like(word: str) -> bool:
        if (shape := _shape(word)).isdigit():
            return shortest is not None and len(shape) >= shortest
        return shape in shapes or (loosely and "9" in shape and "a" in shape)

    return is_like


def is_unmistakable(name: bytes) -> bool:
    """Whether an id is too unusual to stand in a transcript by chance."""
    return len(name) >= 12 or (len(name) >= 5 and bool(re.search(rb"\d", name)))
