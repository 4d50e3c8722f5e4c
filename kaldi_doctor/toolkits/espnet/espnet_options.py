"""The options of ESPnet2, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field

EspnetBatchType = Literal["unsorted", "sorted", "folded", "length", "numel"]


@dataclass(frozen=True, kw_only=True)
class EspnetOptions(MediaLoaderOptions):
    valid_set: Path | None = option_field(None, "The validation set, in any form that INPUT takes.")
    train_shape_file: tuple[Path, ...] = option_field(
        (), "A shape file of the training set; repeat it for each file, speech first."
    )
    valid_shape_file: tuple[Path, ...] = option_field(
        (), "A shape file of the validation set; repeat it for each file."
    )
    batch_type: EspnetBatchType = option_field("folded", "The sampler.")
    batch_size: int = option_field(20, "Examples in a batch over all ranks (unsorted, sorted, folded).", 1)
    batch_bins: int = option_field(1_000_000, "The size of a batch over all ranks (length, numel).", 1)
    valid_batch_type: EspnetBatchType | None = option_field(None, "By default, as for training.")
    valid_batch_size: int | None = option_field(None, "By default, as for training.", 1)
    valid_batch_bins: int | None = option_field(None, "By default, as for training.", 1)
    fold_length: tuple[int, ...] = option_field(
        (), "One for each shape file. By default 80000 (features: 800) and 150.", 1
    )
    min_batch_size: int = option_field(
        1, "The smallest batch. With several ranks, the number of ranks is used instead.", 1
    )
    sort_in_batch: Literal["descending", "ascending"] = option_field("descending", "The order within a batch.")
    drop_last_iter: bool = option_field(False, "Discard the last, incomplete batch.")
    num_iters_per_epoch: int | None = option_field(None, "A fixed number of training steps in an epoch.", 1)
    utt2category_file: Path | None = option_field(None, "The training set's utt2category, if it is not in INPUT.")
    fs: int = option_field(16000, "The sampling rate, such as 16000 or 16k.", 1, 10**7)
    min_wav_duration: float = option_field(0.1, "Utterances of a data directory must be longer, in seconds.", 0, 10**9)
    max_wav_duration: float = option_field(
        20.0, "Utterances of a data directory must be shorter, in seconds.", 0, 10**9
    )
    token_type: Literal["char", "word"] = option_field("char", "How text is counted. For BPE, give the shape files.")
