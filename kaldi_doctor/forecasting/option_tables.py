"""The options that train.py and get_egs.sh take, and how their values are read. A trainer picks from these."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.train_options import MOST_FRAMES_IN_CHUNK, MOST_KALDI_JOBS, MOST_WIDTHS

OptionTable = Mapping[str, tuple[str, Callable[[str], Any]] | None]
"""For each option's name, the field of ChainOptions that it sets and the parser of its value.

None marks an option that is accepted but sets no field.
"""


def whole_between(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*[-+]?\d{1,20}\s*", text) or not least <= int(text) <= most:
            raise ValueError(f"expected a whole number from {least:,} to {most:,}")
        return int(text)

    return parse


def _widths(text: str) -> tuple[int, ...]:
    if text == "-1":
        raise ValueError("whole-utterance egs are modelled only for --trainer-script e2e")
    if text.count(",") >= MOST_WIDTHS:
        raise ValueError(f"the limit is {MOST_WIDTHS} widths")
    return tuple(map(whole_between(1, MOST_FRAMES_IN_CHUNK), _unspaced(text).split(",")))


def _unspaced(text: str) -> str:
    if re.search(r"\S\s+\S", text):
        raise ValueError("train.py passes it on without quotes, so the space stops the run; write it without spaces")
    return text


def _epochs(text: str) -> float:
    if not 0 <= float(text) <= 10_000:
        raise ValueError("expected a number from 0 to 10,000")
    return float(text)


def _boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError("expected true or false")
    return text == "true"


def _path(text: str) -> Path | None:
    return Path(text) if text.strip() else None


def _date(text: str) -> date:
    if (day := date.fromisoformat(text)).year < 2017:
        raise ValueError("Kaldi before 2017 is not modelled")
    return day


_context = whole_between(0, MOST_FRAMES_IN_CHUNK)
_edge_context = whole_between(-MOST_FRAMES_IN_CHUNK, MOST_FRAMES_IN_CHUNK)
_jobs = whole_between(1, MOST_KALDI_JOBS)
_signed = whole_between(-(2**31))

_TRAIN_MODELLED: OptionTable = {
    "egs.chunk-width": ("chunk_widths", _widths),
    "egs.chunk-left-context": ("chunk_left_context", _context),
    "egs.chunk-right-context": ("chunk_right_context", _context),
    "egs.chunk-left-context-initial": ("chunk_left_context_initial", _edge_context),
    "egs.chunk-right-context-final": ("chunk_right_context_final", _edge_context),
    "egs.dir": ("egs_dir", _path),
    "egs.stage": ("egs_stage", _signed),
    "egs.nj": ("first_split_jobs", whole_between(-1, MOST_KALDI_JOBS)),
    "chain.frame-subsampling-factor": ("subsampling", whole_between(1, 100)),
    "chain.alignment-subsampling-factor": ("alignment_subsampling", whole_between(1, 100)),
    "trainer.num-chunk-per-minibatch": ("minibatch_rule", lambda text: MinibatchRule.parse(_unspaced(text))),
    "trainer.frames-per-iter": ("frames_per_iter", whole_between(1, 10**15)),
    "trainer.num-epochs": ("num_epochs", _epochs),
    "trainer.srand": ("srand", whole_between(-(2**31), 2**31 - 1 - MOST_KALDI_JOBS)),
    "trainer.input-model": ("input_model", _path),
    "trainer.optimization.num-jobs-initial": ("num_jobs_initial", _jobs),
    "trainer.optimization.num-jobs-final": ("num_jobs_final", _jobs),
    "trainer.optimization.num-jobs-step": ("num_jobs_step", _jobs),
    "trainer.optimization.do-final-combination": ("final_combination", _boolean),
    "stage": ("stage", _signed),
    "exit-stage": ("exit_stage", _signed),
    "feat.online-ivector-dir": ("ivector_dir", _path),
    "feat-dir": ("feat_dir", _path),
    "lat-dir": ("lat_dir", _path),
    "tree-dir": ("tree_dir", _path),
    "dir": ("exp_dir", _path),
}
STAND_INS: OptionTable = {
    "trainer-script": None,
    "kaldi-date": ("kaldi_date", _date),
    "nj": ("nj", _jobs),
    "lat-nj": ("nj", _jobs),
    "per-utt": ("per_utt", _boolean),
    "model-left-context": ("model_left_context", _context),
    "model-right-context": ("model_right_context", _context),
    "ivectors": ("ivectors", _boolean),
}
"""kaldi-doctor's own options, which every trainer takes. Most stand in for directories that do not exist yet."""
_TRAIN_CHANGE_NO_COUNT = """
    chain-opts cleanup cleanup.preserve-model-interval cleanup.remove-egs cmd egs.cmd feat.cmvn-opts use-gpu
    chain.apply-deriv-weights chain.l2-regularize chain.leaky-hmm-coefficient chain.left-deriv-truncate
    chain.left-tolerance chain.lm-opts chain.right-tolerance chain.xent-regularize reporting.email reporting.interval
    trainer.add-option trainer.compute-per-dim-accuracy trainer.deriv-truncate-margin trainer.dropout-schedule
    trainer.lda.max-lda-jobs trainer.lda.rand-prune trainer.max-models-combine trainer.max-objective-evaluations
    trainer.max-param-change trainer.presoftmax-prior-scale-power trainer.samples-per-iter trainer.shuffle-buffer-size
    trainer.optimization.backstitch-training-interval trainer.optimization.backstitch-training-scale
    trainer.optimization.combine-sum-to-one-penalty trainer.optimization.final-effective-lrate
    trainer.optimization.initial-effective-lrate trainer.optimization.max-models-combine
    trainer.optimization.max-objective-evaluations trainer.optimization.momentum
    trainer.optimization.proportional-shrink trainer.optimization.shrink-saturation-threshold
    trainer.optimization.shrink-value
"""
TRAIN_PY_OPTIONS: OptionTable = {**_TRAIN_MODELLED, **dict.fromkeys([*_TRAIN_CHANGE_NO_COUNT.split(), "egs.opts"])}

_EGS_MODELLED: OptionTable = {
    "frames-overlap-per-eg": ("overlap", _context),
    "num-utts-subset": ("num_utts_subset", whole_between(1)),
    "num-valid-egs-combine": ("num_valid_egs_combine", whole_between(0)),
    "num-train-egs-combine": ("num_train_egs_combine", whole_between(0)),
    "num-egs-diagnostic": ("num_egs_diagnostic", whole_between(0)),
    "nj": ("egs_script_jobs", _jobs),
    "compress": ("compress", _boolean),
    "constrained": ("constrained", _boolean),
}
EGS_NOT_MODELLED = ("config", "deriv-weights-scp")
_EGS_CHANGE_NO_COUNT = """
    acwt generate-egs-scp lattice-lm-scale lattice-prune-beam max-jobs-run max-shuffle-jobs-run online-cmvn
"""
_EGS_OVERRIDDEN_BY_TRAINER = """
    alignment-subsampling-factor cmd cmvn-opts frame-subsampling-factor frames-per-eg frames-per-iter left-context
    left-context-initial left-tolerance online-ivector-dir right-context right-context-final right-tolerance srand stage
"""
EGS_OVERRIDDEN = _EGS_OVERRIDDEN_BY_TRAINER.split()
GET_EGS_OPTIONS: OptionTable = {
    **_EGS_MODELLED,
    **dict.fromkeys([*EGS_NOT_MODELLED, *_EGS_CHANGE_NO_COUNT.split(), *EGS_OVERRIDDEN]),
}
