"""The options that train.py and get_egs.sh take, and how their values are read. A trainer picks from these."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.train_options import MOST_FRAMES_IN_CHUNK, MOST_KALDI_JOBS, MOST_WIDTHS

OptionTable = Mapping[str, tuple[str, Callable[[str], Any]] | None]
"""For each option's name, the field of ChainOptions that it sets and the parser of its value.

An empty field marks an option whose value is only checked, and None one that takes any value.
"""


def whole_between(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*[-+]?\d{1,20}\s*", text) or not least <= int(text) <= most:
            raise ValueError(f"expected a whole number from {least:,} to {most:,}")
        return int(text)

    return parse


def widths(text: str) -> tuple[int, ...]:
    if text == "-1":
        raise ValueError("whole-utterance egs are modelled only for --trainer-script e2e")
    if text.count(",") >= MOST_WIDTHS:
        raise ValueError(f"the limit is {MOST_WIDTHS} widths")
    values = tuple(map(whole_between(1, MOST_FRAMES_IN_CHUNK), _unspaced(text).split(",")))
    if text != (plain := ",".join(map(str, values))):
        raise ValueError(f"the scripts compare and compute with it as it is written, so write {plain}")
    return values


def _unspaced(text: str) -> str:
    if re.search(r"\S\s+\S", text):
        raise ValueError("the script passes it on without quotes, so the space stops the run; write it without spaces")
    return text


def _epochs(text: str) -> float:
    if not 0 <= float(text) <= 10_000:
        raise ValueError("expected a number from 0 to 10,000")
    return float(text)


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("expected a number")
    return value


def _number_from(least: float, below: float = math.inf) -> Callable[[str], float]:
    """For an option of the egs script, to which an empty value means "not given"."""

    def parse(text: str) -> float:
        if not least <= (value := number(text or str(least))) < below:
            raise ValueError(f"expected at least {least}" + (f" and less than {below}" if below < math.inf else ""))
        return value

    return parse


def _wants_gpu(text: str) -> bool:
    if text not in ("yes", "no", "wait", "true", "false"):
        raise ValueError("expected yes, no, wait, true or false")
    return text not in ("no", "false")


def boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError("expected true or false")
    return text == "true"


def path(text: str) -> Path | None:
    return Path(text) if text.strip() else None


def _date(text: str) -> date:
    if (day := date.fromisoformat(text)).year < 2017:
        raise ValueError("Kaldi before 2017 is not modelled")
    return day


context = whole_between(0, MOST_FRAMES_IN_CHUNK)
edge_context = whole_between(-MOST_FRAMES_IN_CHUNK, MOST_FRAMES_IN_CHUNK)
job_count = whole_between(1, MOST_KALDI_JOBS)
signed = whole_between(-(2**31))

_TRAIN_MODELLED: OptionTable = {
    "egs.chunk-width": ("chunk_widths", widths),
    "egs.chunk-left-context": ("chunk_left_context", context),
    "egs.chunk-right-context": ("chunk_right_context", context),
    "egs.chunk-left-context-initial": ("chunk_left_context_initial", edge_context),
    "egs.chunk-right-context-final": ("chunk_right_context_final", edge_context),
    "egs.dir": ("egs_dir", path),
    "egs.stage": ("egs_stage", signed),
    "egs.nj": ("first_split_jobs", whole_between(-1, MOST_KALDI_JOBS)),
    "chain.frame-subsampling-factor": ("subsampling", whole_between(1, 100)),
    "chain.alignment-subsampling-factor": ("alignment_subsampling", whole_between(1, 100)),
    "trainer.num-chunk-per-minibatch": ("minibatch_rule", lambda text: MinibatchRule.parse(_unspaced(text))),
    "trainer.frames-per-iter": ("frames_per_iter", whole_between(1, 10**15)),
    "trainer.num-epochs": ("num_epochs", _epochs),
    "trainer.srand": ("srand", whole_between(-(2**31), 2**31 - 1 - MOST_KALDI_JOBS)),
    "trainer.input-model": ("input_model", path),
    "trainer.optimization.num-jobs-initial": ("num_jobs_initial", job_count),
    "trainer.optimization.num-jobs-final": ("num_jobs_final", job_count),
    "trainer.optimization.num-jobs-step": ("num_jobs_step", job_count),
    "trainer.optimization.do-final-combination": ("final_combination", boolean),
    "stage": ("stage", signed),
    "exit-stage": ("exit_stage", signed),
    "feat.online-ivector-dir": ("ivector_dir", path),
    "feat-dir": ("feat_dir", path),
    "lat-dir": ("lat_dir", path),
    "tree-dir": ("tree_dir", path),
    "dir": ("exp_dir", path),
}
STAND_INS: OptionTable = {
    "trainer-script": None,
    "recipe": None,
    "kaldi-date": ("kaldi_date", _date),
    "nj": ("nj", job_count),
    "lat-nj": ("nj", job_count),
    "per-utt": ("per_utt", boolean),
    "model-left-context": ("model_left_context", context),
    "model-right-context": ("model_right_context", context),
    "ivectors": ("ivectors", boolean),
}
"""kaldi-doctor's own options, which every trainer takes. Most stand in for directories that do not exist yet."""
_TRAIN_MAY_STOP: OptionTable = {
    "chain-opts": ("chain_opts", str),
    "chain.leaky-hmm-coefficient": ("leaky_hmm", number),
    "chain.left-tolerance": ("left_tolerance", signed),
    "chain.right-tolerance": ("right_tolerance", signed),
    "chain.lm-opts": ("lm_opts", str),
    "chain.xent-regularize": ("xent_regularize", number),
    "cleanup": ("cleanup", boolean),
    "cleanup.preserve-model-interval": ("preserve_interval", signed),
    "cmd": ("cmd", str.strip),
    "egs.cmd": ("egs_cmd", str.strip),
    "feat.cmvn-opts": ("cmvn_opts", str),
    "reporting.email": ("email", str.strip),
    "reporting.interval": ("reporting_interval", number),
    "trainer.dropout-schedule": ("dropout_schedule", str.strip),
    "trainer.lda.max-lda-jobs": ("lda_jobs", signed),
    "trainer.lda.rand-prune": ("lda_prune", number),
    "trainer.max-models-combine": ("max_models_combine", signed),
    "trainer.max-objective-evaluations": ("objective_evaluations", whole_between(0)),
    "trainer.max-param-change": ("max_param_change", number),
    "trainer.shuffle-buffer-size": ("shuffle_buffer", signed),
    "trainer.optimization.backstitch-training-interval": ("backstitch_interval", signed),
    "trainer.optimization.backstitch-training-scale": ("backstitch_scale", number),
    "trainer.optimization.final-effective-lrate": ("final_lrate", number),
    "trainer.optimization.initial-effective-lrate": ("initial_lrate", number),
    "trainer.optimization.max-models-combine": ("max_models_combine", signed),
    "trainer.optimization.max-objective-evaluations": ("objective_evaluations", whole_between(0)),
    "trainer.optimization.momentum": ("momentum", number),
    "trainer.optimization.proportional-shrink": ("proportional_shrink", number),
    "use-gpu": ("use_gpu", _wants_gpu),
}
_TRAIN_NUMBERS = """
    chain.l2-regularize trainer.presoftmax-prior-scale-power trainer.optimization.combine-sum-to-one-penalty
    trainer.optimization.shrink-saturation-threshold trainer.optimization.shrink-value
"""
_TRAIN_WHOLE_NUMBERS = "chain.left-deriv-truncate trainer.deriv-truncate-margin trainer.samples-per-iter"
_TRAIN_BOOLEANS = "chain.apply-deriv-weights cleanup.remove-egs trainer.compute-per-dim-accuracy"
TRAIN_PY_OPTIONS: OptionTable = {
    **_TRAIN_MODELLED,
    **_TRAIN_MAY_STOP,
    **dict.fromkeys(_TRAIN_NUMBERS.split(), ("", number)),
    **dict.fromkeys(_TRAIN_WHOLE_NUMBERS.split(), ("", signed)),
    **dict.fromkeys(_TRAIN_BOOLEANS.split(), ("", boolean)),
    **dict.fromkeys(["egs.opts", "trainer.add-option"]),
}

_EGS_MODELLED: OptionTable = {
    "frames-overlap-per-eg": ("overlap", context),
    "num-utts-subset": ("num_utts_subset", whole_between(1)),
    "num-valid-egs-combine": ("num_valid_egs_combine", whole_between(0)),
    "num-train-egs-combine": ("num_train_egs_combine", whole_between(0)),
    "num-egs-diagnostic": ("num_egs_diagnostic", whole_between(0)),
    "nj": ("egs_script_jobs", job_count),
    "compress": ("compress", boolean),
    "constrained": ("constrained", boolean),
    "online-cmvn": ("online_cmvn", boolean),
    "generate-egs-scp": ("", boolean),
    "acwt": ("", number),
    "lattice-lm-scale": ("", _number_from(0, below=1)),
    "lattice-prune-beam": ("", _number_from(0)),
    "max-jobs-run": ("", whole_between(1)),
    "max-shuffle-jobs-run": ("", whole_between(1)),
}
EGS_NOT_MODELLED = ("config", "deriv-weights-scp")
_EGS_OVERRIDDEN_BY_TRAINER = """
    alignment-subsampling-factor cmd cmvn-opts frame-subsampling-factor frames-per-eg frames-per-iter left-context
    left-context-initial left-tolerance online-ivector-dir right-context right-context-final right-tolerance srand stage
"""
GET_EGS_OPTIONS: OptionTable = {
    **_EGS_MODELLED,
    **dict.fromkeys([*EGS_NOT_MODELLED, *_EGS_OVERRIDDEN_BY_TRAINER.split()]),
}


def picked_from(table: OptionTable, names: str, prefix: str = "") -> OptionTable:
    """Those of another script's options that mean the same here, where their names lack the prefix."""
    return {name: table[prefix + name] for name in names.split()}
