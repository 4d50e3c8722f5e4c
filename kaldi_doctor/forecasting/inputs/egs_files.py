"""Counting the egs in a file such as cegs.1.ark or egs.1.ark, from the few bytes of each that give its type."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.forecasting.replay.eg_types import EgType

_BLOCK = 1 << 22
# A list of indexes starts with its length and its first time. A time far from 0 is escaped with 127.
_INPUT = re.compile(rb"<NnetIo> input <I1V> \x04(....)(?:\x7f\x04....\x04(....)|(.))", re.DOTALL)
_CHAIN_OUTPUT = rb"<NnetChainSup> \S+ <I1V> \x04(....).(.).*?<LabelDim> \x04(....)"
# The targets are a sparse, a plain or a compressed matrix.
_PLAIN_OUTPUT = rb"<NnetIo> output <I1V> \x04(....).(?=(.)).*?(?:SM .{5}SV \x04|FM .{5}\x04|CM[23]? .{12})(....)"
_FORMS = {"cegs": (b"</Nnet3ChainEg> ", _CHAIN_OUTPUT), "egs": (b"</Nnet3Eg> ", _PLAIN_OUTPUT)}


class EgsFile(NamedTuple):
    counts: Counter[EgType]
    pdfs: int | None


def _number(content: bytes) -> int:
    return int.from_bytes(content, "little", signed=True)


def count_egs(path: Path, suffix: str, subsampling: int) -> EgsFile:
    """An eg that is cut off does not count. `subsampling` serves for egs of one output, which do not show it."""
    counts: Counter[EgType] = Counter()
    pdfs, rest = None, b""
    end, targets = _FORMS[suffix][0], re.compile(_FORMS[suffix][1], re.DOTALL)
    with path.open("rb") as file:
        while len(rest) < 16 * _BLOCK and (block := file.read(_BLOCK)):
            *egs, rest = (rest + block).split(end)
            for eg in egs:
                if (features := _INPUT.search(eg)) and (output := targets.search(eg)):
                    outputs, left = _number(output[1]), -_number(features[2] or features[3])
                    width = outputs * (_number(output[2]) if outputs > 1 else subsampling)
                    counts[EgType(width, left, _number(features[1]) - width - left)] += 1
                    pdfs = _number(output[3])
    return EgsFile(counts, pdfs)
