"""A forecast as a directory that Kaldi's tools can read: info/, lists of utterances, and a log for each job."""

import time
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.failures import EMPTY_ARCHIVE, EMPTY_SCHEDULE, STARVED_COMBINE, STARVED_JOB
from kaldi_doctor.forecasting.out_dir_mark import MARK
from kaldi_doctor.forecasting.replay.eg_types import EgType
from kaldi_doctor.forecasting.replay.egs_dir import Egs, EgsJob, Fate
from kaldi_doctor.forecasting.replay.merging import Merged
from kaldi_doctor.forecasting.replay.run import Training
from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.render.kaldi_log import job_log, log_line

_MOST_TRAIN_LOGS = 20_000
_DEATHS_IN_LOGS = ([STARVED_JOB], [STARVED_COMBINE], [EMPTY_SCHEDULE])
_NOTICE = "This is a forecast by kaldi-doctor. No job has run."

_Log = tuple[str, list[str], bool]
"""A name, its lines, and whether the job succeeds."""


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
    info = {
        "num_archives": forecast.num_archives,
        "num_iters": forecast.num_iters,
        "num_frames": run.corpus.num_frames,
        "frames_per_eg": ",".join(map(str, trainer.stated_widths(run))),
        "left_context": egs.types[0].left_context,
        "right_context": egs.types[0].right_context,
    }
    yield from ((f"info/{name}", f"{value}\n".encode()) for name, value in info.items())
    logs = [] if run.corpus.stored_egs else list(_egs_logs(forecast, egs))
    # The logs show counts, so they end where a run dies of anything else.
    if not forecast.failed or (not inputs.faults and forecast.failures[:1] in _DEATHS_IN_LOGS):
        logs += _training_logs(run.training)
    for name, lines, succeeds in logs:
        text = job_log(_NOTICE, lines, started, int(not succeeds))
        yield f"log/{name}.log", text.encode(errors="surrogateescape")


def _line(program: str, message: str, level: str = "LOG") -> str:
    return log_line(level, f"forecast():{program}", message)


def _egs_logs(forecast: Forecast, egs: Egs) -> Iterator[_Log]:
    for name, job in (("create_valid_subset", egs.valid_job), ("create_train_subset", egs.train_subset_job)):
        yield name, list(_job_lines(forecast, job)), job.egs > 0 and not len(job.having(Fate.NOT_REACHED))
    for number, job in enumerate(egs.jobs, 1):
        copied = _line("nnet3-chain-copy-egs", f"Read {job.egs} neural-network training examples, wrote {job.egs}")
        yield f"get_egs.{number}", [*_job_lines(forecast, job), copied], job.egs > 0
    # The shuffle is the last step of the egs script, so any other failure of that script comes before it.
    if forecast.fails_at != "get_egs" or forecast.failures[:1] == [EMPTY_ARCHIVE]:
        for number, count in enumerate(egs.archives.reshape(len(egs.archives) // egs.multiple, -1).sum(axis=1), 1):
            shuffled = f"Shuffled order of {count} neural-network training examples"
            yield f"shuffle.{number}", [_line("nnet3-chain-shuffle-egs", shuffled)], count > 0


def _job_lines(forecast: Forecast, job: EgsJob) -> Iterator[str]:
    trainer, inputs, run = forecast.context
    warned = np.isin(job.fates, list(trainer.skip_warnings))
    rows = job.utts[warned]
    for utt, frames, fate in zip(inputs.utts.take(rows), run.corpus.frames[rows].tolist(), job.fates[warned].tolist()):
        yield _line(trainer.egs_program, trainer.skip_warnings[fate].format(utt=utt, frames=frames), "WARNING")
    for level, message in trainer.last_log_lines(forecast.context, job):
        yield _line(trainer.egs_program, message, level)


def _training_logs(training: Training) -> Iterator[_Log]:
    types, starved = training.egs.types, training.starved
    reached = takewhile(lambda job: not starved or job.iteration <= starved.iteration, training.schedule.jobs())
    for iteration, job, archive in islice(reached, _MOST_TRAIN_LOGS):
        yield _merge_log(
            f"train.{iteration}.{job}", training.archives if iteration else training.first_iteration, archive, types
        )
    yield _merge_log("compute_prob_train.0", training.train_diagnostic, 0, types)
    yield _merge_log("compute_prob_valid.0", training.valid_diagnostic, 0, types)
    if training.combine and not starved:
        yield _merge_log("combine", training.combine, 0, types)


def _merge_log(name: str, merged: Merged, row: int, types: list[EgType]) -> _Log:
    egs, minibatches, discarded, different_sizes = (int(matrix[row].sum()) for matrix in merged)
    frames = int(merged.egs[row] @ [eg_type.size for eg_type in types])

    def ratio(amount: int, count: int) -> str:
        return f"{np.float32(amount / count):.4g}" if count else "-nan"

    message = (
        f"Processed {egs} egs of avg. size {ratio(frames, egs)} into {minibatches} minibatches, discarding "
        f"{ratio(100 * discarded, egs)}% of egs.  Avg minibatch size was {ratio(egs - discarded, minibatches)}, "
        f"#distinct types of egs/minibatches was {np.count_nonzero(merged.egs[row])}/{different_sizes}"
    )
    return name, [_line("nnet3-chain-merge-egs", message)], minibatches > 0
