"""Counting the egs in a file such as cegs.1.ark, from the few bytes of each that give its type."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.forecasting.replay.eg_types import EgType

_BLOCK = 1 << 22
_END = b"</Nnet3ChainEg> "
# A list of indexes starts with its length and its first time. A time far from 0 is escaped with 127.
_INPUT = re.compile(rb"<NnetIo> input <I1V> \x04(....)(?:\x7f\x04....\x04(....)|(.))", re.DOTALL)
_OUTPUT = re.compile(rb"<NnetChainSup> \S+ <I1V> \x04(....).(.).*?<LabelDim> \x04(....)", re.DOTALL)


class EgsFile(NamedTuple):
    counts: Counter[EgType]
    pdfs: int | None


def _number(content: bytes) -> int:
    return int.from_bytes(content, "little", signed=True)


def count_egs(path: Path, subsampling: int) -> EgsFile:
    """An eg that is cut off does not count. `subsampling` serves for egs of one output, which do not show it."""
    counts: Counter[EgType] = Counter()
    pdfs, rest = None, b""
    with path.open("rb") as file:
        while len(rest) < 16 * _BLOCK and (block := file.read(_BLOCK)):
            *egs, rest = (rest + block).split(_END)
            for eg in egs:
                if (features := _INPUT.search(eg)) and (output := _OUTPUT.search(eg)):
                    outputs, left = _number(output[1]), -_number(features[2] or features[3])
                    width = outputs * (_number(output[2]) if outputs > 1 else subsampling)
                    counts[EgType(width, left, _number(features[1]) - width - left)] += 1
                    pdfs = _number(output[3])
    return EgsFile(counts, pdfs)
