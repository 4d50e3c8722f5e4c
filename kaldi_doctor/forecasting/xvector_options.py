"""The options of sid/nnet3/xvector/get_egs.sh, together with those of train_raw_dnn.py."""

from dataclasses import dataclass
from typing import ClassVar

from kaldi_doctor.forecasting.nnet3_options import RAW_DNN_OPTIONS, RAW_LAYOUT, FrameLevelOptions
from kaldi_doctor.forecasting.option_tables import GET_EGS_OPTIONS, OptionTable, boolean, picked_from, whole_between
from kaldi_doctor.forecasting.stages import RunLayout
from kaldi_doctor.forecasting.train_options import ChainOptions

_LONGEST_CHUNK = 1_000_000


@dataclass(frozen=True)
class XvectorOptions(FrameLevelOptions):
    no_effect_on_egs: ClassVar[str] = f"{FrameLevelOptions.no_effect_on_egs} frames_per_eg"

    layout: RunLayout = RAW_LAYOUT._replace(egs_stage=None)  # noqa: RUF009 (immutable)
    chunk_widths: tuple[int, ...] = (1,)
    """To the trainer, an eg is one frame with a long right context."""
    samples_per_iter: int | None = None
    frames_per_iter: int = 10_000_000
    diagnostic_frames: int = 100_000
    computes_priors: bool = False

    frames_per_eg: int = 8
    least_width: int = 50
    most_width: int = 300
    num_repeats: int = 1
    diagnostic_archives: int = 3
    lengths_from_vad: bool = False

    @property
    def applies_cmvn(self) -> bool:
        return False

    def eg_contexts(self) -> tuple[list[int], list[int]]:
        return [0], [self.least_width]


def xvector(options: ChainOptions) -> XvectorOptions:
    assert isinstance(options, XvectorOptions)
    return options


EGS_SCRIPT_OPTIONS: OptionTable = {
    **picked_from(GET_EGS_OPTIONS, "compress config nj"),
    "frames-per-iter": ("frames_per_iter", whole_between(1, 10**15)),
    "frames-per-iter-diagnostic": ("diagnostic_frames", whole_between(1, 10**15)),
    "max-frames-per-chunk": ("most_width", whole_between(1, _LONGEST_CHUNK)),
    "min-frames-per-chunk": ("least_width", whole_between(1, _LONGEST_CHUNK)),
    "num-diagnostic-archives": ("diagnostic_archives", whole_between(1, 10_000)),
    "num-heldout-utts": ("num_utts_subset", whole_between(1)),
    "num-repeats": ("num_repeats", whole_between(1)),
}
XVECTOR_OPTIONS: OptionTable = {
    **RAW_DNN_OPTIONS,
    **EGS_SCRIPT_OPTIONS,
    "egs.frames-per-eg": ("frames_per_eg", whole_between(1)),
    "trainer.samples-per-iter": ("", whole_between(1, 10**12)),
    "lengths-from-vad": ("lengths_from_vad", boolean),
}
