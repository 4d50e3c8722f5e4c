"""Find the utterances that leave an encoder with too few frames for their CTC labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.toolkits.batching.batches import Batches, ExampleLengths
from kaldi_doctor.toolkits.batching.common_rules import BATCH_TOO_SHORT, CTC_TOO_FEW_FRAMES, NOT_CHECKED
from kaldi_doctor.toolkits.batching.examples import Examples

Layers = Sequence[tuple[int, int]]
"""The kernel size and the stride of each convolution that shortens the input."""

CONVOLUTIONS: dict[str, Layers] = {
    "linear": (),
    "conv2d": ((3, 2), (3, 2)),
    "conv2d6": ((3, 2), (5, 3)),
    "conv2d8": ((3, 2), (3, 2), (3, 2)),
}
"""The values of encoder_conf.input_layer that mean the same in ESPnet, WeNet and FunASR."""


class Subsampling(NamedTuple):
    name: str
    layers: Layers

    def frames(self, frames: ExampleLengths) -> Ints:
        for kernel, stride in self.layers:
            frames = (frames - kernel) // stride + 1
        return np.maximum(frames, 0).astype(np.int64)

    def frames_in_batches(self, frames: ExampleLengths, batches: Batches) -> Ints:
        """ESPnet and FunASR cut the kernel's overhang from the end of the padded batch, not from each utterance."""
        result = np.zeros(len(frames), np.int64)
        strided = -(-frames[batches.rows] // np.prod([stride for _, stride in self.layers]))
        result[batches.rows] = np.minimum(strided, batches.per_row(self.frames(batches.longest(frames))))
        return result

    def too_short(self, frames: ExampleLengths, batches: Batches, examples: Examples, hint: str) -> Finding | None:
        """A convolution raises an exception if even the longest input of a batch is shorter than its kernel."""
        short = batches.take((self.frames(batches.longest(frames)) == 0) & (batches.sizes > 0))
        if not len(short):
            return None
        fewest = int(np.argmax(self.frames(np.arange(100)) > 0))
        message = (
            f"in {counted(len(short), 'batch', 'batches')} no utterance has the {fewest} frames "
            f"that the input layer {self.name} needs"
        )
        return examples.finding(BATCH_TOO_SHORT, np.unique(short.rows), message, hint=hint)


class CtcLoss(NamedTuple):
    subsampling: Subsampling
    weight: float
    zeroed: bool
    """Whether the toolkit takes an infinite loss for zero."""

    def too_few_frames(
        self, examples: Examples, trained: Flags, frames: Ints, needed: Ints, remark: str = ""
    ) -> Finding | None:
        """`frames` are those after the subsampling."""
        if not (short := trained & (frames < needed)).any():
            return None
        first = np.argmax(short)
        message = (
            f"{counted(int(short.sum()), 'utterance')} with too few frames for the CTC labels after "
            f"{self.subsampling.name}{remark}: the first needs {needed[first]:,} and has {frames[first]:,}"
        )
        if not self.zeroed:
            effect = "the loss is infinite, so the whole batch of each one is wasted"
        elif self.weight >= 1:
            effect = "the loss is infinite and is taken for zero, so the model learns nothing from them"
        else:
            return examples.finding(CTC_TOO_FEW_FRAMES, short, message)
        return examples.finding(CTC_TOO_FEW_FRAMES, short, message, severity="error", effect=effect)


def ctc_not_checked(unknown: str) -> Finding:
    message = f"the frames were not compared with the CTC labels, because {unknown} is not modelled"
    return NOT_CHECKED.finding(message, hint="look in the training log for an infinite or zero CTC loss")
