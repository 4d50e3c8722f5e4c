"""The --stage from which a trainer can go on, once the cause of its death is mended."""

import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from kaldi_doctor.forecasting.stages import (
    DENOMINATOR_STAGE,
    EGS_STAGE,
    INIT_STAGE,
    LDA_STAGE,
    MODEL_STAGE,
    PHONE_LM_STAGE,
)
from kaldi_doctor.logs.scanner import Log

_ITERATION_LOG = re.compile(r"(?:train\.(\d+)\.\d+|(?:average|select)\.(\d+))\.log")
_FAULTS_OF_THE_NETWORK = ("output-dimension",)
"""Mending one of these takes a new first model."""
_CHAIN_STEPS = {
    "make_phone_lm": PHONE_LM_STAGE,
    "make_den_fst": DENOMINATOR_STAGE,
    "nnet_init": INIT_STAGE,
    **dict.fromkeys(["get_lda_stats", "sum_transform_stats", "get_transform"], LDA_STAGE),
    **dict.fromkeys(["add_first_layer", "init_model", "init_mdl"], MODEL_STAGE),
}


def resume_stage(logs: list[Log]) -> int | None:
    """None unless the logs lie in the directory of one run, whose models and egs then show how far it got."""
    dead = [log.name for log in logs if log.failed or (log.started and log.status is None)]
    # The earliest stage of each directory wins. A run that has written its final model since then needs none.
    stages = {folder: stage for stage, folder in sorted(_stages(dead), reverse=True)}
    stages = {folder: stage for folder, stage in stages.items() if not _finished_since(folder, dead)}
    if not stages:
        # The trainer itself died, between two jobs.
        runs = {Path(log.name).parent for log in logs if log.train_arguments and log.failed}
        stages = {run: max(_models(run)) for run in runs if _models(run) and not _final_model(run)}
    if len(stages) != 1:
        return None
    ((folder, stage),) = stages.items()
    if any(signature.name in _FAULTS_OF_THE_NETWORK for log in logs for signature in log.sightings):
        stage = min(stage, MODEL_STAGE)
    has_lost_egs = (folder / "egs/info").is_dir() and not any(folder.glob("egs/*egs.*.ark"))
    is_remade = any((folder / name).exists() for name in ("den.fst", "egs/combine.egs"))
    return min(stage, stage_for_new_egs(logs)) if has_lost_egs and is_remade else stage


def stage_for_new_egs(logs: list[Log]) -> int:
    """The --stage from which the run goes on if its egs have to change."""
    for folder in {Path(name).absolute().parent for name in {os.path.dirname(log.name) for log in logs}}:
        if _is_chain2(folder):
            return MODEL_STAGE - 1
        if (folder / "egs/combine.egs").exists() and (folder / "tree").exists():
            return EGS_STAGE - 1
    return EGS_STAGE


def _is_chain2(folder: Path) -> bool:
    return (folder / "init/info.txt").exists()


def _final_model(folder: Path) -> Path | None:
    return next((path for name in ("final.mdl", "final.raw") if (path := folder / name).is_file()), None)


def _finished_since(folder: Path, logs: list[str]) -> bool:
    if not (final := _final_model(folder)) or not final.stat().st_size:
        return False
    return max(map(os.path.getmtime, filter(os.path.isfile, logs)), default=0) < final.stat().st_mtime


def _steps(logs: list[str]) -> set[tuple[str, str, int | None]]:
    """The folder, the step and any iteration of these logs. All the jobs of one step give one item."""
    steps = set()
    for folder, name in map(os.path.split, logs):
        iteration = _ITERATION_LOG.fullmatch(name)
        steps.add((folder, name.partition(".")[0], int(iteration[1] or iteration[2]) if iteration else None))
    return steps


def _stages(logs: list[str]) -> Iterator[tuple[int, Path]]:
    """For each step of a trainer: the stage that runs it again, and the trainer's directory."""
    models_in = functools.cache(_models)
    for place, step, iteration in _steps(logs):
        if (log_folder := Path(place).absolute()).name != "log":
            continue
        folder = log_folder.parent
        if iteration is not None or step in ("combine", "get_post"):
            last = _planned_iterations(folder) if iteration is None else iteration
            if models := [number for number in models_in(folder) if number <= last]:
                # chain2 can combine only after it has run an iteration.
                yield max(models) - (iteration is None and _is_chain2(folder)), folder
            elif (folder / "0.trans_mdl").exists():
                yield MODEL_STAGE, folder
        elif folder.name == "egs" and (folder.parent / "den.fst").exists():
            yield EGS_STAGE, folder.parent
        elif step in _CHAIN_STEPS and (step == "make_phone_lm" or (folder / "0.trans_mdl").exists()):
            yield _CHAIN_STEPS[step], folder


def _planned_iterations(folder: Path) -> float:
    """Models past this number are left from an earlier, longer run."""
    path = folder / "num_iters"
    return int(text) if path.is_file() and (text := path.read_bytes().strip()).isdigit() else math.inf


def _models(folder: Path) -> list[int]:
    # The trainers of acoustic models leave a raw model too, but only the first.
    is_raw = _is_chain2(folder) or not any((folder / name).exists() for name in ("tree", "0.trans_mdl", "0.mdl"))
    paths = list(folder.glob("*.raw")) if is_raw else []
    whole = (path for path in paths or folder.glob("*.mdl") if path.is_file() and path.stat().st_size)
    return [int(path.stem) for path in whole if path.stem.isdecimal()]
