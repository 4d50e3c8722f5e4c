"""The files that a run needs. One that is absent may simply not be made or copied yet, so it is a condition."""

import re
from collections.abc import Iterable
from pathlib import Path

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import did_you_mean, listed, quoted
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.program_options import program_settings
from kaldi_doctor.forecasting.stages import MODEL_STAGE

_HARMLESS_ADDITIONS = ("optimization.memory-", "cuda-", "compiler.", "verbose", "print-", "out-of-range")
"""The options of the training program, or their beginnings, that change nothing of what the forecast checks."""

INPUT_MISSING = Rule(
    "input-missing",
    "warning",
    "A folder or file that the trainer needs does not exist",
    effect="started now, the run stops there; what the file would hold has not been checked",
    advice="correct the path, or let the step that makes it finish, and then forecast again",
)
STAGE_SKIPS_SETUP = Rule(
    "stage-skips-setup",
    "warning",
    "--dir lacks a file such as den.fst, and --stage starts after the step that makes it",
    effect="the script stops at once; the forecast is for a run from the start",
    advice="add `--stage -10` to the trainer's command line",
)
DIR_UNUSABLE = Rule(
    "exp-dir-unusable",
    "error",
    "--dir holds a link to a file that the trainer copies into it, or a file srand without a number",
    effect="the trainer stops when it comes to that file",
    advice="remove the file, and give --dir a folder of its own",
)
PATH_NOT_PLAIN = Rule(
    "path-not-plain",
    "warning",
    "A path holds white space, a character that the shell acts on, or the word JOB",
    effect="the trainer puts it into shell commands without quotes, and the first of them fails",
    advice="rename the folder, or give the path of a link to it",
)


def require_files(inputs: RunInputs, option: str, folder: Path | None, names: Iterable[str], what: str) -> None:
    """`folder` is the value of `option`, and `what` says what it holds, such as "the lattices"."""
    if folder is None:
        inputs.require(f"{option} holds {what}")
    elif not folder.is_dir():
        # Before there are features, nobody expects the later folders to exist. A recipe makes them itself.
        is_early = inputs.options.recipe or not (inputs.directory / "feats.scp").exists()
        finding = INPUT_MISSING.finding(f"{option} is no directory{_similar(folder)}", file=folder)
        inputs.require(f"{folder} holds {what}", None if is_early else finding)
    elif missing := [name for name in names if not (folder / name).is_file()]:
        finding = INPUT_MISSING.finding(f"{option} has no {listed(missing, 5)}", file=folder, count=len(missing))
        inputs.require(f"{folder} has {listed(missing)}", finding)


def _similar(folder: Path) -> str:
    try:
        question = did_you_mean(folder.name, (path.name for path in folder.parent.iterdir() if path.is_dir()))
    except OSError:
        return ""
    return f"; {question}" if question else ""


def require_skipped_steps(inputs: RunInputs, products: Iterable[tuple[str, int]]) -> None:
    """`products` are the files in --dir that the run needs, each with the stage that makes it."""
    options, folder = inputs.options, inputs.options.exp_dir
    egs_stage = options.layout.egs_stage
    shared = [] if options.egs_dir or egs_stage is None else [("egs", egs_stage)]
    if (
        folder
        and options.stage <= MODEL_STAGE
        and not options.input_model
        and (folder / "configs/init.config").exists()
    ):
        shared.append(("init.raw", options.layout.init_stage))
    for name, stage in (*products, *shared):
        if folder and options.stage > stage and not (folder / name).exists():
            message = f"has no {name}, and --stage {options.stage} starts after the stage that makes it"
            inputs.require("it starts from --stage -10", STAGE_SKIPS_SETUP.finding(message, file=folder))
            return


def refuse_copies_onto_themselves(inputs: RunInputs, source: Path | None, names: Iterable[str]) -> None:
    """`names` are the files that the trainer copies from `source` to --dir."""
    target = inputs.options.exp_dir
    for old, new in [(source / name, target / name) for name in names if source and target]:
        if old.exists() and new.exists() and old.samefile(new):
            inputs.stop("setup", DIR_UNUSABLE.finding(f"is the same file as {old}, which is copied onto it", file=new))
            return


def require_plain_number(inputs: RunInputs, path: Path) -> None:
    """The shell keeps a BOM or CR that the forecast reads past."""
    if path.is_file() and not re.fullmatch(rb"[0-9\n ]+", path.read_bytes()):
        inputs.require(f"{path} holds plain digits, without a BOM or CR")


def require_plain_paths(inputs: RunInputs) -> None:
    options = inputs.options
    folders = options.tree_dir, options.lat_dir, options.exp_dir, options.egs_dir, options.ivector_dir
    for path in filter(None, (inputs.directory, *folders, options.input_model)):
        if found := re.search(r"""[\s"'`$&|;<>()\\]|JOB""", str(path)):
            finding = PATH_NOT_PLAIN.finding(f"the path holds {quoted(found[0])}", file=path)
            inputs.require(f"{quoted(str(path))} has a plain name", finding)


def require_harmless_additions(inputs: RunInputs) -> None:
    for option, text in inputs.options.added_to_training:
        if not all(name.startswith(_HARMLESS_ADDITIONS) for name in program_settings(text)):
            inputs.require(f"the training jobs work with --{option} {quoted(text)}")
