"""The options of chain2's three egs scripts and of its train.sh, on one command line."""

from dataclasses import dataclass

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.option_tables import (
    GET_EGS_OPTIONS,
    TRAIN_PY_OPTIONS,
    OptionTable,
    boolean,
    context,
    edge_context,
    job_count,
    number,
    picked_from,
    signed,
    whole_between,
)
from kaldi_doctor.forecasting.stages import RunLayout
from kaldi_doctor.forecasting.train_options import ChainOptions, contexts_on_side
from kaldi_doctor.forecasting.trainer import ShellScript


@dataclass(frozen=True)
class Chain2Options(ChainOptions):
    layout: RunLayout = RunLayout(egs_stage=None, model_suffix="raw", output="output-default")  # noqa: RUF009
    chunk_widths: tuple[int, ...] = (150,)
    minibatch_rule: MinibatchRule = MinibatchRule.parse("32")  # noqa: RUF009 (immutable)
    frames_per_iter: int = 3_000_000
    num_epochs: float = 4.0
    num_jobs_final: int = 1
    stage: int = -2
    initial_lrate: float = 0.001
    final_lrate: float = 0.0001
    xent_regularize: float = 0.1
    leaky_hmm: float = 0.1
    cmd: str = "run.pl"

    left_context: int = 0
    right_context: int = 0
    lang: str = "default"
    raw_srand: int | None = None
    process_srand: int | None = None
    process_jobs: int = 5
    process_buffer: int = 5000
    num_repeats: int = 1
    num_blocks: int = 256

    @property
    def applies_cmvn(self) -> bool:
        return "true" in self.cmvn_opts

    @property
    def added_to_training(self) -> list[tuple[str, str]]:
        given = dict(self.given)
        return [(name, given[name]) for name in ("parallel-train-opts", "verbose-opt") if given.get(name, "").strip()]

    def eg_contexts(self) -> tuple[list[int], list[int]]:
        return (
            contexts_on_side(0, self.left_context, self.chunk_left_context_initial),
            contexts_on_side(0, self.right_context, self.chunk_right_context_final),
        )


def chain2(options: ChainOptions) -> Chain2Options:
    assert isinstance(options, Chain2Options)
    return options


def _tolerance(text: str) -> int:
    return signed(text) if text else Chain2Options.left_tolerance


def _wants_gpu(text: str) -> bool:
    if text not in ("yes", "no", "optional", "wait"):
        raise ValueError("expected yes, no, optional or wait")
    return text in ("yes", "wait")


def _one_language(text: str) -> None:
    if boolean(text):
        raise ValueError("multilingual training is not modelled")


_seed = whole_between(0, 2**30)
_RAW: OptionTable = {
    **picked_from(GET_EGS_OPTIONS, "acwt compress config constrained deriv-weights-scp max-jobs-run"),
    **picked_from(GET_EGS_OPTIONS, "lattice-lm-scale lattice-prune-beam"),
    **picked_from(TRAIN_PY_OPTIONS, "alignment-subsampling-factor frame-subsampling-factor", "chain."),
    **picked_from(TRAIN_PY_OPTIONS, "cmvn-opts online-ivector-dir", "feat."),
    **picked_from(TRAIN_PY_OPTIONS, "feat-dir lat-dir egs.cmd egs.stage"),
    "frames-per-chunk": TRAIN_PY_OPTIONS["egs.chunk-width"],
    "lang": ("lang", str),
    "left-context": ("left_context", context),
    "right-context": ("right_context", context),
    "left-context-initial": ("chunk_left_context_initial", edge_context),
    "right-context-final": ("chunk_right_context_final", edge_context),
    "left-tolerance": ("left_tolerance", _tolerance),
    "right-tolerance": ("right_tolerance", _tolerance),
    "raw-srand": ("raw_srand", _seed),
}
_PROCESS: OptionTable = {
    **picked_from(GET_EGS_OPTIONS, "num-utts-subset"),
    "num-repeats": ("num_repeats", whole_between(1, 1000)),
    "process-nj": ("process_jobs", job_count),
    "process-shuffle-buffer-size": ("process_buffer", whole_between(0, 10**8)),
    "process-srand": ("process_srand", _seed),
}
_RANDOMIZE: OptionTable = {
    "frames-per-job": TRAIN_PY_OPTIONS["trainer.frames-per-iter"],
    "num-blocks": ("num_blocks", whole_between(1, 100_000)),
    "groups-per-block": None,
    "num-groups-combine": None,
}
_OPTIMIZATION = (
    "final-effective-lrate initial-effective-lrate max-models-combine momentum num-jobs-final num-jobs-initial"
)
_TRAIN: OptionTable = {
    **picked_from(TRAIN_PY_OPTIONS, "cmd dir stage"),
    **picked_from(TRAIN_PY_OPTIONS, "apply-deriv-weights leaky-hmm-coefficient xent-regularize", "chain."),
    **picked_from(
        TRAIN_PY_OPTIONS, "dropout-schedule max-param-change num-epochs shuffle-buffer-size srand", "trainer."
    ),
    **picked_from(TRAIN_PY_OPTIONS, _OPTIMIZATION, "trainer.optimization."),
    **dict.fromkeys(["common-opts", "gpu-cmd-opt", "max-iters-combine", "memory-compression-level"]),
    **dict.fromkeys(["parallel-train-opts", "verbose-opt"]),
    "diagnostic-period": ("", whole_between(1)),
    "l2-regularize": ("", lambda text: number(text or "0")),
    "minibatch-size": TRAIN_PY_OPTIONS["trainer.num-chunk-per-minibatch"],
    "multilingual-eg": ("", _one_language),
    "out-of-range-regularize": ("", number),
    "print-interval": ("", whole_between(1)),
    "use-gpu": ("use_gpu", _wants_gpu),
}
CHAIN2_OPTIONS: OptionTable = {**_RAW, **_PROCESS, **_RANDOMIZE, **_TRAIN}

_OF_EGS_SCRIPTS = {"cmd": "egs.cmd", "stage": "egs.stage"}
_OF_PROCESS = {name: f"process-{name}" for name in ("nj", "shuffle-buffer-size", "srand")}
CHAIN2_SCRIPTS = (
    ShellScript("get_raw_egs.sh", _RAW, ("feat-dir", "dir", "lat-dir", ""), {**_OF_EGS_SCRIPTS, "srand": "raw-srand"}),
    ShellScript("process_egs.sh", _PROCESS, ("", ""), {**_OF_EGS_SCRIPTS, **_OF_PROCESS, "compress": ""}),
    ShellScript("randomize_egs.sh", _RANDOMIZE, ("", ""), dict.fromkeys(["cmd", "srand", "stage"], "")),
    ShellScript("chain2/train.sh", _TRAIN, ("", "dir"), {"srand": ""}),
)
