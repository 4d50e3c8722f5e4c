"""What a run takes over from an earlier one in the same directory, apart from whole egs."""

import re
from dataclasses import replace
from pathlib import Path

from kaldi_doctor.forecasting.inputs.required_files import DIR_UNUSABLE, INPUT_MISSING, require_files
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs

_MODEL_TAIL = 1 << 20
"""The network ends within so many bytes of a model's end. Only the priors follow it."""


def read_earlier_steps(inputs: RunInputs) -> None:
    options, folder = inputs.options, inputs.options.exp_dir
    is_called = options.layout.egs_stage is not None
    if options.makes_egs and options.egs_stage > int(is_called):
        if is_called:
            names = ["info/num_frames", "info/feat_dim"]
            require_files(inputs, "--dir", options.egs_folder, names, "what the steps before --egs.stage write")
        inputs.require("the steps that --egs.stage skips have run with these options", doubt="everything")
    if not folder:
        return
    if (seed := folder / "srand").is_file() and not re.match(rb" *[-+]?\d+\s*$", seed.read_bytes(), re.MULTILINE):
        inputs.require(f"{seed} is removed", DIR_UNUSABLE.finding("holds no number", file=seed, severity="warning"))
    if options.stage >= 0 and (inputs.corpus.stored_egs or options.makes_egs):
        _read_models(inputs, folder)


def _read_models(inputs: RunInputs, folder: Path) -> None:
    stage, pattern = inputs.options.stage, f"*.{inputs.options.layout.model_suffix}"
    models = {int(path.stem): path for path in folder.glob(pattern) if path.stem.isdecimal() and path.is_file()}
    inputs.corpus = replace(inputs.corpus, models=frozenset(models))
    # Combine does without a model that is absent, but dies of one that is cut off.
    for path in [path for number, path in sorted(models.items()) if stage // 2 < number < stage]:
        if not _is_whole(path):
            inputs.require(f"{path}, which is cut off, is removed")
    if stage > 0 and not (log := folder / "log/train.0.1.log").exists():
        effect = "the trainer writes final.mdl, and then fails in its last step, which sums up the logs"
        inputs.require(f"{log} is put back", INPUT_MISSING.finding("is not there", file=log, effect=effect))


def _is_whole(model: Path) -> bool:
    with model.open("rb") as file:
        file.seek(max(model.stat().st_size - _MODEL_TAIL, 0))
        return b"</Nnet3>" in file.read()
