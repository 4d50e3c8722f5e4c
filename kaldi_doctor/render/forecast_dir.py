"""A forecast as a directory that Kaldi's tools can read: info/, lists of utterances, and a log for each job."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting import failures, nnet3_faults
from kaldi_doctor.forecasting.out_dir_mark import MARK
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.merging import Merged
from kaldi_doctor.forecasting.replay.run import Training
from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.forecasting.trainer import JobLog, LogLine
from kaldi_doctor.render.kaldi_log import job_log, log_line

_MOST_TRAIN_LOGS = 20_000
_DEATHS_IN_LOGS = (
    failures.TRAINING_WITHOUT_MINIBATCH,
    failures.COMBINE_WITHOUT_MINIBATCH,
    failures.NO_ITERATIONS,
    nnet3_faults.PRIORS_WITHOUT_MINIBATCH,
)
_NOTICE = "This is a forecast by kaldi-doctor. No job has run."


def earlier_forecast(folder: Path) -> list[Path]:
    """The files to replace. Refuses a folder with anything else in it, so a real egs directory is safe."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise DoctorError(f"{folder}: not a directory")
    mark = folder / MARK
    ours = {MARK, "info", "log", *mark.read_text(errors="replace").splitlines()[1:]} if mark.is_file() else set()
    found = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if name not in ours or path.is_symlink():
            raise DoctorError(f"{folder}: holds {name}, which no forecast wrote; give --out-dir a new directory")
        if path.is_file():
            found.append(path)
    return found


def write_forecast(forecast: Forecast, folder: Path) -> None:
    for path in earlier_forecast(folder):
        path.unlink()
    for name in ("info", "log"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    # Each name is recorded first, so that an interrupted run can be repeated.
    with (folder / MARK).open("w", buffering=1) as mark:
        print(_NOTICE, file=mark)
        for name, content in _files(forecast):
            print(name, file=mark)
            (folder / name).write_bytes(content)


def _files(forecast: Forecast) -> Iterator[tuple[str, bytes | memoryview]]:
    (trainer, inputs, run), started = forecast.context, time.time()
    yield "valid_uttlist", inputs.utts.take(run.held.valid).as_lines()
    yield "train_subset_uttlist", inputs.utts.take(run.held.train_subset).as_lines()
    if not run.training:
        return
    egs = run.training.egs
    yield "too_short_uttlist", inputs.utts.take(egs.too_short).as_lines()
    info = {"num_archives": forecast.num_archives, "num_iters": forecast.num_iters, **trainer.egs_info(run, egs)}
    yield from ((f"info/{name}", f"{value}\n".encode()) for name, value in info.items())
    logs = [] if run.corpus.stored_egs else list(trainer.egs_logs(forecast.context, egs))
    # The logs show counts, so they end where a run dies of anything else.
    if not forecast.failed or (
        not inputs.faults and any(mode.rule in _DEATHS_IN_LOGS for mode in forecast.failures[:1])
    ):
        logs += _training_logs(run.training, f"{trainer.programs}-merge-egs")
    for name, lines, succeeds in logs:
        written = [log_line(level, f"forecast():{program}", message) for program, message, level in lines]
        yield f"log/{name}.log", job_log(_NOTICE, written, started, int(not succeeds)).encode(errors="surrogateescape")


def _training_logs(training: Training, program: str) -> Iterator[JobLog]:
    merge_log, starved = partial(_merge_log, program, training.egs.types), training.starved
    reached = takewhile(lambda job: not starved or job.iteration <= starved.iteration, training.schedule.jobs())
    for iteration, job, archive in islice(reached, _MOST_TRAIN_LOGS):
        yield merge_log(
            f"train.{iteration}.{job}", training.archives if iteration else training.first_iteration, archive
        )
    yield merge_log("compute_prob_train.0", training.train_diagnostic, 0)
    yield merge_log("compute_prob_valid.0", training.valid_diagnostic, 0)
    if training.combine and not starved:
        yield merge_log("combine", training.combine, 0)
    if training.priors and not starved:
        model = "combined" if training.combine else training.schedule.num_iters
        for row in range(len(training.priors.egs)):
            yield merge_log(f"get_post.{model}.{row + 1}", training.priors, row)


def _merge_log(program: str, types: list[EgType], name: str, merged: Merged, row: int) -> JobLog:
    egs, minibatches, discarded, different_sizes = (int(matrix[row].sum()) for matrix in merged)
    frames = int(merged.egs[row] @ [eg_type.size for eg_type in types])

    def ratio(amount: int, count: int) -> str:
        return f"{np.float32(amount / count):.4g}" if count else "-nan"

    message = (
        f"Processed {egs} egs of avg. size {ratio(frames, egs)} into {minibatches} minibatches, discarding "
        f"{ratio(100 * discarded, egs)}% of egs.  Avg minibatch size was {ratio(egs - discarded, minibatches)}, "
        f"#distinct types of egs/minibatches was {np.count_nonzero(merged.egs[row])}/{different_sizes}"
    )
    return JobLog(name, [LogLine(program, message)], minibatches > 0)
