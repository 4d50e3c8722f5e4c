"""The arguments of lhotse's DynamicBucketingSampler, under its own names and defaults."""

from dataclasses import dataclass

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field

_MOST_BUCKETS = 1000


@dataclass(frozen=True, kw_only=True)
class LhotseOptions(MediaLoaderOptions):
    max_duration: float | None = option_field(None, "The seconds of padded audio in a rank's batch.", 0.001)
    max_cuts: int | None = option_field(None, "The most cuts in a rank's batch.", 1)
    num_buckets: int = option_field(10, "The number of buckets.", 1, _MOST_BUCKETS)
    duration_bins: tuple[float, ...] = option_field((), "An edge between buckets; repeat it for each, in order.")
    num_cuts_for_bins_estimate: int = option_field(10_000, "How many of the first cuts decide the edges.", 1)
    buffer_size: int = option_field(20_000, "The cuts that all buckets hold together.", 1)
    quadratic_duration: float | None = option_field(None, "A cut of d seconds counts as d + d * d / this.", 0.001)
    shuffle: bool = option_field(False, "Take the cuts of a bucket in random order.")
    drop_last: bool = option_field(False, "End the epoch when no bucket can fill a batch.")
    sync_buckets: bool = option_field(True, "All ranks take a step's batches from the same bucket.")
    seed: int = option_field(0, "The seed of the shuffle.")
    min_cut_duration: float = option_field(0.0, "The recipe's filter removes cuts of fewer seconds.")
    max_cut_duration: float | None = option_field(None, "The recipe's filter removes cuts of more seconds.")
    sampling_rate: int | None = option_field(
        None, "The rate with which a data directory is imported. By default that of its audio.", 1, 10**7
    )
    exact_shuffle: bool = option_field(False, "Replay lhotse's own shuffle even where that takes many seconds.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "duration_bins", tuple(self.duration_bins))  # lhotse itself takes a list
        if self.max_duration is None and self.max_cuts is None:
            raise DoctorError("lhotse has no default batch size; give --max-duration, such as 200, or --max-cuts")
        if list(self.duration_bins) != sorted(self.duration_bins) or len(self.duration_bins) >= _MOST_BUCKETS:
            raise DoctorError(f"duration_bins must be in ascending order, and fewer than {_MOST_BUCKETS:,}")
