"""What the trainer needs on disk, whatever the counts are.

An input that is plainly wrong makes the run fail. One that may simply not be made or copied yet does not: the verdict
then says that the run will finish once it is there.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.reader import read_table

_DENOMINATOR_STAGE = -5
EGS_STAGE = -3

EGS_DIR_MISMATCH = Rule(
    "egs-dir-mismatch",
    "error",
    "The egs to be reused were made with another chunk width, dimension or context",
    effect="the trainer stops before the first iteration",
    advice="give the options with which the egs were made, or make new ones by adding `--egs.dir '' --stage -10`",
)
STAGE_SKIPS_SETUP = Rule(
    "stage-skips-setup",
    "warning",
    "--dir has no den.fst or no egs, and --stage starts after the step that makes them",
    effect="the script stops at once; the forecast is for a run from the start",
    advice="add `--stage -10` to the trainer's command line",
)
CMVN_NOT_MADE = Rule(
    "cmvn-not-made",
    "warning",
    "The directory has feats.scp but no cmvn.scp",
    effect="the egs script needs it even with --norm-means=false, and stops at once",
    advice="compute the statistics with steps/compute_cmvn_stats.sh",
)
FEATURES_NOT_AT_HAND = Rule(
    "features-not-at-hand",
    "warning",
    "Entries of feats.scp cannot be read from here",
    effect="a run from here stops at the first of them, or loses the rest of its job",
    advice="nothing, if this is a copy without the archives; otherwise check the directory to see what is wrong",
)


class Condition(NamedTuple):
    needed: str
    """Completes "The run will finish once"."""
    finding: Finding


def reused_egs_mismatch(inputs: RunInputs, frames_per_eg: str | None = None) -> Iterator[Finding]:
    """`frames_per_eg` is what the trainer expects in the info file of that name, if it looks at that file."""
    if (egs := _reused_egs(inputs)) and (differences := list(_differences(inputs, egs / "info", frames_per_eg))):
        yield EGS_DIR_MISMATCH.finding(f"the egs to be reused have {'; and '.join(differences)}", file=egs / "info")


def _reused_egs(inputs: RunInputs) -> Path | None:
    options = inputs.options
    return options.egs_dir or (options.exp_dir / "egs" if options.exp_dir and options.stage > EGS_STAGE else None)


def _differences(inputs: RunInputs, info: Path, frames_per_eg: str | None) -> Iterator[str]:
    options = inputs.options
    equal = {
        "frames_per_eg": frames_per_eg,
        "feat_dim": inputs.feat_dim,
        "ivector_dim": inputs.ivector_dim if options.ivectors else 0,
    }
    for name, wanted in equal.items():
        if wanted is not None and (stated := _stated(info / name)) and stated != str(wanted):
            yield f"{name} {quoted(stated)}, where this run needs {wanted}"
    contexts = {
        "left_context": (options.model_left_context or 0) + options.chunk_left_context,
        "right_context": (options.model_right_context or 0) + options.chunk_right_context,
    }
    for name, context in contexts.items() if inputs.context_known else ():
        least, stated = context + options.subsampling // 2, _stated(info / name)
        if stated.isdecimal() and float(stated) < least:
            yield f"{name} {quoted(stated)}, where this run needs at least {least}"


def _stated(path: Path) -> str:
    return next(iter(read_table(path).rows), "").strip() if path.is_file() else ""


def stage_conditions(inputs: RunInputs) -> Iterator[Condition]:
    options, folder = inputs.options, inputs.options.exp_dir
    if not folder or not folder.is_dir():
        return
    skipped = {"den.fst": _DENOMINATOR_STAGE} | ({} if options.egs_dir else {"egs": EGS_STAGE})
    for name, stage in skipped.items():
        if options.stage > stage and not (folder / name).exists():
            message = f"has no {name}, and --stage {options.stage} starts after the stage that makes it"
            yield Condition("it starts from --stage -10", STAGE_SKIPS_SETUP.finding(message, file=folder))
            return


def data_conditions(measured: Measurements, inputs: RunInputs) -> Iterator[Condition]:
    """A directory without features gets no conditions, since its user knows that they are still to be made."""
    data = measured.data
    if measured.settings.speed_perturb or not (table := data.get("feats.scp")):
        return
    features = measured.features
    if features and len(bad := np.flatnonzero(~features.known & (features.fault != Fault.UNCHECKED))):
        share = f"{len(bad):,} of {counted(len(table), 'entry', 'entries')}"
        message = f"{share} cannot be read, such as {quoted(table.values[bad[0]])}"
        hint = Hint(FEATURES_NOT_AT_HAND.advice, ["kaldi-doctor", "check", data.path])
        yield Condition("the features can be read", table.finding(FEATURES_NOT_AT_HAND, bad, message, hint=hint))
    if "cmvn.scp" not in data.names and not _reused_egs(inputs):
        hint = Hint("compute the statistics", ["steps/compute_cmvn_stats.sh", data.path])
        yield Condition("cmvn.scp exists", CMVN_NOT_MADE.finding("has no cmvn.scp", file=data.path, hint=hint))
