"""What train.py reads from the directories around the data, or what is assumed while they do not exist."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.behaviour import behaviour_of
from kaldi_doctor.forecasting.corpus import usual_ratio
from kaldi_doctor.forecasting.lattices import LatticeArchive, read_lattices
from kaldi_doctor.forecasting.options import MOST_JOBS
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import read_table

_LATTICE_BYTES_LISTED = 200_000_000
_LATTICE_BYTES_MEASURED = 10_000_000
_LATTICES_SAMPLED = 20
_GRAPH_BYTES_MEASURED = 50_000_000
_LONGEST_ALLOWED = 1_000_000

LATTICES_UNREADABLE = Rule(
    "lattices-unreadable",
    "warning",
    "A lattice archive is missing, damaged or not in binary form",
    effect="its job gets no lattices from that point on",
    advice="run the alignment again, and check that all its jobs end with code 0",
)


def whole_number(path: Path, most: int) -> int | None:
    """The content of a file such as num_jobs, if it exists."""
    if not path.exists():
        return None
    numbers = _whole_numbers(path, most)
    if len(numbers) != 1:
        raise DoctorError(f"{path}: expected one number, found {len(numbers):,}")
    return numbers[0]


def _whole_numbers(path: Path, most: int) -> list[int]:
    table = read_table(path)
    numbers = table.rows.numbers()
    if len(bad := np.flatnonzero(~((numbers >= 1) & (numbers <= most) & (numbers % 1 == 0)))):
        found = quoted(table.rows[bad[0]])
        raise DoctorError(f"{path}:{table.line(bad[0])}: expected a whole number from 1 to {most:,}, found {found}")
    return numbers.astype(int).tolist()


def read_jobs(setting: Setting) -> None:
    options = setting.options
    if options.tree_dir:
        setting.corpus = replace(setting.corpus, tree_jobs=whole_number(options.tree_dir / "num_jobs", MOST_JOBS))
    if not behaviour_of(options).jobs_from_lattices:
        if options.nj and "nj" not in dict(options.egs_opts):
            setting.assume(
                f'{options.egs_script_jobs} egs jobs, the default of this script; --egs.opts "--nj N" sets them'
            )
        return
    if options.lat_dir and (jobs := whole_number(options.lat_dir / "num_jobs", MOST_JOBS)):
        per_utt = (options.lat_dir / "per_utt").is_file()
        setting.corpus = replace(setting.corpus, lattice_jobs=(jobs, per_utt))
        setting.options = replace(
            options, nj=options.nj or jobs, per_utt=per_utt if options.per_utt is None else options.per_utt
        )
    elif options.nj is None:
        setting.assume("the lattices have one job; give --lat-nj or --lat-dir", "jobs")


def read_supervision(setting: Setting, *, everything: bool) -> None:
    """Which utterances have a lattice or training graph. Large lattice archives are read whole only on request."""
    if setting.options.script == "e2e":
        _read_allowed_lengths(setting)
        _read_graphs(setting, everything)
    elif not _read_lattices(setting, everything):
        options, frames = setting.options, setting.corpus.frames
        rate, rest = divmod(options.subsampling, options.alignment_subsampling)
        stated = _stated_subsampling(options.lat_dir)
        if stated or rest:
            setting.corpus = replace(setting.corpus, lattice_frames=-(-frames // (stated or 1)))
        source = f", from a model with subsampling {rate}" * (rate > 1 and not rest and not stated)
        setting.assume(f"every utterance has a lattice{source}")


def _stated_subsampling(lat_dir: Path | None) -> int | None:
    if lat_dir and (lat_dir / "num_jobs").exists():
        return whole_number(lat_dir / "frame_subsampling_factor", 100) or 1
    return None


def _read_lattices(setting: Setting, everything: bool) -> bool:
    folder = setting.options.lat_dir
    jobs = whole_number(folder / "num_jobs", MOST_JOBS) if folder else None
    if not folder or not jobs:
        return False
    paths = [folder / f"lat.{job}.gz" for job in range(1, jobs + 1)]
    size = _total_size(paths)
    listed = everything or size <= _LATTICE_BYTES_LISTED
    measured = everything or size <= _LATTICE_BYTES_MEASURED
    most_listed, most_measured = (math.inf if whole else _LATTICES_SAMPLED for whole in (listed, measured))
    frames = setting.corpus.frames
    job_of, lengths, damaged = np.zeros(len(frames), np.int32), np.full(len(frames), -1), {}
    found = 0
    for job, path in enumerate(paths, 1):
        archive = read_lattices(path, most_measured=most_measured, most_listed=most_listed)
        job_of[_record_lengths(lengths, setting.utts, archive)] = job
        found += len(archive.keys)
        if archive.damage:
            damaged[path] = archive.damage
    if damaged and size:
        path, damage = next(iter(damaged.items()))
        others = f" ({len(damaged) - 1} more archives like it)" * (len(damaged) > 1)
        setting.findings.append(LATTICES_UNREADABLE.finding(f"{damage}{others}", file=path, count=len(damaged)))
    if not found:
        return False
    known = lengths >= 0
    rate = usual_ratio(frames[known], lengths[known]) if known.any() else _stated_subsampling(folder) or 1
    lengths = np.where(known, lengths, -(-frames // rate))
    setting.corpus = replace(setting.corpus, lattice_frames=lengths, lattice_job=job_of if listed else None)
    if not measured:
        unread = "are as long as their features" if listed else "are all there, and as long as their features"
        setting.assume(
            f"past the first {_LATTICES_SAMPLED} of each job, the lattices {unread}; --level full reads them",
            None if listed else "everything",
        )
    return True


def _read_allowed_lengths(setting: Setting) -> None:
    path = setting.directory / "allowed_lengths.txt"
    if path.exists() and (lengths := _whole_numbers(path, _LONGEST_ALLOWED)):
        setting.corpus = replace(setting.corpus, allowed_lengths=tuple(lengths))
    else:
        setting.assume("for the counts, that every length is allowed", "everything")


def _read_graphs(setting: Setting, everything: bool) -> None:
    folder, jobs = setting.options.tree_dir, setting.corpus.tree_jobs
    if not (folder and jobs and (folder / "fst.1.scp").exists()):
        setting.assume("every utterance has a training graph, and enough frames for its phones")
        return
    tables = [folder / f"fst.{job}.scp" for job in range(1, jobs + 1)]
    listed = flags_at(np.concatenate([setting.utts.find(read_table(path).keys) for path in tables]), len(setting.utts))
    paths = [table.with_suffix(".ark") for table in tables]
    needed = np.zeros(len(setting.utts), np.int64)
    if all(map(Path.exists, paths)) and (everything or _total_size(paths) <= _GRAPH_BYTES_MEASURED):
        for path in paths:
            _record_lengths(needed, setting.utts, read_lattices(path))
    else:
        setting.assume("every utterance has enough frames for its phones; --level full reads the graphs", "everything")
    setting.corpus = replace(setting.corpus, lattice_job=listed.astype(np.int32), fewest_outputs=needed)


def _total_size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())


def _record_lengths(lengths: Ints, utts: Column, archive: LatticeArchive) -> Ints:
    """Returns the utterances that the archive holds."""
    rows = utts.find(Column.of(archive.keys))
    measured = rows[: len(archive.frames)]
    lengths[measured[measured >= 0]] = np.array(archive.frames, int)[measured >= 0]
    return rows[rows >= 0]
