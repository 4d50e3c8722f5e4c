"""A run for which the recipe calls several scripts, such as an egs script and then the trainer, as one call."""

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.recipes.kaldi_programs import TrainerCall
from kaldi_doctor.forecasting.recipes.script_options import script_arguments
from kaldi_doctor.forecasting.recipes.shell.machine import Call
from kaldi_doctor.forecasting.recipes.shell.values import ShellValue
from kaldi_doctor.forecasting.trainer import ShellScript, Trainer
from kaldi_doctor.forecasting.trainers import trainers_running

_Part = tuple[ShellScript, TrainerCall]


def whole_runs(calls: list[TrainerCall], with_every_stage: list[TrainerCall]) -> list[TrainerCall]:
    """One call for each time that a trainer is started. A stage that is skipped still tells how its egs were made."""
    runs = []
    for place, last in enumerate(calls):
        trainers = [each for each in trainers_running(last.call.program) if each.starts_training(last.call.program)]
        earlier = [*with_every_stage, *calls[:place]]
        found = [(each, parts) for each in trainers if (parts := _egs_calls(each, last, earlier)) is not None]
        if found:
            runs.append(_joined(last, *found[-1]))
        elif trainers:
            scripts = ", ".join(script.name for script in trainers[0].shell_scripts[:-1])
            raise DoctorError(f"{last.call.place}: its egs do not come straight from {scripts}, so it is not modelled")
    return runs


def _source(trainer: Trainer, found: TrainerCall) -> str:
    """The folder of egs that a call reads."""
    options, operands = script_arguments(found.call)
    script = trainer.shell_script_at(found.call.program)
    source = next(iter(operands[-len(script.operands) :]), None) if script else options.get("egs.dir")
    return found.path(source.text) if source else ""


def _egs_calls(trainer: Trainer, last: TrainerCall, earlier: list[TrainerCall]) -> list[_Part] | None:
    """Each script reads the folder that the one before it writes. None if that chain is broken."""
    parts: list[_Part] = []
    reader = last
    for script in reversed([each for each in trainer.shell_scripts if each.path != trainer.script]):
        own = (each for each in reversed(earlier) if trainer.shell_script_at(each.call.program) is script)
        source = _source(trainer, reader)
        if not (writer := next((each for each in own if each.path(each.call.words[-1].text) == source), None)):
            return None
        parts.insert(0, (script, reader := writer))
    return parts


def _joined(last: TrainerCall, trainer: Trainer, parts: list[_Part]) -> TrainerCall:
    own = trainer.shell_script_at(last.call.program)
    parts = [*parts, (own, last)] if own else parts
    words = [word for script, found in parts for word in _joint_words(script, found.call)]
    places = {
        f"--{option}": (found.call.place, f"--{script.own_name(option)}")
        for script, found in parts
        for option in script.options
    }
    call = Call([last.call.words[0], *words, *(() if own else last.call.words[1:])], last.call.place)
    lost = [remark for _, found in parts for remark in found.lost_options]
    return last._replace(
        call=call, trainer=trainer.name, places=places, lost_options=list(dict.fromkeys([*lost, *last.lost_options]))
    )


def _joint_words(script: ShellScript, call: Call) -> list[ShellValue]:
    options, operands = script_arguments(call)
    count = len(script.operands)
    if len(operands) < count and all(operand.known for operand in operands):
        raise DoctorError(
            f"{call.place}: {script.name} needs {count} arguments after its options; is a variable empty?"
        )
    named = [(name.replace("_", "-"), value) for name, value in options.items()]
    pairs = [(script.renamed.get(name, name), value) for name, value in named]
    pairs += zip(script.operands[::-1], operands[::-1])
    return [*operands[:-count], *(value._replace(text=f"--{name}={value.text}") for name, value in pairs if name)]
