"""Find in one pass which of several hundred templates can occur in a block, so that only those are searched for.

A template's anchor is its longest literal part. The block is cut into words of four bytes, which are hashed into a
table. An anchor can start at any of the four bytes of a word, so it is cut into words in four ways. If the table has
all the words of one of them, the anchor may be in the block.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.logs.template import Template

_WORD = 4
_WORDS_PER_SHIFT = 8
_BITS = 18
_MULTIPLIER = np.uint32(0x9E3779B1)


def _slots(text: bytes) -> NDArray[np.uint32]:
    hashed = np.frombuffer(text, np.uint32, len(text) // _WORD) * _MULTIPLIER
    hashed >>= 32 - _BITS
    return hashed


def _words(anchor: bytes, shift: int) -> bytes:
    """The anchor's words, repeated or cut to a fixed number. One too short for a word gets zeros, which always pass."""
    shifted = anchor[shift:]
    whole = shifted[: len(shifted) - len(shifted) % _WORD] or bytes(_WORD)
    return (whole * _WORDS_PER_SHIFT)[: _WORD * _WORDS_PER_SHIFT]


class TemplatePrefilter:
    def __init__(self, templates: Iterable[Template]) -> None:
        self._templates = list(dict.fromkeys(templates))
        words = b"".join(_words(each.anchor, shift) for each in self._templates for shift in range(_WORD))
        self._needed = _slots(words).astype(np.intp).reshape(-1, _WORDS_PER_SHIFT)
        """A row for each template and shift."""
        self._first_needed = self._needed[:, 0].copy()

    def candidates(self, squeezed: bytes) -> set[Template]:
        """Every template that occurs, and a few that do not."""
        present = np.zeros(1 << _BITS, bool)
        present[0] = True
        present[_slots(squeezed).astype(np.intp)] = True
        rows = np.flatnonzero(present[self._first_needed])  # in a small log, few get past their first word
        passing = rows[present[self._needed[rows]].all(axis=1)]
        return {self._templates[row // _WORD] for row in passing.tolist()}
