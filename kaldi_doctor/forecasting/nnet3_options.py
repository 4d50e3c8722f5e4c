"""The options of train_dnn.py, train_rnn.py and their raw forms, and of the egs scripts that they call."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.option_tables import (
    GET_EGS_OPTIONS,
    TRAIN_PY_OPTIONS,
    OptionTable,
    boolean,
    context,
    job_count,
    number,
    path,
    picked_from,
    signed,
    whole_between,
)
from kaldi_doctor.forecasting.stages import RunLayout
from kaldi_doctor.forecasting.train_options import MOST_FRAMES_IN_CHUNK, ChainOptions

ACOUSTIC_LAYOUT = RunLayout(init_stage=-5, egs_stage=-4, lda_stage=-3, egs_suffix="egs")
RAW_LAYOUT = RunLayout(model_suffix="raw", egs_suffix="egs")


@dataclass(frozen=True)
class FrameLevelOptions(ChainOptions):
    """With the defaults of train_dnn.py."""

    no_effect_on_egs: ClassVar[str] = f"{ChainOptions.no_effect_on_egs} computes_priors prior_jobs prior_egs"

    layout: RunLayout = ACOUSTIC_LAYOUT
    several_widths: bool = False
    """Without a list of widths, a training job takes one frame of each eg."""
    chunk_widths: tuple[int, ...] = (8,)
    minibatch_rule: MinibatchRule = MinibatchRule.parse("512")  # noqa: RUF009 (immutable)
    samples_per_iter: int | None = 400_000
    num_epochs: float = 8.0
    subsampling: int = 1
    alignment_subsampling: int = 1
    initial_lrate: float = 0.0003
    final_lrate: float = 0.00003
    egs_script_jobs: int = 6

    computes_priors: bool = True
    prior_jobs: int = 10
    prior_egs: int = 20_000
    valid_combine_frames: int = 0
    train_combine_frames: int = 60_000
    diagnostic_frames: int = 10_000
    writes_scp: bool = False

    targets: Path | None = None
    dense_targets: bool = True
    augmentation: str = ""
    valid_utts: int | None = None
    train_subset_utts: int | None = None

    @property
    def passes(self) -> int:
        return 1 if self.several_widths else self.chunk_widths[0]

    @property
    def jobs_per_archive(self) -> int:
        return 1

    @property
    def shift_context(self) -> int:
        return 0


def frame_level(options: ChainOptions) -> FrameLevelOptions:
    assert isinstance(options, FrameLevelOptions)
    return options


def as_raw(defaults: FrameLevelOptions) -> FrameLevelOptions:
    """The --length-tolerance of get_egs_targets.sh holds for the ivectors, and not for the targets."""
    return replace(defaults, layout=RAW_LAYOUT, computes_priors=False, ivector_tolerance=2)


def _one_width(text: str) -> tuple[int]:
    return (whole_between(1, MOST_FRAMES_IN_CHUNK)(text),)


def _size_or_default(text: str) -> int | None:
    return whole_between(1)(text) if text else None


DNN_DEFAULTS = FrameLevelOptions()
RNN_DEFAULTS = replace(
    DNN_DEFAULTS,
    several_widths=True,
    chunk_widths=(20,),
    chunk_left_context=40,
    minibatch_rule=MinibatchRule.parse("100"),
    samples_per_iter=20_000,
    momentum=0.5,
)

_AS_IN_TRAIN_PY = """
    cleanup cleanup.preserve-model-interval cleanup.remove-egs cmd dir egs.cmd egs.dir egs.opts egs.stage exit-stage
    feat-dir feat.cmvn-opts feat.online-ivector-dir reporting.email reporting.interval stage use-gpu
    trainer.add-option trainer.compute-per-dim-accuracy trainer.dropout-schedule trainer.input-model
    trainer.lda.max-lda-jobs trainer.lda.rand-prune trainer.max-models-combine trainer.max-objective-evaluations
    trainer.max-param-change trainer.num-epochs trainer.presoftmax-prior-scale-power trainer.shuffle-buffer-size
    trainer.srand
"""
_CHUNKS_AS_IN_TRAIN_PY = """
    egs.chunk-width egs.chunk-left-context egs.chunk-right-context egs.chunk-left-context-initial
    egs.chunk-right-context-final trainer.deriv-truncate-margin
"""
_OPTIMIZATION = [name for name in TRAIN_PY_OPTIONS if name.startswith("trainer.optimization.")]
_SHRINKING = [name for name in _OPTIMIZATION if name.startswith("trainer.optimization.shrink-")]
_MINIBATCH = TRAIN_PY_OPTIONS["trainer.num-chunk-per-minibatch"]

_COMMON: OptionTable = {
    **picked_from(TRAIN_PY_OPTIONS, _AS_IN_TRAIN_PY),
    **{name: TRAIN_PY_OPTIONS[name] for name in _OPTIMIZATION if name not in _SHRINKING},
    "trainer.samples-per-iter": ("samples_per_iter", whole_between(1, 10**12)),
    "trainer.prior-subset-size": ("prior_egs", whole_between(1)),
    "trainer.num-jobs-compute-prior": ("prior_jobs", job_count),
}
_DNN: OptionTable = {
    **_COMMON,
    "egs.frames-per-eg": ("chunk_widths", _one_width),
    "trainer.optimization.minibatch-size": _MINIBATCH,
}
_RNN: OptionTable = {
    **_COMMON,
    **picked_from(TRAIN_PY_OPTIONS, " ".join([_CHUNKS_AS_IN_TRAIN_PY, *_SHRINKING])),
    "trainer.rnn.num-chunk-per-minibatch": _MINIBATCH,
}
_WITHOUT_BACKSTITCH: OptionTable = {
    "trainer.optimization.backstitch-training-scale": ("", number),
    "trainer.optimization.backstitch-training-interval": ("", signed),
}
"""For the scripts that accept these and do not hand them on."""
_ACOUSTIC: OptionTable = {"ali-dir": ("lat_dir", path), "lang": None}
_RAW: OptionTable = {
    "targets-scp": ("targets", path),
    "use-dense-targets": ("dense_targets", boolean),
    "compute-average-posteriors": ("computes_priors", boolean),
    "nj": ("", signed),
}
DNN_OPTIONS: OptionTable = {**_DNN, **_ACOUSTIC, **_WITHOUT_BACKSTITCH}
RNN_OPTIONS: OptionTable = {**_RNN, **_ACOUSTIC}
RAW_RNN_OPTIONS: OptionTable = {**_RNN, **_RAW, **_WITHOUT_BACKSTITCH}
RAW_DNN_OPTIONS: OptionTable = {**_DNN, **_RAW, "image.augmentation-opts": ("augmentation", str.strip)}

_OVERRIDDEN = """
    cmd cmvn-opts frames-per-eg left-context left-context-initial online-ivector-dir right-context right-context-final
    samples-per-iter srand stage
"""
_EGS_COMMON: OptionTable = {
    **picked_from(GET_EGS_OPTIONS, "compress config nj num-utts-subset"),
    **dict.fromkeys(_OVERRIDDEN.split()),
    "frame-subsampling-factor": ("subsampling", whole_between(1, 100)),
    "generate-egs-scp": ("writes_scp", boolean),
    "num-frames-diagnostic": ("diagnostic_frames", whole_between(0)),
    "num-train-frames-combine": ("train_combine_frames", whole_between(0)),
    "num-valid-frames-combine": ("valid_combine_frames", whole_between(0)),
}
ALIGNED_EGS_OPTIONS: OptionTable = {**_EGS_COMMON, **picked_from(GET_EGS_OPTIONS, "online-cmvn")}
TARGETS_EGS_OPTIONS: OptionTable = {
    **_EGS_COMMON,
    **dict.fromkeys(["num-targets", "target-type"]),
    "length-tolerance": ("ivector_tolerance", context),
    "num-utts-subset-train": ("train_subset_utts", _size_or_default),
    "num-utts-subset-valid": ("valid_utts", _size_or_default),
}
