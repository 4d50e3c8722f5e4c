"""The egs that a run reuses through --egs.dir or a late --stage: what they hold, and whether the trainer takes them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.inputs.egs_files import EgsFile, count_egs
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.inputs.required_files import require_files
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.replay.archives import MOST_ARCHIVES
from kaldi_doctor.forecasting.replay.eg_types import EgType, StoredEgs
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.reader import read_table

_ARCHIVE_BYTES_COUNTED = 500_000_000
_INFO = [f"info/{name}" for name in ("num_archives", "feat_dim", "left_context", "right_context", "frames_per_eg")]
_SUBSETS = ("combine", "train_diagnostic", "valid_diagnostic")

EGS_DIR_MISMATCH = Rule(
    "egs-dir-mismatch",
    "error",
    "The egs to be reused were made with another chunk width, dimension, context, tree or ivector extractor",
    effect="the trainer stops before the first iteration, or dies in it",
    advice="give the options with which the egs were made, or make new ones by adding `--egs.dir '' --stage -10`",
)


def read_reused_egs(inputs: RunInputs, *, everything: bool) -> None:
    """Where the egs cannot be counted, the forecast is for those that the options would make."""
    folder, valid = inputs.options.egs_folder, f"valid_diagnostic.{inputs.options.layout.egs_suffix}"
    if inputs.options.egs_dir or not folder or folder.exists():
        is_mixed = bool(folder and (folder / "valid_diagnostic.scp").exists() and not (folder / valid).exists())
        names = _INFO if is_mixed else [*_INFO, valid]
        require_files(inputs, "--egs.dir" if inputs.options.egs_dir else "--dir", folder, names, "the egs to be reused")
        archives = whole_number(folder / _INFO[0], MOST_ARCHIVES) if folder else None
        if folder and archives and not is_mixed and (stored := _stored(inputs, folder, archives, everything)):
            inputs.corpus = replace(inputs.corpus, stored_egs=stored)
            return
        if archives:
            frames = inputs.corpus.num_frames // archives + 1
            inputs.options = replace(inputs.options, frames_per_iter=frames, samples_per_iter=None)
            inputs.require(f"the egs in {folder}, which could not be counted, fill their minibatches")
    inputs.assume("the egs to be reused are those that these options would make", "everything")


def _stored(inputs: RunInputs, folder: Path, archives: int, everything: bool) -> StoredEgs | None:
    suffix = inputs.options.layout.egs_suffix
    subsets = [f"{name}.{suffix}" for name in _SUBSETS]
    names = [*subsets, *(f"{suffix}.{number}.ark" for number in range(1, archives + 1))]
    sizes = {name: (folder / name).stat().st_size for name in names if (folder / name).is_file()}
    files: dict[str, EgsFile] = {}
    spent, last = 0, None
    for name, size in sizes.items():
        if everything or spent < _ARCHIVE_BYTES_COUNTED or last is None:
            files[name] = count_egs(folder / name, suffix, inputs.options.subsampling)
            if name not in subsets and size:
                spent, last = spent + size, name
        else:
            scaled = {kind: count * size // sizes[last] for kind, count in files[last].counts.items()}
            files[name] = EgsFile(Counter(scaled), None)
    if not (types := sorted({kind for file in files.values() for kind in file.counts})):
        return None
    if any(file.counts and file.pdfs is None for file in files.values()):
        inputs.assume(f"the archives after {last} hold egs like it; --level full counts them", "jobs")
        inputs.require("the archives that were not read are sound, which --level full checks")
    counts = np.array([_row(files.get(name), types) for name in names], np.int64)
    pdfs = next(file.pdfs for file in files.values() if file.pdfs is not None)
    missing, held_out = frozenset(names) - sizes.keys(), _held_out(inputs, folder)
    combine, train, valid, archived = np.split(counts, range(1, len(_SUBSETS) + 1))
    return StoredEgs(folder, types, archived, combine, train, valid, missing, pdfs, held_out)


def _row(file: EgsFile | None, types: list[EgType]) -> list[int]:
    return [file.counts[kind] if file else 0 for kind in types]


def _held_out(inputs: RunInputs, folder: Path) -> Ints:
    if not (folder / "valid_uttlist").is_file():
        return np.zeros(0, np.int64)
    rows = inputs.utts.find(read_table(folder / "valid_uttlist").keys)
    return np.unique(rows[rows >= 0])


def check_reused_egs(inputs: RunInputs, frames_per_eg: str | None) -> None:
    """`frames_per_eg` is what the trainer expects in the info file of that name, if it looks at that file."""
    if not (folder := inputs.options.egs_folder):
        return
    if differences := list(_differences(inputs, folder / "info", frames_per_eg)):
        message = f"the egs to be reused have {'; and '.join(differences)}"
        inputs.stop("setup", EGS_DIR_MISMATCH.finding(message, file=folder / "info"))
    stored, pdfs = inputs.corpus.stored_egs, inputs.corpus.pdfs
    if stored and pdfs and stored.pdfs != pdfs:
        message = f"the egs to be reused are for {stored.pdfs:,} pdfs or targets, where this run has {pdfs:,}"
        inputs.stop("train", EGS_DIR_MISMATCH.finding(message, file=folder))
    if stored and not inputs.context_known:
        inputs.require("the egs have the context that the network needs")


def _differences(inputs: RunInputs, info: Path, frames_per_eg: str | None) -> Iterator[str]:
    options = inputs.options
    equal: dict[str, str | int | None] = {
        "frames_per_eg": frames_per_eg,
        "feat_dim": inputs.feat_dim,
        "ivector_dim": inputs.ivector_dim if options.ivectors else 0,
        "final.ie.id": _stated(options.ivector_dir / "final.ie.id") or None if options.ivector_dir else None,
    }
    sides = [
        ("left_context", "initial", options.model_left_context, options.chunk_left_context),
        ("right_context", "final", options.model_right_context, options.chunk_right_context),
    ]
    edges = options.chunk_left_context_initial, options.chunk_right_context_final
    for (name, edge_name, model, extra), edge in zip(sides, edges):
        base, stated = (model or 0) + options.shift_context, _stated(info / name)
        if inputs.context_known and stated.isdecimal() and float(stated) < base + extra:
            yield f"{name} {quoted(stated)}, where this run needs at least {base + extra}"
        equal[f"{name}_{edge_name}"] = -1 if edge < 0 else base + edge if inputs.context_known else None
    # Egs of an older Kaldi lack these files.
    implied = {"ivector_dim": "0", "left_context_initial": "-1", "right_context_final": "-1"} if info.is_dir() else {}
    for name, wanted in equal.items():
        if wanted is not None and (stated := _stated(info / name) or implied.get(name, "")) and stated != str(wanted):
            yield f"{name} {quoted(stated)}, where this run needs {wanted}"


def _stated(path: Path) -> str:
    return next(iter(read_table(path).rows), "").strip() if path.is_file() else ""


def refuse_xvector_egs(inputs: RunInputs) -> None:
    """Their counts follow from options that train_raw_dnn.py's command line does not have."""
    folder = inputs.options.egs_dir
    if folder and (folder / "info/num_diagnostic_archives").exists():
        raise DoctorError(
            f"{folder}: holds the egs of sid/nnet3/xvector/get_egs.sh; give --trainer-script xvector, with the options "
            "of that script too"
        )
