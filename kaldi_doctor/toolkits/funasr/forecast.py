"""The batches of FunASR."""

import math
import os
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Floats
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import DROPPED, NOT_CHECKED
from kaldi_doctor.toolkits.batching.counting import count_split, in_some_batch, note_padding, split_without_batches
from kaldi_doctor.toolkits.batching.filters import check_not_empty
from kaldi_doctor.toolkits.batching.missing_paths import existing_path
from kaldi_doctor.toolkits.funasr import samplers
from kaldi_doctor.toolkits.funasr.collator import Halving, halve, halving_threshold
from kaldi_doctor.toolkits.funasr.encoder import EncoderCheck
from kaldi_doctor.toolkits.funasr.frontend import (
    REPLACED,
    SOURCE_LEN_WRONG,
    describe_misdeclared,
    measure_frames,
    replaces_examples,
)
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions
from kaldi_doctor.toolkits.funasr.inputs import NEEDS_FILES, FunasrManifest, read_manifest
from kaldi_doctor.toolkits.funasr.samplers import SampledEpoch

HALVED = Rule(
    "funasr-batch-halved",
    "error",
    "FunASR's SenseVoice collator finds more real frames in a batch than the sampler budgeted for.",
    effect="it logs 'drop half data' and discards the even or the odd rows, again and again until the batch fits",
    advice=SOURCE_LEN_WRONG.advice,
)
EMPTY_BATCH = Rule(
    "funasr-empty-batch",
    "error",
    "One example alone is over FunASR's batch_size, which leaves a batch with no rows.",
    effect="the collator or the model raises an exception on that batch",
    advice="make batch_size at least the longest example",
)
DROP_LAST_ASSERTS = Rule(
    "funasr-drop-last-asserts",
    "error",
    "With drop_last, FunASR's example sampler works only on a multiple of batch_size x ranks.",
    effect="the sampler raises AssertionError before the first batch",
    advice="train with `++dataset_conf.drop_last=false`",
)
UNEVEN_RANKS = Rule(
    "funasr-ranks-uneven",
    "error",
    "Without sort_size, FunASR's dynamic sampler gives the ranks different numbers of batches.",
    effect="the ranks with more batches wait for the others, and training hangs",
    advice="train with `++dataset_conf.sort_size=1024`",
)

_EPOCHS, _EXAMPLES_TO_REPLAY = 10, 1_000_000


def forecast_funasr(source: str | os.PathLike[str], options: FunasrOptions | None = None) -> BatchForecast:
    """Forecast from a JSON lines manifest, a list of them, or a data directory."""
    options, builder = options or FunasrOptions(), ForecastBuilder("FunASR")
    if options.batch_size is None:
        builder.assume(f"batch_size is {options.budget}")
    if options.frontend is None:
        whisper = f"WhisperFrontend with do_pad_trim {str(options.do_pad_trim).lower()}"
        builder.assume(f"the frontend is {whisper if options.whisper else f'WavFrontend with lfr_n {options.lfr_n}'}")
    if options.data_split_num > 1:
        message = (
            f"data_split_num {options.data_split_num:,} is not modelled, so the batches are those of one whole set"
        )
        builder.add(NOT_CHECKED.finding(message, hint="forecast the manifests of each part by themselves"))
    encoder = EncoderCheck(options, builder)
    for name, path in (("train", source), ("valid", options.valid_data_set_list)):
        if path is not None:
            manifest = read_manifest(existing_path(path), options, builder)
            builder.splits[name] = _SplitReplay(name, manifest, options, builder).split(encoder)
    return builder.forecast()


class _SplitReplay:
    """Takes one split through the sampler and the collator."""

    def __init__(self, name: str, manifest: FunasrManifest, options: FunasrOptions, builder: ForecastBuilder) -> None:
        self.name, self.manifest, self.options, self.builder = name, manifest, options, builder
        self.examples, self.kept = manifest.examples, manifest.kept
        self.file: Path = manifest.examples.file
        self.rows = np.flatnonzero(manifest.kept)
        self.shuffled = samplers.shuffles(options, name == "train")
        self.frontend = measure_frames(manifest, options, builder)

    def split(self, encoder: EncoderCheck) -> SplitForecast:
        options = self.options
        if not self._sampler_starts():
            return split_without_batches(self.kept, options.world_size)
        sampled = self._epoch(0)
        self._report_unsampled(sampled)
        self._report_empty_batches(sampled)
        epoch = self._as_trained(sampled)
        ranks = epoch.ranks()
        split = count_split(self.kept, ranks, self.frontend.frames)
        split.batches = [len(own) for own in sampled.schedule]
        encoder.check(self.manifest, self.frontend.frames, Batches.joined(ranks))
        self._report_uneven(sampled, epoch)
        split.dropped += int(np.count_nonzero(self.frontend.replaced & in_some_batch(ranks, len(self.kept))))
        halved = self._collate(epoch, split)
        if self.frontend.misdeclared.any() and not halved and not self._lengths_unused():
            message = describe_misdeclared(self.manifest, self.frontend)
            self.builder.add(self.examples.finding(SOURCE_LEN_WRONG, self.frontend.misdeclared, message))
        if self.shuffled:
            self._add_later_epochs(split)
        elif sum(split.batches) > len(sampled.batches):
            _add_random(split, "batches are repeated at random to fill the ranks, and the figures are for one choice")
        if not options.espnet_style and not samplers.sorts_runs(options):
            hint = "train with `++dataset_conf.batch_sampler=EspnetStyleBatchSampler`"
            note_padding(split, self.file, hint, self.builder)
        return split

    def _lengths_unused(self) -> bool:
        return samplers.by_count(self.options) and bool(self.manifest.undeclared.all())

    def _epoch(self, number: int) -> SampledEpoch:
        seed = number if self.shuffled else None
        return samplers.sample_epoch(self.rows, self.manifest.source_len, self.manifest.target_len, self.options, seed)

    def _sampler_starts(self) -> bool:
        options = self.options
        asserts = samplers.by_count(options) and options.drop_last
        effect = "the sampler raises IndexError" if asserts else "each epoch passes without a single batch"
        if not check_not_empty(self.name, self.file, self.kept, self.builder, effect, fatal=asserts):
            return False
        if asserts and len(self.rows) % (options.budget * options.world_size):
            message = (
                f"drop_last is set, and {counted(len(self.rows), f'{self.name} example')} is not a multiple of "
                f"batch_size {options.budget:,} x {counted(options.world_size, 'rank')}"
            )
            self.builder.add_fatal(DROP_LAST_ASSERTS.finding(message, file=self.file))
            return False
        return True

    def _report_unsampled(self, epoch: SampledEpoch) -> None:
        lost, lengths = self.kept & ~in_some_batch([epoch.batches], len(self.kept)), self.manifest.source_len
        limit = samplers.longest_sampled(self.options)
        if (long := lost & (lengths > limit)).any():
            message = f"the sampler skips {self._count(long)} with a source_len above its max_token_length of {limit:,}"
            longest = math.ceil((lengths + self.manifest.target_len)[self.kept].max())
            hint = f"train with `++dataset_conf.max_token_length={longest}`"
            self.builder.add(self.examples.finding(DROPPED, long, message, hint=hint))
        if (last := lost & ~long).any():
            message = f"drop_last discards the last batch, with {self._count(last)}"
            self.builder.add(self.examples.finding(DROPPED, last, message, hint=DROP_LAST_ASSERTS.advice))

    def _report_empty_batches(self, epoch: SampledEpoch) -> None:
        if empty := int(np.count_nonzero(epoch.batches.sizes == 0)):
            costs = samplers.example_costs(self.manifest.source_len, self.manifest.target_len, self.options)
            over = self.kept & (costs > self.options.budget)
            message = f"{counted(empty, 'empty batch', 'empty batches')}: "
            if over.any():
                message += f"batch_size {self.options.budget:,} is too small for {self._count(over)}"
                hint = f"train with `++dataset_conf.batch_size={math.ceil(costs[over].max())}` or more"
            else:
                over, hint = self.kept, "train with `++dataset_conf.batch_size_sample_max=200`"
                message += "batch_size_sample_max leaves no room in the first batch of each sorted group"
            noise = replaces_examples(self.options)
            effect = "the collator trains on one row of noise in its place" if noise else None
            self.builder.add(
                self.examples.finding(EMPTY_BATCH, over, message, hint=hint, effect=effect), fatal=not noise
            )

    def _stops_with_shortest(self) -> bool:
        """Whether all ranks stop when the rank with the fewest batches has finished."""
        return not self.options.current or self.name != "train"

    def _as_trained(self, epoch: SampledEpoch) -> SampledEpoch:
        if not self._stops_with_shortest():
            return epoch
        shortest = min(map(len, epoch.schedule))
        return SampledEpoch(epoch.batches, [own[:shortest] for own in epoch.schedule])

    def _report_uneven(self, sampled: SampledEpoch, trained: SampledEpoch) -> None:
        counts = [len(own) for own in sampled.schedule]
        if min(counts) == max(counts):
            return
        message = f"the ranks get {min(counts):,} to {max(counts):,} {self.name} batches in the first epoch"
        if not self._stops_with_shortest():
            self.builder.add_fatal(UNEVEN_RANKS.finding(message, file=self.file))
            return
        lost = in_some_batch(sampled.ranks(), len(self.kept)) & ~in_some_batch(trained.ranks(), len(self.kept))
        if lost.any():
            effect = f"all ranks stop with the first to finish, which leaves out {self._count(lost)}"
            self.builder.add(self.examples.finding(UNEVEN_RANKS, lost, message, effect=effect))

    def _collate(self, epoch: SampledEpoch, split: SplitForecast) -> bool:
        """Count what the collator discards, and say whether it does."""
        if not self.options.sense_voice or self.options.unit == "example":
            return False
        frames, replaced = self.frontend.frames, self.frontend.replaced
        trimmed = np.minimum(frames, self.frontend.audio_frames)
        if replaced.any():
            frames, trimmed = self._with_replacements(frames), self._with_replacements(trimmed)
            self.builder.assume("an example that replaces another has the median length")
        halving = halve(epoch, frames, trimmed, self.options, replaced)
        if not halving.halved.any():
            return False
        if halving.fewest_lost < halving.most_lost:
            split.dropped_range = (split.dropped + halving.fewest_lost, split.dropped + halving.most_lost)
            split.random = "the collator drops a random half of a batch, so dropped is the expected number"
        split.dropped += round(halving.expected_lost)
        self._report_halving(epoch, halving)
        return True

    def _with_replacements(self, lengths: Floats) -> Floats:
        others = lengths[self.kept & ~self.frontend.replaced]
        return np.where(self.frontend.replaced, np.median(others) if len(others) else 0, lengths)

    def _report_halving(self, epoch: SampledEpoch, halving: Halving) -> None:
        options, rows = self.options, epoch.batches.take(halving.halved).rows
        lost = f"{halving.most_lost:,}"
        if halving.fewest_lost < halving.most_lost:
            lost = f"{halving.fewest_lost:,} to {lost} (chosen at random)"
        message = (
            f"the collator halves {int(halving.halved.sum()):,} of {len(epoch.batches):,} batches, up to "
            f"{counted(halving.rounds, 'time')}, and loses {lost} of {counted(len(self.rows), 'example')}: "
            f"their padded frames exceed {halving_threshold(options):g} with batch_size {options.budget:,}"
        )
        hint = f"train with `++dataset_conf.batch_size={int(self.frontend.frames[rows].max())}` or more"
        if options.whisper and options.do_pad_trim:
            message += ", as every input is padded to 30 s"
            hint = "train with `++frontend_conf.do_pad_trim=false`"
        elif (self.frontend.frames[rows] > self.manifest.source_len[rows]).any():
            hint = HALVED.advice
        if self.frontend.misdeclared.any():
            message += f"; {describe_misdeclared(self.manifest, self.frontend)}"
        effect = f"{HALVED.effect}; a batch can end with no rows at all" if len(halving.emptied) else None
        self.builder.add(self.examples.finding(HALVED, rows, message, hint=hint, effect=effect))

    def _add_later_epochs(self, split: SplitForecast) -> None:
        """Each epoch is shuffled again, which can change the number of batches."""
        options, source = self.options, self.manifest.source_len
        same_costs = options.unit == "example" or (options.espnet_style and options.unit == "length")
        epochs = options.max_epoch or min(max(_EXAMPLES_TO_REPLAY // len(source), 2), _EPOCHS)
        if same_costs or epochs == 1:
            return
        counts = [split.batches, *([len(own) for own in self._epoch(n).schedule] for n in range(1, epochs))]
        if (fewest := min(map(min, counts))) < (most := max(map(max, counts))):
            split.batches_range = (fewest, most)
            drawn = f"each epoch is shuffled again: the figures are for the first, and the range covers {epochs} epochs"
            _add_random(split, drawn)
        uneven = [number for number, own in enumerate(counts) if min(own) < max(own)]
        if uneven and uneven[0] > 0:
            message = f"the ranks get equal numbers of batches at first, but not in epoch {uneven[0]}, counting from 0"
            effect = "all ranks then stop with the first to finish" if self._stops_with_shortest() else None
            self.builder.add(UNEVEN_RANKS.finding(message, file=self.file, severity="warning", effect=effect))

    def _count(self, chosen: Flags) -> str:
        return counted(int(np.count_nonzero(chosen)), f"{self.name} example")


def _add_random(split: SplitForecast, remark: str) -> None:
    split.random = f"{remark}; {split.random}" if split.random else remark


ADAPTER = ToolkitAdapter(
    summary="FunASR. INPUT is a .jsonl manifest, a list of them or a data directory.",
    example="train.jsonl --config config.yaml ++dataset_conf.batch_size=6000 --world-size 2",
    options=FunasrOptions,
    forecast=forecast_funasr,
    rules=(HALVED, EMPTY_BATCH, DROP_LAST_ASSERTS, UNEVEN_RANKS, SOURCE_LEN_WRONG, REPLACED, NEEDS_FILES),
    input_key="train_data_set_list",
)
