"""Which utterances have a lattice and how long it is, or what is assumed while there are no lattices."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.inputs.fst_archives import read_fst_archive, record_lengths, total_size
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.inputs.order import note_order
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.replay.corpus import usual_ratio
from kaldi_doctor.forecasting.train_options import MOST_KALDI_JOBS

_LATTICE_BYTES_LISTED = 200_000_000
_LATTICE_BYTES_MEASURED = 10_000_000
_LATTICES_SAMPLED = 20

LATTICES_UNREADABLE = Rule(
    "lattices-unreadable",
    "warning",
    "A lattice archive is missing, damaged or not in binary form",
    effect="get_egs.sh stops if it cannot read the archive to its end",
    advice="run the alignment again, and check that all its jobs end with code 0",
)


def read_lattices(inputs: RunInputs, *, everything: bool) -> list[int]:
    """Large archives are read whole only if `everything` is asked for. Returns a sample of the transition ids."""
    if (ids := _read_archives(inputs, everything)) is None:
        _assume_lattices(inputs)
    return ids or []


def _assume_lattices(inputs: RunInputs) -> None:
    options, frames = inputs.options, inputs.corpus.frames
    rate, rest = divmod(options.subsampling, options.alignment_subsampling)
    stated = _stated_subsampling(options.lat_dir)
    source = ""
    if stated or rest:
        inputs.corpus = replace(inputs.corpus, lattice_frames=-(-frames // (stated or 1)))
    elif rate > 1:
        source = f", from a model with subsampling {rate}"
    inputs.assume(f"every utterance has a lattice{source}")


def _stated_subsampling(lat_dir: Path | None) -> int | None:
    if lat_dir and (lat_dir / "num_jobs").exists():
        return whole_number(lat_dir / "frame_subsampling_factor", 100) or 1
    return None


def _read_archives(inputs: RunInputs, everything: bool) -> list[int] | None:
    """Returns None if no lattice was found."""
    folder = inputs.options.lat_dir
    jobs = whole_number(folder / "num_jobs", MOST_KALDI_JOBS) if folder else None
    if not folder or not jobs:
        return None
    paths = [folder / f"lat.{job}.gz" for job in range(1, jobs + 1)]
    size = total_size(paths)
    listed = everything or size <= _LATTICE_BYTES_LISTED
    measured = everything or size <= _LATTICE_BYTES_MEASURED
    most_listed, most_measured = (math.inf if whole else _LATTICES_SAMPLED for whole in (listed, measured))
    frames = inputs.corpus.frames
    job_of, lengths, damaged = np.zeros(len(frames), np.int32), np.full(len(frames), -1), {}
    ids: list[int] = []
    found, order = 0, []
    for job, path in enumerate(paths, 1):
        archive = read_fst_archive(path, most_measured=most_measured, most_listed=most_listed)
        rows = record_lengths(lengths, inputs.utts, archive)
        job_of[rows] = job
        order.append(rows)
        found += len(archive.keys)
        ids += archive.ids if job == 1 else ()
        if not archive.is_binary:
            finding = LATTICES_UNREADABLE.finding("is not in binary form, so it is not checked", file=path)
            inputs.require("Kaldi can read the lattices", finding, "everything")
            return None
        if archive.damage:
            damaged[path] = archive.damage
    if damaged and any(map(Path.exists, paths)):
        _report_damage(inputs, damaged)
    if not found:
        return None
    note_order(inputs, folder, np.concatenate(order), "the lattices")
    known = lengths >= 0
    rate = usual_ratio(frames[known], lengths[known]) if known.any() else _stated_subsampling(folder) or 1
    lengths = np.where(known, lengths, -(-frames // rate))
    inputs.corpus = replace(inputs.corpus, lattice_frames=lengths, lattice_job=job_of if listed else None)
    if not measured:
        unread = "are as long as their features" if listed else "are all there, and as long as their features"
        inputs.assume(
            f"past the first {_LATTICES_SAMPLED} of each job, the lattices {unread}; --level full reads them",
            None if listed else "everything",
        )
        inputs.require("the lattices that were not read are sound, which --level full checks")
    return ids


def _report_damage(inputs: RunInputs, damaged: dict[Path, str]) -> None:
    path, damage = next(iter(damaged.items()))
    others = f" ({len(damaged) - 1} more archives like it)" if len(damaged) > 1 else ""
    finding = LATTICES_UNREADABLE.finding(f"{damage}{others}", file=path, count=len(damaged))
    options = inputs.options
    if options.makes_egs and options.egs_stage <= 2 and inputs.corpus.lattice_jobs == (options.nj, options.per_utt):
        inputs.stop("get_egs", replace(finding, severity="error"))
    else:
        inputs.require("every lattice archive can be read to its end", finding, "everything")
