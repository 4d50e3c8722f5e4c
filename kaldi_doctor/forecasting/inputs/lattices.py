"""Which utterances have a lattice or alignment and how long it is, or what is assumed while there are none."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.inputs.alignments import read_alignment_archive
from kaldi_doctor.forecasting.inputs.fst_archives import FstArchive, read_fst_archive, record_lengths, total_size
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
    "An archive of lattices or alignments is missing or damaged, or lattices are not in binary form",
    effect="get_egs.sh stops if it cannot read the archive to its end",
    advice="run the alignment again, and check that all its jobs end with code 0",
)


class _Kind(NamedTuple):
    noun: str
    read: Callable[..., FstArchive]
    most_bytes_listed: int


def read_lattices(inputs: RunInputs, *, everything: bool) -> list[int]:
    """Large archives are read whole only if `everything` is asked for. Returns a sample of the transition ids."""
    if (ids := _read_archives(inputs, _Kind("lattice", read_fst_archive, _LATTICE_BYTES_LISTED), everything)) is None:
        _assume_lattices(inputs)
    return ids or []


def read_alignments(inputs: RunInputs, *, everything: bool) -> list[int]:
    """The same for ali.N.gz. These pack so well that listing them takes as long as measuring them."""
    ids = _read_archives(inputs, _Kind("alignment", read_alignment_archive, _LATTICE_BYTES_MEASURED), everything)
    if ids is None:
        inputs.assume("every utterance has an alignment that fits its features")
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


def _read_archives(inputs: RunInputs, kind: _Kind, everything: bool) -> list[int] | None:
    """Returns None if the archives hold nothing."""
    folder = inputs.options.lat_dir
    jobs = whole_number(folder / "num_jobs", MOST_KALDI_JOBS) if folder else None
    if not folder or not jobs:
        return None
    paths = [folder / f"{kind.noun[:3]}.{job}.gz" for job in range(1, jobs + 1)]
    size = total_size(paths)
    listed = everything or size <= kind.most_bytes_listed
    measured = everything or size <= _LATTICE_BYTES_MEASURED
    most_listed, most_measured = (math.inf if whole else _LATTICES_SAMPLED for whole in (listed, measured))
    frames = inputs.corpus.frames
    job_of, lengths, damaged = np.zeros(len(frames), np.int32), np.full(len(frames), -1), {}
    ids: list[int] = []
    found, order = 0, []
    for job, path in enumerate(paths, 1):
        archive = kind.read(path, most_measured=most_measured, most_listed=most_listed)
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
        _report_damage(inputs, kind, damaged)
    if not found:
        return None
    note_order(inputs, folder, np.concatenate(order), f"the {kind.noun}s")
    known = lengths >= 0
    rate = usual_ratio(frames[known], lengths[known]) if known.any() else _stated_subsampling(folder) or 1
    lengths = np.where(known, lengths, -(-frames // rate))
    inputs.corpus = replace(inputs.corpus, lattice_frames=lengths, lattice_job=job_of if listed else None)
    if not measured:
        unread = "are as long as their features" if listed else "are all there, and as long as their features"
        inputs.assume(
            f"past the first {_LATTICES_SAMPLED} of each job, the {kind.noun}s {unread}; --level full reads them",
            None if listed else "everything",
        )
        inputs.require(f"the {kind.noun}s that were not read are sound, which --level full checks")
    return ids


def _report_damage(inputs: RunInputs, kind: _Kind, damaged: dict[Path, str]) -> None:
    path, damage = next(iter(damaged.items()))
    others = f" ({len(damaged) - 1} more archives like it)" if len(damaged) > 1 else ""
    finding = LATTICES_UNREADABLE.finding(f"{damage}{others}", file=path, count=len(damaged))
    options = inputs.options
    if options.makes_egs and options.egs_stage <= 2 and inputs.corpus.lattice_jobs == (options.nj, options.per_utt):
        inputs.stop("get_egs", replace(finding, severity="error"))
    else:
        inputs.require(f"every {kind.noun} archive can be read to its end", finding, "everything")
