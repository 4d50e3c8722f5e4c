"""Which utterances have a flat-start training graph, and how many frames each graph needs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.forecasting.inputs.fst_archives import read_fst_archive, record_lengths, total_size
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.reader import read_table

_GRAPH_BYTES_MEASURED = 50_000_000


def read_training_graphs(inputs: RunInputs, *, everything: bool) -> None:
    """Large archives are read only if `everything` is asked for."""
    folder, jobs = inputs.options.tree_dir, inputs.corpus.tree_jobs
    if not (folder and jobs and (folder / "fst.1.scp").exists()):
        inputs.assume("every utterance has a training graph, and enough frames for its phones")
        return
    tables = [folder / f"fst.{job}.scp" for job in range(1, jobs + 1)]
    listed = flags_at(np.concatenate([inputs.utts.find(read_table(path).keys) for path in tables]), len(inputs.utts))
    paths = [table.with_suffix(".ark") for table in tables]
    needed = np.zeros(len(inputs.utts), np.int64)
    if all(map(Path.exists, paths)) and (everything or total_size(paths) <= _GRAPH_BYTES_MEASURED):
        for path in paths:
            record_lengths(needed, inputs.utts, read_fst_archive(path))
    else:
        inputs.assume("every utterance has enough frames for its phones; --level full reads the graphs", "everything")
    inputs.corpus = replace(inputs.corpus, lattice_job=listed.astype(np.int32), fewest_outputs=needed)
