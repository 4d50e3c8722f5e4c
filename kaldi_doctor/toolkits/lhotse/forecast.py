"""The batches of lhotse."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, duration
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.advice import OptionChanges, proven_advice, replays_allowed
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import DROPPED
from kaldi_doctor.toolkits.batching.counting import count_split, in_some_batch, split_without_batches
from kaldi_doctor.toolkits.batching.filters import ExampleFilter, check_not_empty
from kaldi_doctor.toolkits.batching.missing_paths import existing_path
from kaldi_doctor.toolkits.lhotse import sampler
from kaldi_doctor.toolkits.lhotse.cuts import Cuts
from kaldi_doctor.toolkits.lhotse.lhotse_options import LhotseOptions

BUCKETS_REFUSED = Rule(
    "lhotse-buckets-refused",
    "error",
    "lhotse needs at least two buckets, and at least as many cuts as buckets, to choose the edges between them.",
    effect="DynamicBucketingSampler raises AssertionError",
    advice="use from 2 buckets to as many as there are cuts, or lhotse's DynamicCutSampler",
)

_Bucketing = Callable[[LhotseOptions], sampler.BucketedBatches]
"""It remembers its results, since drop_last only ends the same batches earlier."""

_OTHER_SHUFFLE = (
    "lhotse's own shuffle is slow to replay for so many cuts, so the figures are for another that is just as likely; "
    "`--exact-shuffle true` replays it"
)


def forecast_lhotse(source: str | os.PathLike[str], options: LhotseOptions) -> BatchForecast:
    """Forecast the first epoch of DynamicBucketingSampler from a cut manifest or a data directory."""
    path, builder = existing_path(source), ForecastBuilder("lhotse")
    if path.is_dir():
        from kaldi_doctor.toolkits.lhotse.kaldi_import import import_directory

        cuts = import_directory(path, options, builder)
    else:
        from kaldi_doctor.toolkits.lhotse.cut_manifest import read_cut_manifest

        cuts = read_cut_manifest(path, options, builder)
    cuts, is_readable = _filtered(cuts, options, builder), not builder.fatal_count
    durations = cuts.durations[cuts.kept]
    bucketed = cache(partial(sampler.bucket_batches, durations))
    split = builder.splits["train"] = _replay(cuts, bucketed, options, builder)
    if is_readable and cuts.kept.any() and (split.dropped or not split.ranks):
        steps = sampler.shuffle_steps(durations, options) if sampler.is_exact(durations, options) else 0
        changes = islice(_changes(len(durations), options), replays_allowed(len(durations) + int(steps) // 10))
        builder.advice = proven_advice(options, split, changes, partial(_trial, cuts, bucketed))
    return builder.forecast()


def _filtered(cuts: Cuts, options: LhotseOptions, builder: ForecastBuilder) -> Cuts:
    filters, seconds = ExampleFilter(cuts.examples, builder, cuts.kept), cuts.durations
    hint = "widen the recipe's filter, or pass `--ignore loader-filters-examples` if the loss is meant"
    longest = math.inf if options.max_cut_duration is None else options.max_cut_duration

    def remove(cuts: Flags, cause: str) -> None:
        filters.remove(cuts, lambda rows: (f"{cause} ({duration(seconds[rows].sum())} in all)", hint))

    remove(seconds < options.min_cut_duration, f"shorter than {options.min_cut_duration:g} s")
    remove(seconds > longest, f"longer than {longest:g} s")
    return cuts._replace(kept=filters.kept)


def _replay(cuts: Cuts, bucketed: _Bucketing, options: LhotseOptions, builder: ForecastBuilder) -> SplitForecast:
    rows, file = np.flatnonzero(cuts.kept), cuts.examples.file
    effect = "the epoch has no batch" if options.duration_bins else BUCKETS_REFUSED.effect
    if not check_not_empty("train", file, cuts.kept, builder, effect, fatal=not options.duration_bins):
        return split_without_batches(cuts.kept, options.world_size)
    sampled = min(len(rows), options.num_cuts_for_bins_estimate)
    if not options.duration_bins and not 2 <= options.num_buckets <= sampled:
        message = f"num_buckets is {options.num_buckets:,}, and the edges are chosen from {counted(sampled, 'cut')}"
        builder.add_fatal(BUCKETS_REFUSED.finding(message, file=file))
        return split_without_batches(cuts.kept, options.world_size)
    epoch = sampler.deal_epoch(bucketed(replace(options, drop_last=False)), len(rows), options)
    ranks = [Batches(rows[own.rows], own.sizes) for own in epoch.ranks]
    split = count_split(cuts.kept, ranks, np.rint(cuts.durations * 1e6))
    if not sampler.is_exact(cuts.durations[rows], options):
        split.random = _OTHER_SHUFFLE
    if split.dropped:
        builder.add(_loss(cuts, cuts.kept & ~in_some_batch(ranks, len(cuts.kept)), epoch, options, bool(split.random)))
    return split


def _trial(cuts: Cuts, bucketed: _Bucketing, options: LhotseOptions) -> SplitForecast | None:
    builder = ForecastBuilder("lhotse")
    split = _replay(cuts, bucketed, options, builder)
    return None if builder.fatal_count else split


def _loss(cuts: Cuts, lost: Flags, epoch: sampler.BucketedEpoch, options: LhotseOptions, drawn: bool) -> Finding:
    count, total = int(lost.sum()), int(cuts.kept.sum())
    causes = []
    if epoch.unread:
        causes.append(f"{epoch.unread:,} are never read, as no bucket of the buffer of {options.buffer_size:,} is full")
    if left := count - epoch.unread - epoch.last_round:
        causes.append(f"{left:,} are left in the {counted(epoch.buckets, 'bucket')}")
    if epoch.last_round:
        causes.append(f"{epoch.last_round:,} are in a last round of fewer batches than ranks")
    culprit = "drop_last" if options.drop_last else "sync_buckets false"
    message = (
        f"{culprit} ends the epoch after {'about ' if drawn else ''}{total - count:,} of {counted(total, 'cut')}, "
        f"and loses {duration(cuts.durations[lost].sum())}: {'; '.join(causes)}"
    )
    hint = "give the sampler `drop_last=False`" if options.drop_last else "give the sampler `sync_buckets=True`"
    if epoch.unread:
        hint += ", or a larger buffer_size"
    which = "others can be lost in each epoch" if options.shuffle else "the same ones are lost in every epoch"
    effect = f"the model does not see them, and lhotse does not say so; {which}"
    if drawn:
        return DROPPED.finding(message, file=cuts.examples.file, count=count, hint=hint, effect=effect)
    return cuts.examples.finding(DROPPED, lost, message, hint=hint, effect=effect)


def _changes(count: int, options: LhotseOptions) -> Iterator[OptionChanges]:
    """The most promising first."""
    most_buckets = min(count, options.num_cuts_for_bins_estimate)
    if not options.duration_bins and not 2 <= options.num_buckets <= most_buckets:
        yield {"num_buckets": max(min(options.num_buckets, most_buckets), 2)}
        return
    yield ({"drop_last": False} if options.drop_last else {}) | ({} if options.sync_buckets else {"sync_buckets": True})
    if options.drop_last and options.buffer_size < count:
        yield {"buffer_size": min(10 * options.buffer_size, count)}
    if options.drop_last and not options.duration_bins and options.num_buckets > 2:
        yield {"num_buckets": max(options.num_buckets // 5, 2)}


ADAPTER = ToolkitAdapter(
    summary="lhotse's DynamicBucketingSampler. INPUT is a cut manifest or a data directory.",
    example="cuts.jsonl.gz --max-duration 200 --num-buckets 30 --shuffle true --drop-last true",
    options=LhotseOptions,
    forecast=forecast_lhotse,
    rules=(BUCKETS_REFUSED,),
)
