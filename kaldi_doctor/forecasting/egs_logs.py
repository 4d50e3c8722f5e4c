"""The lines that the jobs of an egs script would log."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kaldi_doctor.forecasting.failures import EMPTY_ARCHIVE
from kaldi_doctor.forecasting.replay.egs_dir import Egs, EgsJob, Fate
from kaldi_doctor.forecasting.trainer import JobLog, LogLine, RunContext

CHUNK_WARNINGS = {
    Fate.TOO_SHORT: "Not producing egs for utterance {utt} because it is too short: {frames} frames.",
    Fate.NO_LATTICE: "No pdf-level posterior for key {utt}",
    Fate.NO_IVECTOR: "No usable iVectors for utterance {utt}",
    Fate.OTHER_LENGTH: "Supervision does not have expected length for utterance {utt}",
}


def skip_lines(context: RunContext, job: EgsJob) -> Iterator[LogLine]:
    trainer, inputs, run = context
    warned = np.isin(job.fates, list(trainer.skip_warnings))
    rows = job.utts[warned]
    for utt, frames, fate in zip(inputs.utts.take(rows), run.corpus.frames[rows].tolist(), job.fates[warned].tolist()):
        yield LogLine(trainer.egs_program, trainer.skip_warnings[fate].format(utt=utt, frames=frames), "WARNING")


def chunk_lines(context: RunContext, job: EgsJob, *, short_is_error: bool = True) -> Iterator[LogLine]:
    """All that a program logs which cuts chunks."""
    program = context.trainer.egs_program
    yield from skip_lines(context, job)
    faults = [fate for fate in context.trainer.skip_warnings if short_is_error or fate != Fate.TOO_SHORT]
    if errors := np.count_nonzero(np.isin(job.fates, faults)):
        yield LogLine(program, f"{errors} utterances had errors and could not be processed.", "WARNING")
    split = context.run.corpus.frames[job.utts[np.isin(job.fates, (Fate.USED, Fate.TOO_SHORT))]]
    length = f"{split.sum()} frames ({split.sum() / 360000:g} hours assuming 100 frames per second)"
    yield LogLine(program, f"Split {len(split)} utts, with total length {length} into {job.egs} chunks.")


def shuffle_log(context: RunContext, name: str, egs: int) -> JobLog:
    line = LogLine(
        f"{context.trainer.programs}-shuffle-egs", f"Shuffled order of {egs} neural-network training examples"
    )
    return JobLog(name, [line], egs > 0)


def dealt_logs(
    context: RunContext, egs: Egs, lines_of: Callable[[RunContext, EgsJob], Iterable[LogLine]]
) -> Iterator[JobLog]:
    """Those of get_egs.sh. `lines_of` gives what the egs program logs in one job."""
    for name, job in (("create_valid_subset", egs.valid_job), ("create_train_subset", egs.train_subset_job)):
        yield JobLog(name, list(lines_of(context, job)), job.egs > 0 and not len(job.having(Fate.NOT_REACHED)))
    for number, job in enumerate(egs.jobs, 1):
        message = f"Read {job.egs} neural-network training examples, wrote {job.egs}"
        lines = [*lines_of(context, job), LogLine(f"{context.trainer.programs}-copy-egs", message)]
        yield JobLog(f"get_egs.{number}", lines, job.egs > 0)
    # The shuffle is the last step of the egs script, so any other failure of that script comes before it.
    earlier = [mode for mode in context.trainer.failures(context.run) if mode.step == "get_egs"]
    if earlier[:1] in ([], [EMPTY_ARCHIVE]) and all(fault.step != "get_egs" for fault in context.inputs.faults):
        for number, count in enumerate(egs.archives.reshape(len(egs.archives) // egs.multiple, -1).sum(axis=1), 1):
            yield shuffle_log(context, f"shuffle.{number}", count)
