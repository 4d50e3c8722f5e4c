"""What a command line holds that the forecast cannot vouch for, or that does not do what it seems to."""

import re

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed, quoted
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.option_tables import EGS_NOT_MODELLED
from kaldi_doctor.forecasting.program_options import program_settings
from kaldi_doctor.forecasting.trainer import Trainer

_LOCAL_COMMAND = r"(\S*/)?run\.pl(\s+--(mem|num-threads|max-jobs-run)\s+[1-9]\S*)*"

OPTION_NOT_MODELLED = Rule(
    "option-not-modelled",
    "warning",
    "An option may change the counts in a way that the forecast does not replay",
    effect="the counts are estimates",
    advice="for exact counts, put the options with which the egs are made on the command line itself",
)
OPTION_WITHOUT_EFFECT = Rule(
    "option-without-effect",
    "warning",
    "The trainer script overrides an option, or does not use it",
    effect="it changes nothing, in the real run or here",
    advice="use the trainer's own option for this, if it has one",
)
OPTION_MISSPELT = Rule(
    "option-misspelt",
    "warning",
    "An option is written in a way that the forecast understands and the trainer script does not",
    effect="the script refuses its command line",
    advice="write names with dashes, and join a value that starts with a dash to its option with `=`",
)


def review_options(inputs: RunInputs, trainer: Trainer) -> None:
    options = inputs.options
    for written, right in options.misspelt:
        finding = OPTION_MISSPELT.finding(f"{trainer.script} refuses {written}", hint=f"write `{right}`")
        inputs.require(f"{written} is written {right}", finding)
    unused = list(trainer.unused_options(options))
    if not inputs.corpus.stored_egs:
        unused += _review_egs_opts(inputs, trainer)
    inputs.findings += map(OPTION_WITHOUT_EFFECT.finding, unused)
    inputs.assumed += trainer.assumed_defaults(options)
    _require_machines(inputs)


def _is_overridden(trainer: Trainer, name: str) -> bool:
    return trainer.egs_options[name] is None and name not in EGS_NOT_MODELLED


def _review_egs_opts(inputs: RunInputs, trainer: Trainer) -> list[str]:
    """Returns a message for each option that has no effect."""
    options = inputs.options
    for name, value in options.egs_opts:
        if name in EGS_NOT_MODELLED and value:
            finding = OPTION_NOT_MODELLED.finding(f"--egs.opts --{name} names a file that is not read")
            inputs.require(f"the egs script works with --{name} {quoted(value)}", finding, "everything")
    for name, value in options.given:
        if name in EGS_NOT_MODELLED and value:
            finding = OPTION_NOT_MODELLED.finding(f"--{name} names a file that is not read")
            inputs.require(f"the scripts work with --{name} {quoted(value)}", finding, "everything")
    for text in (options.cmvn_opts, options.lm_opts):
        if config := program_settings(text).get("config"):
            inputs.require(f"{config} exists")
    unused = [
        f"the trainer overrides --{name} in --egs.opts" for name, _ in options.egs_opts if _is_overridden(trainer, name)
    ]
    if dropped := [f"--{name} {value}" for name, value in options.dropped_egs_opts]:
        unused.append(f"only the last --egs.opts counts, which leaves out {listed(dropped)}")
    return unused


def _require_machines(inputs: RunInputs) -> None:
    """The forecast may be made on another machine than the run, so it does not look at this one."""
    options = inputs.options
    if not options.cmd:
        inputs.require("--cmd is not empty")
    for command in filter(None, (options.cmd, options.egs_cmd if options.makes_egs else "")):
        if not re.fullmatch(_LOCAL_COMMAND, command):
            inputs.require(f"{command} can start the jobs")
    if options.use_gpu:
        inputs.require("each training job gets a GPU, if Kaldi is built with CUDA")
