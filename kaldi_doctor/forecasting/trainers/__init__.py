"""The trainers that can be forecast. Each has one file here, which defines TRAINER."""

from importlib import import_module

from kaldi_doctor.forecasting.trainer import Trainer

_FILES = [
    "chain",
    "flat_start",
]

_trainers: list[Trainer] = [import_module(f"{__name__}.{file}").TRAINER for file in _FILES]
TRAINERS = {trainer.name: trainer for trainer in _trainers}
