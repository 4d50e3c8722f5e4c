"""The --stage from which a trainer can go on, once the cause of its death is mended."""

import math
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
_CHAIN_STEPS = {
    "make_phone_lm": PHONE_LM_STAGE,
    "make_den_fst": DENOMINATOR_STAGE,
    "nnet_init": INIT_STAGE,
    **dict.fromkeys(["get_lda_stats", "sum_transform_stats", "get_transform"], LDA_STAGE),
    **dict.fromkeys(["add_first_layer", "init_model", "init_mdl"], MODEL_STAGE),
}


def resume_stage(logs: list[Log]) -> int | None:
    """None unless the logs lie in the directory of one run, whose models and egs then show how far it got."""
    dead = [Path(log.name) for log in logs if log.failed or (log.started and log.status is None)]
    # The earliest stage of each directory wins. A run that has written its final model since then needs none.
    stages = {folder: stage for stage, folder in sorted(_stages(dead), reverse=True)}
    stages = {folder: stage for folder, stage in stages.items() if not _finished_since(folder, dead)}
    if not stages:
        # The trainer itself died, between two jobs.
        runs = {Path(log.name).parent for log in logs if log.train_arguments and log.failed}
        stages = {run: max(_models(run)) for run in runs if _models(run) and not (run / "final.mdl").exists()}
    if len(stages) != 1:
        return None
    ((folder, stage),) = stages.items()
    has_lost_egs = (folder / "egs/info").is_dir() and not any(folder.glob("egs/*egs.*.ark"))
    return min(stage, EGS_STAGE) if has_lost_egs and (folder / "den.fst").exists() else stage


def _finished_since(folder: Path, logs: list[Path]) -> bool:
    final = folder / "final.mdl"
    if not final.is_file() or not final.stat().st_size:
        return False
    return all(log.stat().st_mtime < final.stat().st_mtime for log in logs if log.is_file())


def _stages(paths: list[Path]) -> Iterator[tuple[int, Path]]:
    """For each job of a trainer: the stage that runs it again, and the trainer's directory."""
    for path in paths:
        folder, step = path.absolute().parent.parent, path.name.partition(".")[0]
        iteration = _ITERATION_LOG.fullmatch(path.name)
        if path.absolute().parent.name != "log":
            continue
        if iteration or path.name == "combine.log":
            last = int(iteration[1] or iteration[2]) if iteration else _planned_iterations(folder)
            if models := [number for number in _models(folder) if number <= last]:
                yield max(models), folder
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
    whole = (path for path in folder.glob("*.mdl") if path.is_file() and path.stat().st_size)
    return [int(path.stem) for path in whole if path.stem.isdecimal()]
