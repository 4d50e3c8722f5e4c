"""The command line of a run, from what its scripts print when they start."""

import re

from kaldi_doctor.logs.template import Hit, template

_LONGEST_COMMAND = 8000
_PYTHON_SCRIPTS = ("chain/train", "e2e/train_e2e", *(f"nnet3/train_{kind}nn" for kind in ("d", "r", "raw_d", "raw_r")))
_XVECTOR_EGS, _RAW_EGS, _RANDOMIZE = "xvector/get_egs.sh", "chain2/get_raw_egs.sh", "chain2/randomize_egs.sh"
_OPERANDS = {_XVECTOR_EGS: 2, _RAW_EGS: 4, "chain2/process_egs.sh": 2, _RANDOMIZE: 2, "chain2/train.sh": 2}
_WITH_OPTIONS_INSIDE = {"--cmd": r"--(mem|num-threads|config|gpu|time|partition)$", "--cmvn-opts": r"--\S+="}
_OPTIMIZATION = "--trainer.optimization"
_UNTIL_SEEN = {
    _XVECTOR_EGS: [
        "--egs.frames-per-eg=1",
        f"{_OPTIMIZATION}.num-jobs-final=1",
        f"{_OPTIMIZATION}.minibatch-size=64,1",
    ],
    _RAW_EGS: ["--num-blocks=1"],
}
"""If a run dies early, the log lacks the options of its later scripts. These stand for them, and suit any egs."""

CALLS = [*(template(f"{name}.py', '") for name in _PYTHON_SCRIPTS), *map(template, _OPERANDS)]


def with_call(arguments: list[str], hit: Hit) -> list[str]:
    """The command line so far and the call that `hit` starts. A call that starts a new run takes its place."""
    script, first = hit.match[0].decode().partition("'")[0], next(iter(arguments), "")
    # The stand-ins come right after the first script's name, and go once the script that they stand for is seen.
    without_stand_ins = [first, *arguments[1 + len(_UNTIL_SEEN.get(first, ())) :]]
    has_stand_ins = first in _UNTIL_SEEN and arguments[1:2] == _UNTIL_SEEN[first][:1]
    if script.endswith(".py"):
        goes_on = has_stand_ins and (first, script) == (_XVECTOR_EGS, "nnet3/train_raw_dnn.py")
        return [*(without_stand_ins if goes_on else ()), *_printed_list(script, hit)]
    if (words := _echoed(script, hit)) is None:
        return arguments
    if script in _UNTIL_SEEN:
        return [script, *_UNTIL_SEEN[script], *words]
    if first != _RAW_EGS:
        return arguments
    return [*(without_stand_ins if has_stand_ins and script == _RANDOMIZE else arguments), script, *words]


def _printed_list(script: str, hit: Hit) -> list[str]:
    """The date on the line before the list tells how new that Kaldi can be."""
    printed = hit.block.after(hit.match.end(), _LONGEST_COMMAND).partition("']")[0]
    days = re.findall(r"(20(?:1[7-9]|[2-9]\d)-\d\d-\d\d) \d\d:", hit.block.before(hit.match.start(), _LONGEST_COMMAND))
    return [script, *re.split(r"',\s*'", printed), *(f"--kaldi-date={day}" for day in days[-1:])]


def _echoed(script: str, hit: Hit) -> list[str] | None:
    """None if the line is another message. The arguments are printed without quotes, so a value may be any words."""
    line, operands = hit.block.after(hit.match.end(), _LONGEST_COMMAND).partition("\n")[0], _OPERANDS[script]
    words = line.split()
    if not line.startswith(" ") or not (
        len(words) == operands or (len(words) > operands and words[0].startswith("--"))
    ):
        return None
    options: list[list[str]] = []
    for word in words[:-operands]:
        inside = _WITH_OPTIONS_INSIDE.get(options[-1][0]) if options else None
        if word.startswith("--") and not (inside and re.match(inside, word)):
            options.append([word])
        else:
            options[-1].append(word)
    return [*(f"{name}={' '.join(value)}" for name, *value in options), *words[-operands:]]
