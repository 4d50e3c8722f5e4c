"""The trainers that can be forecast. Each file that is listed here defines TRAINERS."""

from importlib import import_module

from kaldi_doctor.forecasting.trainer import Trainer

_FILES = [
    "chain",
    "flat_start",
    "nnet3",
    "xvector",
    "chain2",
]

_trainers: list[Trainer] = [each for file in _FILES for each in import_module(f"{__name__}.{file}").TRAINERS]
TRAINERS = {trainer.name: trainer for trainer in _trainers}


def trainers_running(path: str) -> list[Trainer]:
    """Those that run the script at this path."""
    return [each for each in _trainers if each.starts_training(path) or each.shell_script_at(path)]
