"""Whether the tree, its model and the denominator graph are whole, and fit each other and the lattices."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.inputs.alignments import read_alignment_archive
from kaldi_doctor.forecasting.inputs.fst_archives import PATHS_SAMPLED
from kaldi_doctor.forecasting.inputs.models import MODEL_DAMAGED, Transitions, read_transitions, tree_leaves
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.stages import DENOMINATOR_STAGE, PHONE_LM_STAGE
from kaldi_doctor.tables.fst import OtherFstType, UnreadableFst, read_fst

T = TypeVar("T")

_GMM_PHONE_FRAMES = 3

MODEL_MISMATCH = Rule(
    "model-mismatch",
    "error",
    "A model does not belong to the tree, alignments or lattices beside it, or has other phones than the tree",
    effect="the program that reads them together dies, or skips the utterances",
    advice="make the lattices and the tree again, from one lang directory, and copy no file between their folders",
)
TREE_TOPOLOGY = Rule(
    "tree-topology",
    "warning",
    "The tree's phones need more frames than the subsampled lattices give them, as with a GMM's topology",
    effect="an utterance with short phones yields no eg, so the real counts are lower than these, often far lower",
    advice="write the topology with steps/nnet3/chain/gen_topo.py, and the tree with steps/nnet3/chain/build_tree.sh",
)


def _read(inputs: RunInputs, path: Path, read: Callable[[Path], T], step: str) -> T | None:
    if not path.is_file():
        return None
    try:
        return read(path)
    except ValueError as error:
        inputs.stop(step, MODEL_DAMAGED.finding(str(error), file=path))
        return None


def _fst(path: Path) -> None:
    try:
        read_fst(path)
    except OtherFstType:
        return
    except UnreadableFst as error:
        raise ValueError("is not a whole FST") from error


def read_tree(inputs: RunInputs) -> Transitions | None:
    """Once the denominator graph is made, the run works with the copies of the tree and its model in --dir."""
    options, copies = inputs.options, inputs.options.exp_dir
    if copies and options.stage > DENOMINATOR_STAGE and (copies / "den.fst").is_file():
        check_graph(inputs, copies / "den.fst", "train")
        if not options.makes_egs and options.stage >= 0:
            model = _read(inputs, copies / f"{options.stage}.mdl", read_transitions, "train")
            inputs.corpus = replace(inputs.corpus, pdfs=model.pdfs if model else None)
            return None
        tree, path = copies / "tree", copies / "0.trans_mdl"
        if options.makes_egs:
            check_graph(inputs, copies / "normalization.fst", "get_egs")
    elif options.tree_dir:
        tree, path = options.tree_dir / "tree", options.tree_dir / "final.mdl"
        check_graph(inputs, options.tree_dir / "phone_lm.fst", "setup")
    else:
        return None
    return read_tree_and_model(inputs, tree, path, "setup")


def check_graph(inputs: RunInputs, path: Path, step: str) -> None:
    _read(inputs, path, _fst, step)


def read_aligner(inputs: RunInputs, folder: Path, ids: list[int]) -> None:
    """The tree and the model in --ali-dir. `ids` are those of the first alignments."""
    step = "get_egs" if inputs.options.makes_egs else "setup"
    if model := read_tree_and_model(inputs, folder / "tree", folder / "final.mdl", step, is_mismatch_fatal=False):
        _check_ids(inputs, folder / "ali.1.gz", ids, model, step)


def read_tree_and_model(
    inputs: RunInputs, tree: Path, path: Path, step: str, *, is_mismatch_fatal: bool = True
) -> Transitions | None:
    """`step` is the first that reads them."""
    leaves, model = _read(inputs, tree, tree_leaves, step), _read(inputs, path, read_transitions, step)
    inputs.corpus = replace(inputs.corpus, pdfs=model.pdfs if model else leaves)
    if model and leaves and model.pdfs != leaves:
        finding = MODEL_MISMATCH.finding(f"has {model.pdfs:,} pdfs, but {tree} has {leaves:,}", file=path)
        if model.pdfs < leaves and is_mismatch_fatal:
            inputs.stop(step, finding)
        else:
            inputs.require(f"{path} is the model of {tree}", replace(finding, severity="warning"), "everything")
    return model


def check_alignments(inputs: RunInputs, model: Transitions | None) -> None:
    """The phone language model is estimated from the alignments in --tree-dir."""
    folder = inputs.options.tree_dir
    if not (folder and model and inputs.options.stage <= PHONE_LM_STAGE and (folder / "ali.1.gz").is_file()):
        return
    if ids := read_alignment_archive(folder / "ali.1.gz", most_listed=PATHS_SAMPLED).ids:
        _check_ids(inputs, folder / "ali.1.gz", ids, model, "setup")
    else:
        finding = MODEL_DAMAGED.finding(
            "does not start with an alignment",
            file=folder / "ali.1.gz",
            severity="warning",
            effect="the phone language model lacks these alignments; without any, the run stops",
        )
        inputs.require(f"the alignments in {folder} can be read", finding, "everything")


def _check_ids(inputs: RunInputs, path: Path, ids: list[int], model: Transitions, step: str) -> None:
    if model.lacks(ids):
        message = f"has transition id {max(ids):,}, but the final.mdl beside it has only {len(model.may_repeat) - 1:,}"
        inputs.stop(step, MODEL_MISMATCH.finding(message, file=path))
    elif not model.could_give(ids):
        message = "has paths that the final.mdl beside it cannot give"
        finding = MODEL_MISMATCH.finding(message, file=path, severity="warning")
        inputs.require(f"{path.with_name('final.mdl')} is the model that made {path.name}", finding, "everything")


def check_lattice_model(inputs: RunInputs, chain_model: Transitions | None, ids: list[int]) -> None:
    """`ids` are those on a path through each of the first lattices."""
    options, folder = inputs.options, inputs.options.lat_dir
    model = _read(inputs, folder / "final.mdl", read_transitions, "get_egs") if folder else None
    if folder and model:
        _check_ids(inputs, folder / "lat.1.gz", ids, model, "get_egs")
    if not (chain_model and (home := options.tree_dir or options.exp_dir)):
        return
    lists = [_phones(each / "phones.txt") for each in (folder, home) if each]
    if (model and not model.phones <= chain_model.phones) or (all(lists) and lists[0] != lists[-1]):
        message = f"has other phones than {home}"
        finding = MODEL_MISMATCH.finding(message, file=folder, severity="warning")
        inputs.require("the lattices and the tree have the same phones", finding, "everything")
    needed, given = chain_model.fewest_frames, model.fewest_frames if model else _GMM_PHONE_FRAMES
    if needed > 1 and needed * options.alignment_subsampling > given:
        message = (
            f"in its topology a phone takes at least {needed} output frames, or "
            f"{needed * options.alignment_subsampling} frames of the lattices, where a phone may have {given}"
        )
        finding = TREE_TOPOLOGY.finding(message, file=home / "final.mdl" if options.tree_dir else home)
        inputs.require("the tree has a chain topology", finding, "everything")


def _phones(path: Path) -> list[list[bytes]]:
    """Without the disambiguation symbols, which may differ."""
    lines = path.read_bytes().splitlines() if path.is_file() else []
    return [line.split() for line in lines if line.strip() and not line.startswith(b"#")]
