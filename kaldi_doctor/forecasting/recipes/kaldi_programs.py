"""What Kaldi's programs would leave behind, as far as a forecast needs it, and where a recipe starts a trainer."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.data_steps import AlignmentStep, DataSteps, DataVersion
from kaldi_doctor.forecasting.recipes.script_options import parse_options, script_arguments
from kaldi_doctor.forecasting.recipes.shell.builtins import BUILTINS
from kaldi_doctor.forecasting.recipes.shell.limits import within
from kaldi_doctor.forecasting.recipes.shell.machine import Call, ProgramModels, Remark, ShellMachine
from kaldi_doctor.forecasting.recipes.shell.text_tools import TOOLS
from kaldi_doctor.forecasting.recipes.shell.values import SUCCESS, Place, ShellValue, Status, is_known, shown
from kaldi_doctor.forecasting.recipes.xconfig import XconfigError, network_context

_TRAINER = re.compile(r"(nnet[23]|chain2?)/(.*/)?train\w*\.(py|sh)$")
_NOT_TRAINERS = re.compile(r"ubm|ivector_extractor")
_LAUNCHER = re.compile(r"python[0-9.]*|(run|queue|slurm|ssh|pbs|retry)\.pl|srun|qsub|taskset|stdbuf|timeout|time|nohup")
_DEFAULT_JOBS = {
    r"align\w*\.sh|decode\w*\.sh|make_denlats\.sh|train_mono\.sh|combine_(ali|lat)_dirs\.sh": "4",
    r"copy_(ali|lat)_dir\.sh": "100",
}
_KEEPS_JOBS = re.compile(r"train_(deltas|lda_mllt|sat|sat_basis|quick)\.sh")
_ALIGNS_BY_SPEAKER = re.compile(r"(.*/)?steps/align_(?!mapped)\w+\.sh")
_SET_UP_FILES = ("path.sh", "cmd.sh")
_USUAL_COMMANDS = ("cmd", "train_cmd", "decode_cmd", "cuda_cmd", "egs_cmd", "mkgraph_cmd")
_LIBRARIES = ("steps", "utils")
_LAST_STAGE = "1000000"
_MOST_CALLS = 100


class TrainerCall(NamedTuple):
    """A call of a training script or of an egs script, with what the recipe has done up to there."""

    call: Call
    folder: str
    files: dict[str, ShellValue | None]
    data: dict[str, DataVersion]
    undecided: list[Place]
    unread: list[Remark]
    stops: list[Remark]
    missing_scripts: list[Remark]
    lost_options: list[Remark]
    """Options that are cut off from their call, the trainer's own among them."""
    alignments: list[AlignmentStep]
    trainer: str = ""
    places: Mapping[str, tuple[Place, str]] = {}
    """Where several calls make one run: for an option of a shell script, its call and its name there."""

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))


class KaldiPrograms(ProgramModels):
    def __init__(self, root: str, is_trainer: Callable[[Call], bool], *, every_stage: bool) -> None:
        """With `every_stage`, the stages that the script would skip are followed too."""
        self.root, self.is_trainer, self.every_stage = root, is_trainer, every_stage
        self.trainer_calls: list[TrainerCall] = []
        self.other_trainers: list[Call] = []
        self.missing_scripts: list[Remark] = []
        self._lost_options: list[Remark] = []
        self._alignments: list[AlignmentStep] = []
        self._follows_trainer = False
        self._data = DataSteps()
        # A step that is skipped because its result exists still tells how that result was made.
        self._outputs = {os.path.join(root, name) for name in ("data", "exp") if every_stage}
        self._in_set_up_file = False

    def assigned(self, name: str, value: ShellValue) -> ShellValue:
        if self.every_stage and name in ("stage", "start_stage") and not value.text.startswith("-"):
            return value._replace(text="0")
        if self.every_stage and name in ("stop_stage", "end_stage", "last_stage"):
            return value._replace(text=_LAST_STAGE)
        return value

    def follows(self, path: str) -> bool:
        return not set(_LIBRARIES) & set(os.path.relpath(path, self.root).split("/")[:1])

    def may_be_made(self, path: str) -> bool:
        while path != os.path.dirname(path):
            if path in self._outputs:
                return True
            path = os.path.dirname(path)
        return False

    def note_write(self, shell: ShellMachine, path: str) -> None:
        self._data.note_write(shell, path)

    def source(self, shell: ShellMachine, call: Call) -> bool:
        if call.name == "parse_options.sh":
            for problem in parse_options(shell):
                if shell.get("0") == shell.first_script:
                    raise DoctorError(f"{call.place}: {problem}")
                shell.place = call.place
                shell.stop(f"is called with options that it refuses: {problem}")
            shell.state.status = SUCCESS
            return True
        if call.name not in _SET_UP_FILES or self._in_set_up_file:
            return False
        self._source_set_up(shell, call)
        return True

    def _source_set_up(self, shell: ShellMachine, call: Call) -> None:
        """These files find Kaldi and the cluster, so what they need from other files changes no count."""
        unread, count, self._in_set_up_file = shell.state.unread, len(shell.unread), True
        try:
            shell.source(call)
        finally:
            self._in_set_up_file = False
        for name in _USUAL_COMMANDS if shell.state.unread != unread and call.name == "cmd.sh" else ():
            shell.state.variables.setdefault(name, {"0": ShellValue(shell.state.unread, call.place)})
        shell.state.unread, shell.state.status = unread, SUCCESS
        del shell.unread[count:]

    def run(self, shell: ShellMachine, call: Call) -> Status | None:
        if call.name == "cuda-compiled":
            return Status(True, "the machine that trains has Kaldi with CUDA")
        if re.match("--?[A-Za-z]", call.program):
            self._note_lost_options(shell, call)
            return Status(None, awaited=True)
        if not shell.glancing:
            self._data.note_overwrite(shell, call)
        if call.program in ("cp", "mv", "ln") and not shell.glancing:
            self._data.note_known(shell, call)
            return None
        if call.program in BUILTINS or (call.program in TOOLS and not call.program.startswith(("python", "perl"))):
            return None
        if shell.glancing:
            return None
        self._follows_trainer = self._note_trainer(shell, call)
        if self._follows_trainer:
            return SUCCESS
        path = shell.path(call.program)
        if self._data.note_known(shell, _without_python(call)):
            return SUCCESS
        if call.name.endswith(".sh") and self.follows(path) and os.path.isfile(path):
            return None
        if call.name.endswith(".sh") and "/" in call.program and self.follows(path):
            self.missing_scripts.append(Remark(call.place, shell.disk.name(path)))
        self._note_outputs(shell, _without_python(call))
        return None

    def _note_lost_options(self, shell: ShellMachine, call: Call) -> None:
        if shell.glancing or (shell.undecided and not self._follows_trainer):
            return
        text = (
            f"bash takes {quoted(shown(call.program))} for a command, which is not found, so the options from here on "
            "are lost; look before it for a comment, an empty variable, a missing backslash or a blank after one"
        )
        self._lost_options.append(Remark(call.place, text))
        if self._follows_trainer:
            self.trainer_calls[-1].lost_options.append(self._lost_options[-1])

    def _note_trainer(self, shell: ShellMachine, call: Call) -> bool:
        is_launched = _LAUNCHER.fullmatch(call.name) or not is_known(call.name)
        for at in range(len(call.words) if is_launched else 1):
            inner = call.without(at)
            if self.is_trainer(inner):
                made = shell.state.folder, dict(shell.state.files), dict(self._data.versions)
                remarks = list(shell.unread), list(shell.stops), list(self.missing_scripts)
                steps = list(self._lost_options), list(self._alignments)
                self.trainer_calls.append(TrainerCall(inner, *made, list(shell.undecided), *remarks, *steps))
                within(len(self.trainer_calls), _MOST_CALLS, "calls of a trainer")
                return True
            if _TRAINER.search(inner.program) and not _NOT_TRAINERS.search(inner.name):
                self.other_trainers.append(inner)
        return False

    def _note_outputs(self, shell: ShellMachine, call: Call) -> None:
        self._data.note_other(shell, call)
        options, operands = script_arguments(call)
        if call.name == "xconfig_to_configs.py" and {"xconfig_file", "config_dir"} <= options.keys():
            _write_context(shell, options["xconfig_file"].text, options["config_dir"].text)
        elif re.fullmatch(r"make_\w*configs\.py", call.name) and operands:
            unknown = shell.unknown(f"{call.place} makes the network with {call.name} and not from an xconfig")
            _write_vars(shell, operands[-1].text, unknown.text, unknown.text, call.place)
        if not operands or "/" not in operands[-1].text or "/" not in call.program:
            return
        target = operands[1 if call.name.startswith("combine_") and operands[1:] else -1].text
        self._outputs.add(shell.path(target))
        if _KEEPS_JOBS.fullmatch(call.name) and operands[1:]:
            shell.write(f"{target}/num_jobs", shell.content(f"{operands[-2].text}/num_jobs"))
        for pattern, default in _DEFAULT_JOBS.items():
            if re.fullmatch(pattern, call.name):
                jobs = options.get("nj") or ShellValue(default, call.place)
                vague = next((word.text for word in operands if not word.known and "/" not in word.text), "")
                shell.write(f"{target}/num_jobs", jobs._replace(text=f"{shell.unknowns.like(vague) or jobs.text}\n"))
                if _ALIGNS_BY_SPEAKER.fullmatch(call.program) and not (vague or shell.undecided):
                    data = self._data.at(shell.path(operands[0].text))
                    self._alignments.append(AlignmentStep(call.name, jobs, data, shell.path(target)))


def _without_python(call: Call) -> Call:
    return call.without(1) if call.name.startswith(("python", "perl")) and call.args else call


def _write_context(shell: ShellMachine, xconfig_file: str, config_dir: str) -> None:
    xconfig = shell.content(xconfig_file)
    try:
        left, right = map(str, network_context(xconfig.text))
    except XconfigError as error:
        place = Place(xconfig.place.file, xconfig.place.line and xconfig.place.line + error.line)
        line = "".join(xconfig.text.splitlines()[error.line :][:1])
        left = right = shell.unknowns.like(line) or shell.unknown(f"{place}: {error}").text
    _write_vars(shell, config_dir, left, right, xconfig.place)


def _write_vars(shell: ShellMachine, config_dir: str, left: str, right: str, place: Place) -> None:
    shell.write(f"{config_dir}/vars", ShellValue(f"model_left_context={left}\nmodel_right_context={right}\n", place))
