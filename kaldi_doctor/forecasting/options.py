"""The options of a chain run, read from a train.py command line. Nothing here touches a file or numpy."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.minibatch import MinibatchRule

MOST_FRAMES_IN_CHUNK = 10_000
MOST_WIDTHS = 16
MOST_JOBS = 10_000

Script = Literal["chain", "e2e"]


@dataclass(frozen=True)
class ChainOptions:
    """What decides the counts, with train.py's defaults. None stands for "not given"."""

    chunk_widths: tuple[int, ...] = (20,)
    minibatch_rule: MinibatchRule = MinibatchRule.parse("128")  # noqa: RUF009 (immutable)
    frames_per_iter: int = 800_000
    num_epochs: float = 10.0
    num_jobs_initial: int = 1
    num_jobs_final: int = 8
    num_jobs_step: int = 1
    srand: int = 0
    subsampling: int = 3
    alignment_subsampling: int = 3
    chunk_left_context: int = 0
    chunk_right_context: int = 0
    chunk_left_context_initial: int = -1
    chunk_right_context_final: int = -1
    final_combination: bool = True
    stage: int = -4
    exit_stage: int | None = None
    egs_stage: int = 0
    first_split_jobs: int = 0

    feat_dir: Path | None = None
    lat_dir: Path | None = None
    tree_dir: Path | None = None
    exp_dir: Path | None = None
    ivector_dir: Path | None = None
    egs_dir: Path | None = None
    input_model: Path | None = None

    egs_opts: tuple[tuple[str, str], ...] = ()
    """All of --egs.opts, as names and values. The fields below hold those that matter."""
    overlap: int = 0
    num_utts_subset: int | None = None
    num_valid_egs_combine: int = 0
    num_train_egs_combine: int | None = None
    num_egs_diagnostic: int | None = None
    egs_script_jobs: int = 15
    compress: bool = True
    constrained: bool = True

    script: Script = "chain"
    kaldi_date: date = date.max
    nj: int | None = None
    per_utt: bool | None = None
    model_left_context: int | None = None
    model_right_context: int | None = None
    ivectors: bool | None = None

    @property
    def rounded_widths(self) -> tuple[int, ...]:
        """The chunk widths as Kaldi cuts them."""
        return tuple(map(self.rounded, self.chunk_widths))

    def rounded(self, frames: int) -> int:
        return -(-frames // self.subsampling) * self.subsampling

    @property
    def fewest_frames(self) -> int:
        """The shortest utterance that yields an eg. Flat-start training takes whole utterances of any length."""
        return 1 if self.script == "e2e" else min(self.rounded_widths)


def _whole(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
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
    return tuple(map(_whole(1, MOST_FRAMES_IN_CHUNK), _unspaced(text).split(",")))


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


def _script(text: str) -> Script:
    if "chain2" in text:
        raise ValueError("chain2 (steps/chain2/train.sh) makes its egs in another way and is not modelled")
    if (name := Path(text).name) not in ("chain", "train.py", "e2e", "train_e2e.py"):
        raise ValueError("expected chain or e2e")
    return "e2e" if "e2e" in name else "chain"


_context = _whole(0, MOST_FRAMES_IN_CHUNK)
_edge_context = _whole(-MOST_FRAMES_IN_CHUNK, MOST_FRAMES_IN_CHUNK)
_jobs = _whole(1, MOST_JOBS)
_signed = _whole(-(2**31))

_Fields = dict[str, tuple[str, Callable[[str], Any]]]

_MODELLED: _Fields = {
    "egs.chunk-width": ("chunk_widths", _widths),
    "egs.chunk-left-context": ("chunk_left_context", _context),
    "egs.chunk-right-context": ("chunk_right_context", _context),
    "egs.chunk-left-context-initial": ("chunk_left_context_initial", _edge_context),
    "egs.chunk-right-context-final": ("chunk_right_context_final", _edge_context),
    "egs.dir": ("egs_dir", _path),
    "egs.stage": ("egs_stage", _signed),
    "egs.nj": ("first_split_jobs", _whole(-1, MOST_JOBS)),
    "chain.frame-subsampling-factor": ("subsampling", _whole(1, 100)),
    "chain.alignment-subsampling-factor": ("alignment_subsampling", _whole(1, 100)),
    "trainer.num-chunk-per-minibatch": ("minibatch_rule", lambda text: MinibatchRule.parse(_unspaced(text))),
    "trainer.frames-per-iter": ("frames_per_iter", _whole(1, 10**15)),
    "trainer.num-epochs": ("num_epochs", _epochs),
    "trainer.srand": ("srand", _whole(-(2**31), 2**31 - 1 - MOST_JOBS)),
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
    "trainer-script": ("script", _script),
    "kaldi-date": ("kaldi_date", _date),
    "nj": ("nj", _jobs),
    "lat-nj": ("nj", _jobs),
    "per-utt": ("per_utt", _boolean),
    "model-left-context": ("model_left_context", _context),
    "model-right-context": ("model_right_context", _context),
    "ivectors": ("ivectors", _boolean),
}
_SWITCHES = ("per-utt", "ivectors")
_CHANGE_NO_COUNT = """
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
_OPTIONS = {*_MODELLED, *_CHANGE_NO_COUNT.split(), "egs.opts"}
_STAND_INS = {*_SWITCHES, "trainer-script", "kaldi-date", "nj", "lat-nj", "model-left-context", "model-right-context"}

_EGS_MODELLED: _Fields = {
    "frames-overlap-per-eg": ("overlap", _context),
    "num-utts-subset": ("num_utts_subset", _whole(1)),
    "num-valid-egs-combine": ("num_valid_egs_combine", _whole(0)),
    "num-train-egs-combine": ("num_train_egs_combine", _whole(0)),
    "num-egs-diagnostic": ("num_egs_diagnostic", _whole(0)),
    "nj": ("egs_script_jobs", _jobs),
    "compress": ("compress", _boolean),
    "constrained": ("constrained", _boolean),
}
EGS_NOT_MODELLED = ("config", "deriv-weights-scp")
_EGS_CHANGE_NO_COUNT = """
    acwt generate-egs-scp lattice-lm-scale lattice-prune-beam max-jobs-run max-shuffle-jobs-run normalize-egs
    online-cmvn
"""
_EGS_OVERRIDDEN_BY_TRAINER = """
    alignment-subsampling-factor cmd cmvn-opts frame-subsampling-factor frames-per-eg frames-per-iter left-context
    left-context-initial left-tolerance online-ivector-dir right-context right-context-final right-tolerance srand stage
"""
EGS_OVERRIDDEN = _EGS_OVERRIDDEN_BY_TRAINER.split()
_EGS_OPTIONS = {*_EGS_MODELLED, *EGS_NOT_MODELLED, *_EGS_CHANGE_NO_COUNT.split(), *EGS_OVERRIDDEN}


def split_command_line(words: Sequence[str], other_options: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """Separate paths from chain options. `other_options` are further names to suggest for a mistyped one."""
    paths, args = [], []
    for name, value in _scan(words, other_options):
        if name:
            args.append(f"--{name}={value}")
        elif Path(value).name in ("train.py", "train_e2e.py") or value.endswith("chain2/train.sh"):
            args.append(f"--trainer-script={value}")
        else:
            paths.append(value)
    return paths, args


def chain_options(given: ChainOptions | Sequence[str] | str) -> ChainOptions:
    """From train.py's options as a list or as one string."""
    if isinstance(given, ChainOptions):
        return given
    return parse_chain_args(shlex.split(given) if isinstance(given, str) else given)


def parse_chain_args(args: Sequence[str], base: ChainOptions | None = None) -> ChainOptions:
    """Read train.py's arguments, with or without the script's name, on top of the defaults or of `base`."""
    paths, args = split_command_line(args)
    if paths:
        raise DoctorError(f"{quoted(paths[0])} is neither an option nor the value of one")
    options = base or ChainOptions()
    for name, value in _scan(args):
        if name == "egs.opts":
            options = _with_egs_opts(options, value)
        elif name in _MODELLED:
            options = _with_value(options, _MODELLED, name, value)
    if options.script == "chain" and options.overlap >= options.rounded_widths[0]:
        raise DoctorError(
            f"--frames-overlap-per-eg {options.overlap} must be below the first chunk width, "
            f"{options.rounded_widths[0]}, or nnet3-chain-get-egs aborts"
        )
    return options


def _scan(words: Sequence[str], other_options: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """Each option's name and value. A word that belongs to no option has an empty name."""
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        if not word.startswith("-") or word == "-":
            yield "", word
            continue
        spelling, equals, value = word.partition("=")
        name = _completed(spelling.removeprefix("--").replace("_", "-"), other_options)
        if name not in _OPTIONS:
            raise DoctorError(f"no such option {quoted(spelling)}{_suggestion(name, other_options)}")
        if name in _SWITCHES and not equals:
            value = rest.pop() if rest and rest[-1] in ("true", "false") else "true"
        elif not equals:
            if not rest or rest[-1].removeprefix("--") in _OPTIONS - {rest[-1]}:
                raise DoctorError(f"--{name} needs a value")
            value = rest.pop()
        yield name, value


def _completed(name: str, other_options: Collection[str]) -> str:
    """train.py takes any prefix that only one of its options has."""
    if name in _OPTIONS or any(other.startswith(name) for other in other_options):
        return name
    longer = [option for option in _OPTIONS - _STAND_INS if option.startswith(name)]
    return longer[0] if len(longer) == 1 else name


def _suggestion(name: str, other_options: Collection[str]) -> str:
    if name in _EGS_MODELLED:
        return f'; it belongs inside --egs.opts "--{name} ..."'
    known = sorted({*_OPTIONS, *other_options})
    return _closest(name, [option for option in known if option.endswith(f".{name}")] or known)


def _closest(name: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name[:100], known, n=1, cutoff=0.5)
    return f"; did you mean --{close[0]}?" if close else ""


def _with_value(options: ChainOptions, fields: _Fields, name: str, value: str) -> ChainOptions:
    field, parse = fields[name]
    try:
        return replace(options, **{field: parse(value)})
    except ValueError as error:
        raise DoctorError(f"--{name} {quoted(value)}: {error}") from error


def _with_egs_opts(options: ChainOptions, text: str) -> ChainOptions:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise DoctorError(f"--egs.opts {quoted(text)}: {error}") from error
    given = dict(options.egs_opts)
    for word, value in zip(words[::2], [*words[1::2], None]):
        name = word.removeprefix("--").replace("_", "-")
        if "=" in word:
            spaced = quoted(word.replace("=", " ", 1))
            raise DoctorError(f"--egs.opts: get_egs.sh refuses the form {quoted(word)}; write {spaced}")
        if name not in _EGS_OPTIONS or not word.startswith("--"):
            raise DoctorError(f"--egs.opts: get_egs.sh has no option {quoted(word)}{_closest(name, _EGS_OPTIONS)}")
        if value is None:
            raise DoctorError(f"--egs.opts: --{name} needs a value")
        given[name] = value
        if name in _EGS_MODELLED:
            options = _with_value(options, _EGS_MODELLED, name, value)
    return replace(options, egs_opts=tuple(given.items()))
