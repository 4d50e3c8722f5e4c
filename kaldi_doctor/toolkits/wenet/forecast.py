"""The batches of WeNet."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.advice import OptionChanges, proven_advice, replays_allowed
from kaldi_doctor.toolkits.batching.batch_forecast import BatchAdvice, BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import BATCH_TOO_SHORT, DROPPED
from kaldi_doctor.toolkits.batching.counting import count_split, note_padding, split_without_batches
from kaldi_doctor.toolkits.batching.ctc import CONVOLUTIONS, CtcLoss, Subsampling, ctc_not_checked
from kaldi_doctor.toolkits.batching.filters import ExampleFilter, check_not_empty
from kaldi_doctor.toolkits.batching.loader_options import config_key
from kaldi_doctor.toolkits.batching.missing_paths import existing_path
from kaldi_doctor.toolkits.batching.tokens import Tokenizer, count_labels
from kaldi_doctor.toolkits.wenet.features import SPEEDS, augmented_frames, count_frames, resampled
from kaldi_doctor.toolkits.wenet.length_filter import LengthFilter
from kaldi_doctor.toolkits.wenet.loader import batch_ranks, deal_lines
from kaldi_doctor.toolkits.wenet.tokenizers import tokenizer_of
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

KEY_MISSING = Rule(
    "wenet-config-key-missing",
    "warning",
    "A WeNet config lacks the size of the batches, of the shuffle or of the sort.",
    effect="WeNet raises an exception at the start, unless the config that it gets has the key",
    advice="add the key to the config",
)

_USUAL_SIZES = {"batch_size": 16, "shuffle_size": 1500, "sort_size": 500}
_ENCODERS = ("transformer", "conformer", "branchformer", "e_branchformer", "dual_transformer", "dual_conformer")
"""Those that put out as many frames as their input layer, which is conv2d by default."""
_AUGMENTED = "speed_perturb and spec_trim change the lengths at random, so {} for one possible epoch"


def forecast_wenet(source: str | os.PathLike[str], options: WenetOptions | None = None) -> BatchForecast:
    """Forecast the first epoch from a data.list or a data directory."""
    path, builder = existing_path(source), ForecastBuilder("WeNet")
    options = _with_usual_sizes(options or WenetOptions(), builder)
    if options.num_workers is None:
        builder.assume("each rank has 1 loader worker; give the recipe's number with --num-workers")
    tokenize = tokenizer_of(options, builder)
    train = _ListReplay("train", path, tokenize, options, builder)
    is_readable = not builder.fatal_count
    split = builder.splits["train"] = train.split(options, builder)
    if is_readable:
        builder.advice = train.advice(split, options)
    if options.cv_data:
        plain = replace(options, world_size=1, list_shuffle=False, shuffle=False, speed_perturb=False, spec_trim=False)
        valid = _ListReplay("valid", existing_path(options.cv_data), tokenize, plain, builder)
        builder.splits["valid"] = valid.split(plain, builder, copies=options.world_size)
    if options.ctc_weight and not _subsampling(options) and (named := options.encoder or options.input_layer):
        builder.add(ctc_not_checked(f"the subsampling of {options.input_layer if named in _ENCODERS else named}"))
    return builder.forecast()


def _with_usual_sizes(options: WenetOptions, builder: ForecastBuilder) -> WenetOptions:
    needed = {"batch_size": options.batch_type == "static", "shuffle_size": options.shuffle, "sort_size": options.sort}
    sizes: dict[str, Any] = {
        name: size for name, size in _USUAL_SIZES.items() if needed[name] and not getattr(options, name)
    }
    taken = ", ".join(f"{config_key(options, name)} {size}" for name, size in sizes.items())
    if sizes and options.read_from:
        message = f"the config lacks keys for which WeNet has no default; the forecast takes {taken}"
        builder.add(KEY_MISSING.finding(message, file=options.read_from))
    elif sizes:
        builder.assume(f"the config has {taken}; give it with --config")
    return replace(options, **sizes)


def _subsampling(options: WenetOptions) -> Subsampling | None:
    layer = options.input_layer or "conv2d"
    if (options.encoder or options.input_layer) and options.encoder in (*_ENCODERS, None) and layer in CONVOLUTIONS:
        return Subsampling(layer, CONVOLUTIONS[layer])
    return None


class _ListReplay:
    """Reads one list, and takes it through the filter and the loader under any limits."""

    def __init__(
        self, name: str, path: Path, tokenize: Tokenizer | None, options: WenetOptions, builder: ForecastBuilder
    ) -> None:
        # Imported here, so that listing the rules loads no reader.
        from kaldi_doctor.toolkits.wenet.inputs import read_list

        lines = read_list(path, options, builder)
        self.name, self.examples, self.loaded = name, lines.examples, lines.loaded
        self.labels = count_labels(lines.transcripts, tokenize) if tokenize else None
        self.filter = LengthFilter(lines.samples / lines.rate, self.labels.labels if self.labels else None)
        self.samples = resampled(lines.samples, lines.rate, options)
        self.frames = augmented_frames(self.samples, options)
        self.fewest_frames = count_frames(self.samples, options, max(SPEEDS) if options.speed_perturb else 1.0)
        self.shares = deal_lines(lines.not_json, options)

    def split(self, options: WenetOptions, builder: ForecastBuilder, copies: int = 1) -> SplitForecast:
        """Every rank goes through the whole validation set, so that has `copies` of one rank's batches."""
        filters = ExampleFilter(self.examples, builder, self.loaded)
        self.filter.apply(filters, options)
        kept, training = filters.kept, self.name == "train"
        effect = "each epoch passes without a single batch" if training else "WeNet raises ZeroDivisionError"
        if not check_not_empty(self.name, self.examples.file, kept, builder, effect, fatal=not training):
            return split_without_batches(kept, options.world_size * copies)
        ranks = batch_ranks(self.shares, kept, self.frames, options)
        trained = self._report_unread(kept, builder)
        self._report_short(trained, Batches.joined(ranks), options, builder)
        split = count_split(kept, self._as_trained(ranks, options, builder) * copies, self.frames)
        if options.speed_perturb or options.spec_trim:
            figures = "the padding is" if options.batch_type == "static" else "the batches are"
            split.random = _AUGMENTED.format(figures)
        if not options.sort:
            note_padding(split, self.examples.file, "set dataset_conf.sort to true", builder)
        return split

    def _report_unread(self, kept: Flags, builder: ForecastBuilder) -> Flags:
        """Gives the examples that are read."""
        read = flags_at(np.concatenate(self.shares), len(kept))
        if (lost := kept & ~read).any():
            message = (
                f"a line that is not JSON ends its worker's epoch, which loses {counted(int(lost.sum()), 'example')}"
            )
            builder.add(self.examples.finding(DROPPED, lost, message, hint="correct or delete that line"))
        return kept & read

    def _report_short(self, trained: Flags, batches: Batches, options: WenetOptions, builder: ForecastBuilder) -> None:
        hint, subsampling = "set dataset_conf.filter_conf.min_length to 20 or more", _subsampling(options)
        if (frameless := trained & (self.fewest_frames == 0)).any():
            message = f"{counted(int(frameless.sum()), 'utterance')} shorter than one window of the features"
            builder.add_fatal(self.examples.finding(BATCH_TOO_SHORT, frameless, message, hint=hint))
        elif subsampling:
            builder.add_fatal(subsampling.too_short(self.frames, batches, self.examples, hint))
        if subsampling and options.ctc_weight and self.labels:
            loss = CtcLoss(subsampling, options.ctc_weight, zeroed=True)
            remark = f" at speed {max(SPEEDS)}" if options.speed_perturb else ""
            frames, needed = subsampling.frames(self.fewest_frames), self.labels.ctc_frames
            builder.add(loss.too_few_frames(self.examples, trained & ~frameless, frames, needed, remark))

    def _as_trained(self, ranks: list[Batches], options: WenetOptions, builder: ForecastBuilder) -> list[Batches]:
        fewest, most = min(map(len, ranks)), max(map(len, ranks))
        if options.train_engine == "torch_ddp" or fewest == most:
            return ranks
        lost = Batches.joined([own.take(slice(fewest, None)) for own in ranks]).rows
        message = (
            f"the ranks get {fewest:,} to {most:,} batches, and with {options.train_engine} all stop with the first, "
            f"which loses {counted(len(lost), 'example')}"
        )
        builder.add(self.examples.finding(DROPPED, lost, message, hint="train with `--train_engine torch_ddp`"))
        return [own.take(slice(fewest)) for own in ranks]

    def advice(self, now: SplitForecast, options: WenetOptions) -> list[BatchAdvice]:
        def trial(changed: WenetOptions) -> SplitForecast | None:
            builder = ForecastBuilder("WeNet")
            split = self.split(changed, builder)
            return None if builder.fatal_count else split

        changes = islice(self._changes(options), replays_allowed(len(self.examples)))
        return proven_advice(options, now, changes, trial)

    def _changes(self, options: WenetOptions) -> Iterator[OptionChanges]:
        """All the limits together, then each alone. No limit is widened for audio that the model cannot learn from."""
        subsampling = _subsampling(options)
        frames: Ints = subsampling.frames(self.fewest_frames) if subsampling else self.fewest_frames
        needed = np.maximum(self.labels.ctc_frames, 1) if self.labels and subsampling and options.ctc_weight else 1
        if limits := self.filter.wider_limits(self.loaded & (frames >= needed), options):
            yield limits
        if len(limits) > 1:
            yield from ({name: value} for name, value in limits.items())


ADAPTER = ToolkitAdapter(
    summary="WeNet. INPUT is a data.list or a data directory.",
    example="data/train/data.list --config conf/train_conformer.yaml --world-size 4 --num-workers 8",
    options=WenetOptions,
    forecast=forecast_wenet,
    rules=(KEY_MISSING,),
)
