"""The batches of ESPnet2."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import DROPPED
from kaldi_doctor.toolkits.batching.counting import count_split, in_some_batch, note_padding, split_without_batches
from kaldi_doctor.toolkits.batching.ctc import Subsampling
from kaldi_doctor.toolkits.batching.filters import check_not_empty
from kaldi_doctor.toolkits.batching.missing_paths import existing_path
from kaldi_doctor.toolkits.espnet.encoder import check_frames, subsampling_of
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions
from kaldi_doctor.toolkits.espnet.inputs import (
    SHAPES_DISAGREE,
    EspnetInputs,
    from_directory,
    from_shape_files,
    shape_files_in,
    with_categories,
)
from kaldi_doctor.toolkits.espnet.samplers import FoldedSamplerError, InputShape, sample_batches, smallest_batch

BELOW_WORLD_SIZE = Rule(
    "espnet-batch-below-world-size",
    "error",
    "A batch has fewer examples than there are ranks; ESPnet divides every batch among all of them.",
    effect="ESPnet raises RuntimeError: The batch-size must be equal or more than world_size",
    advice="raise the batch size, which counts the examples of all ranks together, or use fewer GPUs",
)
FOLDED_LEFTOVER = Rule(
    "espnet-folded-leftover",
    "error",
    "ESPnet's folded sampler spreads a last batch that is too small over the earlier ones, and there are too few.",
    effect="ESPnet raises IndexError in folded_batch_sampler.py",
    advice="use the sorted sampler for this set",
)

_KEEP_LAST = "train with `--drop_last_iter false`"


def forecast_espnet(source: str | os.PathLike[str], options: EspnetOptions | None = None) -> BatchForecast:
    """Forecast from a data directory, a shape file, or a folder of ESPnet's statistics."""
    options, train = options or EspnetOptions(), existing_path(source)
    valid = options.valid_set
    if (train / "train/speech_shape").exists():
        train, valid = train / "train", valid or train / "valid"
    builder = ForecastBuilder("ESPnet")
    subsampling = subsampling_of(options, builder)
    inputs = _read(train, options.train_shape_file, options, builder, None)
    split = builder.splits["train"] = _split("train", inputs, subsampling, options, builder)
    if options.num_iters_per_epoch and split.ranks:
        split.batches = [options.num_iters_per_epoch] * options.world_size
        builder.assume(f"the other training figures are for one pass over all {split.ranks[0].batches:,} batches")
    if valid := valid or next(iter(options.valid_shape_file), None):
        options = replace(
            options,
            batch_type=options.valid_batch_type or options.batch_type,
            batch_size=options.valid_batch_size or options.batch_size,
            batch_bins=options.valid_batch_bins or options.batch_bins,
            utt2category_file=None,
        )
        tokens = inputs.shapes[-1].width if inputs.shapes and len(inputs.shapes) > 1 else None
        inputs = _read(existing_path(valid), options.valid_shape_file, options, builder, tokens)
        builder.splits["valid"] = _split("valid", inputs, subsampling, options, builder)
    return builder.forecast()


def _read(
    path: Path, given: Sequence[Path], options: EspnetOptions, builder: ForecastBuilder, tokens: float | None
) -> EspnetInputs:
    files = [existing_path(file) for file in given]
    if not path.is_dir() and not any(path.samefile(file) for file in files):
        files.insert(0, path)
    elif not files and (path / "speech_shape").exists():
        files = shape_files_in(path)
    inputs = from_shape_files(files, options, builder) if files else from_directory(path, options, builder, tokens)
    categories = options.utt2category_file or path / "utt2category"
    if options.batch_type == "folded" and (options.utt2category_file or categories.exists()):
        return with_categories(inputs, categories, builder)
    return inputs


def _split(
    name: str, inputs: EspnetInputs, subsampling: Subsampling | None, options: EspnetOptions, builder: ForecastBuilder
) -> SplitForecast:
    examples, kept, shapes = inputs.examples, inputs.kept, inputs.shapes
    if inputs.audio:
        inputs.audio.report_mixed(kept, inputs.categories, options)
    nothing = split_without_batches(kept, options.world_size)
    if not check_not_empty(name, examples.file, kept, builder, "ESPnet raises RuntimeError: 0 lines found"):
        return nothing
    batches = None if shapes is None else _batches(name, inputs, shapes, options, builder)
    if batches is None:
        return nothing
    ranks = batches.shared(batches.positions % options.world_size, options.world_size)
    split = count_split(kept, ranks, shapes[0].lengths if shapes else None)
    if subsampling:
        check_frames(subsampling, inputs, Batches.joined(ranks), options, builder)
    if split.dropped:
        which = {"unsorted": "last", "sorted": "shortest" if options.sort_in_batch == "descending" else "longest"}
        lost = counted(split.dropped, f"{which.get(options.batch_type, 'longest')} example")
        message = f"drop_last_iter discards the {lost} of the {name} set, the same in every epoch"
        builder.add(examples.finding(DROPPED, kept & ~in_some_batch(ranks, len(kept)), message, hint=_KEEP_LAST))
    if options.batch_type == "unsorted":
        note_padding(split, examples.file, f"train with `--{_prefix(name)}batch_type sorted`", builder)
    return split


def _batches(
    name: str, inputs: EspnetInputs, shapes: list[InputShape], options: EspnetOptions, builder: ForecastBuilder
) -> Batches | None:
    """The batches, or None after reporting why ESPnet fails on them."""
    try:
        batches = sample_batches(np.flatnonzero(inputs.kept), shapes, options, inputs.categories)
    except FoldedSamplerError as error:
        builder.add_fatal(_unplaced(name, inputs, error, options))
        return None
    if batches.sizes.min() < options.world_size:
        builder.add_fatal(_too_small(name, inputs, batches, options))
        return None
    return batches


def _unplaced(name: str, inputs: EspnetInputs, error: FoldedSamplerError, options: EspnetOptions) -> Finding:
    least, count = smallest_batch(options), counted(len(error.rows), "example")
    if not error.batches:
        message, effect = f"drop_last_iter leaves no batch of a category with {count}", "ESPnet raises RuntimeError"
        return inputs.examples.finding(FOLDED_LEFTOVER, error.rows, message, hint=_KEEP_LAST, effect=effect)
    message = (
        f"the last {name} batch has {count}, below the minimum of {least} "
        f"({'the world size' if options.world_size > 1 else 'min_batch_size'}), and there are only "
        f"{counted(error.batches, 'batch', 'batches')} before it to spread them over"
    )
    hint = (
        f"train with `--{_prefix(name)}batch_type sorted --{_prefix(name)}batch_size {max(options.batch_size, least)}`"
    )
    return inputs.examples.finding(FOLDED_LEFTOVER, error.rows, message, hint=hint)


def _too_small(name: str, inputs: EspnetInputs, batches: Batches, options: EspnetOptions) -> Finding:
    world_size, total = options.world_size, int(inputs.kept.sum())
    small = batches.take(batches.sizes < world_size)
    share = f"{len(small):,} of {counted(len(batches), f'{name} batch', f'{name} batches')}"
    message = (
        f"{share} cannot be divided among {world_size} ranks (the world size); "
        f"the smallest has {counted(int(small.sizes.min()), 'example')}"
    )
    hint = f"train with `--{_prefix(name)}batch_size {world_size}`"
    if (fewest := min(map(len, inputs.categories), default=total)) < world_size:
        group = "each category" if inputs.categories else "the set"
        hint = f"train with `--ngpu {fewest}`, or give {group} at least {world_size} examples"
    return inputs.examples.finding(BELOW_WORLD_SIZE, small.rows, message, hint=hint)


def _prefix(name: str) -> str:
    return "valid_" if name == "valid" else ""


ADAPTER = ToolkitAdapter(
    summary="ESPnet2. INPUT is a data directory, a shape file or a statistics folder.",
    example="data/train --valid-set data/dev --config conf/train_asr.yaml --bpemodel bpe.model --world-size 4",
    options=EspnetOptions,
    forecast=forecast_espnet,
    rules=(BELOW_WORLD_SIZE, FOLDED_LEFTOVER, SHAPES_DISAGREE),
)
