"""Which utterances have a flat-start training graph, and how many frames each graph needs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.inputs.fst_archives import read_fst_archive, record_lengths, total_size
from kaldi_doctor.forecasting.inputs.order import note_order
from kaldi_doctor.forecasting.inputs.required_files import INPUT_MISSING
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
    tables = [path for job in range(1, jobs + 1) if (path := folder / f"fst.{job}.scp").exists()]
    entries = [read_table(path) for path in tables]
    rows = np.concatenate([inputs.utts.find(table.keys) for table in entries])
    listed = flags_at(rows, len(inputs.utts))
    note_order(inputs, folder, rows[rows >= 0], "the training graphs")
    for archive in (Path(table.values[0].rpartition(":")[0]) for table in entries if len(table)):
        if not archive.is_file():
            finding = INPUT_MISSING.finding(f"its graphs are in {quoted(str(archive))}, which is no file", file=folder)
            inputs.require("the training graphs can be read", finding)
            break
    paths = [table.with_suffix(".ark") for table in tables]
    needed = np.zeros(len(inputs.utts), np.int64)
    if all(map(Path.exists, paths)) and (everything or total_size(paths) <= _GRAPH_BYTES_MEASURED):
        for path in paths:
            record_lengths(needed, inputs.utts, graphs := read_fst_archive(path))
            if graphs.damage:
                inputs.require(f"{path} can be read to its end", doubt="everything")
    else:
        inputs.assume("every utterance has enough frames for its phones; --level full reads the graphs", "everything")
        inputs.require("the training graphs are sound, which --level full checks")
    inputs.corpus = replace(inputs.corpus, lattice_job=listed.astype(np.int32), fewest_outputs=needed)
