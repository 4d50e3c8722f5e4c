"""Following a recipe from its first line to the calls of a trainer."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.kaldi_programs import KaldiPrograms, TrainerCall
from kaldi_doctor.forecasting.recipes.shell.disk import RecipeDisk
from kaldi_doctor.forecasting.recipes.shell.interpreter import Interpreter
from kaldi_doctor.forecasting.recipes.shell.limits import LimitError
from kaldi_doctor.forecasting.recipes.shell.machine import Call
from kaldi_doctor.forecasting.recipes.shell.scanner import NAME
from kaldi_doctor.forecasting.recipes.shell.values import Place, ShellValue, Unknowns, shown

GIVEN = Place("--recipe")
"""The place of the script's own options."""
_ENVIRONMENT = Place("the environment")
_NOT_INHERITED = ("IFS", "OPTIND", "OLDPWD")


class Trace(NamedTuple):
    script: str
    disk: RecipeDisk
    unknowns: Unknowns
    calls: list[TrainerCall]
    """Those that the script makes with these options."""
    with_every_stage: list[TrainerCall]
    """The same if no stage is skipped, which tells how the inputs of a late stage were made."""


def trace_recipe(command: str, is_trainer: Callable[[Call], bool]) -> Trace:
    """`command` is the script and its options as one would type them. At least one of the lists holds a call."""
    environment, words = _split(command)
    script = Path(words[0]).expanduser()
    if not script.is_file():
        raise DoctorError(f"--recipe: {quoted(words[0], 200)} is not a file; run from the recipe's directory")
    disk, unknowns = RecipeDisk(_recipe_directory(script)), Unknowns()
    called = os.path.relpath(script, disk.root)
    call = Call([ShellValue(word, GIVEN) for word in (called, *words[1:])], Place(str(script)))
    calls, problem = _follow(disk, unknowns, call, environment, KaldiPrograms(disk.root, is_trainer, every_stage=False))
    with_every_stage, last_problem = _follow(
        disk, unknowns, call, environment, KaldiPrograms(disk.root, is_trainer, every_stage=True)
    )
    if not calls and (problem or not with_every_stage):
        raise DoctorError(problem or last_problem)
    return Trace(str(script), disk, unknowns, calls, with_every_stage)


def _split(command: str) -> tuple[dict[str, ShellValue], list[str]]:
    try:
        # A path with spaces needs no second pair of quotes if it stands alone.
        words = [command] if os.path.isfile(command) else shlex.split(command)
    except ValueError as error:
        raise DoctorError(f"--recipe {quoted(command)}: {error}") from None
    inherited = (name for name in os.environ if re.fullmatch(NAME, name) and name not in _NOT_INHERITED)
    environment = {name: ShellValue(os.environ[name], _ENVIRONMENT) for name in inherited}
    while words and ((given := re.fullmatch(rf"({NAME})=(.*)", words[0])) or words[0] == "bash"):
        environment |= {given[1]: ShellValue(given[2], GIVEN)} if given else {}
        words.pop(0)
    if not words:
        raise DoctorError("--recipe needs a script, such as local/chain/run_tdnn.sh")
    return environment, words


def _recipe_directory(script: Path) -> Path:
    """Where the script is meant to be run from, as its relative paths start there."""
    if script.parts[0] == "local":
        return Path()
    folders = list(Path(os.path.normpath(script)).parents)
    marked = (folder for folder in folders if any((folder / name).exists() for name in ("path.sh", "steps", "utils")))
    above_local = (folder.parent for folder in folders if folder.name == "local" and folder.parent != Path("/usr"))
    return next(marked, None) or next(above_local, Path())


def _follow(
    disk: RecipeDisk, unknowns: Unknowns, call: Call, environment: dict[str, ShellValue], programs: KaldiPrograms
) -> tuple[list[TrainerCall], str]:
    """The trainer calls, and what ended the reading early, which matters only if there are none."""
    shell = Interpreter(disk, programs, call.place)
    shell.unknowns, shell.first_script = unknowns, call.words[0]
    shell.state.variables = {name: {"0": value} for name, value in environment.items()}
    shell.state.exported = frozenset(environment)
    script, problem = disk.script(shell.path(call.program)), ""
    assert script is not None
    try:
        if failure := shell.run_script(script, call):
            problem = f"{failure.place}: {failure.text}, before it calls a trainer"
    except LimitError as error:
        problem = f"{shell.place}: reading the script {error}"
    except RecursionError:
        problem = f"{shell.place}: the script is nested too deeply to be read"
    except DoctorError as error:
        problem = shown(str(error))
    if not problem and programs.other_trainers:
        other = programs.other_trainers[0]
        problem = f"{other.place}: trains with {quoted(shown(other.program))}, which is not modelled"
    if not problem and programs.every_stage and (programs.missing_scripts or shell.unread):
        place, text = [*programs.missing_scripts, *shell.unread][0]
        what = f"the script {quoted(text)} is not there" if programs.missing_scripts else text
        problem = f"{place}: no call of a trainer is reached, and {what}"
    if not problem and programs.every_stage:
        ending = f"; it exits at line {shell.exited_at.line}" if shell.exited_at else ""
        problem = f"{call.place}: reaches no call of steps/nnet3/chain/train.py or of another trainer{ending}"
    return programs.trainer_calls, problem
