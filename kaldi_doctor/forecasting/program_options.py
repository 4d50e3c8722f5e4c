"""The options that the trainer hands on unread to Kaldi's programs, such as those inside --chain.lm-opts."""

import re
from collections.abc import Mapping
from pathlib import Path

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.train_options import ChainOptions

_TRUE, _FALSE = ("", "true", "t", "1"), ("false", "f", "0")
_WHOLE = "a whole number", r"[-+]?\d{1,9}"
_NUMBER = "a number", r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_BOOLEAN = "true or false", "|".join(_TRUE + _FALSE)
_ANY = "", ".*"

_EVERY_PROGRAM = {"verbose": _WHOLE, "print-args": _BOOLEAN}
_CMVN = {"norm-means": _BOOLEAN, "norm-vars": _BOOLEAN, "skip-dims": ("numbers between colons", r"(\d+(:\d+)*)?")}
_TRAIN_NUMBERS = """
    backstitch-training-scale batchnorm-stats-scale cuda-memory-proportion l2-regularize-factor max-param-change
    momentum
"""
_CHAIN_NUMBERS = "l2-regularize leaky-hmm-coefficient lwf-den-scale lwf-scale out-of-range-regularize xent-regularize"
_TRAIN_SWITCHES = """
    allocate-from-other allow-left-merge allow-right-merge backprop-in-place consolidate-model-update convert-addition
    extend-matrices initialize-undefined move-sizing-commands optimize optimize-row-ops propagate-in-place
    remove-assignments snip-row-ops split-row-ops
"""
_TRAIN_BOOLEANS = """
    binary binary-write-cache compiler.use-shortcut computation.debug cuda-cache-memory
    cuda-use-tensor-cores cuda-use-tf32-compute store-component-stats zero-component-stats
"""
_TRAIN_WHOLE_NUMBERS = """
    backstitch-training-interval compiler.cache-capacity optimization.max-deriv-time
    optimization.max-deriv-time-relative optimization.memory-compression-level optimization.min-deriv-time
    print-interval srand
"""
_TRAIN = {
    **dict.fromkeys(_TRAIN_NUMBERS.split(), _NUMBER),
    **dict.fromkeys([*_TRAIN_BOOLEANS.split(), *(f"optimization.{n}" for n in _TRAIN_SWITCHES.split())], _BOOLEAN),
    **dict.fromkeys(_TRAIN_WHOLE_NUMBERS.split(), _WHOLE),
    **dict.fromkeys(["read-cache", "write-cache", "use-gpu"], _ANY),
}
_OPTIONS: Mapping[str, Mapping[str, tuple[str, str]]] = {
    "apply-cmvn": {**_CMVN, "reverse": _BOOLEAN, "utt2spk": _ANY},
    "apply-cmvn-online": {
        **_CMVN,
        **dict.fromkeys(["cmn-window", "global-frames", "speaker-frames"], _WHOLE),
        "spk2utt": _ANY,
    },
    "chain-est-phone-lm": dict.fromkeys(["ngram-order", "no-prune-ngram-order", "num-extra-lm-states"], _WHOLE),
    "nnet3-train": _TRAIN,
    "nnet3-chain-train": {
        **_TRAIN,
        **dict.fromkeys(_CHAIN_NUMBERS.split(), _NUMBER),
        "apply-deriv-weights": _BOOLEAN,
        "numerator-graph-threads": _WHOLE,
    },
}


def program_settings(text: str) -> dict[str, str]:
    """By name, with those of a --config file that exists. A word that is no option stands under the empty name."""
    settings = _named(text.replace("'", "").replace('"', "").split())
    if (config := Path(settings.get("config", ""))).is_file():
        lines = (line.partition("#")[0].strip() for line in config.read_text(errors="replace").splitlines())
        del settings["config"]
        return _named([line for line in lines if line]) | settings
    return settings


def _named(words: list[str]) -> dict[str, str]:
    settings = {}
    for word in words:
        name, _, value = word.partition("=") if word.startswith("--") else ("", "", word)
        settings[name[2:].lower().replace("_", "-")] = value.strip()
    return settings


def program_objection(program: str, text: str) -> str | None:
    """Why the program would refuse these options."""
    known, settings = {**_EVERY_PROGRAM, **_OPTIONS[program], "config": _ANY}, program_settings(text)
    for name, value in settings.items():
        if not name:
            return f"{program} takes {quoted(value)} for a file; its options are written --name=value"
        if name not in known:
            return f"{program} has no option {quoted(f'--{name}')}"
        if not re.fullmatch(known[name][1], value, re.IGNORECASE):
            return f"{program} expects {known[name][0]} for --{name}, not {quoted(value)}"
    if "config" in settings:
        return None
    if _is_on(settings, "norm-vars", default=False) and not _is_on(settings, "norm-means", default=True):
        return f"{program} cannot normalize the variance without the mean"
    order, unpruned = int(settings.get("ngram-order", 4)), int(settings.get("no-prune-ngram-order", 3))
    if order < max(unpruned, 2):
        return f"--ngram-order is {order}, but must be at least 2 and at least --no-prune-ngram-order, {unpruned}"
    return None


def _is_on(settings: dict[str, str], name: str, *, default: bool) -> bool:
    return settings[name].lower() not in _FALSE if name in settings else default


def cmvn_program(options: ChainOptions) -> str:
    return "apply-cmvn-online" if options.online_cmvn else "apply-cmvn"


def needs_cmvn_stats(options: ChainOptions) -> bool:
    normalizes = _is_on(program_settings(options.cmvn_opts), "norm-means", default=True)
    return options.applies_cmvn and (options.online_cmvn or normalizes)
